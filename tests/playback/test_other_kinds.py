"""An estimate and a simulation go by one model of how the workers of other kinds than Job do their work."""

import json

from tests.answers.plays import queue
from tests.cli.offline import as_yaml, tidegate
from tests.kinds.operators import KindsStory, manifest
from tests.playback.stories import status_of
from tidegate.api import names

MINUTE = 60
AN_HOUR_AT_FULL_SIZE = {"annotations": {names.RUN_SECONDS_ANNOTATION: "3600"}}


def with_two_of_six_workers():
    story = KindsStory(cpu=3)
    story.send("PyTorchJob", metadata=AN_HOUR_AT_FULL_SIZE)
    assert story.sizes() == {"master": 1, "worker": 2}
    story.report(replicaStatuses={"Master": {"active": 1}, "Worker": {"active": 2}})
    return story


def minutes_left(story):
    (train,) = (row for row in status_of(story).running if row.job.endswith("/train"))
    seconds = train.estimate.end_in_seconds
    return seconds and round(seconds / MINUTE)


def test_two_of_six_workers_take_three_times_as_long_in_both():
    story = with_two_of_six_workers()
    assert minutes_left(story) == 180

    given = as_yaml(*queue(3), manifest("PyTorchJob", queue="main", metadata=AN_HOUR_AT_FULL_SIZE))
    (scenario,) = json.loads(tidegate("simulate", "-", "-ojson", stdin=given).stdout)["scenarios"]
    assert scenario["endedAt"] == 180 * MINUTE


def test_a_small_job_has_not_outlasted_the_time_for_its_full_size():
    story = with_two_of_six_workers()
    story.wait(90 * MINUTE)
    assert minutes_left(story) == 90
    story.wait(91 * MINUTE)
    assert minutes_left(story) is None


def test_work_that_was_done_before_a_growth_counts_at_the_size_of_then():
    story = with_two_of_six_workers()
    story.wait(90 * MINUTE)
    story.set_cpu(7)
    story.wait()  # the pause of ranks
    assert story.sizes() == {"master": 1, "worker": 6}
    assert minutes_left(story) == 30


def test_a_job_whose_workload_lacks_its_new_role_has_no_end_and_stops_no_answer():
    story = KindsStory(cpu=8)
    story.send("PyTorchJob", metadata=AN_HOUR_AT_FULL_SIZE, spec={"pytorchReplicaSpecs": {"Master": None}})
    with_master = manifest("PyTorchJob")["spec"]["pytorchReplicaSpecs"]["Master"]
    story.api.patch(story.kind, "train", {"spec": {"pytorchReplicaSpecs": {"Master": with_master}}})  # not yet seen
    assert minutes_left(story) is None
