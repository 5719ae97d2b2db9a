"""The whole pure core, from API objects to writes, with resizes, slow pods, failed writes, late events and restarts."""

import base64
import json
import random
from collections import Counter

import pytest

from tests.properties.world import Api, Process, merged, sync_job
from tidegate.api import kinds, names
from tidegate.api.configuration import Configuration
from tidegate.api.meta import is_true
from tidegate.lifecycle.case import job_uid_of
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.state.pods import JOB_UID_LABEL
from tidegate.webhooks.reviews import Reviewer

SEEDS_PER_TEST = 12
QUOTAS = {"a": 5, "b": 4}
TOTAL = sum(QUOTAS.values())
CONFIGURATIONS = (Configuration(pod_stop_timeout=1e6), Configuration(pod_stop_timeout=1e6, fair_sharing={}))


class Game:
    def __init__(self, seed):
        chance = self.chance = random.Random(seed)
        api = self.api = Api()
        self.configuration = chance.choice(CONFIGURATIONS)
        api.create(kinds.RESOURCE_FLAVOR, {"metadata": {"name": "any"}, "spec": {"nodeLabels": {"pool": "any"}}})
        for priority in range(3):
            api.create(kinds.WORKLOAD_PRIORITY_CLASS, {"metadata": {"name": f"p{priority}"}, "value": priority})
        for name, cpu in QUOTAS.items():
            flavors = [{"name": "any", "resources": [{"name": "cpu", "nominalQuota": cpu}]}]
            preemption = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": chance.choice(["Never", "Any"])}
            spec = {"cohortName": "all", "namespaceSelector": {}, "preemption": preemption}
            spec["resourceGroups"] = [{"coveredResources": ["cpu"], "flavors": flavors}]
            api.create(kinds.CLUSTER_QUEUE, {"metadata": {"name": name}, "spec": spec})
            api.create(kinds.LOCAL_QUEUE, {"metadata": {"name": name}, "spec": {"clusterQueue": name}})
        self.edited = set()  # an owner may take a Job below its minimum
        self.restart()

    # What users do

    def submit(self):
        chance, size = self.chance, self.chance.randint(1, 7)
        labels = {names.QUEUE_LABEL: chance.choice([*QUOTAS]), names.PRIORITY_CLASS_LABEL: f"p{chance.randrange(3)}"}
        annotations = {names.RESIZE_ANNOTATION: chance.choice(["true", "true", "false"])}
        if chance.random() < 0.7:
            annotations[names.MIN_PARALLELISM_ANNOTATION] = str(chance.randint(1, size))
        template = {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]}}
        spec = {"suspend": True, "parallelism": size, "completions": chance.choice([size, size + 2, 99])}
        metadata = {"name": f"job-{self.api.version}", "labels": labels, "annotations": annotations}
        self.api.create(kinds.JOB, {"metadata": metadata, "spec": spec | {"template": template}})

    def edit(self):
        hold = {"metadata": {"annotations": {names.HOLD_ANNOTATION: self.chance.choice(["true", None, None])}}}
        resize = {"spec": {"parallelism": self.chance.randint(1, 8), "suspend": self.chance.random() < 0.5}}
        if name := self.any(kinds.JOB):
            old = self.api.objects[kinds.JOB][name]
            change = self.chance.choice([hold, resize, resize])
            request = {"uid": "1", "kind": {"kind": "Job"}, "object": merged(old, change), "oldObject": old}
            answer = Reviewer(self.process.agenda.state, "us").review(json.dumps({"request": request}).encode())
            if (response := json.loads(answer)["response"])["allowed"]:
                for operation in json.loads(base64.b64decode(response.get("patch", "W10="))):
                    value = operation.get("value")
                    for key in reversed(operation["path"].split("/")[1:]):
                        value = {key.replace("~1", "/"): value}
                    change = combined(change, value)
                self.api.patch(kinds.JOB, name, change)
                self.edited.add(name)

    def delete(self):
        if name := self.any(kinds.JOB):
            for pod in self.api.pods_of(self.api.get(kinds.JOB, name).metadata.uid, stopping=False):
                self.api.delete(kinds.POD, pod)
            self.api.delete(kinds.JOB, name)

    # What the cluster does

    def run_job_controller(self):
        for name in list(self.api.objects[kinds.JOB]):
            sync_job(self.api, name)

    def let_time_pass(self):
        self.run_job_controller()  # it lags, but not by seconds
        self.api.now += 1

    def succeed(self):
        if name := self.any(kinds.JOB):
            job = self.api.get(kinds.JOB, name)
            for pod in self.api.pods_of(job.metadata.uid, stopping=False)[:1]:
                self.api.remove(kinds.POD, pod)
                self.api.patch(kinds.JOB, name, {"status": {"succeeded": job.status.succeeded + 1}})

    def stop_pod(self):
        stopping = [name for name, pod in self.api.objects[kinds.POD].items() if "deletionTimestamp" in pod["metadata"]]
        if stopping:
            self.api.remove(kinds.POD, self.chance.choice(stopping))
        return bool(stopping)

    # What happens to the controller

    def restart(self):
        self.let_time_pass()
        self.process = Process(self.api, self.configuration)

    def see(self):
        kind = self.chance.choice([kinds.JOB, kinds.WORKLOAD, kinds.POD])
        for _ in range(self.chance.randint(0, len(self.api.unseen[kind]))):
            self.process.see(kind)

    def serve(self):
        if sent := self.process.sent:
            luck = self.chance.random()
            self.process.serve(sent.pop(self.chance.randrange(len(sent))), refuse=luck < 0.05, lose_answer=luck > 0.9)

    def answer(self):
        if answers := self.process.answers:
            answers.pop(self.chance.randrange(len(answers)))()

    def any(self, kind):
        return self.chance.choice([*self.api.objects[kind]] or [None])

    def play(self, steps):
        moves = {self.submit: 3, self.edit: 3, self.delete: 0.5, self.succeed: 4, self.stop_pod: 8, self.restart: 0.5}
        moves |= {self.run_job_controller: 8, self.let_time_pass: 4, self.see: 20, self.serve: 30, self.answer: 30}
        for move in self.chance.choices([*moves], [*moves.values()], k=steps):
            move()
            self.process.advance()
            self.check()

    def come_to_rest(self):
        quiet = 0
        for _ in range(400):
            version, process = self.api.version, self.process
            self.let_time_pass()
            while self.stop_pod():
                pass
            for kind, events in self.api.unseen.items():
                while events:
                    process.see(kind)
            process.advance()
            while process.sent:
                process.serve(process.sent.pop(0))
            while process.answers:
                process.answers.pop(0)()
            self.check()
            quiet = quiet + 1 if self.api.version == version else 0
            if quiet > 10:
                return
        pytest.fail("with no new input, the controller still writes")

    def charges(self):
        """By Job uid."""
        charges = Counter()
        for body in self.api.objects[kinds.WORKLOAD].values():
            status = body.get("status", {})
            if "admission" in status and not any(c["type"] == "Finished" for c in status["conditions"]):
                left = body["spec"]["podSets"][0]["count"] - sum(r["count"] for r in status.get("reclaimablePods", ()))
                granted = status["admission"]["podSetAssignments"][0]["count"]
                charges[body["metadata"]["labels"][names.JOB_UID_LABEL]] += min(granted, left)
        return charges

    def check(self):
        charges = self.charges()
        assert charges.total() <= TOTAL
        pods = Counter(pod["metadata"]["labels"][JOB_UID_LABEL] for pod in self.api.objects[kinds.POD].values())
        assert pods <= charges

    def check_rest(self):
        charges, workloads = (
            self.charges(),
            [self.api.get(kinds.WORKLOAD, name) for name in self.api.objects[kinds.WORKLOAD]],
        )
        free, jobs = (
            TOTAL - charges.total(),
            [ManagedJob(self.api.get(kinds.JOB, name)) for name in self.api.objects[kinds.JOB]],
        )
        owners = Counter(job_uid_of(w) for w in workloads if not is_true(w.status.conditions, "Finished"))
        assert owners == Counter(job.metadata.uid for job in jobs if not job.outcome)
        for job in jobs:
            pods, most = len(self.api.pods_of(job.metadata.uid)), min(job.size, job.work_left(job.size))
            least = min(job.minimum or most, most)
            assert pods == charges[job.metadata.uid]
            if job.outcome:
                continue
            if job.spec.suspend:
                assert (job.noted_wish, job.dressed, job.template.spec.node_selector) == (None, False, {})
                assert job.held or least > free
            else:
                assert not job.held
                assert pods >= least or job.metadata.name in self.edited
                assert pods == most or not job.resizable or free < max(1, least - pods)


def combined(first, second):
    """One merge patch that does both."""
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return second
    return first | {key: combined(first.get(key), value) for key, value in second.items()}


@pytest.mark.parametrize("batch", range(6))
def test_pods_stay_within_grants_and_grants_within_quota_and_in_the_end_nothing_is_idle(batch):
    for seed in range(batch * SEEDS_PER_TEST, (batch + 1) * SEEDS_PER_TEST):
        print("seed", seed)
        game = Game(seed)
        for _ in range(2):
            game.play(400)
            game.come_to_rest()
            game.check_rest()
