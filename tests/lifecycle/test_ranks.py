"""When ranks grow, and which sizes a Job gets, from its annotations to its `parallelism`."""

import pytest

from tests.kinds.operators import KindsStory
from tests.lifecycle.story import TEMPLATE, Story, job, quota
from tests.properties.world import NAMESPACE
from tidegate.answers.snapshot import Model, Snapshot
from tidegate.answers.why import why
from tidegate.api import kinds, names
from tidegate.api.timestamps import from_seconds
from tidegate.scheduling import MEETING

FOLLOW = {names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION: "true", names.RESIZE_ANNOTATION: "true"}


def with_ranks(cpu, marks=None):
    story = Story(cpu)
    story.submit("train", 4, least=2, annotations=FOLLOW | (marks or {}), completions=4, completionMode="Indexed")
    return story


def set_cpu(story, cpu):
    story.api.patch(kinds.CLUSTER_QUEUE, "q", {"spec": quota(cpu)})
    story.wait(0)


def seconds_until_it_grows(story):
    began = story.api.now
    size = story.running()["train"]
    while story.running()["train"] == size:
        assert story.api.now - began < 2000
        story.wait(1)
    return story.api.now - began


def brief_urgent_job(story):
    name = f"urgent{story.api.version}"
    story.submit(name, 1, urgent=True, completions=1)
    story.wait(MEETING)
    story.pods_stop()
    assert story.running() == {"train": 3, name: 1}
    for pod in story.api.pods_of(story.job(name).metadata.uid):
        story.api.remove(kinds.POD, pod)
    story.api.patch(kinds.JOB, name, {"status": {"succeeded": 1}})
    story.wait(0)


def answer(story, name="train", hidden=(), pods_read="all"):
    read = {kind: stored for kind, stored in story.api.objects.items() if kind is not kinds.POD or pods_read != "none"}
    objects = [story.api.get(kind, name) for kind, stored in read.items() for name in stored]
    snapshot = Snapshot(objects, story.state.configuration, story.api.now, NAMESPACE, frozenset(hidden), pods_read)
    return why(story.job(name), Model(snapshot))


def causes(story, **rights):
    return " ".join(answer(story, **rights).causes)


def test_the_pause_doubles_while_growths_are_taken_back_and_outlives_a_restart():
    story = with_ranks(cpu=4)
    pauses = []
    for _ in range(10):
        brief_urgent_job(story)
        story.restart()
        pauses.append(seconds_until_it_grows(story))
    assert pauses == [3, 20, 40, 80, 160, 320, 640, 1280, 1800, 1800]


def just_grown():
    story = with_ranks(cpu=3)
    set_cpu(story, 4)
    seconds_until_it_grows(story)
    return story


def test_ranks_that_have_just_grown_are_left_to_meet_before_they_shrink():
    story = just_grown()
    grew_at = story.api.now
    story.submit("urgent", 1, urgent=True)
    story.restart()
    story.wait(grew_at + 19 - story.api.now)
    assert story.job("train").spec.parallelism == 4
    story.wait(1)
    assert story.job("train").spec.parallelism == 3


def test_a_preemptor_says_until_when_it_waits_for_ranks_and_is_offered_no_remedy():
    story = just_grown()
    due = f"They are left to meet, and are shrunk at {from_seconds(story.api.now + MEETING)}"
    story.submit("urgent", 1, urgent=True)
    story.wait(2)
    told = answer(story, "urgent")
    assert (told.causes[0].endswith(due), told.shortages, told.remedies) == (True, (), ())


def test_a_job_that_no_shrink_would_let_in_is_told_nothing_of_the_meeting():
    story = just_grown()
    story.submit("peer", 3)
    told = answer(story, "peer")
    assert "lacks quota" in told.causes[0]
    assert "could return 1 pod on loan, which is not enough" in told.shortages[0].holders[0].verdict


