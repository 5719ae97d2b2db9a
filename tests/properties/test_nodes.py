"""The scheduler's game on nodes, which come, go and fill with other pods, and where a shrink stops any pods."""

from collections import Counter
from dataclasses import replace

import pytest

from tests.properties import generators
from tests.properties.model import Model, NodeModel
from tests.properties.test_scheduler import FIRST, LAST, Game, check_freed_quota_is_used
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.scheduling import WHOLE, Admit, Grow, NodeInfo, Placement, Preempt, Reassign, TopologyRequest

LEVELS = ("block", "rack", "host")
FLAVORS = {"a": ResourceFlavorSpec(), "b": ResourceFlavorSpec(node_labels={"block": "b"})}  # they overlap
PORT = "host port 80/TCP"
ONCE_FAILED = (1229300816, 1242000220, 1243000702)


class NodeGame(Game):
    """A node's block is the first letter of its name, and its rack the first two."""

    def set_up(self, queue_count):
        chance, group = self.chance, generators.group(self.chance)
        group = group._replace(flavors={name: FLAVORS[name] for name in group.flavors})
        self.groups, self.policy = (group,), generators.policy(chance)
        cohorts = generators.cohorts(chance, group) if queue_count > 1 else {}
        queues = {f"q{n}": generators.queue(chance, group, cohorts) for n in range(queue_count)}
        for name, rules in queues.items():
            cohort = rules.cohort * (chance.random() < 0.8)  # or a tree of its own, on the same nodes
            topologies = dict.fromkeys(group.flavors, LEVELS)
            queues[name] = replace(rules, cohort=cohort, quotas=self.quotas(), topologies=topologies)
        self.model, self.nodes = Model(queues, cohorts), NodeModel(LEVELS)
        for _ in range(chance.randint(2, 6)):
            self.nodes.sizes[self.node_name()] = self.node_size()

    def quotas(self, most=24):
        return super().quotas(most)

    def node_name(self):
        return "".join(map(self.chance.choice, ("ab", "ab", "12")))

    def node_size(self):
        return {"cpu": self.chance.randint(2, 8), "gpu": self.chance.randint(1, 6), "pods": 6000}

    def demand(self):
        chance, demand = self.chance, super().demand()
        level, is_required = chance.choice(["", "block", "rack", "rack", "host"]), chance.random() < 0.7
        request, (pods,) = TopologyRequest(level, is_required and bool(level)), demand.pod_sets
        if level and chance.random() < 0.2:
            placement = Placement(topology=request._replace(group="all"))
            leader = pods._replace(wanted=1, minimum=1, placement=placement)
            return demand._replace(pod_sets=(leader, pods._replace(placement=placement)), elastic=1)
        if chance.random() < 0.15:
            request, demand = request._replace(slices=(("host", 2),)), demand._replace(resizable=False)
        return demand._replace(pod_sets=(pods._replace(placement=Placement(topology=request)),))

    def restart(self):
        super().restart()
        for name in self.nodes.sizes:
            self.tell_of(name)
        for name, requests in self.nodes.others:
            self.scheduler.nodes.add_other_pods(name, requests, +1)

    def tell_of(self, name):
        self.scheduler.nodes.put(NodeInfo(name, self.nodes.labels(name), self.nodes.sizes[name]))

    def add_node(self):
        if (name := self.node_name()) not in self.nodes.sizes:
            self.nodes.sizes[name] = self.node_size()
            self.tell_of(name)

    def lose_node(self):
        if not self.nodes.sizes or any(grant.planned < grant.held for grant in self.grants()):
            return
        del self.nodes.sizes[lost := self.chance.choice([*self.nodes.sizes])]
        self.scheduler.nodes.remove(lost)
        for entry in [entry for entry in self.entries.values() if entry.grant]:
            left = (each._replace(nodes=tuple(p for p in each.nodes if p[0] != lost)) for each in entry.grant.places)
            self.state(entry, entry.grant._replace(places=tuple(left)))

    def other_pod(self):
        """One starts where kube-scheduler finds room, or one ends."""
        pod = self.node_name(), (("cpu", 1),)
        if pod in self.nodes.others:
            self.nodes.others.remove(pod)
            self.scheduler.nodes.add_other_pods(*pod, -1)
        elif self.nodes.free(self.grants(), pod[0])["cpu"] > 0:
            self.nodes.others.append(pod)
            self.scheduler.nodes.add_other_pods(*pod, +1)

    def grants(self):
        return [entry.grant for entry in self.entries.values() if entry.grant]

    def state(self, entry, grant):
        """Kubernetes chooses the pods that remain after a shrink."""

        def remaining(placed):
            pods = self.chance.sample([*Counter(dict(placed.nodes)).elements()], grant.held[placed.pod_set])
            return placed._replace(total=len(pods), nodes=tuple(sorted(Counter(pods).items())))

        if grant:
            places = (remaining(each) if each.total > grant.held[each.pod_set] else each for each in grant.places)
            grant = grant._replace(places=tuple(places))
        super().state(entry, grant)

    def carry_out(self, decision):
        entry = self.entries.get(decision.key)
        before = entry and entry.grant
        if isinstance(decision, Reassign) and any(placed.missing for placed in decision.places):
            self.failed.append(entry)
        super().carry_out(decision)
        if isinstance(decision, Admit | Grow | Reassign):
            entry.grant = entry.grant._replace(places=decision.places)
            self.check_places(entry, before, decision)

    def decide(self):
        self.failed, decisions = [], []
        while not decisions or self.failed:
            for entry in self.failed:
                self.state(entry, None)
            self.failed = []
            decisions += [*super().decide(), None]
        return [decision for decision in decisions if decision]

    def check_places(self, entry, before, decision):
        nodes, places = self.nodes, entry.grant.places
        for old, new in zip(before.places if before else (), places, strict=False):
            assert Counter(dict(old.nodes)) <= Counter(dict(new.nodes)), "a running pod has moved"
        if entry in self.failed:
            return
        counts = [sum(dict(placed.nodes).values()) for placed in places]
        assert counts == list(decision.counts) if isinstance(decision, Admit) else not any(p.missing for p in places)
        assert tuple(counts) == entry.grant.held
        used = {name for placed in places for name, _ in placed.nodes}
        assert all(min(nodes.free(self.grants(), name).values()) >= 0 for name in used), "a node is overfilled"
        request = entry.demand.pod_sets[0].placement.topology
        assert not request.required or len({nodes.domain(name, request.level) for name in used}) == 1
        if request.slices:
            assert sum(pods % 2 for _, pods in places[0].nodes) <= counts[0] % 2
        assert ("b", "cpu") not in entry.elastic_unit or len(places) > 1 or all(name[0] == "b" for name in used)

    def play(self, steps):
        moves = [self.arrive] * 6 + [self.finish] * 2 + [self.stop_pods] * 4 + [self.other_pod] * 2
        for _ in range(steps):
            self.chance.choice([*moves, self.change_quota, self.add_node, self.lose_node])()
            self.decide()

    def rooms(self, entry, within, labels):
        (pods,) = entry.demand.pod_sets
        return self.nodes.rooms(self.grants(), pods.placement.on_node or pods.requests, within, labels)

    def check_nothing_is_idle(self):
        held, queues = self.held(), self.model.queues
        if any(rules.strict for rules in queues.values()):
            return
        for entry in self.entries.values():
            pods, *others = entry.demand.pod_sets
            request = pods.placement.topology
            for flavor in () if others or request.slices else self.groups[0].flavors:
                unit = {(flavor, resource): amount for resource, amount in pods.requests}
                count, within = pods.minimum, request.level * request.required
                if entry.grant and not (entry.demand.resizable and entry.elastic_unit == unit):
                    continue
                if entry.grant:
                    count = entry.grant.held[0] < pods.wanted or 99
                rooms = self.rooms(entry, within, FLAVORS[flavor].node_labels)
                own = entry.grant and self.nodes.domain(entry.grant.places[0].nodes[0][0], within)
                has_room = (rooms[own] if entry.grant else max(rooms.values(), default=0)) >= count
                need = {slot: amount * count for slot, amount in unit.items()}
                assert not (has_room and self.model.allows(held, entry.queue, need))


