"""Decides who runs, and with how many pods. Pure: no I/O and no clock.

Tell the `Scheduler` the queues' rules and each Workload's state (`model`), and it answers with decisions. It keeps
what it knows in a `cache` of queues (`queue`), which `hierarchy` links into cohort trees (`quota`).

A tree that has changed gets a `cycle`. Each queue puts its first Workload that could start forward (`heads`), with
its size and flavors (`assign`, `flavors`) and its victims if it needs any (`preemption`). The heads, and the running
Workloads that could grow (`growth`), then go in `order`. Anything that is only tried is tried in a `simulation`, and
what is chosen stays in a `transaction` until the cycle ends. `explain` says why the others wait. On a flavor
with a Topology, pods also need a place on a node (`topology`).

Time enters in three places: a Workload that has waited long gets a `reservation`, past `usage` can order a queue, and
a minimum run time is one more refusal in `preemption`. A `forecast` runs all of this forward on a copy.

Other packages import only the names below.
"""

from tidegate.scheduling.assign import Assignment
from tidegate.scheduling.explain import Holding, Need, Wait, about_nodes, main_needs, never_fits, possible_flavors
from tidegate.scheduling.forecast import EFFORT, Basis, Duration, Forecast, Times
from tidegate.scheduling.model import (
    ONE_POD,
    UNTIMED,
    Admit,
    CohortRules,
    Consumption,
    CycleError,
    Decision,
    Demand,
    FlavorGroup,
    FlavorResource,
    Grant,
    Grow,
    Placement,
    PodSet,
    Policy,
    Preempt,
    QueueRules,
    Quota,
    Reason,
    Reassign,
    Timing,
    Usage,
    UsageRules,
    WorkloadInfo,
    combined,
    pods_text,
    scaled,
    units_to_cover,
)
from tidegate.scheduling.preemption.policy import Refused
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import HELD, QuotaNode
from tidegate.scheduling.scale_up import as_stored, scale_up_key, workload_key
from tidegate.scheduling.scheduler import Scheduler
from tidegate.scheduling.topology.domains import NAME_FIELD, Domain, Node, NodeFilter, free_of
from tidegate.scheduling.topology.exclusive import SHARE, WHOLE
from tidegate.scheduling.topology.explain import ONE_NODE, NodeShortage
from tidegate.scheduling.topology.flavors import levels_of, node_needs
from tidegate.scheduling.topology.model import (
    Levels,
    NodeInfo,
    NodeNeeds,
    NodeTest,
    PlacedPods,
    Places,
    Requests,
    TopologyRequest,
)
from tidegate.scheduling.topology.nodes import Nodes
from tidegate.scheduling.topology.placement import can_place
from tidegate.scheduling.work import SECOND, Work, first_moment_from

__all__ = [
    "EFFORT", "HELD", "NAME_FIELD", "ONE_NODE", "ONE_POD", "SECOND", "SHARE", "UNTIMED", "WHOLE", "Admit", "Assignment",
    "Basis", "CohortRules", "Consumption", "CycleError", "Decision", "Demand", "Domain", "Duration", "FlavorGroup",
    "FlavorResource", "Forecast", "Grant", "Grow", "Holding", "Levels", "Need", "Node", "NodeFilter", "NodeInfo",
    "NodeNeeds", "NodeShortage", "NodeTest", "Nodes", "PlacedPods", "Placement", "Places", "PodSet", "Policy",
    "Preempt", "Queue", "QueueRules", "Quota", "QuotaNode", "Reason", "Reassign", "Refused", "Requests", "Scheduler",
    "Times", "Timing", "TopologyRequest", "Usage", "UsageRules", "Wait", "Work", "WorkloadInfo", "about_nodes",
    "as_stored", "can_place", "combined", "first_moment_from", "free_of", "levels_of", "main_needs", "never_fits",
    "node_needs", "pods_text", "possible_flavors", "scale_up_key", "scaled", "units_to_cover", "workload_key",
]  # fmt: skip