def test_ranks_meet_only_once_the_pods_of_a_shrink_have_stopped():
    story = with_ranks(cpu=4)
    story.submit("first", 1, urgent=True)
    story.wait(MEETING + 2)
    story.pods_stop()
    story.submit("second", 1, urgent=True)
    assert story.job("train").spec.parallelism == 3
    story.wait(MEETING)
    assert story.job("train").spec.parallelism == 2


def test_a_job_that_was_found_running_is_not_stopped_for_ranks_that_meet():
    story = just_grown()
    story.api.create(kinds.JOB, job("found", 1, labels={names.PRIORITY_CLASS_LABEL: "urgent"}, suspend=False))
    story.sync_job("found")
    for _ in range(3):
        story.wait(0)
        story.pods_stop()
    assert (story.job("found").spec.suspend, story.job("train").spec.parallelism) == (False, 3)


def test_ranks_that_have_just_shrunk_keep_their_size_if_other_room_comes_while_they_meet():
    story = with_ranks(cpu=4)
    story.submit("first", 1, urgent=True)
    story.pods_stop()
    story.submit("second", 1, urgent=True)
    assert story.running() == {"train": 3, "first": 1}
    set_cpu(story, 5)
    story.wait(MEETING)
    assert story.running() == {"train": 3, "first": 1, "second": 1}


def test_a_shrink_of_ranks_that_is_under_way_may_go_further():
    story = with_ranks(cpu=4)
    story.submit("first", 1, urgent=True)
    story.submit("second", 1, urgent=True)
    assert story.job("train").spec.parallelism == 2


def test_a_growth_that_lasts_resets_the_pause():
    story = with_ranks(cpu=4)
    for _ in range(3):
        brief_urgent_job(story)
        seconds_until_it_grows(story)
    story.wait(600)
    brief_urgent_job(story)
    assert seconds_until_it_grows(story) == 3


def test_a_learned_pause_is_forgotten_after_an_hour_without_room():
    story = with_ranks(cpu=4)
    brief_urgent_job(story)
    seconds_until_it_grows(story)
    brief_urgent_job(story)
    set_cpu(story, 3)
    story.wait(3600)
    set_cpu(story, 4)
    assert seconds_until_it_grows(story) == 3


def test_the_pause_begins_again_if_the_room_goes():
    story = with_ranks(cpu=2, marks={names.GROW_AFTER_ANNOTATION: "60"})
    set_cpu(story, 3)
    story.wait(50)
    set_cpu(story, 2)
    set_cpu(story, 4)
    assert (seconds_until_it_grows(story), story.running()) == (60, {"train": 4})


@pytest.mark.parametrize(("pause", "running"), [("3", {"train": 4}), ("60", {"train": 2, "low": 2})])
def test_a_lower_rank_gets_the_quota_only_during_a_long_pause(pause, running):
    story = with_ranks(cpu=2, marks={names.GROW_AFTER_ANNOTATION: pause})
    story.create(kinds.WORKLOAD_PRIORITY_CLASS, "low", value=-1)
    story.submit("low", 2, labels={names.PRIORITY_CLASS_LABEL: "low"})
    set_cpu(story, 4)
    story.wait(100)
    assert story.running() == running


def test_why_says_when_the_next_growth_is_due():
    story = with_ranks(cpu=4)
    brief_urgent_job(story)
    seconds_until_it_grows(story)
    brief_urgent_job(story)
    story.wait(5)
    assert "room for 20 s, as a growth was taken back" in causes(story)
    assert "its next growth is due in 15 s" in causes(story)
    with_one_namespace = causes(story, hidden=["ClusterQueue", "Job"])
    assert "due in 15 s" in with_one_namespace and "is deleted" not in with_one_namespace


def test_why_says_what_the_next_listed_size_lacks():
    story = Story(cpu=8)
    story.submit("other", 1)
    story.submit("train", 8, annotations={names.SIZES_ANNOTATION: "2,4,8"})
    assert "Its next size is 8 pods" in causes(story)
    assert [(each.needed, each.short) for each in answer(story).shortages] == [("4", "1")]


