"""An answer of `why` or `fit`, in sentences."""

from tidegate.answers.answer import Why
from tidegate.answers.shortage import Holder, Shortage
from tidegate.answers.wording import holder_lines, holders_heading, remedies_heading, sentence, sentences
from tidegate.api.quantity import parse_quantity, rounded
from tidegate.cli.live.page import Page


def explain(answer: Why, page: Page, style: str = "bold", wide: bool = False) -> None:
    page.gap()
    page.say(sentence(f"{answer.subject} {answer.summary}"), style)
    for line in sentences(answer):
        page.say(line)
    if wide:
        for shortage in answer.shortages:
            _shortage(shortage, page, "One more pod" if answer.standing and answer.standing.granted else "It")
    else:
        page.bullets(f"{holders_heading(answer)}:", holder_lines(answer))
    page.bullets(f"{remedies_heading(answer)}:", answer.remedies, with_commands=True)
    page.bullets("Likely mistakes:", answer.warnings)


def _shortage(shortage: Shortage, page: Page, subject: str) -> None:
    short, needed, free, most = (
        rounded(parse_quantity(amount), shortage.resource)
        for amount in (shortage.short, shortage.needed, shortage.free, shortage.capability)
    )
    heading = f"Flavor {shortage.flavor} is {short} {shortage.resource} short. {subject} needs {needed}; "
    holders = [_holding(holder, shortage.resource) for holder in shortage.holders]
    page.bullets(
        f"{heading}{free} of at most {most} is free.", holders or ["No other Job holds any that it could use."]
    )


def _holding(holder: Holder, resource: str) -> str:
    amount = rounded(parse_quantity(holder.holds), resource)
    outlook = holder.outlook and f". Not preempted: {holder.outlook}"
    return f"{amount} held by {holder.job} in {holder.cluster_queue}{outlook}."
