"""With exact durations and no further arrival, every estimate comes true.

TIDEGATE_SEEDS=FIRST-LAST plays other seeds.
"""

import math
import os
import random
from dataclasses import dataclass
from unittest.mock import patch

import pytest

from tests.answers import plays
from tests.kinds.operators import KINDS, KindsStory, manifest, pods_of, write
from tests.lifecycle.story import TEMPLATE, quota
from tests.playback.stories import status_of
from tests.pods.cluster import is_deleted, pod, serving
from tests.pods.story import PodStory
from tests.properties.generators import some_sizes
from tests.properties.world import NAMESPACE
from tidegate.answers.status import status
from tidegate.api import kinds, names
from tidegate.api.codec import parse
from tidegate.integrations.frameworks import Frameworks
from tidegate.integrations.pods.member import QUEUED_POD, gated
from tidegate.integrations.pods.stateful_set import STATEFUL_SET
from tidegate.playback.clock import MAX_SECONDS, SECOND
from tidegate.playback.simulation.simulator import Simulator
from tidegate.playback.simulation.submission import Submission

FIRST, LAST = map(int, os.environ.get("TIDEGATE_SEEDS", "0-49").split("-"))
SEEDS = range(FIRST, LAST + 1)


def random_policies(chance, time_unit):
    within = chance.choice(["Never", "LowerPriority"])
    reclaim = chance.choice(["Never", "Any"])
    return {
        "cohortName": "all",
        "preemption": {"withinClusterQueue": within, "reclaimWithinCohort": reclaim},
        "queueingStrategy": chance.choice(["BestEffortFIFO"] * 3 + ["StrictFIFO"]),
        "reserveAfterSeconds": chance.choice([None, 0, 30 * time_unit]),
        "minRunSeconds": chance.choice([None, 25 * time_unit]),
    }


def random_job(chance, name, queues):
    pods = chance.randint(1, 6)
    run = chance.randint(5, 90)
    return plays.job(
        name,
        pods,
        run=run,
        queue=chance.choice(queues),
        minimum=chance.choice([None, chance.randint(1, pods)]),
        urgent=chance.random() < 0.2,
        limit=chance.choice([None, run + chance.randint(1, 400)]),
        marks={names.BACKFILL_ANNOTATION: chance.random() < 0.2 and "true"},
        completions=pods * chance.choice([1, 1, 3]),
    )


def random_ranks(chance, name, queues):
    """A Job that may have only a few sizes, a pause of its own, and completions that follow its size."""
    job = random_job(chance, name, queues)
    spec, annotations = job["spec"], job["metadata"]["annotations"]
    pods = spec["parallelism"]
    if chance.random() < 0.5:
        annotations[names.SIZES_ANNOTATION] = some_sizes(chance, pods)
    if chance.random() < 0.3:
        annotations[names.GROW_AFTER_ANNOTATION] = chance.choice(["0", "2", "15"])
    if chance.random() < 0.6:
        annotations |= {names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION: "true", names.RESIZE_ANNOTATION: "true"}
        spec |= {"completionMode": "Indexed", "completions": pods}
    return job


def lasting_starts(milestones):
    """The times of the starts after time 0 that were not undone in the same moment."""
    starts = []
    for each in milestones:
        if each.what == "Started" and each.at:
            starts.append(each.at / SECOND)
        elif each.what == "Preempted" and each.at / SECOND in starts:
            starts.pop()
    return starts


@pytest.mark.parametrize("fair", [{}, {"fairSharing": {}}], ids=["plain", "fair"])
@pytest.mark.parametrize("make_job", [random_job, random_ranks])
def test_every_estimate_for_a_job_comes_true_in_a_simulation(fair, make_job):
    for seed in (*SEEDS, 1257000553, 1257000585):
        chance = random.Random(seed)
        queues = [f"q{n}" for n in range(chance.randint(1, 3))]
        setup = []
        for name in queues:
            setup += plays.queue(chance.randint(2, 6), name, **random_policies(chance, time_unit=1))
        jobs = [make_job(chance, f"j{n:02}", queues) for n in range(12)]
        real = plays.simulated(setup, *jobs, **fair).jobs
        told = status(plays.submitted_at_once(setup, *jobs, **fair), None)
        for job in (*told.running, *told.waiting):
            milestones = real[job.job.removeprefix("default/")].milestones
            starts = [*map(round, lasting_starts(milestones))]  # an estimate has whole seconds
            ends = [round(each.at / SECOND) for each in milestones if each.what in ("Finished", "TimedOut")]
            assert job.estimate or not starts, (seed, job.job)
            if job.estimate:
                assert job.estimate.end_in_seconds == next(iter(ends), None), (seed, job.job)
                assert job in told.running or job.estimate.start_in_seconds == next(iter(starts), None), (seed, job.job)


