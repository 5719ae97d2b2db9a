"""How one pending Workload could start: with how many pods, on which flavors and nodes, and at whose cost."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple, TypeVar, cast

from tidegate.scheduling.amounts import Usage
from tidegate.scheduling.flavors import Choices, EligibleFlavors, Option, with_shared_flavors
from tidegate.scheduling.model import Grant, WorkloadInfo
from tidegate.scheduling.preemption.bounds import max_obtainable
from tidegate.scheduling.preemption.policy import Preemptor
from tidegate.scheduling.preemption.reprieve import Cut
from tidegate.scheduling.preemption.search import find_victims
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import HELD, PLANNED
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.sizes import Counts
from tidegate.scheduling.topology.flavors import to_place
from tidegate.scheduling.topology.model import Places, trimmed
from tidegate.scheduling.topology.placement import place
from tidegate.scheduling.topology.preemption import find_victims_on_nodes

T = TypeVar("T")

# Work that yields wherever its caller may suspend it, and then returns its result.
Suspendable = Generator[None, None, T]


def completed(work: Suspendable[T]) -> T:
    """Do the work at one go."""
    try:
        while True:
            next(work)
    except StopIteration as end:
        return cast("T", end.value)


class Mode(IntEnum):
    FREE = 0
    AFTER_STOPS = 1  # of pods that are stopping anyway
    PREEMPT = 2


class Fit(NamedTuple):
    """What it takes to make some usage fit."""

    mode: Mode
    borrowing_height: int
    cuts: Sequence[Cut] = ()
    places: Places = ()


class Assignment(NamedTuple):
    counts: Counts
    units: tuple[Usage, ...]  # for each pod set
    usage: Usage
    fit: Fit
    loan: bool = False  # all of it

    def grant(self, now: float) -> Grant:
        grant = Grant.of(self.counts, self.units, now, self.fit.places)
        return grant.as_loan() if self.loan else grant

    def with_places(self, places: Places) -> "Assignment":
        return self._replace(fit=self.fit._replace(places=places))

    def shrunk(self, counts: Counts) -> "Assignment":
        smaller = self._replace(counts=counts, usage=self.grant(0).usage(counts))
        return smaller.with_places(trimmed(self.fit.places, counts))


class Terms(NamedTuple):
    """What the claims mean for one Workload's assignment."""

    allows: Callable[[Usage, Fit], bool] = lambda _usage, _fit: True
    has_reservation: bool = False
    claimed_loans: Mapping[WorkloadInfo, int] = {}


class _Choice(NamedTuple):
    """Flavors for one pod set."""

    fit: Fit
    unit: Usage
    usage: Usage  # of the Workload in these flavors, with its earlier pod sets


_FitTest = Callable[[Usage, Counts, Places], Fit | None]  # given a usage, the size that it is for, and pods to place
_FlavorTest = Callable[[Usage, Usage], Fit | None]  # given the Workload's usage so far, and the unit that is tried
_Restriction = Callable[[Fit], bool]
_Tried = TypeVar("_Tried", _Choice, Assignment)

_NOTHING_CHOSEN = _Choice(Fit(Mode.FREE, 0), {}, {})


def _unrestricted(_fit: Fit) -> bool:
    return True


def borrows_nothing(fit: Fit) -> bool:
    return not fit.borrowing_height


def _preempts_nobody(fit: Fit) -> bool:
    return fit.mode is not Mode.PREEMPT


def _try_flavor(option: Option, need: Usage, fit: _FlavorTest) -> _Choice | None:
    found = fit(need, option.unit)
    return _Choice(found, option.unit, need) if found else None


