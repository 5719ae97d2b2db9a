"""The CRDs, on a real API server."""

import sys

import pytest

from tests.api.manifests import cluster_queue, manifest, model, workload
from tests.support.children import completed
from tidegate.api import kinds
from tidegate.api.codec import dump
from tidegate.api.crds import custom_resource_definitions
from tidegate.kube.errors import ApiError

DRY_AND_STRICT = {"dryRun": "All", "fieldValidation": "Strict"}


async def output_of(*command, stdin=""):
    done = await completed(*command, given=stdin.encode())
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
async def kubectl(plane, tmp_path_factory):
    flags = ["--kubeconfig", plane.kubeconfig, "--cache-dir", tmp_path_factory.mktemp("kubectl")]

    async def run(*arguments, stdin=""):
        return await output_of(plane.bin / "kubectl", *flags, *arguments, stdin=stdin)

    crds = await output_of(sys.executable, "-m", "tidegate", "crds")
    await run("apply", "--server-side", "--force-conflicts", "-f", "-", stdin=crds)
    await run("wait", "--for=condition=Established", "-f", "-", stdin=crds)
    return run


@pytest.fixture
async def stored(plane, kubectl):
    paths = []

    async def store(data, status):
        kind = kinds.BY_NAME[data["kind"]]
        await plane.client.create(kind.path("default"), data)
        paths.append(kind.path("default", data["metadata"]["name"]))
        return await plane.client.patch(f"{paths[-1]}/status", {"status": status}, params={"fieldValidation": "Strict"})

    yield store
    for path in paths:
        await plane.client.delete(path)


async def dry_run(plane, data):
    return await plane.client.create(kinds.BY_NAME[data["kind"]].path("default"), data, params=DRY_AND_STRICT)


def sample(schema):
    """A value with every field of the schema set, and none to its default."""
    if "enum" in schema:
        return next(value for value in schema["enum"] if value != schema.get("default"))
    if "properties" in schema:
        return {name: sample(field) for name, field in schema["properties"].items()}
    if "additionalProperties" in schema:
        return {"key": sample(schema["additionalProperties"])}
    if "items" in schema:
        return [sample(schema["items"])]
    if schema.get("x-kubernetes-preserve-unknown-fields"):
        return {"spec": {"runtimeClassName": "word"}}
    if "pattern" in schema:
        return "1.5"
    if schema.get("format") == "date-time":
        return "2026-01-01T00:00:00Z"
    return {"string": "word", "integer": 7, "boolean": False, "object": {}, None: "500m"}[schema.get("type")]


@pytest.mark.parametrize("kind", kinds.CUSTOM_KINDS, ids=lambda kind: kind.kind)
async def test_every_field_survives_the_api_server_and_the_model(plane, kubectl, stored, kind):
    (crd,) = (crd for crd in custom_resource_definitions() if crd["spec"]["names"]["kind"] == kind.kind)
    data = sample(crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]) | manifest(kind.kind, "every-field")
    answer = await (stored(data, data["status"]) if "status" in data else dry_run(plane, data))
    assert kind.manifest(model(answer)) | {"metadata": data["metadata"]} == data


@pytest.mark.parametrize(
    "data", [cluster_queue(cpu="4", fairSharing={}), workload(podSets=[{}]), manifest("LocalQueue", spec={})]
)
async def test_the_api_server_and_the_models_have_the_same_defaults(plane, kubectl, data):
    assert (await dry_run(plane, data))["spec"] == dump(model(data))["spec"]


async def test_a_pod_template_is_stored_whole(plane, kubectl):
    data = workload()
    assert (await dry_run(plane, data))["spec"]["podSets"][0]["template"] == data["spec"]["podSets"][0]["template"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (cluster_queue(stopPolicy="Pause"), "spec.stopPolicy: Unsupported value"),
        (cluster_queue(cpu={}), "nominalQuota: Required value"),
        (cluster_queue(cohort="all"), 'unknown field "spec.cohort"'),
        (workload(podSets=[{}, {}]), "Duplicate value"),
        (workload(podSets=[{"count": -1}]), "greater than or equal to 0"),
        (manifest("WorkloadPriorityClass", value=2**31), "less than or equal to"),
    ],
)
async def test_the_api_server_enforces_the_limits(plane, kubectl, data, cause):
    with pytest.raises(ApiError, match=cause):
        await dry_run(plane, data)


async def test_kubectl_get_shows_what_is_allocated_and_granted(kubectl, stored):
    load = {"pendingWorkloads": 2, "admittedWorkloads": 1}
    await stored(
        cluster_queue("shown", cohortName="all"),
        load | {"summary": {"allocated": "3Gi", "idle": "1Gi", "share": "75%"}},
    )
    await stored(workload("shown"), {"admission": {"clusterQueue": "shown", "podSetAssignments": [{"count": 3}]}})
    assert [line.split() for line in (await kubectl("get", "cq", "shown")).splitlines()] == [
        ["NAME", "COHORT", "PENDING", "ADMITTED", "ALLOCATED", "IDLE", "SHARE"],
        ["shown", "all", "2", "1", "3Gi", "1Gi", "75%"],
    ]
    assert (await kubectl("get", "kwl", "shown", "--no-headers")).split()[:5] == ["shown", "q", "shown", "3", "4"]


async def test_kubectl_explain_describes_a_field(kubectl):
    explained = await kubectl("explain", "cq.spec.resourceGroups.flavors.resources.guarantee")
    assert "never lent" in explained
