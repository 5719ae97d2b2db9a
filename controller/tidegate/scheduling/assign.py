"""How one pending Workload could start: with how many pods, on which flavors and nodes, and at whose cost."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import reduce
from typing import NamedTuple, TypeVar, cast

from tidegate.scheduling.flavors import Choices, EligibleFlavors, Option, with_shared_flavors
from tidegate.scheduling.model import (
    Counts,
    Demand,
    FlavorResource,
    Grant,
    PodSet,
    Policy,
    Usage,
    WorkloadInfo,
    combined,
    scaled,
)
from tidegate.scheduling.preemption.bounds import bounds_of
from tidegate.scheduling.preemption.policy import Preemptor
from tidegate.scheduling.preemption.search import Target, find_targets
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import HELD, PLANNED
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.topology.domains import When
from tidegate.scheduling.topology.flavors import to_place
from tidegate.scheduling.topology.model import Places, trimmed
from tidegate.scheduling.topology.placement import place
from tidegate.scheduling.topology.preemption import find_targets_on_nodes

T = TypeVar("T")


class Mode(IntEnum):
    FREE = 0
    AFTER_STOPS = 1  # of pods that are stopping anyway
    PREEMPT = 2


class Fit(NamedTuple):
    """What it takes to make some usage fit."""

    mode: Mode
    borrowing_height: int
    targets: Sequence[Target] = ()
    places: Places = ()


class Assignment(NamedTuple):
    counts: Counts
    units: tuple[Usage, ...]  # one pod's usage, for each pod set
    usage: Usage
    fit: Fit
    loan: bool = False  # all of it

    def grant(self, entry: WorkloadInfo, now: float) -> Grant:
        grant = Grant.of(entry.demand, self.counts, self.units, now, places=self.fit.places)
        return grant.as_loan() if self.loan else grant

    def shrunk(self, entry: WorkloadInfo, count: int) -> "Assignment":
        """The same with that many pods in the elastic pod set."""
        counts = tuple(count if index == entry.demand.elastic else n for index, n in enumerate(self.counts))
        fit = self.fit._replace(places=trimmed(self.fit.places, count))
        return self._replace(counts=counts, usage=self.grant(entry, 0).usage(count), fit=fit)


_FREE = Fit(Mode.FREE, 0)

_FitTest = Callable[[Usage, bool, Places], Fit | None]  # given the usage, whether it is the minimum, and pods to place
_Flavors = tuple[Usage, Usage]  # one pod's usage, and the Workload's usage so far
_FlavorTest = Callable[[Usage, Usage], Fit | None]  # given those two, the Workload's first
_Only = Callable[[Fit], bool]

# Where the preferred flavors do not work together, those that borrow nothing may, or those that preempt nobody.
_WITHOUT_CONFLICT: tuple[_Only, ...] = (lambda fit: not fit.borrowing_height, lambda fit: fit.mode is not Mode.PREEMPT)


class FlavorAssigner:
    """Finds a Workload's assignment, and changes nothing. Each usage that fits must also pass `allows`."""

    def __init__(
        self, entry: WorkloadInfo, queue: Queue, policy: Policy, allows: Callable[[Usage, Fit], bool] | None = None
    ) -> None:
        self._allows = allows
        self._entry = entry
        self._queue = queue
        self._policy = policy
        self._flavors = [queue.flavors_for(pods) for pods in entry.demand.pod_sets]
        self._slack = entry.demand.slack
        self._for_groups = with_shared_flavors(entry.demand, self._flavors) if queue.rules.topologies else None

    def best(self, *, patient: bool = False) -> Assignment | None:
        """The assignment with the largest count that fits or can be made to fit.

        Unless it is `patient`, a Workload that can grow later does not wait for stops that were not made for it.
        """
        search = self.search(patient=patient)
        try:
            while True:
                next(search)
        except StopIteration as end:
            return cast("Assignment | None", end.value)

    def search(self, *, patient: bool = False) -> Generator[None, None, Assignment | None]:
        """The same as `best`, but it lets the caller pause between sizes that may each take a search among nodes."""
        if any(flavors.misfit for flavors in self._flavors):
            return None
        found = yield from self._largest(self._fit)
        if patient or not found or found.fit.mode is not Mode.AFTER_STOPS or not self._entry.demand.resizable:
            return found
        if self._needs_lingering_pods(found):  # nothing stops those unless it waits, and its growth never would
            return found
        return (yield from self._largest(self._fit_now)) or found

    def _needs_lingering_pods(self, found: Assignment) -> bool:
        """Whether the assignment counts on the quota or the nodes of pods that have outlived their job."""
        queue = self._queue
        nodes = (queue.nodes.by_name[name] for placed in found.fit.places for name, _ in placed.nodes)
        if any(holder.granted.lingers for node in nodes for holder in node.holders):
            return True
        with Simulation() as simulation:
            simulation.keep_lingering(queue.tree)
            return not queue.fits(found.usage, PLANNED)

    def _largest(self, test: _FitTest) -> Generator[None, None, Assignment | None]:
        """Try the minimum, then the wanted size, and then bisect."""
        assign = self._assign if self._for_groups is None else self._assign_groups
        found = assign(self._slack, test)
        too_few_dropped, enough = -1, self._slack
        while found and enough - too_few_dropped > 1:
            if self._queue.rules.topologies:
                yield None
            fewer = (too_few_dropped + enough) // 2 if too_few_dropped >= 0 else 0
            if larger := assign(fewer, test):
                found, enough = larger, fewer
            else:
                too_few_dropped = fewer
        return found

    def _assign_groups(self, fewer: int, test: _FitTest) -> Assignment | None:
        tries = (self._assign(fewer, test, each) for each in self._for_groups or ())
        chosen = self._choose((found.fit, found) for found in tries if found)
        return chosen and chosen[1]

    def _assign(
        self, fewer: int, test: _FitTest, narrowed: list[EligibleFlavors] | None = None, only: _Only | None = None
    ) -> Assignment | None:
        def fit(usage: Usage, unit: Usage | None = None) -> Fit | None:
            places = to_place(demand, counts, [*units, unit or {}], rules) if rules.topologies else ()
            found = test(usage, fewer == self._slack, places)
            if found and only and not only(found):
                return None
            return None if found and self._allows and not self._allows(usage, found) else found

        demand, rules = self._entry.demand, self._queue.rules
        counts = demand.counts(fewer)
        usage: Usage = {}
        units: list[Usage] = []
        for flavors, count in zip(narrowed or self._flavors, counts, strict=True):
            if len(flavors.combinations) == 1:
                chosen = self._assign_pods(flavors.combinations[0], count, usage, fit)
            else:
                chosen = self._choose(self._assign_pods(each, count, usage, fit) for each in flavors.combinations)
            if chosen is None:
                return None
            last, (unit, usage) = chosen
            units.append(unit)
        overall = last if len(units) == 1 == len(self._flavors[0].choices) else fit(usage)
        if overall is None and not only:  # borrowing in one resource group can cost the right to preempt in another
            return next(filter(None, (self._assign(fewer, test, narrowed, each) for each in _WITHOUT_CONFLICT)), None)
        return Assignment(counts, tuple(units), usage, overall) if overall else None

    def _assign_pods(self, choices: Choices, count: int, usage: Usage, fit: _FlavorTest) -> tuple[Fit, _Flavors] | None:
        """Choose one pod set's flavor in each resource group. The Fit is that of the costliest."""
        unit: Usage = {}
        worst = _FREE
        for options in choices:
            if len(options) == 1:
                chosen = _try_flavor(options[0].unit, _need(options[0].unit, count, usage), fit)
            else:
                chosen = self._choose(self._try_flavors(options, count, usage, fit))
            if chosen is None or (len(choices) == 1 and not usage):
                return chosen
            worst = max(chosen[0], worst, key=self._cost) if unit else chosen[0]
            unit, usage = unit | chosen[1][0], usage | chosen[1][1]
        return worst, (unit, usage)

    def _try_flavors(
        self, options: Iterable[Option], count: int, usage: Usage, fit: _FlavorTest
    ) -> Iterator[tuple[Fit, _Flavors]]:
        """Try each flavor. Where preemption is the last resort, search only while a cheaper one could be found."""
        queue, rules = self._queue, self._queue.rules.fungibility
        preempts_last = rules.when_can_preempt != "MayStopSearch" and rules.preference != "PreemptionOverBorrowing"
        may_wait, full, costs = preempts_last and not queue.rules.topologies, [], []
        for _, unit in options:
            need = _need(unit, count, usage)
            if may_wait and not queue.fits(need, PLANNED):
                full.append((unit, need))
            elif found := _try_flavor(unit, need, fit):
                costs.append(self._cost(found[0]))
                yield found
        for unit, need in full:
            at_best = Mode.PREEMPT, int(not queue.with_loans and queue.borrowing_height(need) > 0)
            if not (costs and min(costs) <= at_best) and (found := _try_flavor(unit, need, fit)):
                costs.append(self._cost(found[0]))
                yield found

    def _choose(self, tries: Iterable[tuple[Fit, T] | None]) -> tuple[Fit, T] | None:
        """The first try that `flavorFungibility` stops at, or else the cheapest."""
        rules, passed_over = self._queue.rules.fungibility, []
        for found in filter(None, tries):
            if (found[0].mode is Mode.FREE or rules.when_can_preempt == "MayStopSearch") and (
                not found[0].borrowing_height or rules.when_can_borrow == "MayStopSearch"
            ):
                return found
            passed_over.append(found)
        return min(passed_over, key=lambda found: self._cost(found[0]), default=None)

    def _cost(self, fit: Fit) -> tuple[int, int]:
        # Taking lent quota back is preferred to preempting in the own queue.
        harm = fit.mode + any(target.reason == "InClusterQueue" for target in fit.targets)
        if self._queue.rules.fungibility.preference == "PreemptionOverBorrowing":
            return fit.borrowing_height, harm
        return harm, fit.borrowing_height

    def _fit(self, usage: Usage, at_minimum: bool, places: Places) -> Fit | None:
        queue = self._queue
        if queue.fits(usage, PLANNED):
            fit = Fit(Mode.FREE if queue.fits(usage, HELD) else Mode.AFTER_STOPS, queue.borrowing_height(usage))
            if not places:
                return fit
            later = fit._replace(mode=Mode.AFTER_STOPS)
            if placed := self._placed(fit, places) or self._placed(later, places, "later"):
                return placed
        most = bounds_of(queue.tree).max_obtainable_by(self._entry, queue, self._policy)
        if any(amount > min(most[slot], queue.ceiling[slot]) for slot, amount in usage.items()):
            return None
        ours, policy = Preemptor(self._entry, queue, usage, at_minimum), self._policy
        found = find_targets_on_nodes(ours, places, policy) if places else find_targets(ours, policy)
        return Fit(Mode.PREEMPT, found.borrowing_height, found.targets, found.places) if found else None

    def _fit_now(self, usage: Usage, _: bool, places: Places) -> Fit | None:
        free = all(amount <= self._queue.free(slot) for slot, amount in usage.items())
        return self._placed(Fit(Mode.FREE, self._queue.borrowing_height(usage)), places) if free else None

    def _placed(self, fit: Fit, places: Places, when: When = "now") -> Fit | None:
        if not places:
            return fit
        found = place(self._queue.nodes, places, when)
        return fit._replace(places=found) if found else None


