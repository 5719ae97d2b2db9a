"""Today's code carries on from what release 0.2.0 stored: the objects in stored-2.jsonl, and one line of its log.

| Queue | Jobs |
|---|---|
| main, by usage | The Pod `notebook`, the group `ring`, the StatefulSet `shards`, the Deployment `model`; `done` |
| full | The pod group `late` waits, gated, with two roles |
| small | The PyTorchJob `train` was started with 3 of its 6 workers. No operator makes its pods |
| racks | The Job `placed` runs on a Topology, with 2 pods on a1 and 1 on a2 |

A group's uid is a hash of its namespace and its name, so these keep both, on a control plane of their own.
"""

import json
from pathlib import Path

import pytest

from tests.compatibility.stored import recording, restoring
from tests.e2e.test_kinds import install
from tests.e2e.test_pods import pods, run
from tests.e2e.test_topology import settled
from tests.kinds.operators import KINDS
from tests.support.shared import SharedController
from tests.support.team import Team
from tests.support.view import amount
from tidegate.api import names
from tidegate.api.codec import dump, parse
from tidegate.api.workload import Workload
from tidegate.integrations.frameworks import Frameworks
from tidegate.integrations.pods.member import QUEUED_POD, Member
from tidegate.manifests.history.records import read_records
from tidegate.sandbox.plane import control_plane

# Past usage hardly grows or fades at this half-life, so whatever the LocalQueue shows comes from what was stored.
CONFIGURATION = {"admissionFairSharing": {"usageHalfLifeTime": "10h", "usageSamplingInterval": "1s"}}


@pytest.fixture
def objects():
    return [json.loads(line) for line in recording("stored-2.jsonl").splitlines()]


def of_kind(objects, kind):
    return [obj for obj in objects if obj["kind"] == kind]


def test_each_status_is_read_whole(objects):
    for stored in of_kind(objects, "Workload"):
        assert dump(parse(Workload, stored))["status"] == stored["status"]


def test_each_job_finds_its_workload_although_new_ones_are_named_otherwise(objects):
    frameworks = Frameworks()
    workloads = [parse(Workload, each) for each in of_kind(objects, "Workload")]
    sources = []
    for integration in frameworks.watched:
        for stored in of_kind(objects, integration.kind.kind):
            source = parse(integration.kind.model, stored)
            if integration.is_selected(source.metadata):
                sources.append(source)
    jobs = [frameworks.read(members) for members in frameworks.grouped(sources)]
    served = {frameworks.job_uid_of(workload): workload.metadata.name for workload in workloads}
    assert served.keys() == {job.metadata.uid for job in jobs}
    (stateful_set,) = of_kind(objects, "StatefulSet")
    assert served[stateful_set["metadata"]["uid"]] == "statefulset-shards-3b6a5"


def test_a_new_pod_gets_the_role_hash_of_the_stored_one_that_it_is_like(objects):
    members = [Member(parse(QUEUED_POD.model, pod)) for pod in of_kind(objects, "Pod")]
    waiting = [member for member in members if member.group == "late"]
    assert [member.shape for member in waiting] == ["c6a5ab3e", "4a42c60d"]
    assert all(member.metadata.annotations[names.ROLE_ANNOTATION] == member.shape for member in waiting)


def test_a_usage_record_is_read_whole():
    line = Path(__file__).with_name("stored-2-usage.jsonl").read_text(encoding="utf-8")
    (record,) = read_records("log", line)
    stored = {key: value for key, value in json.loads(line).items() if key not in ("event", "level", "timestamp")}
    assert dump(record) == stored


@pytest.fixture
async def upgraded(objects, tmp_path):
    """The team of the recording, with today's controller started on what it has."""
    async with control_plane(tmp_path) as plane:
        controller = SharedController(plane)
        await controller.ensure(CONFIGURATION)  # which installs the CRDs
        controller.kill()
        team = Team(controller.world)
        team.namespace = "team"
        try:
            await team.client.create("/api/v1/namespaces", {"metadata": {"name": team.namespace}})
            await install(team, KINDS["PyTorchJob"])
            async with restoring(plane, objects):
                await team.runs(placed=3)
            await controller.start()
            yield team
            controller.assert_sound()
        finally:
            await controller.close()


def what_runs(objects):
    """All of these objects that an upgrade must leave as it is."""
    kept = {}
    for obj in objects:
        metadata = obj["metadata"]
        marks = [metadata.get(part) for part in ("uid", "labels", "annotations", "finalizers", "ownerReferences")]
        granted = [obj.get("status", {}).get(part) for part in ("admission", "usage")]
        kept[obj["kind"], metadata["name"]] = marks, obj["spec"], granted
    return kept


async def test_nothing_that_runs_is_disturbed_and_everything_carries_on(upgraded, objects):
    team = upgraded
    await team.start("probe", queue="racks")  # the controller is at work, and knows that a1 is full
    assert await settled(team, placed=3, probe=1) == {"placed": {"a1": 2, "a2": 1}, "probe": {"a2": 1}}
    await team.enqueue("second", queue="small")  # the PyTorchJob is still charged
    kinds = ("Workload", "Pod", "Job", "StatefulSet", "Deployment", "PyTorchJob")
    before = what_runs(obj for obj in objects if obj["kind"] in kinds)
    after = what_runs(json.loads(await team.kubectl("get", ",".join(kinds), "-ojson"))["items"])
    assert {key: after.get(key) for key in before} == before
    assert len(team.all("workloads")) == len(of_kind(objects, "Workload")) + 2

    def consumption(status):
        return status["fairSharing"]["admissionFairSharingStatus"]

    (stored,) = (
        consumption(each["status"]) for each in of_kind(objects, "LocalQueue") if "fairSharing" in each["status"]
    )
    await team.start("third")
    await team.until(lambda: consumption(team.get("LocalQueue", "main").status) != stored, "a new sample")
    sampled = consumption(team.get("LocalQueue", "main").status)
    assert abs(amount(sampled["consumedResources"]["cpu"]) - amount(stored["consumedResources"]["cpu"])) < 1

    await team.set_cpu(3, "full")
    await run(team, late=2, notebook=1, ring=2, shards=3, model=3)
    usage = team.workload("ring").status["usage"]
    for pod in pods(team, "ring"):
        await team.edit("Pod", pod.metadata.name, status={"phase": "Succeeded"})
    await team.has("ring", "Finished", reason="Succeeded")
    final = team.workload("ring").status["usage"]
    assert final["since"] == usage["since"]
    assert int(final["resources"][0]["seconds"]) >= 3 * 10
    await team.until(
        lambda: not any(pod.metadata.finalizers for pod in pods(team, "ring", "Succeeded")), "its pods to be let go"
    )
