"""The whole controller on nodes, with pods that are gated, sent and bound, late watches, failing writes and restarts.

TIDEGATE_SEEDS=FIRST-LAST plays other seeds.
"""

import os
import random
from collections import Counter

import pytest

from tests.lifecycle.story import job
from tests.lifecycle.test_placing import apart
from tests.lifecycle.test_topology import HOST, RACK, REQUIRED, OnNodes
from tests.properties.world import Api, job_of, merged
from tidegate.api import kinds, names
from tidegate.api.timestamps import from_seconds
from tidegate.lifecycle.refused_places import PATIENCE

FIRST, LAST = map(int, os.environ.get("TIDEGATE_SEEDS", "0-5").split("-"))
ONCE_FAILED = (20, 1229000653, 1258000089)
FUSSY_ONCE_FAILED = (1240000049, 1247001303, 1258000195, 1259000073, 1259000343)
SLICES = {f"{names.GROUP}/podset-slice-required-topology": HOST, f"{names.GROUP}/podset-slice-size": "2"}
REQUESTS = ({}, {REQUIRED: RACK}, {REQUIRED: RACK} | SLICES, {f"{names.GROUP}/podset-preferred-topology": RACK})


class WholePods(Api):
    """A Job's pod is also served whole, with its template's spec, to the watch on all pods."""

    def _store(self, kind, body):
        obj = super()._store(kind, body)
        if kind is kinds.POD:
            owner = self.objects[kinds.JOB][obj.metadata.name.rpartition("-")[0]]
            whole = self.objects[kinds.ANY_POD].get(obj.metadata.name) or owner["spec"]["template"]
            super()._store(kinds.ANY_POD, merged(whole, {"metadata": body["metadata"]}))
        return obj

    def delete(self, kind, name):
        """No kubelet holds back a pod that is not bound."""
        if kind not in (kinds.POD, kinds.ANY_POD):
            super().delete(kind, name)
        elif "nodeName" in self.objects[kinds.ANY_POD][name]["spec"]:
            super().delete(kinds.POD, name)
        else:
            self.remove(kinds.POD, name)

    def remove(self, kind, name):
        super().remove(kind, name)
        if kind is kinds.POD:
            super().remove(kinds.ANY_POD, name)


def cpu_of(pod):
    return int(pod["spec"]["containers"][0]["resources"]["requests"]["cpu"])


def node_of(pod):
    """The node that it was sent to, or nothing while it is gated."""
    return pod["spec"]["nodeSelector"].get(HOST, "")[-2:]


class Game(OnNodes):
    def __init__(self, seed):
        self.chance, self.sizes, self.numbers = random.Random(seed), {}, iter(range(10**6))
        super().__init__({})
        self.pods = self.api.objects[kinds.ANY_POD]
        for _ in range(5):
            self.add_node()

    def restart(self):
        if not isinstance(self.api, WholePods):
            self.api = WholePods()
        super().restart()

    def wait(self, seconds=0):
        """Nothing happens by itself while moves are being played."""
        if not self.sizes:
            super().wait(seconds)

    def add_node(self):
        if (name := self.chance.choice("ab") + self.chance.choice("123456")) not in self.sizes:
            self.sizes[name] = self.chance.randint(2, 5)
            self.node(name, self.sizes[name])

    def nodes(self):
        return self.api.objects[kinds.NODE]

    def lose_node(self):
        if self.nodes():
            self.api.remove(kinds.NODE, self.chance.choice([*self.nodes()]))

    def cordon(self):
        if self.nodes():
            spec = {"unschedulable": self.chance.random() < 0.5}
            self.api.patch(kinds.NODE, self.chance.choice([*self.nodes()]), {"spec": spec})

    def template(self):
        container = {"name": "main", "resources": {"requests": {"cpu": str(self.chance.randint(1, 2))}}}
        return {"metadata": {"annotations": self.chance.choice(REQUESTS)}, "spec": {"containers": [container]}}

    def arrive(self):
        chance = self.chance
        template = self.template()
        pods, labels = chance.randint(1, 6), chance.choice([{}, {}, {names.PRIORITY_CLASS_LABEL: "urgent"}])
        least = chance.choice([None, chance.randint(1, pods)])
        self.api.create(kinds.JOB, job(f"j{next(self.numbers)}", pods, least=least, labels=labels, template=template))

    def finish(self):
        if running := [name for name in self.api.objects[kinds.JOB] if self.job(name).status.active]:
            status = {"conditions": [{"type": "FailureTarget", "status": "True"}]}
            self.api.patch(kinds.JOB, self.chance.choice(running), {"status": status})

    def evict_pod(self):
        if self.pods:
            self.api.delete(kinds.POD, self.chance.choice([*self.pods]))

    def run_kubernetes(self):
        """Pods stop, also on nodes that are gone; the Job controller stops any; kube-scheduler binds what fits."""
        chance, pods = self.chance, self.api.objects[kinds.POD]
        for name in chance.sample([*pods], len(pods)):
            pods[name], pod = pods.pop(name), self.pods[name]
            node = self.nodes().get(node_of(pod))
            if "nodeName" in pod["spec"]:
                if ("deletionTimestamp" in pod["metadata"] or not node) and chance.random() < 0.5:
                    self.api.remove(kinds.POD, name)
            elif node and not node.get("spec", {}).get("unschedulable"):
                used = sum(cpu_of(each) for each in self.pods.values() if each["spec"].get("nodeName") == node_of(pod))
                if used + cpu_of(pod) <= self.sizes[node_of(pod)]:
                    self.schedule(name, pod)
        self.run_job_controller()

    def schedule(self, name, pod):
        self.api.patch(kinds.ANY_POD, name, {"spec": {"nodeName": node_of(pod)}})
        self.api.patch(kinds.POD, name, {"spec": {"nodeName": node_of(pod)}})

    def run_controller(self, reliability):
        chance, process = self.chance, self._process
        for kind, events in self.api.unseen.items():
            for _ in range(len(events) if chance.random() < reliability else chance.randint(0, len(events))):
                process.see(kind)
        process.advance()
        for task in [task for task in process.sent if chance.random() < reliability]:
            process.sent.remove(task)
            refuse, lose = (chance.random() > (3 + reliability) / 4 for _ in range(2))
            process.serve(task, refuse=refuse, lose_answer=lose)
        for answer in [answer for answer in process.answers if chance.random() < reliability]:
            process.answers.remove(answer)
            answer()

    def step(self, reliability):
        self.api.now += 0.5
        self.run_controller(reliability)
        for name in self.nodes():
            sent = sum(cpu_of(pod) for pod in self.pods.values() if node_of(pod) == name)
            assert sent <= self.sizes[name], f"more pods were sent to {name} than it holds"
        self.run_kubernetes()

    def come_to_rest(self):
        for _ in range(50):
            self.step(1)

    def may_wait(self, _pod):
        return False

    def check_at_rest(self):
        unbound = [pod for pod in self.pods.values() if "nodeName" not in pod["spec"]]
        assert all(map(self.may_wait, unbound)), "a pod is left gated or Pending"
        for name in self.api.objects[kinds.JOB]:
            own = [pod for pod in self.pods.values() if job_of(pod) == self.job(name).metadata.uid]
            if not self.job(name).status.conditions:
                places = Counter(self.places(name))
                assert Counter(filter(None, map(node_of, own))) <= places and len(own) == places.total(), name
            if own and REQUIRED in own[0]["metadata"]["annotations"]:
                assert len({node[0] for node in map(node_of, own) if node}) == 1, name
        before = self.api.version
        self.restart()
        self.step(1)
        assert self.api.version == before, "a fresh look finds something to do"


