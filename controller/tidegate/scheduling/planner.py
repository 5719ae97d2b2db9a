"""How one waiting Workload could start: with how many pods, on which flavors, and at whose cost."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from tidegate.api.cluster_queue import FlavorFungibility
from tidegate.scheduling.demand import Counts, Usage
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.options import Option
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import HELD, PLANNED
from tidegate.scheduling.rules import Policy
from tidegate.scheduling.survey import survey
from tidegate.scheduling.trial import Take
from tidegate.scheduling.victims import make_room
from tidegate.scheduling.warrants import Claimant


class Mode(IntEnum):
    FREE = 0
    AFTER_STOPS = 1  # of pods that are stopping anyway
    AFTER_GIVING_WAY = 2


class Fit(NamedTuple):
    mode: Mode
    borrowing_height: int
    takes: Sequence[Take] = ()


class Plan(NamedTuple):
    counts: Counts
    units: tuple[Usage, ...]  # one pod's usage, for each pod set
    usage: Usage
    fit: Fit


class Planner:
    """Reads the books, and leaves them as they were."""

    def __init__(self, entry: Entry, queue: Queue, policy: Policy) -> None:
        self._entry = entry
        self._queue = queue
        self._policy = policy
        self._menus = [queue.menu(pods) for pods in entry.demand.pod_sets]
        self._slack = entry.demand.slack

    def best(self, *, patient: bool = False) -> Plan | None:
        """The largest count that fits or can be made to fit.

        Unless it is `patient`, a Workload that can grow later does not wait for stops that were not made for it.
        """
        if any(menu.misfit for menu in self._menus):
            return None
        plan = self._largest(self._fit)
        if plan and plan.fit.mode is Mode.AFTER_STOPS and self._entry.demand.resizable and not patient:
            return self._largest(self._fit_now) or plan
        return plan

    def _largest(self, fit: "_FitTest") -> Plan | None:
        plan = self._plan(self._slack, fit)
        if plan is None or not self._slack:
            return plan
        too_few_dropped, enough = -1, self._slack
        while enough - too_few_dropped > 1:
            fewer = (too_few_dropped + enough) // 2 if too_few_dropped >= 0 else 0
            if larger := self._plan(fewer, fit):
                plan, enough = larger, fewer
            else:
                too_few_dropped = fewer
        return plan

    def _plan(self, fewer: int, fit: "_FitTest") -> Plan | None:
        counts, at_minimum = self._entry.demand.counts(fewer), fewer == self._slack
        usage: Usage = {}
        units: list[Usage] = []
        fits: list[Fit] = []
        for menu, count in zip(self._menus, counts, strict=True):
            unit: Usage = {}
            for options in menu.choices:
                chosen = self._choose(options, count, usage, lambda need: fit(need, at_minimum))
                if chosen is None:
                    return None
                unit |= chosen.option.unit
                usage |= chosen.need
                fits.append(chosen.fit)
            units.append(unit)
        overall = fits[0] if len(fits) == 1 else fit(usage, at_minimum)
        return Plan(counts, tuple(units), usage, overall) if overall else None

    def _choose(
        self, options: tuple[Option, ...], count: int, so_far: Usage, test: Callable[[Usage], Fit | None]
    ) -> "_Choice | None":
        fungibility = self._queue.rules.fungibility
        passed_over: list[_Choice] = []
        for option in options:
            need = {slot: amount * count + so_far.get(slot, 0) for slot, amount in option.unit.items()}
            if fit := test(need):
                if _ends_the_search(fit, fungibility):
                    return _Choice(option, need, fit)
                passed_over.append(_Choice(option, need, fit))
        return min(passed_over, key=lambda choice: _cost(choice.fit, fungibility)) if passed_over else None

    def _fit(self, usage: Usage, at_minimum: bool) -> Fit | None:
        queue = self._queue
        if queue.fits(usage, PLANNED):
            return Fit(Mode.FREE if queue.fits(usage, HELD) else Mode.AFTER_STOPS, queue.borrowing_height(usage))
        reach = survey(queue.tree).reach(queue, self._entry.priority, self._policy)
        if any(amount > min(reach[slot], queue.ceiling[slot]) for slot, amount in usage.items()):
            return None
        room = make_room(Claimant(self._entry, queue, usage, at_minimum), self._policy)
        return Fit(Mode.AFTER_GIVING_WAY, room.borrowing_height, room.takes) if room else None

    def _fit_now(self, usage: Usage, _: bool) -> Fit | None:
        free = all(amount <= self._queue.free(slot) for slot, amount in usage.items())
        return Fit(Mode.FREE, self._queue.borrowing_height(usage)) if free else None


_FitTest = Callable[[Usage, bool], Fit | None]


class _Choice(NamedTuple):
    option: Option
    need: Usage
    fit: Fit


def _ends_the_search(fit: Fit, fungibility: FlavorFungibility) -> bool:
    return (fit.mode is Mode.FREE or fungibility.when_can_preempt == "MayStopSearch") and (
        not fit.borrowing_height or fungibility.when_can_borrow == "MayStopSearch"
    )


def _cost(fit: Fit, fungibility: FlavorFungibility) -> tuple[int, ...]:
    # Taking lent quota back is preferred to preempting at home.
    harm = fit.mode + any(take.reason == "InClusterQueue" for take in fit.takes)
    if fungibility.preference == "PreemptionOverBorrowing":
        return fit.borrowing_height, harm
    return harm, fit.borrowing_height
