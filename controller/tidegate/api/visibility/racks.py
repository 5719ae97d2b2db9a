"""What `racks` answers: the nodes of each Topology, their room, and the Jobs on them."""

from dataclasses import dataclass


@dataclass(slots=True, kw_only=True)
class NodeRoom:
    """One node, by the scarcest resource that its flavors have quota for."""

    name: str
    levels: tuple[str, ...]  # of its Topology, above the node itself
    domain: tuple[str, ...]  # its value for each of them
    resource: str
    allocatable: str
    used: str  # by any pod, queued or not
    free: str  # what a new pod could use now
    obstacle: str  # why a new pod could use none of the rest, such as "cordoned"
    pods: dict[str, int]  # by Job


@dataclass(slots=True, kw_only=True)
class RackReport:
    nodes: tuple[NodeRoom, ...]