class ApartGame(NodeGame):
    """Some pods have a host port, and some keep to one for each rack."""

    def node_size(self):
        return super().node_size() | {PORT: WHOLE}

    def tell_of(self, name):
        allocatable = {resource: amount for resource, amount in self.nodes.sizes[name].items() if resource != PORT}
        self.scheduler.nodes.put(NodeInfo(name, self.nodes.labels(name), allocatable))

    def demand(self):
        demand = super().demand()
        *others, pods = demand.pod_sets
        placement = pods.placement
        if self.chance.random() < 0.4:
            placement = placement._replace(on_node=(*pods.requests, (PORT, WHOLE)))
        if self.chance.random() < 0.3 and not placement.topology.slices:
            placement = placement._replace(apart=("rack",))
        return demand._replace(pod_sets=(*others, pods._replace(placement=placement)))

    def check_places(self, entry, before, decision):
        super().check_places(entry, before, decision)
        if entry.demand.pod_sets[-1].placement.apart:
            hosts = Counter(dict(entry.grant.places[-1].nodes)).elements()
            racks = [self.nodes.domain(name, "rack") for name in hosts]
            assert len(racks) == len(set(racks)), "two pods share a rack"

    def rooms(self, entry, within, labels):
        (pods,) = entry.demand.pod_sets
        if not pods.placement.apart:
            return super().rooms(entry, within, labels)
        own = {name[:2] for name, _ in entry.grant.places[0].nodes} if entry.grant else set()
        hosts = [name for name, room in super().rooms(entry, "host", labels).items() if room and name[:2] not in own]
        return Counter(domain for domain, _ in {(self.nodes.domain(name, within), name[:2]) for name in hosts})


