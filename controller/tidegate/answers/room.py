"""How much of a node a new pod of some flavor could use."""

from collections.abc import Iterable, Sequence

from tidegate.answers.snapshot import Model
from tidegate.api.names import PODS_RESOURCE
from tidegate.api.pod import Taint
from tidegate.scheduling.view import NodeView, QueueView

_NEEDED_BY_ANY_POD = {"cpu": "out of cpu", "memory": "out of memory", PODS_RESOURCE: "at its limit of pods"}


def covered_by_flavor(queues: Iterable[QueueView]) -> dict[str, set[str]]:
    """Return, for each of the queues' flavors with a Topology, the resources that one of them could get in it."""
    covered: dict[str, set[str]] = {}
    for queue in queues:
        for flavor in queue.rules.topologies:
            covered.setdefault(flavor, set())
        for flavor, resource in queue.rules.quotas:
            if flavor in queue.rules.topologies and queue.ceiling.get((flavor, resource)):
                covered[flavor].add(resource)
    return covered


class FlavorNodes:
    """The nodes of a flavor with a Topology."""

    def __init__(self, name: str, model: Model) -> None:
        self._spec = model.catalog.flavor(name)
        self.levels = model.catalog.topologies[name]
        self.members = [node for node in model.view.nodes(self.levels) if self.has(node)]
        # Nobody could use the flavor without tolerating these.
        some = self.members[0].info.taints if self.members else ()
        self._on_every_node = [taint for taint in some if all(taint in node.info.taints for node in self.members)]

    def has(self, node: NodeView) -> bool:
        labels = node.info.labels
        return self._spec.node_labels.items() <= labels.items() and all(level in labels for level in self.levels)

    def closed_by(self, node: NodeView, resource: str) -> str:
        """Say why the node takes no new pod that needs the resource, whatever it has free, or return ""."""
        if not node.info.ready:
            return "not ready"
        if not node.info.schedulable:
            return "cordoned"
        for taint in node.info.taints:
            if taint.effect != "PreferNoSchedule" and not self._is_expected(taint, resource):
                return f"tainted {taint.key}"
        return ""

    def _is_expected(self, taint: Taint, resource: str) -> bool:
        """Whether the flavor's pods tolerate it. Kubernetes has those that ask for a GPU tolerate its own taint."""
        if taint.key == resource or taint in self._on_every_node or taint in self._spec.node_taints:
            return True
        return any(toleration.tolerates(taint) for toleration in self._spec.tolerations)


def obstacle(node: NodeView, flavors: Sequence[FlavorNodes], resource: str) -> str:
    """Say what keeps a new pod of any of the node's flavors from the resource, even if that is unused, or return ""."""
    if not flavors:
        return "in no flavor"
    closed = [flavor.closed_by(node, resource) for flavor in flavors]
    if all(closed):
        return closed[0]
    if node.free.get(resource, 0) <= 0:
        return ""
    for needed, words in _NEEDED_BY_ANY_POD.items():
        if needed in node.free and node.free[needed] <= 0:
            return words
    return ""


def usable(node: NodeView, flavors: Sequence[FlavorNodes], resource: str) -> int:
    """Return how much of the resource a new pod could use now."""
    return 0 if obstacle(node, flavors, resource) else max(0, node.free.get(resource, 0))