class FussyGame(Game):
    """Pods have a host port or an anti-affinity, or a volume that only every second node can mount."""

    def template(self):
        plain = super().template()
        container = plain["spec"]["containers"][0] | {"ports": [{"hostPort": 80}]}
        port = {"spec": {"containers": [container]}}
        volume = {"spec": {"volumes": [{"name": "data"}]}}
        return self.chance.choice([merged(apart(), plain), merged(plain, port), merged(plain, volume), plain])

    def schedule(self, name, pod):
        if self.can_mount(pod, node_of(pod)):
            super().schedule(name, pod)
        elif "status" not in pod:
            refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
            refusal["lastTransitionTime"] = from_seconds(self.api.now)
            owners = [{"kind": "Job", "controller": True}]
            self.api.patch(
                kinds.ANY_POD, name, {"metadata": {"ownerReferences": owners}, "status": {"conditions": [refusal]}}
            )

    def can_mount(self, pod, node):
        return "volumes" not in pod["spec"] or node[1] in "246"

    def step(self, reliability):
        super().step(reliability)
        sent = [pod for pod in self.pods.values() if node_of(pod)]
        with_port = [node_of(pod) for pod in sent if "ports" in pod["spec"]["containers"][0]]
        with_term = [node_of(pod) for pod in sent if "affinity" in pod["spec"]]
        for nodes in (with_port, with_term):
            there = [name for name in nodes if name in self.nodes()]
            assert len(there) == len(set(there)), "two pods that cannot share a node were sent to one"

    def come_to_rest(self):
        """Wait until no place has been given up for as long as that takes."""
        for _ in range(30):
            super().come_to_rest()
            before = self.api.version
            self.api.now += PATIENCE
            super().come_to_rest()
            if self.api.version == before:
                return
        raise AssertionError("it never comes to rest")

    def may_wait(self, pod):
        """A pod whose place was turned down stays only beside others of its Job that run."""
        others = [each for each in self.pods.values() if job_of(each) == job_of(pod)]
        places = self.places(pod["metadata"]["name"].rpartition("-")[0])
        left_for_it = [node_of(pod)] if node_of(pod) else Counter(places) - Counter(map(node_of, others))
        is_turned_down = bool(left_for_it) and not any(self.can_mount(pod, node) for node in left_for_it)
        return is_turned_down and any("nodeName" in each["spec"] for each in others)


GAMES = [(Game, seed) for seed in (*range(FIRST, LAST + 1), *ONCE_FAILED)]
GAMES += [(FussyGame, seed) for seed in (*range(FIRST, LAST + 1), *FUSSY_ONCE_FAILED)]


@pytest.mark.parametrize(("rules", "seed"), GAMES)
def test_at_rest_every_pod_is_bound_where_its_workload_says(rules, seed):
    game = rules(seed)
    moves = [game.arrive] * 4 + [game.finish, game.evict_pod, game.add_node] * 2
    for _ in range(3):
        for _ in range(12):
            game.chance.choice([*moves, game.lose_node, game.cordon, game.restart])()
            for _ in range(game.chance.randint(0, 4)):
                game.step(0.7)
        game.come_to_rest()
        game.check_at_rest()
