"""Finds the Workload that a queue puts forward."""

from collections.abc import Iterator
from contextlib import contextmanager

from tidegate.scheduling.claims import Claims
from tidegate.scheduling.demand import Usage
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.planner import Plan, Planner
from tidegate.scheduling.queue import Line, Needs, Queue, Tree
from tidegate.scheduling.quota import PLANNED
from tidegate.scheduling.rules import Policy
from tidegate.scheduling.survey import survey

FAILURES_REMEMBERED = 8


def find_head(queue: Queue, claims: Claims, policy: Policy) -> Iterator[tuple[Entry, Plan] | None]:
    """Yields None for each Workload that was tried in vain, and at last the first that could start, if any."""
    epoch, lines = queue.tree.epoch, _contenders(queue, claims)
    if not lines:
        return
    bounds = survey(queue.tree)
    # Reach only falls with priority, so that of the first line will do for turning any line away.
    reach = bounds.reach(queue, lines[0].entries[0].priority, policy)
    if _is_too_little_for_any(reach, queue):
        for line in lines:
            line.blocked_at = epoch
        return
    failures: list[Line] = []
    for line in lines:
        if line.blocked_at == epoch:
            continue
        needs = line.needs or queue.needs_of(line)
        if _is_within(needs, reach):
            entry = line.entries[0]
            reach = bounds.reach(queue, entry.priority, policy)
            if _is_within(needs, reach) and not any(map(line.needs_no_less_than, failures)):
                if plan := Planner(entry, queue, policy).best():
                    yield entry, plan
                    return
                failures = [line, *failures[: FAILURES_REMEMBERED - 1]]
                yield None
        line.blocked_at = epoch


def _is_too_little_for_any(reach: Usage, queue: Queue) -> bool:
    enough = {name for (_, name), amount in reach.items() if amount >= queue.smallest.get(name, 0)}
    return not enough.issuperset(queue.smallest)


def _is_within(needs: Needs, reach: Usage) -> bool:
    for options in needs:
        for option in options:
            for slot, amount in option:
                if amount > reach[slot]:
                    break
            else:
                break
        else:
            return False
    return True


def _contenders(queue: Queue, claims: Claims) -> list[Line]:
    if not queue.active:
        return []
    if not queue.rules.strict:
        return queue.lines
    return [line for line in queue.lines[:1] if not claimant_ahead(line.entries[0], queue, claims)]


def claimant_ahead(entry: Entry, queue: Queue, claims: Claims) -> Entry | None:
    ours = (claim.entry for claim in claims.of(queue.tree).values() if claim.queue is queue)
    return next((other for other in ours if other.place_in_line() < entry.place_in_line()), None)


def kept_from_borrowers(tree: Tree, policy: Policy) -> dict[Queue, Usage]:
    """The unused nominal quota that blocked StrictFIFO heads wait for, where it could not be taken back later."""
    return {
        queue: kept
        for queue in tree.queues
        if queue.rules.strict
        and queue.lines
        and queue.lines[0].blocked_at == tree.epoch
        and queue.rules.preemption.reclaim_within_cohort != "Any"
        and (kept := _wanted_by_head(queue, policy))
    }


def _wanted_by_head(queue: Queue, policy: Policy) -> Usage:
    limit = queue.ceiling if queue.preempts_to_borrow(policy) else queue.total
    need: Usage = {}
    for pods in queue.lines[0].entries[0].demand.pod_sets:
        menu = queue.menu(pods)
        if menu.misfit:
            return {}
        for options in menu.choices:
            needs = ({s: need.get(s, 0) + n * pods.minimum for s, n in option.unit.items()} for option in options)
            possible = next((usage for usage in needs if all(n <= limit[s] for s, n in usage.items())), None)
            if possible is None:
                return {}
            need |= possible
    return {slot: min(amount, unused) for slot, amount in need.items() if (unused := -queue.borrowed(slot)) > 0}


@contextmanager
def set_aside(kept: dict[Queue, Usage]) -> Iterator[None]:
    """Only what is free can be kept: nobody is preempted to make up the rest."""
    booked = {}
    for queue, usage in kept.items():
        booked[queue] = {slot: min(amount, queue.available(slot, PLANNED)) for slot, amount in usage.items()}
        queue.book(booked[queue], +1, PLANNED)
    try:
        yield
    finally:
        for queue, usage in booked.items():
            queue.book(usage, -1, PLANNED)
            queue.tree.memo = None
