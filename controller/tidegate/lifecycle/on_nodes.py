"""What the lifecycle is told of a Workload's pods and their nodes, while a Topology is in use."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Set
from typing import NamedTuple

from tidegate.api.meta import ObjectMeta
from tidegate.api.names import POD_SET_LABEL, TOPOLOGY_GATE
from tidegate.api.node import SchedulingCondition
from tidegate.api.topology import Domain
from tidegate.api.workload import WorkloadStatus
from tidegate.scheduling import Requests


class GatedPod(NamedTuple):
    """A pod that has not ended, of a Workload with places. It is gated until it is sent to one."""

    metadata: ObjectMeta
    gates: tuple[str, ...]
    selector: Mapping[str, str]
    node: str  # once it is bound
    requests: Requests
    refusal: SchedulingCondition | None = None  # by kube-scheduler
    has_owner: bool = False  # which would make another
    domain: Domain = ()  # where it was sent, in the terms of the topology assignment

    @property
    def is_gated(self) -> bool:
        return TOPOLOGY_GATE in self.gates

    @property
    def stopping(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    @property
    def pod_set(self) -> str:
        return self.metadata.labels.get(POD_SET_LABEL, "")


class PodsOnNodes(NamedTuple):
    """The pods of a pod set with a topology assignment, and what has become of the nodes that either names."""

    pods: Sequence[GatedPod]
    unusable: Set[Domain]  # they take no new pod of this pod set
    gone: Set[Domain]  # those of them that were deleted
    path_of: Callable[[Domain], Domain]  # a value for every level, where the assignment has only the hostname
    node_of: Callable[[Domain], str]  # the name of its one node, or ANY_NODE
    has_room: Callable[[WorkloadStatus], bool]  # whether the nodes that this status calls unhealthy can be replaced

    def destination(self, pod: GatedPod) -> str:
        """The node that the pod is bound to, or was sent to."""
        return pod.node or self.node_of(pod.domain)

    def vacant(self, places: Mapping[Domain, int]) -> Set[Domain]:
        """The domains with more places than pods that are on a node and not stopping."""
        bound = Counter(pod.domain for pod in self.pods if pod.domain and pod.node and not pod.stopping)
        return (Counter(places) - bound).keys()
