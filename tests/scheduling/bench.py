"""A scheduler with short ways to set it up. Amounts are whole cpus, and each pod takes one unless told otherwise."""

import itertools
from dataclasses import replace
from fractions import Fraction

from tidegate.api.cluster_queue import BorrowWithinCohort, FlavorFungibility, Preemption
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.scheduling import (
    Admit,
    CohortRules,
    Demand,
    FlavorGroup,
    Grant,
    Grow,
    Placement,
    PodSet,
    Policy,
    Preempt,
    QueueRules,
    Quota,
    Scheduler,
    WorkloadInfo,
)
from tidegate.scheduling.view import Readout, View

NOW = 100.0
FINAL, INITIAL = "LessThanOrEqualToFinalShare", "LessThanInitialShare"
ANYWHERE = Placement()


def _quotas(cpu, borrow=None, lend=None):
    limits = [None if limit is None else 1000 * limit for limit in (borrow, lend)]
    by_flavor = cpu if isinstance(cpu, dict) else {"any": cpu}
    return {(flavor, "cpu"): Quota(1000 * nominal, *limits) for flavor, nominal in by_flavor.items()}


def preempt(within="Never", reclaim="Never", borrow="Never", threshold=None):
    borrowing = BorrowWithinCohort(policy=borrow, max_priority_threshold=threshold)
    return Preemption(within_cluster_queue=within, reclaim_within_cohort=reclaim, borrow_within_cohort=borrowing)


LOWER = preempt(within="LowerPriority")
RECLAIM = preempt(reclaim="Any")


def queue(cpu, parent="all", *, borrow=None, lend=None, weight=1, specs=None, search=None, **rules):
    """`cpu` is the nominal quota, or one for each flavor."""
    quotas = _quotas(cpu, borrow, lend)
    flavors = {flavor: (specs or {}).get(flavor, ResourceFlavorSpec()) for flavor, _ in quotas}
    rules |= {"groups": (FlavorGroup(("cpu",), flavors),), "fungibility": FlavorFungibility(**search or {})}
    return QueueRules(cohort=parent, quotas=quotas, weight=Fraction(weight), **rules)


def cohort(cpu=0, parent="", *, borrow=None, lend=None, weight=1):
    return CohortRules(parent=parent, quotas=_quotas(cpu, borrow, lend), weight=Fraction(weight))


def size(pods):
    return (pods,) if pods else ()


class Bench:
    """Workloads are as old as the order in which they are added."""

    def __init__(self, *, fair=(), blocking=False, **nodes):
        self.scheduler = Scheduler(Policy(fair, blocking))
        self.entries = self.scheduler.workloads
        self.decisions = []
        self._clock = itertools.count()
        self._nodes = {}
        self.configure(**nodes)

    def configure(self, **nodes):
        self._nodes |= nodes
        queues = {name: node for name, node in self._nodes.items() if isinstance(node, QueueRules)}
        self.scheduler.configure(queues, {name: node for name, node in self._nodes.items() if name not in queues})

    def waits(self, key, pods, queue="q", *, least=None, priority=0, resizable=True, placement=ANYWHERE):
        pod_set = PodSet((("cpu", 1000),), pods, least or pods, placement)
        self.put(key, queue, Demand((pod_set,), priority, resizable and least is not None))

    def runs(self, key, pods, queue="q", *, wanted=0, least=None, floor=0, priority=0, flavor="any", staying=None):
        """Pods above `floor` are a loan, and those above `staying` are stopping."""
        pod_set = PodSet((("cpu", 1000),), wanted or pods, least or pods)
        planned = pods if staying is None else staying
        grant = Grant(({(flavor, "cpu"): 1000},), (pods,), size(planned), size(floor or planned), next(self._clock))
        self.put(key, queue, Demand((pod_set,), priority, least is not None), grant)

    def put(self, key, queue, demand, grant=None):
        arrival = next(self._clock)
        self.scheduler.put(WorkloadInfo(key, queue, demand, arrival, arrival, grant))

    def decide(self):
        """The size that each Workload is sent to, in the order of the decisions. 0 is an eviction."""
        self.decisions = list(filter(None, self.scheduler.decide(NOW)))
        return {d.key: sum(d.counts) if isinstance(d, Admit) else d.pods for d in self.decisions}

    def reasons(self):
        return {d.key: d.reason for d in self.decisions if isinstance(d, Preempt)}

    def pods_stop(self, *keys):
        """An evicted Workload is pending again."""
        for key in keys:
            old = self.entries[key]
            left = old.grant._replace(held=old.grant.planned, freed_for="") if old.grant.planned else None
            self.scheduler.put(WorkloadInfo(key, old.queue, old.demand, old.queued_at, old.waiting_since, left))

    def gets_ready(self, key):
        entry = self.entries[key]
        self.scheduler.put(replace(entry, grant=entry.grant._replace(is_starting=False)))

    def settle(self):
        """Decide and stop pods until nothing changes. Returns the size of all that run."""
        for _ in range(20):
            self.decide()
            grants = {key: entry.grant for key, entry in self.entries.items() if entry.grant and entry.grant.held}
            stopping = [key for key, grant in grants.items() if grant.held > grant.planned]
            if not stopping:
                return {key: grant.held[self.entries[key].demand.elastic] for key, grant in grants.items()}
            self.pods_stop(*stopping)
        raise AssertionError("it never comes to rest")

    def flavor_of(self, key):
        ((flavor, _),) = self.entries[key].elastic_unit
        return flavor

    def why(self, key):
        return Readout(self.scheduler).why_waiting(key, may_name=lambda _: True)

    def line(self, queue="q"):
        view = View(self.scheduler, NOW)
        return list(view.line(view.queue(queue).tree))


def learn_pause(scheduler, decision, now):
    """State what the Workload's pause learns from the decision, as its status would."""
    if isinstance(decision, Grow | Preempt):
        entry = scheduler.workloads[decision.key]
        pause = entry.timing.pause
        learned = pause.after_growth(now) if isinstance(decision, Grow) else pause.after_preemption(now)
        if isinstance(decision, Preempt) and decision.pods:  # they are taken to stop at once
            learned = learned.after_shrink(now)
        scheduler.put(replace(entry, timing=entry.timing._replace(pause=learned)))
