"""The game of test_controller.py, with objects of every described kind among the Jobs."""

import os
from collections import Counter

import pytest

from tests.kinds.operators import INTEGRATIONS, KINDS, manifest, pods_of, roles, run_operators, serve_kinds, write
from tests.properties.test_controller import QUOTAS, Game
from tests.properties.world import merged
from tidegate.api import kinds, names
from tidegate.api.configuration import Integrations, WaitForPodsReady
from tidegate.api.paths import with_value

FIRST_SEED, LAST_SEED = map(int, os.environ.get("TIDEGATE_SEEDS", "0-19").split("-"))
ONCE_FAILED = (1229101315, 1230200925, 1250001362, 1258000112, 1258000290, 1261000129)
REPLICAS = {
    "JobSet": ("replicatedJobs", 1, "replicas"),
    "PyTorchJob": ("pytorchReplicaSpecs", "Worker", "replicas"),
    "MPIJob": ("mpiReplicaSpecs", "Worker", "replicas"),
    "TFJob": ("tfReplicaSpecs", "Worker", "replicas"),
    "RayCluster": ("workerGroupSpecs", 0, "replicas"),
    "RayService": ("rayClusterConfig", "workerGroupSpecs", 0, "replicas"),
    "Render": ("painters", "count"),
}


class DescribedGame(Game):
    def restart(self):
        serve_kinds(self.api)
        # No stand-in reports that its pods are ready, so admissions must not wait for that.
        settings = {"integrations": Integrations(**INTEGRATIONS), "wait_for_pods_ready": WaitForPodsReady(timeout="1h")}
        self.configuration = self.configuration.model_copy(update=settings)
        self.blocking = False
        super().restart()

    def described(self):
        return [(kind, body) for kind in KINDS.values() for body in self.api.objects[kind].values()]

    def write(self, kind, body, replicas=None):
        body = with_value(body, ("spec", *REPLICAS[kind.kind]), replicas) if replicas else body
        write(self.api, self.process.reconciler.state, kind, body)

    def submit(self):
        chance, kind = self.chance, self.chance.choice([*REPLICAS])
        if chance.random() < 0.25:
            super().submit()
            return
        metadata = {"labels": {names.PRIORITY_CLASS_LABEL: f"p{chance.randrange(3)}"}}
        if kind in ("RayService", "Render") and chance.random() < 0.7:
            metadata["annotations"] = {names.MIN_PARALLELISM_ANNOTATION: "1"}
        body = manifest(kind, f"run-{self.api.version}", chance.choice([*QUOTAS]), metadata=metadata)
        self.write(KINDS[kind], body, chance.randint(2, 3 if kind == "JobSet" else 6))

    def edit(self):
        if not self.described():
            return
        (kind, body), hold = self.chance.choice(self.described()), self.chance.choice(["true", None, None])
        first = {"spec": manifest(kind.kind)["spec"]}
        change = self.chance.choice([{"metadata": {"annotations": {names.HOLD_ANNOTATION: hold}}}, first, {}, {}])
        self.write(kind, merged(body, change), None if change else self.chance.randint(1, 7))

    def delete(self):
        for kind, body in self.chance.sample(self.described(), min(1, len(self.described()))):
            for pod in pods_of(self.api, body["metadata"]["uid"]):
                self.api.delete(kinds.POD, pod)
            self.api.delete(kind, body["metadata"]["name"])

    def settle(self):
        """One fails, and its operator leaves a pod running."""
        for kind, body in self.chance.sample(self.described(), min(1, len(self.described()))):
            if "Ray" not in kind.kind and (pods := pods_of(self.api, body["metadata"]["uid"])):
                status = {"ended": True, "conditions": [self.true("Failed")]}
                self.api.patch(kind, body["metadata"]["name"], {"status": status})
                for pod in pods[1:]:
                    self.api.delete(kinds.POD, pod)

    def run_job_controller(self):
        super().run_job_controller()
        run_operators(self.api)

    def see(self):
        kind = self.chance.choice([kind for kind, events in self.api.unseen.items() if events] or [kinds.POD])
        for _ in range(self.chance.randint(0, len(self.api.unseen[kind]))):
            self.process.see(kind)

    def granted(self):
        """By the uid of a job, and its pod set."""
        return Counter(
            {
                (body["metadata"].get("labels", {}).get(names.JOB_UID_LABEL), pods["name"]): pods["count"]
                for body, status in self.holders()
                for pods in status["admission"]["podSetAssignments"]
            }
        )

    def check(self):
        super().check()
        notes = (pod["metadata"].get("annotations") for pod in self.api.objects[kinds.POD].values())
        assert Counter((note["parent"], note["role"]) for note in notes if note) <= self.granted()

    def check_rest(self):
        (by_job, by_flavor), granted = self.charges(), self.granted()
        free = (self.quota - by_flavor)["any"]
        for kind, body in self.described():
            uid, (found, suspended) = body["metadata"]["uid"], roles(kind.kind, body["spec"])
            assert len(pods_of(self.api, uid, stopping=True)) == by_job[uid]
            if body.get("status"):
                continue
            (key,) = self.process.store.jobs.workloads_of(uid)
            job, workload = self.process.store.jobs.by_uid[uid], self.process.store.records[key].workload
            if suspended:
                assert not any("metadata" in template for _, _, template in found) and job.wanted_parallelism is None
                least = sum(pods.min_count or pods.count for pods in workload.spec.pod_sets)
                assert job.on_hold or not workload.spec.active or least > free
            else:
                assert all(granted[uid, role] == count for role, count, _ in found)
                short = job.pod_sets[job.elastic].current < job.size
                assert not (short and job.resizable and free) or workload.status.admission_checks


@pytest.mark.parametrize("seed", [*range(FIRST_SEED, LAST_SEED + 1), *ONCE_FAILED])
def test_every_pod_set_stays_within_its_grant_and_in_the_end_nothing_is_idle(seed):
    game = DescribedGame(seed)
    for _ in range(2):
        game.play(400)
        game.come_to_rest()
        game.check_rest()
