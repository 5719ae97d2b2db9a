"""What the scheduler is told about nodes, and the places that it gives to pods."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from tidegate.api.pod import Taint
from tidegate.scheduling.sizes import Counts, pods_in

Levels = tuple[str, ...]  # a Topology's node labels, the widest first
Requests = tuple[tuple[str, int], ...]  # of one pod, by resource name, without zeros
NodeTest = tuple[str, str, tuple[str, ...]]  # (label, operator, values)
PodsByNode = tuple[tuple[str, int], ...]  # (node name, pods)

ANY_NODE = ""  # stands for the node of a pod that stops, where that is not known


class NodeInfo(NamedTuple):
    """What the scheduler needs to know of a Kubernetes Node."""

    name: str
    labels: Mapping[str, str]
    allocatable: Mapping[str, int]
    taints: tuple[Taint, ...] = ()
    schedulable: bool = True  # it is Ready, and not cordoned
    ready: bool = True  # tells why it is not schedulable; no decision goes by it


class TopologyRequest(NamedTuple):
    """How close together a pod set's pods must be. With no level it is unconstrained."""

    level: str = ""
    required: bool = False  # or else the level is preferred
    slices: tuple[tuple[str, int], ...] = ()  # (level, size), the widest first
    group: str = ""  # the pod sets of one group share a flavor and a domain

    @property
    def slice_size(self) -> int:
        """How many pods one of the widest slices has. With no slices it is 1."""
        return self.slices[0][1] if self.slices else 1


class NodeNeeds(NamedTuple):
    """What one pod needs of a node, its flavors' labels and tolerations included."""

    levels: Levels
    requests: Requests  # the resource `pods` included
    selector: tuple[tuple[str, str], ...] = ()
    affinity: tuple[tuple[NodeTest, ...], ...] = ()  # a node must pass all the tests of one term
    tolerations: tuple[tuple[str, str, str, str], ...] = ()  # (key, operator, value, effect)
    apart: tuple[str, ...] = ()  # node labels, such as a zone, of which no two of these pods may share a value
    avoided: tuple[tuple[str, str], ...] = ()  # (label, value) of the nodes that it must keep off


class PlacedPods(NamedTuple):
    """The pods of one pod set, and the nodes of those that have a place."""

    pod_set: int  # its index in the Workload
    needs: NodeNeeds
    request: TopologyRequest
    total: int  # with a place or without
    nodes: PodsByNode = ()
    # The nodes on which a shrink is still freeing room for these pods. Until it has ended, `nodes` is a guess.
    awaits: tuple[str, ...] = ()
    provisioned: bool = False  # they are not evicted for lack of room, as while an autoscaler adds their nodes
    observed: bool = False  # they started with no Topology, so `nodes` only records where kube-scheduler put them
    leaving: PodsByNode = ()  # the places that a shrink gives up, in that order. After those it may give up any
    is_choosable: bool = False  # a preemptor may say which come next
    anchor: str = ""  # the node of index 0, whose place no shrink gives up

    @property
    def placed(self) -> int:
        return sum(pods for _, pods in self.nodes)

    @property
    def node_names(self) -> list[str]:
        """The nodes on which the pods have places, and those that they await."""
        return [*(name for name, _ in self.nodes), *self.awaits]

    @property
    def missing(self) -> int:
        """How many pods wait for Tidegate to give them a place."""
        return 0 if self.observed else self.total - self.placed

    def then_leaving(self, count: int, more: PodsByNode) -> "PlacedPods":
        """These pods, with the places that they give up next once they have shrunk to `count`."""
        stopping = max(0, self.placed - count)
        first, _ = _split((*self.leaving, (ANY_NODE, stopping)), stopping)
        return self._replace(leaving=first + more)

    def narrowed(self, count: int) -> "PlacedPods":
        """These pods without the places that a shrink to `count` is sure to give up."""
        if not self.leaving:
            return self
        first, later = _split(self.leaving, self.placed - count)
        nodes = Counter(dict(self.nodes))
        for name, pods in first:
            nodes[name] -= pods
        return self._replace(nodes=tuple((+nodes).items()), leaving=later)

    def could_stay(self, count: int) -> dict[str, int]:
        """The most pods that each node could keep in a shrink to `count`."""
        return {name: min(pods, count) for name, pods in self.narrowed(count).nodes}

    def trimmed(self, count: int, kept: PodsByNode = ()) -> "PlacedPods":
        """Cut these pods down to `count`. The `kept` places stay, and then as many others as needed, in order."""
        rest = self if kept else self.narrowed(count)
        kept_on = dict(kept)
        still_needed = count - sum(kept_on.values())
        nodes = []
        for name, pods in rest.nodes:
            keeping = kept_on.get(name, 0)
            more = min(pods - keeping, still_needed)
            still_needed -= more
            if keeping + more:
                nodes.append((name, keeping + more))
        return rest._replace(total=count, nodes=tuple(nodes))


def _split(runs: PodsByNode, count: int) -> tuple[PodsByNode, PodsByNode]:
    """The first `count` pods, and the others."""
    first = []
    others = []
    for name, pods in runs:
        taken = max(0, min(pods, count))
        count -= taken
        if taken:
            first.append((name, taken))
        if pods > taken:
            others.append((name, pods - taken))
    return tuple(first), tuple(others)


Places = tuple[PlacedPods, ...]  # of one Workload, for the pod sets whose flavor has a Topology


def trimmed(places: Places, counts: Counts, kept: Places = ()) -> Places:
    """Cut each pod set down to its number in `counts`. The places in `kept` are among those that stay."""
    staying = {each.pod_set: each.nodes for each in kept}
    return tuple(each.trimmed(pods_in(counts, each.pod_set), staying.get(each.pod_set, ())) for each in places)


def most_on_nodes(places: Places, counts: Counts) -> PodsByNode:
    """For each node on which a shrink to that size is sure to stop pods, the most that stay. An eviction gives none."""
    if not counts:
        return ()
    most = []
    for placed in places:
        left = dict(placed.narrowed(counts[placed.pod_set]).nodes)
        most += [(name, left.get(name, 0)) for name, pods in placed.nodes if left.get(name, 0) < pods]
    return tuple(most)