def _need(unit: Usage, count: int, usage: Usage) -> Usage:
    """What a Workload with this usage so far takes of a flavor, with that many such pods added."""
    return {slot: amount * count + usage.get(slot, 0) for slot, amount in unit.items()}


def _try_flavor(unit: Usage, need: Usage, fit: _FlavorTest) -> tuple[Fit, _Flavors] | None:
    return (found, (unit, need)) if (found := fit(need, unit)) else None


class Minimum(NamedTuple):
    usage: Usage
    lacking: Usage  # if not empty: what it would need in each flavor of the first resource group where none has enough


def minimum_usage(pod_sets: Iterable[PodSet], queue: Queue, limit: Callable[[FlavorResource], int]) -> Minimum:
    """What the pod sets take at their minimum, on the first flavors where that is within the limit."""
    usage: Usage = {}
    for pods in pod_sets:
        tries = [_first_within(each, pods.minimum, usage, limit) for each in queue.flavors_for(pods).combinations]
        if (found := next((each for each in tries if not each.lacking), None)) is None:
            return Minimum({}, {slot: amount for each in tries for slot, amount in each.lacking.items()})
        usage = found.usage
    return Minimum(usage, {})


def minimum_on_nodes(demand: Demand, queue: Queue) -> Iterator[tuple[Usage, Places]]:
    """What the demand's minimum would take of quota and of nodes, in each flavor that suits it."""
    eligible, counts = [queue.flavors_for(pods) for pods in demand.pod_sets], demand.counts(demand.slack)
    seen = []
    for flavor in (name for group in queue.rules.groups for name in group.flavors):
        units = tuple(each.unit_with(flavor) for each in eligible)
        if units not in seen:
            seen.append(units)
            yield reduce(combined, map(scaled, units, counts)), to_place(demand, counts, units, queue.rules)


def _first_within(choices: Choices, count: int, usage: Usage, limit: Callable[[FlavorResource], int]) -> Minimum:
    for options in choices:
        lacking: Usage = {}
        for option in options:
            need = _need(option.unit, count, usage)
            if not (short := {slot: amount for slot, amount in need.items() if amount > limit(slot)}):
                usage = usage | need
                break
            lacking |= short
        else:
            return Minimum({}, lacking)
    return Minimum(usage, {})
