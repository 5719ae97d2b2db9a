"""Decides who runs, and with how many pods. Pure: no I/O and no clock.

Tell the `Scheduler` the queues' `rules` and each Workload's state (`model`), and it answers with `decisions`. It keeps
what it knows in a `cache` of queues (`queue`), which `hierarchy` links into cohort trees (`tree`, `quota`).

A tree that has changed gets a `cycle`. Each queue puts forward its first Workload that could start (`heads`), with
its size and flavors (`assign`, `sizes`, `flavors`) and its victims if it needs any (`preemption`). It must respect the
`claims` of those that wait. The heads, and the running Workloads that could grow (`growth`), then go in `order`.
Anything that is only tried is tried in a `simulation`. What is chosen stays in a `transaction` until the cycle ends,
and a Workload that must wait for pods to stop gets one of the `nominations`. `explain` says why the others wait.
On a flavor with a Topology, pods also need a place on a node (`topology`).

Time enters in four places: a Workload that has waited long gets a reservation, which is a claim; past `usage` can
order a queue; a minimum run time is one more refusal in `preemption`; and ranks grow only after a `pause`.

Other packages import only the names below, to state facts and carry out decisions, and those of `view`, to ask
questions. `needs` and `explain` work out its answers.
"""

from tidegate.scheduling.amounts import ONE_POD, FlavorResource, Usage, combined, scaled, units_to_cover
from tidegate.scheduling.decisions import Admit, CycleError, Decision, Grow, Pause, Preempt, Reason, Reassign
from tidegate.scheduling.model import (
    UNTIMED,
    Demand,
    Grant,
    Placement,
    PodSet,
    Timing,
    WorkloadInfo,
    mention,
    pods_text,
    share_a_namespace,
)
from tidegate.scheduling.pause import MEETING, NO_PAUSE, SHORTEST_PAUSE, GrowthPause
from tidegate.scheduling.quota import QuotaNode
from tidegate.scheduling.rules import CohortRules, Consumption, FlavorGroup, Policy, QueueRules, Quota, UsageRules
from tidegate.scheduling.scale_up import as_stored, scale_up_key, workload_key
from tidegate.scheduling.scheduler import Scheduler
from tidegate.scheduling.sizes import NO_PODS, Counts, rounded_to_a_step, with_pods
from tidegate.scheduling.topology.domains import NAME_FIELD, NodeFilter
from tidegate.scheduling.topology.exclusive import SHARE, WHOLE
from tidegate.scheduling.topology.flavors import levels_of, node_needs
from tidegate.scheduling.topology.model import (
    ANY_NODE,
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

__all__ = [
    "ANY_NODE", "MEETING", "NAME_FIELD", "NO_PAUSE", "NO_PODS", "ONE_POD", "SHARE", "SHORTEST_PAUSE", "UNTIMED",
    "WHOLE", "Admit", "CohortRules", "Consumption", "Counts", "CycleError", "Decision", "Demand", "FlavorGroup",
    "FlavorResource", "Grant", "Grow", "GrowthPause", "Levels", "NodeFilter", "NodeInfo", "NodeNeeds", "NodeTest",
    "Nodes", "Pause", "PlacedPods", "Placement", "Places", "PodSet", "Policy", "Preempt", "QueueRules", "Quota",
    "QuotaNode", "Reason", "Reassign", "Requests", "Scheduler", "Timing", "TopologyRequest", "Usage", "UsageRules",
    "WorkloadInfo", "as_stored", "can_place", "combined", "levels_of", "mention", "node_needs", "pods_text",
    "rounded_to_a_step", "scale_up_key", "scaled", "share_a_namespace", "units_to_cover", "with_pods", "workload_key",
]  # fmt: skip