# The other kinds are played by the controller itself, with pods that share no code with the forecast's.

GAP = 10  # seconds between arrivals, in which the controller comes to rest
PATIENT = {"timeout": "100000h"}  # the stand-ins for the operators report no ready pods
SLACK = 60  # the controller's own pauses add up to no more than this


@dataclass
class Sent:
    """A job of another kind than Job, and how far its work has come."""

    name: str
    kind: kinds.Kind
    bodies: list
    run: float  # at its full size
    size: int  # its workers at the full size
    role: str | None = None  # of its workers, unless all its pods are
    done: float = 0  # in worker-seconds
    starts: tuple = ()
    end: float | None = None


def random_other(chance, name):
    pods = chance.randint(2, 5)
    run = chance.randrange(10**5, 10**6)  # long, so that two things seldom happen within the controller's pauses
    labels = {names.QUEUE_LABEL: chance.choice("qr")}
    if chance.random() < 0.25:
        labels[names.PRIORITY_CLASS_LABEL] = "urgent"
    annotations = {names.RUN_SECONDS_ANNOTATION: str(run)}
    metadata = {"namespace": NAMESPACE, "labels": labels, "annotations": annotations}
    match chance.choice(["elastic", "elastic", "elastic", "started small", "fixed", "jobset", "group", "service"]):
        case "service":
            return Sent(name, STATEFUL_SET, [serving(name, pods // 2, labels=labels)], math.inf, pods // 2)
        case "group":
            members = [
                pod(f"{name}-{n}", group=name, of=pods, labels=labels, annotations=annotations) for n in range(pods)
            ]
            return Sent(name, QUEUED_POD, members, run, pods)
        case "jobset":
            jobs = [
                {"name": "driver", "template": {"spec": {"template": TEMPLATE}}},
                {"name": "workers", "replicas": pods, "template": {"spec": {"template": TEMPLATE}}},
            ]
            body = manifest("JobSet", name, metadata=metadata, spec={"replicatedJobs": jobs})
            return Sent(name, KINDS["JobSet"], [body], run, pods + 1)
        case sizing:
            least = None if sizing == "fixed" else str(chance.randint(1, pods))
            annotations[names.MIN_PARALLELISM_ANNOTATION] = least
            annotations[names.RESIZE_ANNOTATION] = "false" if sizing == "started small" else None
            spec = {"elasticPolicy": {"minReplicas": 1}, "pytorchReplicaSpecs": {"Worker": {"replicas": pods}}}
            body = manifest("PyTorchJob", name, metadata=metadata, spec=spec)
            return Sent(name, KINDS["PyTorchJob"], [body], run, pods, role="worker")


class Cluster(PodStory, KindsStory):
    """The controller's core. Half the workers take twice as long, and work is lost when the last worker stops."""

    def __init__(self, chance):
        super().__init__(waitForPodsReady=PATIENT, **chance.choice([{}, {"fair_sharing": {}}]))
        self.jobs = []
        self.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(chance.randint(4, 7)) | random_policies(chance, 5000))
        self.queue("r", quota(chance.randint(4, 7)) | random_policies(chance, 5000))

    def arrive(self, job):
        self.jobs.append(job)
        for body in job.bodies:
            if job.kind in KINDS.values():
                allowed, told = write(self.api, self.state, job.kind, body)
                assert allowed, told
            else:
                self.api.send(self.state, job.kind, body)
        self.react()

    def workers(self, job):
        """The names of its workers that run."""
        if job.kind in KINDS.values():
            return pods_of(self.api, self.api.objects[job.kind][job.name]["metadata"]["uid"], job.role)
        return [name for name in self.started() if name.rpartition("-")[0] == job.name]

    def react(self):
        """Let the controller answer what has happened, with pods that stop at once."""
        for _ in range(GAP):
            # A forecast has no delay between an end and the write that frees its quota, so decide only after that.
            with patch.object(self.state.scheduler, "take_turns", side_effect=lambda *_: iter(())):
                self.wait(0)
            self.wait(0)
            while self._stop_pods():
                self.wait(0)
            self._work_for(1)

    def _stop_pods(self):
        """End the pods that were told to stop, and replace those of a group. Return whether there were any."""
        stopping = self.stopping()
        for name in stopping:
            self.api.end(name, "Failed")
        deleted = [name for name, body in self.api.objects[kinds.POD].items() if is_deleted(body)]
        for name in deleted:
            self.api.remove(kinds.POD, name)
        for job in self.jobs:
            if not self.workers(job):
                job.done = 0
            replaced = [name for name in stopping if name.rpartition("-")[0] == job.name]
            if job.kind is QUEUED_POD:
                for _ in replaced:
                    body = job.bodies[0]
                    metadata = body["metadata"] | {"name": f"{job.name}-{self.api.version}"}
                    self.api.send(self.state, QUEUED_POD, body | {"metadata": metadata})
        return bool(stopping or deleted)

    def _work_for(self, seconds):
        for job in self.jobs:
            workers = len(self.workers(job))
            if workers and not job.done:
                job.starts += (self.api.now,)
            job.done += workers * seconds
        self.api.now += seconds
        for job in self.jobs:
            if job.end is None and job.done >= job.run * job.size:
                self._finish(job)

    def _finish(self, job):
        job.end = self.api.now
        if job.kind is QUEUED_POD:
            for name in self.workers(job):
                self.api.end(name, "Succeeded")
            return
        outcome = "Completed" if job.kind.kind == "JobSet" else "Succeeded"
        ended = {"ended": True, "conditions": [{"type": outcome, "status": "True"}]}
        uid = self.api.patch(job.kind, job.name, {"status": ended}).metadata.uid
        for name in pods_of(self.api, uid):
            self.api.remove(kinds.POD, name)

    def play_to_the_end(self):
        while True:
            times_left = [self.state.scheduler.next_wake - self.api.now]
            grants = [entry.grant for entry in self.state.scheduler.workloads.values() if entry.grant]
            if any(grant.planned < grant.held for grant in grants):  # the controller is about to settle a stop
                times_left.append(1)
            for job in self.jobs:
                if workers := len(self.workers(job)):
                    times_left.append((job.run * job.size - job.done) / workers)
            if min(times_left) == math.inf:
                return
            self._work_for(max(1, math.ceil(min(times_left))))
            self.react()


def simulate(cluster, began):
    """Play the cluster's jobs in `simulate`. Return each one's end, or None."""
    setup = kinds.RESOURCE_FLAVOR, kinds.WORKLOAD_PRIORITY_CLASS, kinds.CLUSTER_QUEUE, kinds.LOCAL_QUEUE
    objects = [cluster.api.get(kind, name) for kind in setup for name in cluster.api.objects[kind]]
    submissions = []
    for number, job in enumerate(cluster.jobs):
        sources = [parse(job.kind.model, body) for body in job.bodies]
        if job.kind is QUEUED_POD:
            sources = [gated(source) for source in sources]
        arrival = round(began + number * GAP) * SECOND
        run = min(job.run, MAX_SECONDS) * SECOND
        submissions.append(Submission(job.name, Frameworks().read(sources), arrival, run, sources=sources))
    ends = {}
    for name, job in Simulator(objects, submissions, cluster.state.configuration).run().jobs.items():
        end = job.milestones[-1].at / SECOND if job.state == "Finished" else math.inf
        ends[name] = end if end < began + MAX_SECONDS else None  # there, services do end at last
    return ends


def close_to(moment, now=0):
    return None if moment is None else pytest.approx(moment - now, abs=SLACK)


def with_arrivals(seed):
    chance = random.Random(seed)
    cluster = Cluster(chance)
    for number in range(7):
        cluster.arrive(random_other(chance, f"j{number}"))
    return cluster


FEW_SEEDS = SEEDS[: max(1, len(SEEDS) // 5)]


@pytest.mark.parametrize("seed", [*FEW_SEEDS, 103, 190, 1242001002])
def test_a_simulation_of_other_kinds_comes_true_under_the_controller(seed):
    cluster = with_arrivals(seed)
    ends = simulate(cluster, began=cluster.api.now - GAP * len(cluster.jobs))
    cluster.play_to_the_end()
    assert ends == {job.name: close_to(job.end) for job in cluster.jobs}


@pytest.mark.parametrize("seed", [*FEW_SEEDS, 190, 3035, 3141, 1242001002])
def test_every_estimate_for_another_kind_comes_true_under_the_controller(seed):
    cluster = with_arrivals(seed)
    cluster.restart()  # who has preempted whom is not stored, so the commands know as little of that as a new leader
    cluster.react()
    now = cluster.api.now
    told = status_of(cluster)
    cluster.play_to_the_end()

    jobs = {job.name: job for job in cluster.jobs}
    assert len(told.running) + len(told.waiting) == len(jobs)
    for row in (*told.running, *told.waiting):
        job = jobs[row.job.rpartition("/")[2]]
        assert row.estimate.end_in_seconds == close_to(job.end, now), job.name
        if row in told.waiting:
            next_start = next((at for at in job.starts if at >= now), None)
            assert row.estimate.start_in_seconds == close_to(next_start, now), job.name
