"""Replaying the usage records of Workloads that have several pod sets."""

import json

import pytest

from tests.answers.plays import job, manifest, queue
from tests.cli.offline import as_yaml, tidegate

GPU = "nvidia.com/gpu"
HOSTNAME = "kubernetes.io/hostname"
MASTER = {"count": 1, "requests": {"cpu": "1"}}
WORKERS = {"count": 4, "requests": {"cpu": "1"}}


def record(pod_sets, hours, kind="PyTorchJob"):
    """`hours` is by flavor and resource."""
    began, ended = "2026-12-01T00:00:00Z", "2026-12-02T00:00:00Z"
    resources = [
        {"flavor": flavor, "resource": resource, "seconds": str(count * 3600)}
        for (flavor, resource), count in hours.items()
    ]
    identity = {"uid": "1", "namespace": "default", "workload": "train", "kind": kind, "localQueue": "main"}
    usage = {"since": began, "until": ended, "resources": resources}
    times = {"createdAt": began, "endedAt": ended, "usage": usage}
    return json.dumps({"event": "workload usage", "podSets": pod_sets} | identity | times)


@pytest.fixture
def replay(tmp_path):
    def events(manifests, log, *options):
        (tmp_path / "queues.yaml").write_text(as_yaml(*manifests))
        printed = tidegate("simulate", tmp_path / "queues.yaml", "-", "-ojson", *options, stdin=log).stdout
        jobs = json.loads(printed)["scenarios"][0]["jobs"]
        (train,) = (each for each in jobs if each["name"] == "default/train")
        return [(event["at"] / 3600, event["type"], event["pods"]) for event in train["events"]]

    return events


def test_each_pod_is_placed_on_a_node_of_its_own_size(replay):
    topology = manifest("Topology", "nodes", spec={"levels": [{"nodeLabel": HOSTNAME}]})
    flavor = manifest("ResourceFlavor", "standard", spec={"topologyName": "nodes", "nodeLabels": {"pool": "a"}})
    nodes = [
        {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": {"pool": "a", HOSTNAME: name}},
            "status": {"allocatable": {"cpu": "2"}},
        }
        for name in "abc"
    ]
    log = record([MASTER, WORKERS], {("standard", "cpu"): 10})
    assert replay([topology, flavor, *queue(6)[1:], *nodes], log) == [(0, "Started", 5), (2, "Finished", 0)]


@pytest.mark.parametrize(
    ("kind", "rest"),
    [("PyTorchJob", [(2, "Grew", 4), (3, "Finished", 0)]), ("RayJob", [(4, "Finished", 0)])],
)
def test_the_workers_start_small_and_grow_if_their_kind_does(replay, kind, rest):
    log = record([MASTER, WORKERS | {"minCount": 1}], {("standard", "cpu"): 10}, kind)
    ahead = record([{"count": 2, "requests": {"cpu": "1"}}], {("standard", "cpu"): 4}, "Job")
    ahead = json.dumps(json.loads(ahead) | {"uid": "0", "workload": "ahead"})
    assert replay(queue(5), f"{ahead}\n{log}") == [(0, "Started", 2), *rest]


def two_flavors():
    def quotas(name, gpus):
        resources = [{"name": "cpu", "nominalQuota": 64}, {"name": GPU, "nominalQuota": gpus}]
        return {"name": name, "resources": resources}

    flavors = [manifest("ResourceFlavor", name, spec={"nodeLabels": {"pool": name}}) for name in ("gpus", "plain")]
    group = {"coveredResources": ["cpu", GPU], "flavors": [quotas("plain", 0), quotas("gpus", 4)]}
    return [*flavors, *queue(0, resourceGroups=[group])]


def test_each_pod_set_keeps_to_its_flavor_and_the_time_is_that_of_the_workers_at_full_size(replay):
    head = {"count": 1, "requests": {"cpu": "16"}}
    workers = {"count": 4, "minCount": 1, "requests": {"cpu": "1", GPU: "1"}}
    # It ran for 8 hours, with one worker.
    log = record([head, workers], {("plain", "cpu"): 128, ("gpus", "cpu"): 8, ("gpus", GPU): 8})
    assert replay(two_flavors(), log) == [(0, "Started", 4), (2, "Finished", 0)]


def test_a_record_is_replayed_beside_jobs_although_its_kind_is_not_listed(replay, tmp_path):
    listing = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration"}
    (tmp_path / "config.yaml").write_text(as_yaml(listing | {"integrations": {"frameworks": ["batch/job"]}}))
    log = record([MASTER, WORKERS], {("standard", "cpu"): 10})
    events = replay([*queue(6), job("other")], log, "--config", tmp_path / "config.yaml")
    assert events == [(0, "Started", 5), (2, "Finished", 0)]
