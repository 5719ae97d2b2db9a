"""What one pod is charged."""

import pytest

from tests.lifecycle.story import Story
from tidegate.api.codec import parse
from tidegate.api.configuration import Resources
from tidegate.api.core import LimitRangeItem
from tidegate.api.pod import PodSpec
from tidegate.state.limit_ranges import limit_faults
from tidegate.state.pod_requests import charged, effective_requests


def asks(cpu, field="requests", **more):
    return {"name": "main", "resources": {field: {"cpu": cpu}}} | more


def sidecar(cpu):
    return asks(cpu, restartPolicy="Always")


@pytest.mark.parametrize(
    ("pod", "cpu"),
    [
        pytest.param({"containers": [asks(1), asks("500m")]}, 1500, id="containers add up"),
        pytest.param({"initContainers": [asks(3), asks(2)], "containers": [asks(1)]}, 3000, id="the largest init"),
        pytest.param({"initContainers": [sidecar(1)], "containers": [asks(1)]}, 2000, id="a sidecar stays"),
        pytest.param({"initContainers": [sidecar(1), asks(3)], "containers": [asks(1)]}, 4000, id="init after sidecar"),
        pytest.param({"initContainers": [asks(3), sidecar(1)], "containers": [asks(1)]}, 3000, id="init before it"),
        pytest.param({"containers": [asks(1)], "overhead": {"cpu": "250m"}}, 1250, id="overhead"),
        pytest.param({"containers": [asks(1)], "resources": {"requests": {"cpu": 4}}}, 4000, id="pod-level request"),
        pytest.param({"containers": [asks(1)], "resources": {"limits": {"cpu": 4}}}, 1000, id="pod-level limit"),
        pytest.param({"containers": [asks(3, "limits")]}, 3000, id="a limit before the default"),
        pytest.param({"containers": [{"name": "main"}]}, 2000, id="the LimitRange's default"),
    ],
)
def test_a_pod_asks_for_what_kube_scheduler_would_count(pod, cpu):
    defaults = parse(LimitRangeItem, {"type": "Container", "defaultRequest": {"cpu": 2}})
    assert effective_requests(parse(PodSpec, pod), [defaults], {}) == {"cpu": cpu}


@pytest.mark.parametrize(
    ("limit", "fault"),
    [
        ({"type": "Container", "max": {"cpu": 2}}, None),
        ({"type": "Pod", "max": {"cpu": 2}}, "a pod requests 3 cpu, above the maximum of 2"),
        ({"type": "Container", "min": {"cpu": 2}}, "container main requests 1 cpu, below the minimum of 2"),
        (
            {"type": "Container", "default": {"cpu": 1}},
            "container main requests 2 cpu and sets no limit, but the default limit is 1",
        ),
    ],
)
def test_pods_that_a_limit_range_would_refuse_are_named(limit, fault):
    pod = parse(PodSpec, {"containers": [asks(1), asks(2)]})
    assert next(limit_faults(pod, [parse(LimitRangeItem, limit)]), None) == fault


def test_a_limit_above_the_maximum_is_named_though_the_request_is_within_it():
    pod = parse(PodSpec, {"containers": [asks(1, resources={"requests": {"cpu": 1}, "limits": {"cpu": 3}})]})
    item = parse(LimitRangeItem, {"type": "Container", "max": {"cpu": 2}})
    assert list(limit_faults(pod, [item])) == ["container main has a limit of 3 cpu, above the maximum of 2"]


def test_a_pod_level_limit_of_hugepages_is_charged_though_a_container_asks_for_less():
    container = {"name": "main", "resources": {"limits": {"hugepages-2Mi": 2}}}
    pod = parse(PodSpec, {"containers": [container], "resources": {"limits": {"hugepages-2Mi": 8}}})
    assert effective_requests(pod, [], {}) == {"hugepages-2Mi": 8000}


GPU = "example.com/gpu"
CREDITS = {"input": GPU, "outputs": {"credits": 5}}


@pytest.mark.parametrize(
    ("rules", "charge"),
    [
        ({"excludeResourcePrefixes": ["example.com/"]}, {"cpu": 3000}),
        ({"transformations": [CREDITS]}, {"cpu": 3000, GPU: 2000, "credits": 10_000}),
        ({"transformations": [CREDITS | {"strategy": "Replace"}]}, {"cpu": 3000, "credits": 10_000}),
        (
            {"transformations": [CREDITS | {"strategy": "Replace", "multiplyBy": "cpu"}]},
            {"cpu": 3000, "credits": 30_000},
        ),
        (
            {"excludeResourcePrefixes": ["cpu"], "transformations": [CREDITS | {"multiplyBy": "cpu"}]},
            {GPU: 2000, "credits": 30_000},
        ),
    ],
)
def test_the_configuration_excludes_and_transforms_requests(rules, charge):
    assert charged({"cpu": 3000, GPU: 2000}, Resources.model_validate(rules)) == charge


@pytest.mark.parametrize(("asked", "refused"), [("3", True), ("2000m", False)])
def test_a_request_above_its_own_limit_waits_with_the_reason(asked, refused):
    story = Story()
    main = {"name": "main", "resources": {"requests": {"cpu": asked}, "limits": {"cpu": "2"}}}
    story.submit("job", 1, template={"spec": {"containers": [main]}})
    obstacle = story.state.store.records[story.workload("job").metadata.key].obstacle
    assert (story.charged() == 0) == refused
    assert not refused or "container main requests 3 cpu, above its limit of 2" in obstacle.message


def test_a_request_of_zero_gives_the_pods_their_flavors_nodes():
    story = Story()
    story.submit("job", 1, template={"spec": {"containers": [{"resources": {"requests": {"cpu": "0"}}}]}})
    assert story.job("job").spec.template["spec"]["nodeSelector"] == {"pool": "any"}
