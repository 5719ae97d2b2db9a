"""Tidegate keeps a job waiting for a LimitRange just when the real API server would refuse its pods."""

import random

import pytest

from tidegate.api.codec import parse
from tidegate.api.core import LimitRange
from tidegate.api.pod import PodSpec
from tidegate.kube.errors import ApiError
from tidegate.state.limit_ranges import limit_faults

RANGES = {
    "container-range": [{"type": "Container", "min": {"cpu": "2"}, "max": {"cpu": "5"}}],
    "container-default": [{"type": "Container", "default": {"cpu": "3"}, "defaultRequest": {"cpu": "1"}}],
    "container-ratio": [{"type": "Container", "maxLimitRequestRatio": {"cpu": "1.5"}}],
    "pod-range": [{"type": "Pod", "min": {"cpu": "3"}, "max": {"cpu": "8"}}],
    "pod-ratio": [{"type": "Pod", "maxLimitRequestRatio": {"cpu": "1.5"}}],
    "both": [{"type": "Container", "default": {"cpu": "4"}}, {"type": "Pod", "max": {"cpu": "8"}}],
}


def container(chance, name):
    request, limit = sorted(chance.choices(range(1, 7), k=2))
    resources = {"requests": {"cpu": str(request)}, "limits": {"cpu": str(limit)}}
    given = {part: amounts for part, amounts in resources.items() if chance.random() < 0.75}
    return {"name": name, "image": "busybox", "resources": given}


def pod_spec(chance):
    spec = {"containers": [container(chance, f"c{number}") for number in range(chance.randint(1, 2))]}
    if chance.random() < 0.4:
        spec["initContainers"] = [container(chance, "first") | chance.choice([{}, {"restartPolicy": "Always"}])]
    return spec


async def refusal(plane, namespace, spec):
    pod = {"metadata": {"name": "probe"}, "spec": spec}
    try:
        await plane.client.create(f"/api/v1/namespaces/{namespace}/pods", pod, params={"dryRun": "All"})
    except ApiError as error:
        return str(error)
    return ""


@pytest.mark.parametrize("name", RANGES)
async def test_the_api_server_refuses_the_same_pods(plane, name):
    namespace = f"limits-{name}"
    await plane.client.create("/api/v1/namespaces", {"metadata": {"name": namespace}})
    manifest = {"metadata": {"name": name}, "spec": {"limits": RANGES[name]}}
    await plane.client.create(f"/api/v1/namespaces/{namespace}/limitranges", manifest)
    items = parse(LimitRange, manifest).spec.limits

    chance, verdicts = random.Random(name), set()
    for _ in range(60):
        spec = pod_spec(chance)
        theirs = await refusal(plane, namespace, spec)
        ours = list(limit_faults(parse(PodSpec, spec), items))
        assert bool(ours) == bool(theirs), (spec, ours, theirs)
        verdicts.add(bool(theirs))
    assert verdicts == {True, False}
