"""An answer of `why` or `fit`, in sentences."""

from tidegate.answers.remedies import some_of
from tidegate.answers.shortage import Holder, Shortage
from tidegate.answers.why import Why
from tidegate.cli.live.page import Page

MOST_HOLDERS = 5


def explain(answer: Why, page: Page, style: str = "bold") -> None:
    page.gap()
    page.say(_sentence(f"Job {answer.job} {answer.summary}"), style)
    for cause in answer.causes:
        page.say(_sentence(cause))
    if answer.ahead:
        page.say(f"It is number {len(answer.ahead) + 1} in line, behind {some_of(list(answer.ahead))}.")
    elif answer.standing and answer.standing.place:
        page.say("It is first in line.")
    growing = bool(answer.standing and answer.standing.granted)
    for shortage in answer.shortages:
        _shortage(shortage, page, "One more pod" if growing else "It")
    page.bullets("What would get it in:", answer.remedies)
    page.bullets("Likely mistakes:", answer.warnings)


def _shortage(shortage: Shortage, page: Page, subject: str) -> None:
    heading = (
        f"Flavor {shortage.flavor} is {shortage.short} {shortage.resource} short. {subject} needs {shortage.needed}; "
        f"{shortage.free} of at most {shortage.capability} is free."
    )
    holders = [_holding(holder) for holder in shortage.holders[:MOST_HOLDERS]]
    if (more := len(shortage.holders) - MOST_HOLDERS) > 0:
        holders.append(f"{more} more, which -o yaml lists.")
    page.bullets(heading, holders or ["No other Job holds any that it could use."])


def _holding(holder: Holder) -> str:
    verdict = holder.verdict and f" It {holder.verdict}."
    return f"{holder.holds} held by {holder.job} in {holder.cluster_queue}.{verdict}"


def _sentence(words: str) -> str:
    return words.rstrip(".: ") + "."
