"""The whole pure core, from API objects to writes, with resizes, slow pods, failed writes, late events and restarts.

TIDEGATE_SEEDS=FIRST-LAST plays other seeds.
"""

import base64
import json
import os
import random
from collections import Counter

import pytest

from tests.properties.generators import some_sizes
from tests.properties.world import Api, Process, index_of, job_of, job_uid_of, merged, sync_job
from tidegate.api import kinds, names
from tidegate.api.configuration import Configuration
from tidegate.api.meta import find_condition, is_true
from tidegate.api.timestamps import from_seconds
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.pod_templates import has_pod_set_info
from tidegate.webhooks.reviews import Reviewer

FIRST_SEED, LAST_SEED = map(int, os.environ.get("TIDEGATE_SEEDS", "0-71").split("-"))
QUOTAS = {"a": {"any": 5, "tainted": 2}, "b": {"any": 4, "tainted": 1}}
TAINT = {"key": "spot", "effect": "NoSchedule"}


class Game:
    def __init__(self, seed):
        chance = self.chance = random.Random(seed)
        api = self.api = Api()
        self.blocking = chance.random() < 0.25
        self.configuration = Configuration(
            pod_stop_timeout=1e6,
            fair_sharing=chance.choice([None, {}]),
            wait_for_pods_ready={"timeout": "1h", "blockAdmission": self.blocking},
        )
        flavor_names = chance.choice([["any"], ["any", "tainted"], ["tainted", "any"]])
        self.quota = Counter({flavor: sum(cpu[flavor] for cpu in QUOTAS.values()) for flavor in flavor_names})
        api.create(kinds.RESOURCE_FLAVOR, {"metadata": {"name": "tainted"}, "spec": {"nodeTaints": [TAINT]}})
        check = {"spec": {"controllerName": "example.com/budget"}, "status": {"conditions": [self.true("Active")]}}
        api.create(kinds.ADMISSION_CHECK, {"metadata": {"name": "budget"}} | check)
        api.create(kinds.RESOURCE_FLAVOR, {"metadata": {"name": "any"}, "spec": {"nodeLabels": {"pool": "any"}}})
        for priority in range(3):
            api.create(kinds.WORKLOAD_PRIORITY_CLASS, {"metadata": {"name": f"p{priority}"}, "value": priority})
        for name, cpu in QUOTAS.items():
            flavors = [{"name": f, "resources": [{"name": "cpu", "nominalQuota": cpu[f]}]} for f in flavor_names]
            preemption = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": chance.choice(["Never", "Any"])}
            spec = {"cohortName": "all", "namespaceSelector": {}, "preemption": preemption}
            spec["resourceGroups"] = [{"coveredResources": ["cpu"], "flavors": flavors}]
            if chance.random() < 0.25:
                spec["admissionChecksStrategy"] = {"admissionChecks": [{"name": "budget"}]}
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
        template = self.template()
        spec = {"suspend": True, "parallelism": size, "completions": chance.choice([size, size + 2, 99])}
        spec["manualSelector"] = chance.random() < 0.2
        metadata = {"name": f"job-{self.api.version}", "labels": labels, "annotations": annotations}
        self.api.create(kinds.JOB, self.varied({"metadata": metadata, "spec": spec | {"template": template}}))

    def varied(self, job):
        return job

    def varied_edit(self, job, change):
        return change

    def template(self):
        containers = [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]
        return {"spec": {"containers": containers} | self.chance.choice([{}, {"tolerations": [TAINT]}])}

    def submit_workload(self):
        """One with several pod sets and no Job."""
        chance = self.chance
        pod_sets = [{"name": name, "count": chance.randint(1, 3), "template": self.template()} for name in "xyz"]
        pod_sets = pod_sets[: chance.randint(2, 3)]
        chance.choice(pod_sets).update(chance.choice([{}, {"minCount": 1}]))
        spec = {"queueName": chance.choice([*QUOTAS]), "priority": chance.randrange(3), "podSets": pod_sets}
        self.api.create(kinds.WORKLOAD, {"metadata": {"name": f"bare-{self.api.version}"}, "spec": spec})

    def delete_workload(self):
        if name := self.any(kinds.WORKLOAD):
            self.api.delete(kinds.WORKLOAD, name)

    def reactivate(self):
        if name := self.any(kinds.WORKLOAD):
            self.api.patch(kinds.WORKLOAD, name, {"spec": {"active": True}})

    def edit(self):
        hold = {"metadata": {"annotations": {names.HOLD_ANNOTATION: self.chance.choice(["true", None, None])}}}
        resize = {"spec": {"parallelism": self.chance.randint(1, 8), "suspend": self.chance.random() < 0.5}}
        if name := self.any(kinds.JOB):
            old = self.api.objects[kinds.JOB][name]
            change = self.varied_edit(old, self.chance.choice([hold, resize, resize]))
            request = {
                "uid": "1",
                "kind": {"group": "batch", "kind": "Job"},
                "object": merged(old, change),
                "oldObject": old,
            }
            answer = Reviewer(self.process.reconciler.state, "us").review(json.dumps({"request": request}).encode())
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

    def run_workload_owners(self):
        for name, body in list(self.api.objects[kinds.WORKLOAD].items()):
            if name.startswith("bare") and "admission" in body.get("status", {}):
                conditions = {condition["type"]: condition for condition in body["status"]["conditions"]}
                if conditions.get("Evicted", {}).get("status") == "True":
                    self.api.patch(kinds.WORKLOAD, name, {"status": {"admission": None}})
                elif conditions["Admitted"]["status"] == "True" != conditions["PodsReady"]["status"]:
                    conditions["PodsReady"] = self.true("PodsReady")
                    self.api.patch(kinds.WORKLOAD, name, {"status": {"conditions": [*conditions.values()]}})

    def true(self, type_):
        return {"type": type_, "status": "True", "lastTransitionTime": from_seconds(self.api.now)}

    def approve_checks(self):
        for name, body in list(self.api.objects[kinds.WORKLOAD].items()):
            status = body.get("status", {})
            if "admission" in status and [check["state"] for check in status.get("admissionChecks", ())] == ["Pending"]:
                self.answer_check(name, "Ready")

    def refuse_check(self):
        name = self.any(kinds.WORKLOAD)
        if name and self.api.get(kinds.WORKLOAD, name).status.admission_checks:
            self.answer_check(name, self.chance.choice(["Retry", "Rejected"]))

    def answer_check(self, name, state):
        check = {"name": "budget", "state": state, "message": "", "lastTransitionTime": from_seconds(self.api.now)}
        self.api.patch(kinds.WORKLOAD, name, {"status": {"admissionChecks": [check | {"requeueAfterSeconds": 3}]}})

    def settle(self):
        if name := self.any(kinds.JOB):
            job = self.api.get(kinds.JOB, name)
            if job.status.start_time and not job.status.conditions:
                outcome = self.true(self.chance.choice(["FailureTarget", "SuccessCriteriaMet"]))
                self.api.patch(kinds.JOB, name, {"status": {"conditions": [outcome]}})

    def let_time_pass(self):
        self.run_job_controller()  # it lags, but not by seconds
        self.api.now += 1

    def succeed(self):
        if name := self.any(kinds.JOB):
            job = self.api.get(kinds.JOB, name)
            for pod in self.api.pods_of(job.metadata.uid, stopping=False)[:1]:
                status = {"succeeded": job.status.succeeded + 1}
                if index := index_of(self.api, pod):
                    status["completedIndexes"] = f"{job.status.completed_indexes},{index}".lstrip(",")
                self.api.remove(kinds.POD, pod)
                self.api.patch(kinds.JOB, name, {"status": status})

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
        moves |= {self.submit_workload: 0.7, self.delete_workload: 0.7, self.run_workload_owners: 4, self.settle: 0.5}
        moves |= {self.approve_checks: 4, self.refuse_check: 1, self.reactivate: 1}
        for move in self.chance.choices([*moves], [*moves.values()], k=steps):
            move()
            self.process.advance()
            self.check()

    def come_to_rest(self):
        quiet = 0
        for _ in range(400):
            version, process = self.api.version, self.process
            self.let_time_pass()
            self.run_workload_owners()
            self.approve_checks()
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
            queues = process.reconciler.state.scheduler.queues.values()
            resize_is_due = any(queue.tree.waiting_for_ranks or queue.tree.pausing for queue in queues)
            quiet = quiet + 1 if self.api.version == version and not resize_is_due else 0
            if quiet > 10:
                return
        pytest.fail("with no new input, the controller still writes")

    def holders(self):
        for body in self.api.objects[kinds.WORKLOAD].values():
            status = body.get("status", {})
            if "admission" in status and not any(c["type"] == "Finished" for c in status["conditions"]):
                yield body, status

    def charges(self):
        """In pods, which take one cpu each: by Job uid, and by flavor."""
        by_job, by_flavor = Counter(), Counter()
        for body, status in self.holders():
            done = {entry["name"]: entry["count"] for entry in status.get("reclaimablePods", ())}
            for pods, granted in zip(body["spec"]["podSets"], status["admission"]["podSetAssignments"], strict=True):
                charge, flavor = (
                    min(granted["count"], pods["count"] - done.get(pods["name"], 0)),
                    granted["flavors"]["cpu"],
                )
                assert flavor in self.flavors_for(pods["template"])
                by_job[body["metadata"].get("labels", {}).get(names.JOB_UID_LABEL)] += charge
                by_flavor[flavor] += charge
        return by_job, by_flavor

    def flavors_for(self, template):
        return [flavor for flavor in self.quota if flavor == "any" or template["spec"].get("tolerations")]

    def covered_pods(self, by_job):
        return by_job

    def check(self, at_rest=False):
        by_job, by_flavor = self.charges()
        assert by_flavor <= self.quota
        assert all(charge >= 0 for charge in by_job.values())
        for body, status in self.holders():  # the usage that is being counted is the charge, after every write
            uid = body["metadata"].get("labels", {}).get(names.JOB_UID_LABEL)
            if uid and any((c["type"], c["status"]) == ("Admitted", "True") for c in status["conditions"]):
                held = sum(int(each["held"]) for each in status["usage"]["resources"])
                # A lower size takes writes of both status and spec, so the count can be one write ahead or behind.
                is_resized = not at_rest and f"job-{uid.removeprefix('uid-')}" in self.edited
                assert held == by_job[uid] or is_resized
        assert Counter(map(job_of, self.api.objects[kinds.POD].values())) <= self.covered_pods(by_job)
        if self.blocking:
            assert sum(c.get("reason") == "WaitForStart" for _, s in self.holders() for c in s["conditions"]) <= 1

    def check_rest(self):
        by_job, by_flavor = self.charges()
        free = self.quota - by_flavor
        workloads = [self.api.get(kinds.WORKLOAD, name) for name in self.api.objects[kinds.WORKLOAD]]
        jobs = [BatchJob(self.api.get(kinds.JOB, name)) for name in self.api.objects[kinds.JOB]]
        workloads = [w for w in workloads if not is_true(w.status.conditions, "Finished")]
        assert Counter(filter(None, map(job_uid_of, workloads))) == Counter(
            j.metadata.uid for j in jobs if not j.outcome
        )
        for workload in workloads:
            answers = {check.state for check in workload.status.admission_checks}
            assert not (workload.spec.active and answers & {"Rejected", "Retry"})
            assert is_true(workload.status.conditions, "Admitted") == bool(workload.status.admission)
            if not job_uid_of(workload) and workload.spec.active and not workload.status.admission:
                assert sum(pods.min_count or pods.count for pods in workload.spec.pod_sets) > free["any"]
        for job in jobs:
            assert len(self.api.pods_of(job.metadata.uid)) == by_job[job.metadata.uid]
            if job.outcome:
                assert any(find_condition(job.status.conditions, final) for final in ("Complete", "Failed"))
            else:
                workload = next(w for w in workloads if job_uid_of(w) == job.metadata.uid)
                self.check_job_at_rest(job, workload, by_job[job.metadata.uid], free)

    def check_job_at_rest(self, job, workload, pods, free):
        most = min(job.size, job.work_left(job.size))
        least = min(job.minimum or most, most)
        if job.spec.suspend:
            assert (job.wanted_parallelism, has_pod_set_info(job.template), job.template.spec.node_selector) == (
                None,
                False,
                {},
            )
            room = max(free[flavor] for flavor in self.flavors_for(job.spec.template))
            assert job.on_hold or not workload.spec.active or least > room
        else:
            room = free[workload.status.admission.pod_set_assignments[0].flavors["cpu"]]
            assert (job.on_hold, workload.spec.active) == (False, True)
            assert pods >= least or job.metadata.name in self.edited
            next_size = min(
                size for size in (*self.sizes_of(job), most) if size >= least and (size > pods or size == most)
            )
            assert pods == most or not job.resizable or workload.status.admission_checks or room < next_size - pods

    def sizes_of(self, job):
        listed = job.metadata.annotations.get(names.SIZES_ANNOTATION)
        return [*map(int, listed.split(","))] if listed else range(1, job.size + 1)


