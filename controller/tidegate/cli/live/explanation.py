"""An answer of `why` or `fit`, in sentences."""

from tidegate.answers.unnamed import is_unnamed
from tidegate.answers.wording import holder_lines, holders_heading, remedies_heading, sentence, sentences
from tidegate.api.quantity import parse_quantity, rounded
from tidegate.api.visibility.why import Holder, Shortage, Why
from tidegate.cli.live.page import Page


def explain(answer: Why, page: Page, style: str = "bold", wide: bool = False) -> None:
    page.gap()
    page.say(sentence(f"{answer.subject} {answer.summary}"), style)
    for line in sentences(answer):
        page.say(line)
    if wide:
        subject = "Its next growth" if answer.standing and answer.standing.granted else "It"
        for shortage in answer.shortages:
            _shortage(shortage, page, subject)
    else:
        page.bullets(f"{holders_heading(answer)}:", holder_lines(answer))
    page.bullets(f"{remedies_heading(answer)}:", answer.remedies, with_commands=True)
    page.bullets("Likely mistakes:", answer.warnings)


def _shortage(shortage: Shortage, page: Page, subject: str) -> None:
    def brief(amount: str) -> str:
        return rounded(parse_quantity(amount), shortage.resource)

    heading = (
        f"Flavor {shortage.flavor} is {brief(shortage.short)} {shortage.resource} short. "
        f"{subject} needs {brief(shortage.needed)}; "
        f"{brief(shortage.free)} of at most {brief(shortage.capability)} is free."
    )
    holders = [_holding(holder, shortage.resource) for holder in shortage.holders]
    page.bullets(heading, holders or ["No other Job holds any that it could use."])


def _holding(holder: Holder, resource: str) -> str:
    amount = rounded(parse_quantity(holder.holds), resource)
    where = "" if is_unnamed(holder.job) else f" in {holder.cluster_queue}"
    line = f"{amount} held by {holder.job}{where}."
    if holder.outlook:
        line += f" Not preempted: {holder.outlook}."
    return line
