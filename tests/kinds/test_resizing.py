"""The limits of a resize of a described kind."""

from tests.kinds.operators import KindsStory, pods_of
from tidegate.api import kinds, names


def workers(story):
    return story.stored["spec"]["workerGroupSpecs"][0]["replicas"]


def test_a_shrink_never_writes_fewer_replicas_than_the_operators_own_minimum():
    story = KindsStory(cpu=5)
    story.send("RayCluster")
    (group,) = story.stored["spec"]["workerGroupSpecs"]
    story.edit(story.kind, "train", spec={"workerGroupSpecs": [group | {"minReplicas": 3}]})  # no webhook saw this
    story.submit("urgent", 3, urgent=True)
    assert story.workload("train").status.resize.target == 1
    assert workers(story) == 3


def test_a_growth_waits_until_no_pod_is_stopping():
    story = KindsStory(cpu=3)
    story.send("RayCluster")
    worker, _ = pods_of(story.api, story.stored["metadata"]["uid"], "gpu")
    story.api.delete(kinds.POD, worker)
    story.set_cpu(20)
    assert story.workload("train").status.admission.pod_set_assignments[1].count == 4
    assert workers(story) == 2
    story.pods_stop()
    assert workers(story) == 4


def test_kuberay_is_told_which_workers_stop_until_they_have():
    story = KindsStory(cpu=5)
    story.send("RayCluster")
    broken, *_ = pods_of(story.api, story.stored["metadata"]["uid"], "gpu")
    story.api.patch(kinds.POD, broken, {"status": {"conditions": None}})
    story.submit("urgent", 1, urgent=True)
    (group,) = story.stored["spec"]["workerGroupSpecs"]
    assert (group["replicas"], group["scaleStrategy"]) == (3, {"workersToDelete": [broken]})
    story.pods_stop()
    (group,) = story.stored["spec"]["workerGroupSpecs"]
    assert group["scaleStrategy"] == {"workersToDelete": []}
    assert names.SHRINKING_ANNOTATION not in story.stored["metadata"]["annotations"]


def named(story):
    return story.stored["spec"]["workerGroupSpecs"][0]["scaleStrategy"]["workersToDelete"]


def ray_in_a_shrink():
    story = KindsStory(cpu=5)
    story.send("RayCluster")
    story.submit("urgent", 1, urgent=True)
    return story


def test_a_worker_stays_named_for_as_long_as_it_is_there_although_it_no_longer_counts():
    story = ray_in_a_shrink()
    (stuck,) = named(story)
    story.api.outlive_grace(stuck)
    story.wait()
    assert (named(story), story.running()["urgent"]) == ([stuck], 1)
    story.pods_stop()
    assert named(story) == []


def test_the_names_go_even_if_the_object_is_replaced_during_the_shrink():
    story = ray_in_a_shrink()
    story.change(metadata={"annotations": {names.SHRINKING_ANNOTATION: None}})
    story.pods_stop()
    assert named(story) == []


def test_workers_that_are_stopping_stay_named_through_a_second_shrink_and_a_second_apply():
    story = ray_in_a_shrink()
    (first,) = named(story)
    story.submit("another", 1, urgent=True)
    story.send("RayCluster")
    assert (workers(story), len(named(story)), first in named(story)) == (2, 2, True)


def test_a_lower_size_from_its_owner_stops_the_worker_that_is_not_ready():
    story = KindsStory(cpu=5)
    story.send("RayCluster")
    broken, *_ = pods_of(story.api, story.stored["metadata"]["uid"], "gpu")
    story.api.patch(kinds.POD, broken, {"status": {"conditions": None}})
    (group,) = story.stored["spec"]["workerGroupSpecs"]
    story.change(spec={"workerGroupSpecs": [group | {"replicas": 3}]})
    assert (workers(story), named(story)) == (3, [broken])
