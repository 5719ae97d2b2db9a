"""The game of test_controller.py, with plain Pods, pod groups and StatefulSets among the Jobs."""

import contextlib
import os
from collections import Counter

import pytest

from tests.pods.cluster import PodApi, Refused, has_ended, is_deleted, is_gated, is_ready, occupies_a_node, pod, serving
from tests.properties import test_controller
from tests.properties.test_controller import QUOTAS, TAINT, Game
from tests.properties.world import merged
from tidegate.api import kinds, names
from tidegate.api.configuration import WaitForPodsReady
from tidegate.api.meta import is_true
from tidegate.integrations.pods.group_record import KEPT_FOR, is_kept
from tidegate.integrations.pods.group_rules import IDLE_PATIENCE
from tidegate.integrations.pods.member import QUEUED_POD
from tidegate.integrations.pods.stateful_set import STATEFUL_SET

FIRST_SEED, LAST_SEED = map(int, os.environ.get("TIDEGATE_SEEDS", "0-11").split("-"))
ONCE_FAILED = (1231000089, 1240000144, 1241001006, 1241001045, 1243000266, 1246000321, 1247001173, 1250001343)
ONCE_FAILED += (1257000043, 1257000350)
FLAGS = [{names.FAST_ADMISSION_ANNOTATION: "true"}, {names.GROUP_SERVING_ANNOTATION: "true"}, {}, {}]
EDITS = {"member": 2, "scale": 3, "roll out": 1, "recreate": 1, "hold": 1, "misbehave": 4}


