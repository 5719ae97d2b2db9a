"""A LimitRange keeps no job waiting whose pods the API server would take."""

from tests.kinds.operators import KindsStory, manifest
from tests.lifecycle.story import Story
from tidegate.api import kinds


def template(**amounts):
    return {"spec": {"containers": [{"name": "main", "resources": {"limits": amounts}}]}}


def test_a_limit_of_zero_is_a_limit():
    story = Story()
    story.create(kinds.LIMIT_RANGE, "gpus", spec={"limits": [{"type": "Pod", "max": {"nvidia.com/gpu": "4"}}]})
    story.submit("job", 2, template=template(cpu="1", **{"nvidia.com/gpu": "0"}))
    assert story.running() == {"job": 2}


def test_the_container_that_cleans_up_redis_has_limits():
    story = KindsStory(100)
    ratio = {"type": "Container", "maxLimitRequestRatio": {"cpu": "2"}}
    story.create(kinds.LIMIT_RANGE, "ratio", spec={"limits": [ratio]})
    pods = {"template": template(cpu="1")}
    groups = [group | pods for group in manifest("RayCluster")["spec"]["workerGroupSpecs"]]
    tolerance = {"redisAddress": "redis:6379"}
    story.send(
        "RayCluster", spec={"headGroupSpec": pods, "workerGroupSpecs": groups, "gcsFaultToleranceOptions": tolerance}
    )
    assert story.condition("train", "Admitted") == ("True", "Admitted")
