"""An answer of `why` or `fit` in a few lines, the same for the terminal and the web page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tidegate.answers.folding import some_jobs
from tidegate.answers.unnamed import is_several
from tidegate.api.quantity import parse_quantity, rounded, short_name
from tidegate.api.visibility.why import Cost, Holder, Shortage, Why
from tidegate.text import counted

MOST_HOLDER_LINES = 4
MOST_COSTS = 5
_GROUNDS = {
    "Loan": "those pods are on loan",
    "InClusterQueue": "it ranks lower in the same queue",
    "InCohortReclamation": "it borrows this queue's quota",
    "InCohortFairSharing": "its queue has more than its fair share",
    "InCohortReclaimWhileBorrowing": "it is a borrower of lower rank",
}


def sentence(words: str) -> str:
    return words.rstrip(".: ") + "."


def sentences(answer: Why) -> Iterator[str]:
    """The causes, what growing would take, the place in line and the estimate."""
    yield from map(sentence, answer.causes)
    if answer.standing and answer.standing.granted:
        for shortage in _main_shortages(answer):
            needed = rounded(parse_quantity(shortage.needed), shortage.resource)
            free = rounded(parse_quantity(shortage.free), shortage.resource)
            yield f"Its next growth needs {needed} {shortage.resource}, and flavor {shortage.flavor} has {free} free."
    if answer.line:
        yield answer.line
    if answer.estimate and answer.estimate.message:
        yield sentence(answer.estimate.message)


def remedies_heading(answer: Why) -> str:
    return "What would get it in" if answer.waits else "What to do"


def holders_heading(answer: Why) -> str:
    if any(holder.outlook for shortage in answer.shortages for holder in shortage.holders):
        return "Who has that quota, and why they are not preempted"
    return "Who has that quota"


class _HolderGroup(NamedTuple):
    """The holders of one resource that have the same outlook."""

    resource: str
    outlook: str
    holders: list[Holder]

    def total(self) -> int:
        return sum(parse_quantity(holder.holds) for holder in self.holders)


def holder_lines(answer: Why) -> list[str]:
    """Say who has what the Job mainly lacks. Holders with the same outlook share a line, the largest first."""
    alike: dict[tuple[str, str], list[Holder]] = defaultdict(list)
    for shortage in _main_shortages(answer):
        for holder in shortage.holders:
            alike[shortage.resource, holder.outlook].append(holder)
    groups = [_HolderGroup(resource, outlook, holders) for (resource, outlook), holders in alike.items()]
    groups.sort(key=lambda group: (group.resource, -group.total()))

    namespace, _, _ = answer.job.partition("/")
    lines = []
    for group in groups[:MOST_HOLDER_LINES]:
        jobs = list(dict.fromkeys((holder.job, holder.series) for holder in group.holders))
        amount = f"{rounded(group.total(), group.resource)} {short_name(group.resource)}"
        lines.append(sentence(f"{amount}, {some_jobs(jobs, namespace)}: {group.outlook}"))
    left_out = {holder.job for group in groups[MOST_HOLDER_LINES:] for holder in group.holders}
    if left_out:
        lines.append(f"{len(left_out)} more, which `tidegate why --wide` lists.")
    return lines


def cost_lines(costs: Sequence[Cost]) -> list[str]:
    """A few lines on the victims. Those that fare alike share one."""
    alike: dict[object, list[Cost]] = defaultdict(list)
    for cost in costs:
        alike[cost.pods_before, cost.pods_after, cost.reason].append(cost)
    groups = list(alike.values())
    lines = [cost_line(group) for group in groups[:MOST_COSTS]]
    left_out = sum(len(group) for group in groups[MOST_COSTS:])
    if left_out:
        lines.append(f"{left_out} more, which --wide lists.")
    return lines


def cost_line(alike: list[Cost]) -> str:
    cost = alike[0]
    jobs = some_jobs([(each.job, each.series) for each in alike])
    which = "each of which" if len(alike) > 1 else "which"
    before = counted(cost.pods_before, "pod")
    whose = "their" if is_several(cost.job) else "its"
    fate = f"shrink from {before} to {cost.pods_after}" if cost.pods_after else f"be evicted with {whose} {before}"
    return f"{jobs}, {which} would {fate}: {_GROUNDS[cost.reason]}."


def _main_shortages(answer: Why) -> list[Shortage]:
    return [shortage for shortage in answer.shortages if shortage.main]