class ChoosingGame(NodeGame):
    """A shrink stops the pods that the scheduler has chosen, or those of the highest ranks. Slices are resized."""

    def demand(self):
        demand = super().demand()
        *others, pods = demand.pod_sets
        if pods.placement.topology.slices:
            return demand._replace(pod_sets=(*others, pods.in_steps(range(2, 99, 2))), resizable=True)
        return demand

    def carry_out(self, decision):
        super().carry_out(decision)
        entry = self.entries[decision.key]
        if isinstance(decision, Preempt) and decision.pods:
            self.follow_choice(entry, decision)
        elif not isinstance(decision, Preempt) and entry not in self.failed:
            self.unstated.append(entry)

    def follow_choice(self, entry, decision):
        *others, placed = entry.grant.places
        most = dict(decision.most_on_nodes)
        assert most.get(placed.anchor, 1) > 0, "index 0 is told to stop"
        leaving = tuple((name, pods - most[name]) for name, pods in placed.nodes if name in most)
        assert sum(pods for _, pods in leaving) <= placed.placed - decision.pods
        if placed.is_choosable:
            entry.grant = entry.grant._replace(places=(*others, placed._replace(leaving=leaving)))
        else:
            assert all(most.get(name, pods) >= pods for name, pods in placed.narrowed(decision.pods).nodes)

    def take_turn(self):
        self.unstated = []
        decisions = super().take_turn()
        for entry in self.unstated:
            self.state(entry, entry.grant)
        return decisions

    def state(self, entry, grant):
        if grant and entry.demand.resizable and grant.places[-1].nodes:
            *others, placed = grant.places
            if placed.total > grant.held[-1]:
                placed = placed.narrowed(grant.held[-1])
                pods = [*Counter(dict(placed.nodes)).elements()]
                self.chance.shuffle(pods)
                pods.sort(key=lambda name: name != placed.anchor)
                placed = placed._replace(
                    total=grant.held[-1], nodes=tuple(sorted(Counter(pods[: grant.held[-1]]).items()))
                )
            if placed.request.slices or entry.queued_at % 3 == 0:
                placed = placed._replace(leaving=placed.nodes[::-1])
            elif grant.held == grant.planned:
                placed = placed._replace(leaving=(), is_choosable=True, anchor=placed.nodes[0][0])
            grant = grant._replace(places=(*others, placed))
        super().state(entry, grant)


def games(queue_count):
    for seed in (*range(FIRST, LAST + 1), *ONCE_FAILED):
        print("seed", seed)
        yield NodeGame(seed, queue_count)
        if seed % 2:
            yield ApartGame(seed, queue_count)
        else:
            yield ChoosingGame(seed, queue_count)


@pytest.mark.parametrize("queue_count", [1, 3])
def test_no_node_is_overfilled_and_a_required_domain_holds_and_no_room_is_idle(queue_count):
    for game in games(queue_count):
        for _ in range(3):
            game.play(15)
            game.come_to_rest()
            game.check_nothing_is_idle()
        if not any(queue.tree.history for queue in game.scheduler.queues.values()):
            game.restart()
            assert game.decide() == [], "the incremental ledger missed something that a fresh look finds"


def test_nobody_gives_way_in_vain_whichever_pods_stop():
    preemptions = 0
    for game in games(1):
        for _ in range(25):
            game.come_to_rest()
            game.log.clear()
            game.arrive()
            first = [decision for decision in game.decide() if isinstance(decision, Preempt)]
            game.come_to_rest()
            check_freed_quota_is_used(game)
            if first:
                preemptions += 1
                later = (each for each in game.log[len(first) :] if isinstance(each, Preempt) and each not in first)
                assert first[0].for_key not in {each.for_key for each in later}, "its first victims were not enough"
    assert preemptions
