"""The queues that share quota, and what is indexed across them."""

import math
from bisect import bisect_left, insort
from typing import TYPE_CHECKING, NamedTuple

from tidegate.scheduling.amounts import FlavorResource
from tidegate.scheduling.memo import Memo
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.pending import delete_sorted
from tidegate.scheduling.preemption.history import PreemptionHistory
from tidegate.scheduling.quota import QuotaNode
from tidegate.scheduling.rules import Policy

if TYPE_CHECKING:
    from tidegate.scheduling.queue import Queue


class GrowthGroup(NamedTuple):
    """The Workloads of one queue that could grow, and whose pods cost the same."""

    queue: "Queue"
    unit: tuple[tuple[FlavorResource, int], ...]


class Deadline(NamedTuple):
    """When a holder's limit ends it."""

    at: float
    key: str
    holder: WorkloadInfo
    queue: "Queue"


class CohortTree:
    """The queues under one root. Trees share nothing but nodes, so each has its own cycles.

    Here and in the rest of the package, a dict with no values is a set in a fixed order. So ties break the same way
    every time.
    """

    def __init__(self, root: QuotaNode, policy: Policy) -> None:
        self.root = root
        self.policy = policy
        self.queues: list[Queue] = []
        self.claimants: list[Queue] = []  # those that are StrictFIFO, or that reserve
        self.by_usage: list[Queue] = []  # those that are ordered by past usage
        self.history = PreemptionHistory()

        self.version = 0  # rises with every change that could let a Workload start or grow
        self.memo = Memo()  # of this version
        self.passes = 0
        self.pass_began_at = -1  # the version with which the last pass began
        self.arrivals: dict[Queue, None] = {}  # the queues that Workloads have joined since then

        self.growers: dict[GrowthGroup, list[WorkloadInfo]] = {}  # each list in queue order
        self.pausing: dict[WorkloadInfo, None] = {}  # the holders that have a `room_since`
        self.lingering: dict[WorkloadInfo, Queue] = {}  # the holders whose pods outlive their job
        self.waiting_for_ranks: dict[str, float] = {}  # by a preemptor's key, when its victims will have met
        self.deadlines: list[Deadline] = []  # in order, and only if there are claimants

        self.now = -math.inf  # when its last cycle began
        self.wake_at = math.inf  # when time alone may let a Workload start
        self.failed_at = -math.inf  # when its last cycle raised, if it did

    def note_change(self) -> None:
        """Note that whatever was worked out about the tree may no longer hold."""
        self.version += 1
        self.memo.clear()

    @property
    def has_changed(self) -> bool:
        """Whether anything but arrivals has happened since the last pass began."""
        return self.version != self.pass_began_at

    def begin_pass(self) -> None:
        self.passes += 1
        self.pass_began_at = self.version
        self.arrivals.clear()

    def advance_to(self, now: float) -> None:
        self.now = now
        for queue in self.by_usage:
            assert queue.past_usage
            queue.past_usage.sample(now)
        if self.claimants:  # who has a claim, and for when, depends on the time
            self.note_change()

    def wake_by(self, moment: float) -> None:
        """Ask for a cycle at that time, even if nothing else happens."""
        if self.now < moment < self.wake_at:
            self.wake_at = moment

    def add_grower(self, holder: WorkloadInfo, queue: "Queue") -> None:
        group = GrowthGroup(queue, tuple(holder.elastic_unit.items()))
        insort(self.growers.setdefault(group, []), holder, key=WorkloadInfo.queue_order)

    def remove_grower(self, holder: WorkloadInfo, queue: "Queue") -> None:
        group = GrowthGroup(queue, tuple(holder.elastic_unit.items()))
        delete_sorted(self.growers[group], holder, WorkloadInfo.queue_order)
        if not self.growers[group]:
            del self.growers[group]

    def add_deadline(self, holder: WorkloadInfo, queue: "Queue") -> None:
        insort(self.deadlines, Deadline(holder.deadline, holder.key, holder, queue))

    def remove_deadline(self, holder: WorkloadInfo) -> None:
        del self.deadlines[bisect_left(self.deadlines, (holder.deadline, holder.key))]