class GameOfRanks(Game):
    """Some Jobs can use only a few sizes, some are ranks, and of some Tidegate chooses the pods that stop."""

    def varied(self, job):
        chance, spec, annotations = self.chance, job["spec"], job["metadata"]["annotations"]
        size = spec["parallelism"]
        if chance.random() < 0.5:
            annotations[names.SIZES_ANNOTATION] = some_sizes(chance, size)
        if chance.random() < 0.5:
            annotations[names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION] = "true"
            spec |= {"completionMode": "Indexed", "completions": size, "podReplacementPolicy": "Failed"}
        elif chance.random() < 0.7:
            spec |= {"completionMode": "Indexed", "podReplacementPolicy": "TerminatingOrFailed"}
        return job

    def varied_edit(self, job, change):
        size = change.get("spec", {}).get("parallelism")
        annotations = job["metadata"]["annotations"]
        if size and names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION in annotations:
            change = combined(change, {"spec": {"completions": size}})
        if size and names.SIZES_ANNOTATION in annotations:
            change = combined(
                change, {"metadata": {"annotations": {names.SIZES_ANNOTATION: some_sizes(self.chance, size)}}}
            )
        return change

    def run_job_controller(self):
        super().run_job_controller()
        for name, pod in list(self.api.objects[kinds.POD].items()):
            if "nodeName" not in pod["spec"] and self.chance.random() < 0.7:
                self.api.patch(kinds.POD, name, {"spec": {"nodeName": "node"}})

    def check(self, at_rest=False):
        super().check(at_rest)
        for name in self.api.objects[kinds.JOB]:
            job = self.api.get(kinds.JOB, name)
            if job.spec.completion_mode == "Indexed" and not job.metadata.deletion_timestamp:
                self.check_chosen_pods(job, at_rest)

    def check_chosen_pods(self, job, at_rest):
        """No stopped pod counts as failed, and at rest nothing is left of a shrink."""
        for name in self.api.pods_of(job.metadata.uid):
            pod = self.api.get(kinds.POD, name).metadata
            if pod.deletion_timestamp:
                assert not pod.finalizers
            elif at_rest:
                assert pod.finalizers
        if at_rest and not (BatchJob(job).has_ranks or job.status.conditions):
            assert names.SHRINKING_ANNOTATION not in job.metadata.annotations
            assert job.spec.pod_replacement_policy == "TerminatingOrFailed"


def combined(first, second):
    """One merge patch that does both."""
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return second
    return first | {key: combined(first.get(key), value) for key, value in second.items()}


@pytest.mark.parametrize("seed", [*range(FIRST_SEED, LAST_SEED + 1), 20606, 20642, 31732, 1259000208])
@pytest.mark.parametrize("kind", [Game, GameOfRanks])
def test_pods_stay_within_grants_and_grants_within_quota_and_in_the_end_nothing_is_idle(kind, seed):
    game = kind(seed)
    for _ in range(2):
        game.play(400)
        game.come_to_rest()
        game.check(at_rest=True)
        game.check_rest()