class PodGame(Game):
    def __init__(self, seed):
        self.groups = {}  # the options of each one's pods, by its name
        self.sets = {}
        self.orphans = set()  # the uids of the pods that ran when their set was deleted
        self.sets_stall = False  # their controller makes and deletes no pod
        super().__init__(seed)

    def restart(self):
        # A group that lacks members is never ready, so admissions must not wait for that.
        backoff = {"backoffBaseSeconds": 1, "backoffMaxSeconds": 2}
        readiness = WaitForPodsReady(timeout="1h", recoveryTimeout="4s", requeuingStrategy=backoff)
        self.configuration = self.configuration.model_copy(update={"wait_for_pods_ready": readiness})
        self.blocking = False
        super().restart()

    def send(self, kind, body):
        with contextlib.suppress(Refused):
            self.api.send(self.process.reconciler.state, kind, body)

    def submit(self):
        chance, name = self.chance, f"run{self.api.version}"
        while name in self.sets or name in self.groups:  # what was refused has left the version as it was
            name += "a"
        options = {"queue": chance.choice([*QUOTAS]), "labels": {names.PRIORITY_CLASS_LABEL: f"p{chance.randrange(3)}"}}
        match chance.choice(["job", "pod", "set", "set", "group", "group"]):
            case "job":
                super().submit()
            case "pod":
                self.send(QUEUED_POD, pod(name, **options))
            case "set":
                self.sets[name] = options
                self.send_set(name)
            case "group":
                self.groups[name] = options | {"of": chance.randint(1, 4), "annotations": chance.choice(FLAGS)}
                for _ in range(self.groups[name]["of"] + chance.choice([-1, 0, 0, 0, 1])):
                    self.add_member(name)

    def send_set(self, name):
        policy = {"podManagementPolicy": self.chance.choice(["OrderedReady", "Parallel"])}
        self.send(STATEFUL_SET, merged(serving(name, self.chance.randint(1, 4), **self.sets[name]), {"spec": policy}))

    def add_member(self, group):
        options = merged(
            self.groups[group], self.chance.choice([{}] * 9 + [{"annotations": {names.RETRIABLE_ANNOTATION: "false"}}])
        )
        role = {"tolerations": [TAINT]} if self.chance.random() < 0.15 else {}
        self.send(QUEUED_POD, pod(f"{group}-{self.api.version}", group=group, **options, **role))

    def edit(self):
        chance, hold = self.chance, {"metadata": {"annotations": {names.HOLD_ANNOTATION: None}}}
        hold["metadata"]["annotations"][names.HOLD_ANNOTATION] = chance.choice(["true", None, None])
        match chance.choices([*EDITS], [*EDITS.values()])[0]:
            case "member" if self.groups:
                self.add_member(chance.choice([*self.groups]))
            case "scale" if name := self.any(STATEFUL_SET):  # by its subresource, so unreviewed
                self.api.patch(STATEFUL_SET, name, {"spec": {"replicas": chance.randint(0, 4)}})
            case "roll out" if name := self.any(STATEFUL_SET):
                template = {"metadata": {"labels": {"version": str(self.api.version)}}}
                self.api.patch(STATEFUL_SET, name, {"spec": {"template": template}})
            case "recreate" if name := self.any(STATEFUL_SET):
                self.api.orphan(name)
                running = (body["metadata"] for body in self.api.pods.values() if occupies_a_node(body))
                self.orphans |= {each["uid"] for each in running if each["name"].startswith(f"{name}-")}
                self.send_set(name)
                self.sets_stall = False
                self.run_job_controller()
            case "misbehave":
                self.misbehave()
            case "hold" if name := self.any(kind := chance.choice([QUEUED_POD, STATEFUL_SET])):
                self.api.patch(kind, name, hold)

    def misbehave(self):
        chance = self.chance
        match chance.choice(["unready", "unready", "stall", "deactivate", "remake"]):
            case "unready" if ready := [name for name, body in self.api.pods.items() if is_ready(body)]:
                self.set_ready(chance.choice(ready), "False")
            case "stall":
                self.sets_stall = not self.sets_stall
            case "deactivate" if name := self.any(kinds.WORKLOAD):
                self.api.patch(kinds.WORKLOAD, name, {"spec": {"active": False}})
            case "remake" if self.groups:  # whether or not the old pods are still there
                name = chance.choice([*self.groups])
                for _ in range(self.groups[name]["of"]):
                    self.add_member(name)

    def play(self, steps):
        """Owners of these kinds do more than those of Jobs."""
        for _ in range(steps // 20):
            super().play(20)
            self.edit()

    def set_ready(self, name, status):
        others = [each for each in self.api.pods[name]["status"]["conditions"] if each["type"] != "Ready"]
        self.api.patch(QUEUED_POD, name, {"status": {"conditions": [*others, {"type": "Ready", "status": status}]}})

    def come_to_rest(self):
        self.sets_stall = False
        for name, body in list(self.api.pods.items()):
            if body.get("status", {}).get("phase") == "Running":
                self.set_ready(name, "True")
        super().come_to_rest()
        self.api.now += IDLE_PATIENCE
        super().come_to_rest()

    def delete(self):
        if name := self.any(STATEFUL_SET):
            self.api.delete(STATEFUL_SET, name)

    def succeed(self):
        fate, name = self.chance.choice(["Succeeded", "Succeeded", "Failed", "deleted"]), self.any(QUEUED_POD)
        if name and fate == "deleted":
            self.api.delete(QUEUED_POD, name)
        elif name and occupies_a_node(self.api.pods[name]):
            self.api.end(name, fate)

    def stop_pod(self):
        stopping = [name for name, body in self.api.objects[kinds.POD].items() if is_deleted(body)]
        if stopping and (name := self.chance.choice(stopping)) in self.api.pods:
            self.api.end(name, self.chance.choice(["Succeeded", "Failed"]))
        elif stopping:
            self.api.remove(kinds.POD, name)
        return bool(stopping)

    def run_job_controller(self):
        super().run_job_controller()
        self.api.run_kubelet()
        self.api.collect_garbage()
        if self.api.objects[STATEFUL_SET] and not self.sets_stall:
            self.api.run_stateful_sets(self.process.reconciler.state)

    def see(self):
        kind = self.chance.choice([kind for kind, events in self.api.unseen.items() if events] or [kinds.POD])
        for _ in range(self.chance.randint(0, len(self.api.unseen[kind]))):
            self.process.see(kind)

    def check(self):
        """Beside what holds for Jobs: a pod that occupies a node is counted, in a pod set that has room for it."""
        super().check()
        granted = Counter[tuple[str, str]]()
        for body, status in self.holders():
            for pods in status["admission"]["podSetAssignments"]:
                granted[self.job_of(body), pods["name"]] += pods["count"]
        started = [body for body in self.api.pods.values() if occupies_a_node(body)]
        live = Counter((self.job_of(body), body["metadata"]["labels"][names.POD_SET_LABEL]) for body in started)
        assert live <= granted
        for body in self.sets_holders():
            evictions = body["status"].get("schedulingStats", {}).get("evictions", ())
            assert all(each["reason"] != "PodsReadyTimeout" for each in evictions)

    def covered_pods(self, by_job):
        """An adopted pod has the old set's label for a moment after the new set has taken over its quota."""
        covered = by_job.copy()
        for body in self.sets_holders():
            metadata = body["metadata"]
            for earlier in metadata.get("annotations", {}).get(names.EARLIER_JOBS_ANNOTATION, "").split():
                covered[earlier] += by_job[metadata["labels"][names.JOB_UID_LABEL]]
        return covered

    def sets_holders(self):
        return [body for body, _ in self.holders() if self.job_of(body) in self.sets]

    def job_of(self, body):
        """Of a pod or a Workload. A set goes by its name, as it may be made again over its orphans."""
        sets = [word for word in body["metadata"]["name"].split("-") if word in self.sets]
        return sets[0] if sets else body["metadata"].get("labels", {}).get(names.JOB_UID_LABEL)

    def check_rest(self):
        state, (by_job, by_flavor) = self.process.reconciler.state, self.charges()
        for key, job in state.store.jobs.by_key.items():
            if job.kind is kinds.JOB:
                continue
            records = [state.store.records[each] for each in state.store.jobs.workloads_of(job.metadata.uid)]
            bodies = [self.api.pods[member.metadata.name] for member in job.pods]
            if not records or is_true(records[0].workload.status.conditions, "Finished"):
                assert not any(has_ended(body) and body["metadata"].get("finalizers") for body in bodies), key
                assert job.lacking or not any(map(is_gated, bodies)), key
                continue
            (record,) = records
            context = state.context(record, record.workload, self.api.now)
            if job.is_gone:
                assert is_kept(record.workload, self.api.now) and not context.has_quota, key
                continue
            assert context.job, key
            if not context.has_quota:
                wanted = sum(map(context.unreclaimed, record.workload.spec.pod_sets))
                aside = context.job.lacking or context.job.on_hold or not record.workload.spec.active
                assert aside or wanted > (self.quota - by_flavor)["any"], key
            elif job.kind is STATEFUL_SET:
                self.check_ordinals(context, by_job[job.metadata.uid], self.quota - by_flavor)
            elif context.job.lacking:
                assert context.job.running, key  # an idle group keeps no quota
            else:
                running = sum(map(occupies_a_node, bodies))
                assert running == by_job[job.metadata.uid], key
        self.check_that_all_can_be_deleted()

    def check_ordinals(self, context, charged, free):
        """A set starts its lowest ordinals, and lacks others only for want of quota in its flavor."""
        job = context.job
        adopted = {job.index_of(each) for each in job.running if each.metadata.uid in self.orphans}
        started = sorted({*map(job.index_of, job.running)} - adopted)
        lowest = [index for index in range(job.replicas) if index not in adopted]
        assert started == lowest[: len(started)], job.key
        # In order, a set deletes a surplus pod only once the lower ones run.
        assert adopted <= {*range(job.replicas)} or charged < job.replicas, job.key
        assert len(job.running) == charged <= job.replicas, job.key
        assert not job.outdated, job.key
        if charged < job.replicas and not context.behind_checks:
            assert not free[context.assignment(context.elastic).flavors["cpu"]], job.key

    def check_that_all_can_be_deleted(self):
        if self.chance.random() < 0.5:
            for kind in (STATEFUL_SET, QUEUED_POD):
                for name in list(self.api.objects[kind]):
                    self.api.delete(kind, name)
            self.come_to_rest()
            self.api.now += KEPT_FOR
            self.come_to_rest()
            assert self.api.pods == {}
            for name in self.api.objects[kinds.WORKLOAD]:
                workload = self.api.get(kinds.WORKLOAD, name)
                is_record = not workload.metadata.owner_references and is_true(workload.status.conditions, "Finished")
                assert name.startswith(("job", "bare")) or is_record


@pytest.mark.parametrize("seed", [*range(FIRST_SEED, LAST_SEED + 1), *ONCE_FAILED])
def test_no_workload_has_more_pods_than_its_grant_and_in_the_end_no_pod_waits_or_lingers_in_vain(seed, monkeypatch):
    monkeypatch.setattr(test_controller, "Api", PodApi)
    game = PodGame(seed)
    for _ in range(2):
        game.play(400)
        game.come_to_rest()
        game.check_rest()