class FlavorAssigner:
    """Finds a Workload's assignment, and changes nothing."""

    def __init__(self, entry: WorkloadInfo, queue: Queue, terms: Terms) -> None:
        self._entry = entry
        self._queue = queue
        self._terms = terms
        self._sizes = entry.demand.sizes
        self._flavors = [queue.flavors_for(pods) for pods in entry.demand.pod_sets]

    def largest(self) -> Suspendable[Assignment | None]:
        """The assignment of the largest size that fits, or can be made to fit."""
        return self._largest(self._fit)

    def soonest(self) -> Suspendable[Assignment | None]:
        """The `largest`, unless that waits for others' stops and the Workload could start now and grow later."""
        found = yield from self._largest(self._fit)
        if found is None or found.fit.mode is not Mode.AFTER_STOPS or not self._entry.demand.resizable:
            return found
        if self._needs_lingering_pods(found):  # nothing stops those unless it waits, and its growth never would
            return found
        at_once = yield from self._largest(self._fit_now)
        return at_once or found

    def _needs_lingering_pods(self, found: Assignment) -> bool:
        """Whether the assignment counts on the quota or the nodes of pods that have outlived their job."""
        queue = self._queue
        if any(holder.granted.lingers for holder in queue.nodes.holders_beside(found.fit.places)):
            return True
        with Simulation() as simulation:
            simulation.keep_lingering(queue.tree)
            return not queue.fits(found.usage, PLANNED)

    def _largest(self, test: _FitTest) -> Suspendable[Assignment | None]:
        """Try the smallest size, then the largest, and then bisect."""
        if any(flavors.misfit for flavors in self._flavors):
            return None
        sizes = self._sizes
        found = self._assign_size(sizes[0], test)
        if found is None:
            return None
        fits = 0
        too_large = len(sizes)
        index = too_large - 1
        while fits < index:
            if self._queue.rules.topologies:  # each size may take a search among nodes
                yield None
            larger = self._assign_size(sizes[index], test)
            if larger:
                found = larger
                fits = index
            else:
                too_large = index
            index = (fits + too_large) // 2
        return found

    def _assign_size(self, counts: Counts, test: _FitTest) -> Assignment | None:
        """Assign flavors at one size. The pod sets of a topology's group share theirs."""
        ways = with_shared_flavors(self._entry.demand, self._flavors) if self._queue.rules.topologies else None
        if ways is None:
            return self._assign(counts, self._flavors, test, _unrestricted)
        return self._choose(self._assign(counts, flavors, test, _unrestricted) for flavors in ways)

    def _assign(
        self, counts: Counts, flavors: list[EligibleFlavors], test: _FitTest, restriction: _Restriction
    ) -> Assignment | None:
        """Choose flavors for one pod set after another, and then see whether they work together."""
        rules = self._queue.rules
        units: list[Usage] = []

        def fit(usage: Usage, unit: Usage) -> Fit | None:
            places = to_place(self._entry.demand, counts, [*units, unit], rules) if rules.topologies else ()
            found = test(usage, counts, places)
            if found and restriction(found) and self._terms.allows(usage, found):
                return found
            return None

        usage: Usage = {}
        for eligible, pods in zip(flavors, counts, strict=True):
            chosen = self._assign_pod_set(eligible, pods, usage, fit)
            if chosen is None:
                return None
            usage = usage | chosen.usage
            units.append(chosen.unit)
            overall: Fit | None = chosen.fit
        if len(flavors) > 1 or len(flavors[0].choices) != 1:  # each choice was tested alone
            overall = fit(usage, {})  # all pod sets have their units, so there is none to add
        if overall:
            return Assignment(counts, tuple(units), usage, overall)
        if restriction is not _unrestricted:
            return None
        # Borrowing in one resource group can cost the right to preempt in another. So try to do without either.
        return self._assign(counts, flavors, test, borrows_nothing) or self._assign(
            counts, flavors, test, _preempts_nobody
        )

    def _assign_pod_set(self, eligible: EligibleFlavors, pods: int, usage: Usage, fit: _FlavorTest) -> _Choice | None:
        """Choose one pod set's flavors, among those whose node labels go together."""
        if len(eligible.combinations) == 1:
            return self._assign_pods(eligible.combinations[0], pods, usage, fit)
        return self._choose(self._assign_pods(choices, pods, usage, fit) for choices in eligible.combinations)

    def _assign_pods(self, choices: Choices, pods: int, usage: Usage, fit: _FlavorTest) -> _Choice | None:
        """Choose one pod set's flavor in each resource group. The Fit is that of the costliest."""
        so_far = _NOTHING_CHOSEN
        for options in choices:
            if len(options) == 1:
                chosen = _try_flavor(options[0], options[0].need(pods, usage), fit)
            else:
                chosen = self._choose(self._try_flavors(options, pods, usage, fit))
            if chosen is None:
                return None
            if so_far is not _NOTHING_CHOSEN:
                costliest = max(chosen.fit, so_far.fit, key=self._cost)
                chosen = _Choice(costliest, so_far.unit | chosen.unit, so_far.usage | chosen.usage)
            so_far = chosen
        return so_far

    def _try_flavors(self, options: Sequence[Option], pods: int, usage: Usage, fit: _FlavorTest) -> Iterator[_Choice]:
        """Yield the flavors that can be made to fit. A search for victims is put off, and may then be spared."""
        put_off = []
        costs = []
        for option in options:
            need = option.need(pods, usage)
            if self._can_be_put_off(need):
                put_off.append((option, need))
                continue
            found = _try_flavor(option, need, fit)
            if found:
                yield found
                costs.append(self._cost(found.fit))
        for option, need in put_off:
            if costs and min(costs) <= self._lowest_cost(need):
                continue
            found = _try_flavor(option, need, fit)
            if found:
                yield found
                costs.append(self._cost(found.fit))

    def _can_be_put_off(self, need: Usage) -> bool:
        """Whether the flavor takes preemption, and the queue prefers any flavor that does not."""
        rules = self._queue.rules
        fungibility = rules.fungibility
        if fungibility.when_can_preempt == "MayStopSearch" or fungibility.preference == "PreemptionOverBorrowing":
            return False
        return not rules.topologies and not self._queue.fits(need, PLANNED)

    def _lowest_cost(self, need: Usage) -> tuple[int, int]:
        """The best that a search for victims could find: none in the own queue, so it borrows if it would now."""
        queue = self._queue
        must_borrow = not queue.with_loans and queue.borrowing_height(need) > 0
        return Mode.PREEMPT, 1 if must_borrow else 0

    def _choose(self, tries: Iterable[_Tried | None]) -> _Tried | None:
        """The first try that `flavorFungibility` stops at, or else the cheapest."""
        rules = self._queue.rules.fungibility
        cheapest = None
        for found in tries:
            if found is None:
                continue
            mode_will_do = found.fit.mode is Mode.FREE or rules.when_can_preempt == "MayStopSearch"
            borrowing_will_do = not found.fit.borrowing_height or rules.when_can_borrow == "MayStopSearch"
            if mode_will_do and borrowing_will_do:
                return found
            if cheapest is None or self._cost(found.fit) < self._cost(cheapest.fit):
                cheapest = found
        return cheapest

    def _cost(self, fit: Fit) -> tuple[int, int]:
        """A sort key among fits. Taking lent quota back is preferred to preempting in the own queue."""
        harm = int(fit.mode)
        if any(cut.allowed.reason == "InClusterQueue" for cut in fit.cuts):
            harm += 1
        if self._queue.rules.fungibility.preference == "PreemptionOverBorrowing":
            return fit.borrowing_height, harm
        return harm, fit.borrowing_height

    def _fit(self, usage: Usage, counts: Counts, places: Places) -> Fit | None:
        return self._fit_as_planned(usage, places) or self._fit_by_preempting(usage, counts, places)

    def _fit_now(self, usage: Usage, _counts: Counts, places: Places) -> Fit | None:
        fit = self._fit_as_planned(usage, places)
        return fit if fit and fit.mode is Mode.FREE else None

    def _fit_as_planned(self, usage: Usage, places: Places) -> Fit | None:
        """How it fits with no further victim: now, or once the stopping pods have stopped."""
        queue = self._queue
        if not queue.fits(usage, PLANNED):
            return None
        mode = Mode.FREE if queue.fits(usage, HELD) else Mode.AFTER_STOPS
        height = queue.borrowing_height(usage)
        if not places:
            return Fit(mode, height)
        now = place(queue.nodes, places, "now")
        if now:
            return Fit(mode, height, places=now)
        later = place(queue.nodes, places, "later")
        return Fit(Mode.AFTER_STOPS, height, places=later) if later else None

    def _fit_by_preempting(self, usage: Usage, counts: Counts, places: Places) -> Fit | None:
        queue = self._queue
        terms = self._terms
        most = max_obtainable(queue.tree, queue, self._entry.priority, queue.tree.history.is_barred(self._entry))
        for slot, amount in usage.items():
            if amount > most[slot] or amount > queue.ceiling[slot]:
                return None
        at_minimum = counts == self._sizes[0]
        preemptor = Preemptor(self._entry, queue, usage, at_minimum, terms.has_reservation, terms.claimed_loans)
        found = find_victims_on_nodes(preemptor, places) if places else find_victims(preemptor)
        if found is None:
            return None
        return Fit(Mode.PREEMPT, found.borrowing_height, found.cuts, found.places)
