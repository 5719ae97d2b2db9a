"""The controller and `simulate` make the same decisions about the same Jobs.

TIDEGATE_SEEDS=FIRST-LAST plays other seeds.
"""

import math
import os
import random
from unittest.mock import patch

import pytest

from tests.lifecycle.story import Story, job, quota
from tests.properties.generators import STRATEGIES, some_sizes
from tidegate.api import kinds, names
from tidegate.api.codec import parse
from tidegate.api.job import Job
from tidegate.integrations.batch_job import BatchJob
from tidegate.playback.clock import SECOND
from tidegate.playback.simulation.simulator import Simulator
from tidegate.playback.simulation.submission import submission
from tidegate.scheduling import Admit, Grow

FIRST, LAST = map(int, os.environ.get("TIDEGATE_SEEDS", "0-19").split("-"))
STOP = 5  # seconds that a pod takes to stop: longer than any pause of the controller's


def random_queue(chance):
    reclaim = chance.choice(["Never", "LowerPriority", "Any"])
    policies = {"withinClusterQueue": chance.choice(["Never", "LowerPriority"]), "reclaimWithinCohort": reclaim}
    strategy = chance.choice(["BestEffortFIFO", "BestEffortFIFO", "StrictFIFO"])
    return quota(chance.randint(3, 6)) | {"preemption": policies, "queueingStrategy": strategy}


def random_job(chance, number):
    """Arrivals and run times are far from round, so that two things seldom happen in the same second."""
    pods, arrival = chance.randint(1, 6), 1000 * number + chance.randrange(900)
    times = {
        names.ARRIVAL_SECONDS_ANNOTATION: str(arrival),
        names.RUN_SECONDS_ANNOTATION: str(chance.randrange(1000, 9000)),
        names.STOP_SECONDS_ANNOTATION: str(STOP),
    }
    labels = {names.QUEUE_LABEL: chance.choice("qr"), names.PRIORITY_CLASS_LABEL: chance.choice([None, "urgent"])}
    least, completions = chance.choice([None, chance.randint(1, pods)]), pods + chance.randrange(3)
    return job(f"job-{number}", pods, least=least, labels=labels, annotations=times, completions=completions)


def job_with_sizes(chance, number):
    made = random_job(chance, number)
    made["metadata"]["annotations"][names.SIZES_ANNOTATION] = some_sizes(chance, made["spec"]["parallelism"])
    return made


class Replay(Story):
    """The controller's core, with pods that run and stop for as long as their Job's annotations say."""

    def play(self, jobs):
        self.began, self.decisions, self.ends = self.api.now, [], {}
        self.due = {int(each["metadata"]["annotations"][names.ARRIVAL_SECONDS_ANNOTATION]): each for each in jobs}
        serve = self._process.serve
        self._process.serve = lambda task: (self.note(task), serve(task))
        while self.due or self.ends:
            now = min([*self.due, *(at for at, _ in self.ends.values())])
            self.api.now = self.began + now
            if any(at == now for at, _ in self.ends.values()):  # as in `simulate`, that comes before an arrival
                self.end_pods(now)
            else:
                self.api.create(kinds.JOB, self.due.pop(now))
            self.run_job_controller()
            # `simulate` has no delay between a Job's end and the write that frees its quota, so decide only after that.
            with patch.object(self.state.scheduler, "take_turns", return_value=()):
                self.wait(0)
            self.wait(0)
            self.time_pods(now)
        return sorted(self.decisions)

    def note(self, task):
        for decision in task.decisions:
            pods = decision.counts[0] if isinstance(decision, Admit) else decision.pods
            what = {Admit: "Started", Grow: "Grew"}.get(type(decision), "Shrunk" if pods else "Preempted")
            self.decisions.append((self.api.now - self.began, task.before.metadata.controller.name, what, pods))

    def time_pods(self, now):
        for name, pod in self.api.objects[kinds.POD].items():
            if "deletionTimestamp" in pod["metadata"] and self.ends.get(name, (0, True))[1]:
                self.ends[name] = now + STOP, False
            elif name not in self.ends:
                run = self.job(name.rpartition("-")[0]).metadata.annotations[names.RUN_SECONDS_ANNOTATION]
                self.ends[name] = now + int(run), True

    def end_pods(self, now):
        for name, (at, succeeds) in list(self.ends.items()):
            if at == now:
                del self.ends[name]
                self.api.remove(kinds.POD, name)
                owner = name.rpartition("-")[0]
                self.api.patch(kinds.JOB, owner, {"status": {"succeeded": self.job(owner).status.succeeded + succeeds}})


def simulated(story, jobs):
    setup = kinds.RESOURCE_FLAVOR, kinds.WORKLOAD_PRIORITY_CLASS, kinds.CLUSTER_QUEUE, kinds.LOCAL_QUEUE
    objects = [story.api.get(kind, name) for kind in setup for name in story.api.objects[kind]]
    sources = [parse(Job, each) for each in jobs]
    submissions = [submission(source.metadata.name, BatchJob(source), [source]) for source in sources]
    played = Simulator(objects, submissions, story.state.configuration).run().jobs
    events = ((name, event) for name, each in played.items() for event in each.milestones)
    return sorted((e.at / SECOND, name, e.what, e.pods) for name, e in events if e.what != "Finished")


@pytest.mark.parametrize("seed", [*range(FIRST, LAST + 1), 31733, 1229001248, 1249000221, 1249000370, 1257000320])
@pytest.mark.parametrize("make_job", [random_job, job_with_sizes])
def test_the_controller_and_simulate_decide_alike(make_job, seed):
    chance = random.Random(seed)
    story = Replay(**chance.choice([{}, {"fair_sharing": {"preemptionStrategies": STRATEGIES}}]))
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=random_queue(chance))
    story.queue("r", random_queue(chance))
    jobs = [make_job(chance, number) for number in range(10)]
    foretold = simulated(story, jobs)
    assert len(foretold) >= 3
    # If a Job is started and preempted in one instant, its pods exist in `simulate` and not yet under the controller.
    started = {(at, name) for at, name, what, _ in foretold if what == "Started"}
    end = min((at for at, name, what, _ in foretold if what == "Preempted" and (at, name) in started), default=math.inf)
    assert [each for each in story.play(jobs) if each[0] < end] == [each for each in foretold if each[0] < end]
