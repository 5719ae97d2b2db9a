"""An answer of `why` or `fit` in a few lines, the same for the terminal and the web page."""

from collections import defaultdict
from collections.abc import Iterator

from tidegate.answers.answer import Why
from tidegate.answers.folding import some_jobs
from tidegate.answers.shortage import Holder
from tidegate.api.quantity import parse_quantity, rounded, short_name

MOST_HOLDER_LINES = 4


def sentence(words: str) -> str:
    return words.rstrip(".: ") + "."


def sentences(answer: Why) -> Iterator[str]:
    """The causes, what growing would take, the place in line and the estimate."""
    yield from map(sentence, answer.causes)
    if answer.standing and answer.standing.granted:
        for each in (shortage for shortage in answer.shortages if shortage.main):
            needed, free = (rounded(parse_quantity(amount), each.resource) for amount in (each.needed, each.free))
            yield f"One more pod needs {needed} {each.resource}, and flavor {each.flavor} has {free} free."
    if answer.line:
        yield answer.line
    if answer.estimate and answer.estimate.message:
        yield sentence(answer.estimate.message)


def remedies_heading(answer: Why) -> str:
    return "What would get it in" if answer.waits else "What to do"


def holders_heading(answer: Why) -> str:
    protected = any(holder.outlook for shortage in answer.shortages for holder in shortage.holders)
    return "Who has that quota" + (", and why they are not preempted" if protected else "")


def holder_lines(answer: Why) -> list[str]:
    """Who has what the Job mainly lacks. Holders with the same outlook share a line, and the largest comes first."""
    groups: dict[tuple[str, str], list[Holder]] = defaultdict(list)
    for shortage in answer.shortages:
        for holder in shortage.holders if shortage.main else ():
            groups[shortage.resource, holder.outlook].append(holder)
    totals = {key: sum(parse_quantity(holder.holds) for holder in holders) for key, holders in groups.items()}
    ranked, lines = sorted(groups, key=lambda key: (key[0], -totals[key])), []
    for resource, outlook in ranked[:MOST_HOLDER_LINES]:
        jobs = dict.fromkeys((holder.job, holder.series) for holder in groups[resource, outlook])
        amount = f"{rounded(totals[resource, outlook], resource)} {short_name(resource)}"
        lines.append(sentence(f"{amount}, {some_jobs([*jobs], answer.job.partition('/')[0])}: {outlook}"))
    if rest := {holder.job for key in ranked[MOST_HOLDER_LINES:] for holder in groups[key]}:
        lines.append(f"{len(rest)} more, which `tidegate why --wide` lists.")
    return lines
