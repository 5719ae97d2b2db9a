"""The scheduling bench with nodes. A node's block is the first letter of its name, and its rack the first two."""

from dataclasses import replace

from tests.scheduling.bench import Bench, queue
from tidegate.scheduling import Demand, NodeInfo, Placement, PodSet, Reassign, TopologyRequest

BLOCK, RACK, HOST = LEVELS = ("block", "rack", "kubernetes.io/hostname")


def required(level, *slices, group=""):
    return TopologyRequest(level, True, slices, group)


def preferred(level, *slices, group=""):
    return TopologyRequest(level, False, slices, group)


def pods(count, request=None, *, cpu=1, least=None, on=None, **placement):
    selector = ((HOST, on),) if on else ()
    return PodSet((("cpu", 1000 * cpu),), count, least or count, Placement(selector, topology=request, **placement))


def on_nodes(cpu=100, parent="all", **rules):
    """A queue whose flavors all have a Topology, unless told otherwise."""
    topologies = dict.fromkeys(cpu if isinstance(cpu, dict) else ["any"], LEVELS)
    return queue(cpu, parent, **{"topologies": topologies} | rules)


class Racks(Bench):
    def __init__(self, sizes, *, fair=(), **queues):
        super().__init__(fair=fair, **queues or {"q": on_nodes()})
        self.nodes = self.scheduler.nodes
        for name, cpu in sizes.items():
            self.node(name, cpu)

    def node(self, name, cpu, *, labels=None, **more):
        labels = {BLOCK: name[0], RACK: name[:2], HOST: name} | (labels or {})
        self.nodes.put(NodeInfo(name, labels, {"cpu": 1000 * cpu, "pods": 110_000}, **more))

    def submit(self, key, *pod_sets, queue="q", priority=0):
        """Returns the decisions. The last pod set is elastic if it has a minimum."""
        resizable = pod_sets[-1].minimum < pod_sets[-1].wanted
        self.put(key, queue, Demand(pod_sets, priority, resizable, (len(pod_sets) - 1) * resizable))
        return self.decide()

    def decide(self):
        self.decisions = list(filter(None, self.scheduler.decide(100.0)))
        sized = (each for each in self.decisions if not isinstance(each, Reassign))
        return {each.key: sum(each.counts) if hasattr(each, "counts") else each.pods for each in sized}

    def where(self, key, pod_set=-1):
        grant = self.entries[key].grant
        return dict(grant.places[pod_set].nodes) if grant and grant.held else {}

    def leave(self, key, **nodes):
        """State that the last pod set's places are now these, after a shrink or the loss of a node."""
        entry = self.entries[key]
        grant = entry.grant.released(entry.grant.planned)
        last = grant.places[-1]._replace(nodes=tuple(nodes.items()))
        last = last._replace(total=grant.held[-1])
        self.scheduler.put(replace(entry, grant=grant._replace(places=(*grant.places[:-1], last))))
        return self.decide()