def test_why_does_not_call_pods_unready_that_it_cannot_see():
    story = KindsStory(cpu=3)
    story.send("RayCluster")
    assert "is ready" not in causes(story, hidden=["Job"], pods_read="none")


def test_why_says_that_ranks_wait_for_a_pod_that_never_stops():
    story = with_ranks(cpu=4)
    story.api.patch(kinds.JOB, "train", {"spec": {"podReplacementPolicy": "Failed"}, "status": {"terminating": 1}})
    pod, *_ = story.api.objects[kinds.POD]
    story.api.delete(kinds.POD, pod)
    assert "did not stop" not in causes(story)
    story.api.outlive_grace(pod)
    story.wait()
    assert "waits for 1 pod that did not stop" in causes(story)
    assert "--force" in " ".join(answer(story).remedies)


def test_a_rank_whose_success_was_never_counted_blocks_no_growth():
    story = with_ranks(cpu=2)
    uid = story.job("train").metadata.uid
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "train", "uid": uid, "controller": True}
    shrunk_away = {"name": "train-3", "labels": {names.CONTROLLER_UID_LABEL: uid}, "ownerReferences": [owner]}
    story.api.create(kinds.POD, {"metadata": shrunk_away, "spec": TEMPLATE["spec"], "status": {"phase": "Succeeded"}})
    set_cpu(story, 4)
    story.wait(10)
    assert story.job("train").spec.parallelism == 4


def test_a_job_grows_only_once_a_pod_is_ready():
    story = Story(cpu=2)
    story.pods_get_ready = False
    story.submit("train", 4, least=2)
    set_cpu(story, 4)
    story.wait()
    assert story.job("train").spec.parallelism == 2
    assert "does not grow while none of its pods is ready" in causes(story)
    story.pods_get_ready = True
    story.wait()
    assert story.running() == {"train": 4}


def test_workers_do_not_grow_once_one_has_succeeded():
    story = KindsStory(cpu=3)
    story.send("PyTorchJob")
    before = story.sizes()
    story.report(replicaStatuses={"Worker": {"succeeded": 1}})
    story.set_cpu(99)
    story.wait(60)
    assert story.sizes() == before


def test_the_sizes_alone_give_a_minimum_and_hold_for_the_start_a_growth_and_a_shrink():
    story = Story(cpu=7)
    story.submit("train", 8, annotations={names.SIZES_ANNOTATION: "8, 2,4"})
    assert (story.running(), story.workload("train").spec.pod_sets[0].min_count) == ({"train": 4}, 2)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(8))
    assert story.running() == {"train": 8}
    story.submit("urgent", 1, urgent=True)
    story.pods_stop()
    assert story.running() == {"train": 4, "urgent": 1}


def test_room_that_comes_and_goes_during_a_request_leaves_no_pause():
    story = with_ranks(cpu=2)
    (record,) = story.state.store.records.values()
    record.in_flight = 1
    set_cpu(story, 4)
    set_cpu(story, 2)
    assert len(record.decisions) == 2
    record.in_flight = 0
    story.state.store.mark([record.key])
    story.wait(10)
    assert (story.running(), record.decisions) == ({"train": 2}, ())


def test_ranks_that_started_small_free_the_quota_of_each_that_succeeds_and_queue_again_for_all_that_are_left():
    story = with_ranks(cpu=3)
    story.submit("next", 1)
    story.api.remove(kinds.POD, story.api.pods_of(story.job("train").metadata.uid)[0])
    story.api.patch(kinds.JOB, "train", {"status": {"succeeded": 1, "completedIndexes": "0"}})
    story.wait()
    assert story.running() == {"train": 2, "next": 1}
    story.submit("urgent", 3, urgent=True)
    story.pods_stop()
    set_cpu(story, 9)
    story.wait()
    assert (story.running()["train"], story.job("train").spec.completions) == (3, 4)
