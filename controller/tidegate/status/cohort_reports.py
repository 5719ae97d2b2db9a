"""Works out the metrics of cohorts, both those with a Cohort object and those that are only named."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field

from tidegate.api.kinds import COHORT
from tidegate.scheduling import CohortRules, FlavorResource, Quota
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
    quota: Counter[FlavorResource] = field(default_factory=Counter)  # its own, and what its members lend
    reserved: Counter[FlavorResource] = field(default_factory=Counter)

    def add(self, member: "CohortReport", quotas: Mapping[FlavorResource, Quota]) -> None:
        """Add a member's figures. Of its quota, only what its lending limits let go of counts."""
        self.admitted += member.admitted
        self.reserved.update(member.reserved)
        for slot, amount in member.quota.items():
            limit = quotas[slot].lending_limit if slot in quotas else None
            self.quota[slot] += amount if limit is None else min(amount, limit)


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
        self._rules: dict[str, CohortRules] = {}
        self._children: dict[str, list[str]] = defaultdict(list)
        self._queues: dict[str, list[str]] = defaultdict(list)

    def read(self) -> Iterator[None]:
        for queue, cohort in list(self._state.catalog.cohort_of_queue.items()):
            self._queues[cohort].append(queue)
        for name, source in list(self._state.catalog.all(COHORT).items()):
            if self._is_linked(name):
                self._rules[name] = cohort_rules(source)
                self._children[self._rules[name].parent].append(name)
            yield None

    def roots(self) -> list[str]:
        only_named = {*self._queues, *self._children} - self._rules.keys()
        return self._children[""] + sorted(filter(self._is_linked, only_named))

    def reports_under(self, name: str, root: str) -> Generator[CohortReport | None, None, CohortReport]:
        """Yield the reports of the cohorts below this one, and then its own, which is also returned."""
        rules = self._rules.get(name) or CohortRules()
        report = CohortReport(name, rules.parent, root, quota=_nominal(rules.quotas))
        for child in self._children[name]:
            member = yield from self.reports_under(child, root)
            report.add(member, self._rules[child].quotas)
        for queue in self._queues[name]:
            self._add_queue(queue, report)
            yield None
        share = self._state.readout.cohort_share(name)
        if share is not None:
            report.weighted_share = weighted_share(share)
        yield report
        return report

    def _add_queue(self, name: str, report: CohortReport) -> None:
        queue = self._state.readout.find_queue(name)
        if queue is None:
            return
        totals = self._state.counters.of_cluster_queue[name]
        quotas = queue.rules.quotas
        member = CohortReport(
            name, report.name, report.root, admitted=totals.admitted, quota=_nominal(quotas), reserved=+totals.reserved
        )
        report.add(member, quotas)

    def _is_linked(self, name: str) -> bool:
        return self._state.readout.cohort_share(name) is not None


def _nominal(quotas: Mapping[FlavorResource, Quota]) -> Counter[FlavorResource]:
    return Counter({slot: quota.nominal for slot, quota in quotas.items()})
