"""A change of the rules makes a template ask for more than was granted."""

from tests.lifecycle.story import Story, quota
from tests.lifecycle.test_excess_spares import with_pods
from tests.lifecycle.test_misbehaviour import add_to_each_pod, container, evictions, pass_time
from tests.pods.story import PodStory
from tidegate.api import kinds

NO_REQUESTS = {"spec": {"containers": [{"name": "main"}]}}


def set_default(story, cpu):
    """Let a LimitRange give each new pod that much."""
    spec = {"limits": [{"type": "Container", "defaultRequest": {"cpu": cpu}}]}
    if story.api.objects[kinds.LIMIT_RANGE]:
        del story.api.create
        story.edit(kinds.LIMIT_RANGE, "defaults", spec=spec)
    else:
        story.create(kinds.LIMIT_RANGE, "defaults", spec=spec)
    add_to_each_pod(story, container("main", cpu=cpu))


def test_a_job_grows_no_further_than_a_quota_of_pods_that_came_after_its_start():
    story = Story(cpu=4)
    story.submit("job", 20, least=1)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=with_pods(4, 6))
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=with_pods(20, 6))
    pass_time(story, 30)
    assert story.running() == {"job": 6}


def test_a_set_is_scaled_up_after_its_queue_has_got_another_resource_group():
    story = PodStory(cpu=20)
    story.stateful_set("db", 3)
    story.create(kinds.RESOURCE_FLAVOR, "count")
    flavor = {"name": "count", "resources": [{"name": "pods", "nominalQuota": 4}]}
    groups = [*quota(20)["resourceGroups"], {"coveredResources": ["pods"], "flavors": [flavor]}]
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"resourceGroups": groups})
    story.scale("db", 5)
    assert story.gated() == ["db-4"]


def test_the_grant_rises_only_once_every_pod_is_larger_and_then_outlasts_the_rule():
    story = Story(cpu=100)
    set_default(story, "1")
    story.submit("job", 4, template=NO_REQUESTS)
    set_default(story, "2")
    story.succeed("job", 1)
    assert story.charged() == 5
    story.succeed("job", 3)
    set_default(story, "1")
    pass_time(story, 30)
    assert (story.charged(), evictions(story, "job")) == (8, {})


def test_a_job_does_not_grow_by_a_grant_that_its_new_pods_would_exceed():
    story = Story(cpu=4)
    set_default(story, "1")
    story.submit("job", 20, least=1, template=NO_REQUESTS)
    set_default(story, "2")
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(16))
    assert story.running() == {"job": 4}
    story.succeed("job", 4)
    pass_time(story, 30)
    assert (story.running(), story.charged()) == ({"job": 8}, 16)


def test_nor_if_the_quota_of_pods_comes_with_the_room_to_grow():
    story = Story(cpu=4)
    story.submit("job", 20, least=1)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=with_pods(20, 6))
    pass_time(story, 30)
    assert story.running() == {"job": 6}
