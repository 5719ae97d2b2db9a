"""The commands, on the example of two racks."""

import json

import pytest

from tests.cli.offline import tidegate
from tidegate.answers.fit import DryRun
from tidegate.answers.snapshot import Model, Snapshot
from tidegate.answers.status import status
from tidegate.answers.why import why
from tidegate.api.codec import parse
from tidegate.api.configuration import Configuration
from tidegate.api.node import Pod
from tidegate.manifests import read_objects
from tidegate.sandbox.demo import EXAMPLES

RACKS = EXAMPLES / "racks"
CONTAINER = {"resources": {"requests": {"nvidia.com/gpu": 1}}}
UNQUEUED = parse(Pod, {"metadata": {"name": "notebook"}, "spec": {"nodeName": "gpu-a1", "containers": [CONTAINER]}})


def objects(*names):
    return [obj for _, obj in read_objects([RACKS / f"{name}.yaml" for name in names])]


def played(*more, hidden=()):
    cluster = DryRun(Snapshot([*objects("queues"), *more], Configuration(), 1000, hidden=frozenset(hidden)))
    answers = {each.job.partition("/")[2]: each for each in cluster.send(objects("jobs"))}
    return cluster.model(), answers


def test_fit_says_where_pods_would_go_and_who_has_the_node_that_comes_closest():
    _, answers = played(*objects("nodes"), UNQUEUED, parse(Pod, {"metadata": {"name": "unbound"}}))
    assert answers["train"].places == {"gpu-b1": 2, "gpu-b2": 2}
    (short,) = answers["wide"].nodes
    assert (short.domain, short.needed, short.free, short.holders) == ("gpu-a2", "8", "3", {"default/serve": "5"})
    assert answers["wide"].causes[-1] == "Of the nvidia.com/gpu on gpu-a2, default/serve has 5"
    assert answers["wide"].estimate.start_in_seconds == 120


def test_why_says_that_the_rack_keeps_a_job_from_growing():
    model, _ = played(*objects("nodes"))
    (short,) = why(model.jobs.by_key["default/train"].source, model).nodes
    assert (short.domain, short.room, short.holders) == ("rack-b", 0, {"default/train": "12"})


def test_status_shows_room_and_fragmentation_by_domain():
    nodes = objects("nodes")
    nodes[-1].spec.unschedulable = True
    (flavor,) = status(Model(Snapshot([*objects("queues"), *nodes, UNQUEUED], Configuration(), 0)), None).nodes
    rooms = [(r.name, r.unusable, r.free, r.allocatable, r.fragmentation) for r in (flavor, *flavor.domains)]
    assert rooms == [("", 1, "23", "24", 0.304), ("rack-a", 0, "15", "16", 0.467), ("rack-b", 1, "8", "8", 0)]


def test_fit_does_not_promise_a_start_while_the_nodes_are_hidden():
    _, answers = played(hidden=["Node"])
    assert answers["serve"].starts == "unknown"
    assert "nodes" in answers["serve"].causes[0]


@pytest.mark.parametrize(("files", "pods", "note"), [(["nodes"], 4, "Not simulated: pod"), ([], 6, "no Nodes")])
def test_simulate_goes_by_nodes_if_it_is_given_any(files, pods, note):
    paths = [RACKS / f"{name}.yaml" for name in ("queues", "jobs", *files)]
    result = json.loads(tidegate("simulate", *paths, "-o", "json").stdout)
    (train,) = (job for job in result["scenarios"][0]["jobs"] if job["name"].endswith("train"))
    assert train["events"][0]["pods"] == pods
    assert any(note in each for each in result["notes"])


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        ("gpu: 8}", "gpu: 4}", "even with no Job on them: it needs 5 nvidia.com/gpu on one node; the most on any is 4"),
        ("gpu: 8}", "gpu: many}", "status.allocatable[nvidia.com/gpu]"),
        ("topology: example.com/rack", "topology: example.com/row", "has no level example.com/row in its Topology"),
        ("podset-required-topology", "podset-require-topology", "did you mean"),
        ("topologyName: racks", "topologyName: rack", "there is no Topology 'rack'"),
        ("job-min-parallelism", "podset-group-name", "has an effect only as an annotation of the pod template"),
    ],
)
def test_check_knows_nodes_and_the_annotations(old, new, finding, tmp_path):
    for file in RACKS.iterdir():
        (tmp_path / file.name).write_text(file.read_text().replace(old, new))
    assert finding in " ".join(tidegate("check", tmp_path).output.split())
