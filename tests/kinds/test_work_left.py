"""A new Workload asks for no more pods than its job would run, before any status of its own says so."""

import json

import pytest

from tests.answers.plays import fit, queue
from tests.cli.offline import as_yaml, tidegate
from tests.kinds.operators import KINDS, KindsStory, manifest
from tests.kinds.test_commands import LOCAL_QUEUE, model_of
from tests.kinds.test_operators import NO_MINIMUM, groups
from tests.properties.world import NAMESPACE
from tidegate.api import kinds, names
from tidegate.api.codec import parse

URGENT = {"labels": {names.PRIORITY_CLASS_LABEL: "urgent"}}


def test_ray_workers_that_would_not_run_preempt_nobody():
    story = KindsStory(cpu=12)
    story.submit("low", 9)
    story.send("RayCluster", metadata=NO_MINIMUM | URGENT, spec=groups(maxReplicas=2))
    assert (story.running(), story.sizes(), story.charged()) == ({"low": 9}, {"head": 1, "gpu": 2}, 12)


def test_a_job_that_gets_a_new_workload_preempts_nobody_for_work_that_is_done():
    story = KindsStory(cpu=8)
    story.submit("nearly-done", 6, urgent=True, completions=6)
    story.succeed("nearly-done", 4)
    story.submit("low", 6)
    story.api.delete(kinds.WORKLOAD, story.workload("nearly-done").metadata.name)
    story.wait()
    story.pods_stop()
    assert story.running() == {"nearly-done": 2, "low": 6}
    assert story.condition("low", "Evicted") is None


def test_fit_counts_only_the_ray_workers_that_would_run():
    metadata = NO_MINIMUM | {"namespace": NAMESPACE}
    sent = parse(KINDS["RayCluster"].model, manifest("RayCluster", metadata=metadata, spec=groups(maxReplicas=2)))
    (answer,) = fit([sent], model_of(KindsStory(cpu=3)).snapshot)
    assert (answer.starts, answer.pods) == ("yes", 3)


@pytest.mark.parametrize(("elastic", "pods"), [(None, 3), ("gpu", 2), ("off", 3)])
def test_simulate_plays_only_the_ray_workers_that_would_run(elastic, pods):
    annotations = {
        names.RUN_SECONDS_ANNOTATION: "100",
        names.MIN_PARALLELISM_ANNOTATION: elastic and "1",
        names.ELASTIC_POD_SET_ANNOTATION: elastic,
    }
    sent = manifest("RayCluster", queue=LOCAL_QUEUE, metadata={"annotations": annotations}, spec=groups(maxReplicas=2))
    printed = tidegate("simulate", "-", "--output=json", stdin=as_yaml(*queue(3), sent)).stdout
    (scenario,) = json.loads(printed)["scenarios"]
    (played,) = scenario["jobs"]
    assert [(event["at"], event["pods"]) for event in played["events"]] == [(0, pods), (100, 0)]
    assert scenario["total"]["resources"][0]["meanUsage"] == 3
