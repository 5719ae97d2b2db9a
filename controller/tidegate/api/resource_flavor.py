"""The ResourceFlavor kind."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from tidegate.api.fields import Name
from tidegate.api.meta import Object
from tidegate.api.pod import Taint, Toleration


@dataclass(slots=True, kw_only=True)
class ResourceFlavorSpec:
    node_labels: Annotated[dict[str, str], Field(max_length=8)] = field(default_factory=dict)
    """Labels of the flavor's nodes. Pods must not rule them out, and get them as a node selector."""
    node_taints: Annotated[tuple[Taint, ...], Field(max_length=8)] = ()
    """Taints of the flavor's nodes. Pods must tolerate those with the effect NoSchedule or NoExecute."""
    tolerations: Annotated[tuple[Toleration, ...], Field(max_length=8)] = ()
    """Tolerations that are added to pods that get the flavor."""
    topology_name: Name = ""
    """A Topology. With one, pods are admitted only if the flavor's nodes have room for them. It cannot change."""


@dataclass(slots=True, kw_only=True)
class ResourceFlavor(Object):
    """A kind of node, such as spot instances or one model of GPU. Quotas are set per flavor."""

    spec: ResourceFlavorSpec = field(default_factory=ResourceFlavorSpec)
    """Which nodes are meant. Empty, it is any node."""
