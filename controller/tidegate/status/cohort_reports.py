"""Works out the metrics of cohorts, both those with a Cohort object and those that are only named."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field

from tidegate.api.kinds import COHORT
from tidegate.scheduling import FlavorResource, Usage
from tidegate.state.cluster import ClusterState
from tidegate.state.queue_rules import cohort_rules
from tidegate.status.queues import weighted_share


@dataclass(slots=True)
class CohortReport:
    """One cohort with all that is below it, for the metrics. Amounts are in thousandths."""

    name: str
    parent: str
    root: str
    weighted_share: float = 0
    admitted: int = 0
    quota: Usage = field(default_factory=dict)  # its own, and what its members lend
    reserved: Counter[FlavorResource] = field(default_factory=Counter)

    def add(self, admitted: int, reserved: Counter[FlavorResource]) -> None:
        self.admitted += admitted
        self.reserved.update(+reserved)


def cohort_reports(state: ClusterState) -> Iterator[CohortReport | None]:
    """Yield a report of each cohort, and None between the steps to it. The state may change between two.

    A cohort in a cycle, or below an invalid one, is in no tree and has no report.
    """
    trees = _Trees(state)
    yield from trees.read()
    for root in trees.roots():
        yield from trees.reports_under(root, root)


class _Trees:
    """A copy of how cohorts and queues are linked, which stays the same throughout a scrape."""

    def __init__(self, state: ClusterState) -> None:
        self._state = state
        self._parents: dict[str, str] = {}
        self._children: dict[str, list[str]] = defaultdict(list)
        self._queues: dict[str, list[str]] = defaultdict(list)

    def read(self) -> Iterator[None]:
        for queue, cohort in list(self._state.catalog.cohort_of_queue.items()):
            self._queues[cohort].append(queue)
        for name, source in list(self._state.catalog.all(COHORT).items()):
            if self._is_linked(name):
                self._parents[name] = cohort_rules(source).parent
                self._children[self._parents[name]].append(name)
            yield None

    def roots(self) -> list[str]:
        only_named = {*self._queues, *self._children} - self._parents.keys()
        return self._children[""] + sorted(filter(self._is_linked, only_named))

    def reports_under(self, name: str, root: str) -> Generator[CohortReport | None, None, CohortReport]:
        """Yield the reports of the cohorts below this one, and then its own, which is also returned."""
        report = CohortReport(name, self._parents.get(name, ""), root, quota=self._state.readout.cohort_quota(name))
        for child in self._children[name]:
            member = yield from self.reports_under(child, root)
            report.add(member.admitted, member.reserved)
        for queue in self._queues[name]:
            totals = self._state.counters.of_cluster_queue[queue]
            report.add(totals.admitted, totals.reserved)
            yield None
        share = self._state.readout.cohort_share(name)
        if share is not None:
            report.weighted_share = weighted_share(share)
        yield report
        return report

    def _is_linked(self, name: str) -> bool:
        return self._state.readout.cohort_share(name) is not None
