"""What the scheduler is told about nodes, and the places that it gives to pods."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from tidegate.api.pod import Taint
from tidegate.scheduling.sizes import Counts, pods_in

Levels = tuple[str, ...]  # a Topology's node labels, the widest first
Requests = tuple[tuple[str, int], ...]  # of one pod, by resource name, without zeros
NodeTest = tuple[str, str, tuple[str, ...]]  # (label, operator, values)


class NodeInfo(NamedTuple):
    name: str
    labels: Mapping[str, str]
    allocatable: Mapping[str, int]
    taints: tuple[Taint, ...] = ()
    schedulable: bool = True  # it is Ready, and not cordoned


class TopologyRequest(NamedTuple):
    """How close together a pod set's pods must be. With no level it is unconstrained."""

    level: str = ""
    required: bool = False  # or else the level is preferred
    slices: tuple[tuple[str, int], ...] = ()  # (level, size), the widest first
    group: str = ""  # the pod sets of one group share a flavor and a domain


class NodeNeeds(NamedTuple):
    """What one pod needs of a node, its flavors' labels and tolerations included."""

    levels: Levels
    requests: Requests  # with `pods`
    selector: tuple[tuple[str, str], ...] = ()
    affinity: tuple[tuple[NodeTest, ...], ...] = ()
    tolerations: tuple[tuple[str, str, str, str], ...] = ()
    apart: tuple[str, ...] = ()  # node labels, each of whose values takes only one of these pods
    avoided: tuple[tuple[str, str], ...] = ()  # (label, value) of the nodes that it must keep off


class PlacedPods(NamedTuple):
    """The pods of one pod set, `total` in all, and the nodes of those that have a place."""

    pod_set: int
    needs: NodeNeeds
    request: TopologyRequest
    total: int
    nodes: tuple[tuple[str, int], ...] = ()
    awaits: tuple[str, ...] = ()  # if `nodes` is a guess: the nodes on which a shrink will surely free enough
    provisioned: bool = False  # they wait for as long as it takes, as for nodes that were asked for
    observed: bool = False  # they started with no Topology: kube-scheduler places them, and `nodes` follows it

    @property
    def placed(self) -> int:
        return sum(pods for _, pods in self.nodes)

    @property
    def node_names(self) -> list[str]:
        """The nodes that it has, and those that it awaits."""
        return [*(name for name, _ in self.nodes), *self.awaits]

    @property
    def missing(self) -> int:
        """How many pods wait for a place of ours."""
        return 0 if self.observed else self.total - self.placed

    def trimmed(self, count: int, kept: tuple[tuple[str, int], ...] = ()) -> "PlacedPods":
        """The same with places for only `count` pods: those that are `kept`, and then the first."""
        keep, nodes = Counter(dict(kept)), []
        spare = count - keep.total()
        for name, pods in self.nodes:
            more = min(pods - keep[name], spare)
            spare -= more
            nodes.append((name, keep[name] + more))
        return self._replace(total=count, nodes=tuple(place for place in nodes if place[1]))


Places = tuple[PlacedPods, ...]  # of one Workload, for the pod sets whose flavor has a Topology


def trimmed(places: Places, counts: Counts, kept: Places = ()) -> Places:
    """The places for only so many pods in each pod set, among them those that are `kept`."""
    staying = {each.pod_set: each.nodes for each in kept}
    return tuple(each.trimmed(pods_in(counts, each.pod_set), staying.get(each.pod_set, ())) for each in places)
