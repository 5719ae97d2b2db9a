"""The whole pure core beside operators that ignore a stop and make pods again, and an API server that refuses writes.

TIDEGATE_SEEDS=FIRST-LAST plays other seeds.
"""

import os
from collections import Counter

import pytest

from tests.properties import test_controller
from tests.properties.world import job_of, job_uid_of, sync_job
from tidegate.api import kinds, names
from tidegate.api.writes import Write
from tidegate.lifecycle import found_running
from tidegate.lifecycle.stopping import FIRST_POD_PATIENCE, LAST_POD_PATIENCE
from tidegate.state.reconciler import LONGEST_BACKOFF

FIRST_SEED, LAST_SEED = map(int, os.environ.get("TIDEGATE_SEEDS", "0-23").split("-"))
TICK = 10


class Game(test_controller.Game):
    def __init__(self, seed):
        self.deaf = set()  # the Jobs whose controller does nothing
        self.slow = set()  # the uids of those whose pods never end their grace period
        self.refused = {}  # by Job: the field that the API server does not let us write
        self.seen_pods = {}  # by a Job's uid: one of its pods, to make again
        self.counted_on = {}  # by Workload: the stop that the scheduler counts on, and since when
        super().__init__(seed)
        self.api.create(kinds.LOCAL_QUEUE, {"metadata": {"name": "default"}, "spec": {"clusterQueue": "a"}})

    # Misbehaviour

    def stop_listening(self):
        if name := self.any(kinds.JOB):
            self.deaf.add(name)

    def stop_slowly(self):
        if name := self.any(kinds.JOB):
            self.slow.add(self.api.get(kinds.JOB, name).metadata.uid)

    def refuse_writes(self):
        if name := self.any(kinds.JOB):
            self.refused[name] = self.chance.choice(["parallelism", "suspend"])

    def remake_pod(self):
        job = self.api.get(kinds.JOB, self.any(kinds.JOB))
        if job and not job.status.conditions and (pod := self.seen_pods.get(job.metadata.uid)):
            metadata = {"name": f"again-{self.api.version}", "labels": pod["metadata"]["labels"]}
            self.api.create(kinds.POD, {"metadata": metadata, "spec": pod["spec"]})

    def submit_in_an_outage(self):
        """Jobs start that no webhook has seen. They have until the end of the controller's patience to be charged."""
        for _ in range(self.chance.randint(1, 2)):
            self.submit()
            name = next(reversed(self.api.objects[kinds.JOB]))
            unqueued = {"labels": {names.QUEUE_LABEL: None}}
            self.api.patch(kinds.JOB, name, {"metadata": unqueued, "spec": {"suspend": False, "manualSelector": False}})
        self.restart()
        for _ in range(int(found_running.PATIENCE) + 1):
            self.run_controller()
            self.let_time_pass()
        self.counted_on = {}  # a restart begins the periods anew

    def behave(self):
        self.deaf, self.slow, self.refused = set(), set(), {}

    def run_job_controller(self):
        for name in list(self.api.objects[kinds.JOB]):
            if name not in self.deaf:
                sync_job(self.api, name)
        self.seen_pods |= {job_of(pod): pod for pod in self.api.objects[kinds.POD].values()}

    def stop_pods(self):
        for name, pod in list(self.api.objects[kinds.POD].items()):
            if "deletionTimestamp" in pod["metadata"] and job_of(pod) not in self.slow:
                self.api.remove(kinds.POD, name)

    def is_refused(self, request):
        if not isinstance(request, Write) or request.kind is not kinds.JOB:
            return False
        return self.refused.get(request.target.name) in request.body.get("spec", {})

    # Playing

    def run_controller(self):
        """Let it see everything and have its requests answered, while no time passes."""
        process = self.process
        for _ in range(50):
            for kind, events in self.api.unseen.items():
                while events:
                    process.see(kind)
            process.advance()
            if not process.sent:
                return
            while process.sent:
                task = process.sent.pop(0)
                process.serve(task, for_good=self.is_refused(task.request))
                process.answers.pop()()
        pytest.fail("it writes without pause")

    def tick(self, seconds):
        self.api.now += seconds
        self.run_job_controller()
        self.run_workload_owners()
        self.approve_checks()
        self.stop_pods()
        self.run_controller()
        self.check_charges()
        self.check_stops()

    def play(self, steps):
        moves = {self.submit: 5, self.edit: 2, self.succeed: 2, self.settle: 0.5, self.delete: 0.5, self.reactivate: 1}
        moves |= {self.stop_listening: 1, self.stop_slowly: 1, self.refuse_writes: 1.5, self.remake_pod: 2}
        moves |= {self.behave: 0.2, self.submit_workload: 0.3, self.submit_in_an_outage: 0.5}
        for move in self.chance.choices([*moves], [*moves.values()], k=steps):
            move()
            self.tick(self.chance.choice([1, 1, 3, TICK]))

    # Properties

    def check_charges(self):
        """After each round, every live pod is charged to its Workload."""
        scheduler, charged = self.process.reconciler.state.scheduler, Counter()
        for key, entry in scheduler.workloads.items():
            if grant := entry.grant:
                cpu = sum(grant.usage(grant.held).values()) + sum(grant.stopping.values())
                charged[job_uid_of(self.process.store.records[key].workload)] += cpu // 1000
        assert Counter(map(job_of, self.api.objects[kinds.POD].values())) <= charged

    def check_stops(self):
        """The scheduler counts on no stop for long, and on one that deletes no pod for hardly over a minute."""
        state, now = self.process.reconciler.state, self.api.now
        before, self.counted_on = self.counted_on, {}
        for key, entry in state.scheduler.workloads.items():
            grant, workload = entry.grant, state.store.records[key].workload
            if not grant or (grant.held <= grant.planned and not grant.stopping):
                continue
            stop = grant.planned, workload.status.resize and workload.status.resize.since
            since = before[key][1] if key in before and before[key][0] == stop else now
            self.counted_on[key] = stop, since
            uid = job_uid_of(workload)
            running = len(self.api.pods_of(uid, stopping=False))
            is_ignored = running > sum(grant.planned) and running == len(self.api.pods_of(uid))
            patience = FIRST_POD_PATIENCE if is_ignored else LAST_POD_PATIENCE
            assert now - since <= patience + LONGEST_BACKOFF + 2 * TICK, key

    def check_healed(self):
        by_job, by_flavor = self.charges()
        assert by_flavor <= self.quota
        del by_job[None]  # the Workloads without a Job
        assert Counter(map(job_of, self.api.objects[kinds.POD].values())) == by_job
        assert not self.counted_on
        for body in self.api.objects[kinds.WORKLOAD].values():
            assert all(each["type"] != "StopOverdue" for each in body.get("status", {}).get("conditions", ()))


@pytest.mark.parametrize("seed", [*range(FIRST_SEED, LAST_SEED + 1), 1257000345])
def test_live_pods_are_charged_and_nothing_waits_on_a_stop_that_is_not_happening(seed):
    game = Game(seed)
    game.play(120)
    for _ in range(75):
        game.tick(TICK)
    game.behave()
    for _ in range(40):
        game.tick(TICK)
    game.run_job_controller()  # a long backoff may have ended only just now
    game.check_healed()
