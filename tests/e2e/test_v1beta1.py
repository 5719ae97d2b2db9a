"""Queues that are written in v1beta1, with the controller up and with it down."""

import asyncio
import json

import pytest

from tests.api.test_crds import sample
from tidegate.api import v1beta1
from tidegate.api.crds import custom_resource_definitions
from tidegate.api.kinds import BY_NAME
from tidegate.kube.errors import ApiError, NotFound


def old(team, kind, name, **body):
    name = name if BY_NAME[kind].namespaced else team.own(name)
    return {"apiVersion": v1beta1.API_VERSION, "kind": kind, "metadata": {"name": name}} | body


def old_queue(team, **spec):
    usual = {"cohort": team.own("all"), "namespaceSelector": {}, "resourceGroups": team.quota(standard={"cpu": 2})}
    return old(team, "ClusterQueue", "main", spec=usual | spec)


async def apply(team, *manifests, flags=()):
    return await team.kubectl("apply", "-f-", *flags, manifest={"apiVersion": "v1", "kind": "List", "items": manifests})


async def read_old(team, kind, name):
    return await team.client.get(team.path(kind, name).replace("v1beta2", "v1beta1"))


async def set_up(team, *more):
    local = old(team, "LocalQueue", "main", spec={"clusterQueue": team.own("main")})
    await apply(team, old(team, "ResourceFlavor", "standard"), old_queue(team, maxWaitSeconds=60), local, *more)


async def test_old_manifests_of_every_kind_admit_a_job_and_read_back_in_both_versions(team):
    check = old(team, "AdmissionCheck", "check", spec={"controllerName": "a.example/b", "retryDelayMinutes": 15})
    await set_up(team, check, old(team, "Cohort", "all"), old(team, "WorkloadPriorityClass", "high", value=1))
    await team.start("train", 2)
    await team.shows("LocalQueue", "main", "status", admittedWorkloads=1)
    await team.shows("ClusterQueue", "main", "spec", cohortName=team.own("all"), maxWaitSeconds=60)
    assert (await read_old(team, "ClusterQueue", "main"))["spec"]["cohort"] == team.own("all")
    assert (await read_old(team, "LocalQueue", "main"))["status"]["flavorUsage"][0]["resources"][0]["total"] == "2"
    assert team.own("all") in await team.kubectl("get", "clusterqueues.v1beta1.kueue.x-k8s.io", team.own("main"))


@pytest.mark.parametrize("flags", [(), ("--server-side",)], ids=["client-side", "server-side"])
async def test_older_spellings_read_back_as_written_and_can_be_changed_and_removed(team, flags):
    async def checks_after(**spec):
        await apply(team, old_queue(team, **spec), flags=flags)
        # `kubectl diff` reads twice, and would show the finalizer or the status being written in between.
        await team.is_active("main", "ClusterQueue", "False")
        assert "@@" not in await team.kubectl("diff", "-f-", *flags, manifest=old_queue(team, **spec))
        stored = (await team.client.get(team.path("ClusterQueue", "main")))["spec"]
        assert stored["flavorFungibility"]["whenCanBorrow"] == "MayStopSearch"
        return [rule["name"] for rule in stored.get("admissionChecksStrategy", {}).get("admissionChecks", ())]

    assert await checks_after(admissionChecks=["a"], flavorFungibility={"whenCanBorrow": "Borrow"}) == ["a"]
    assert await checks_after(admissionChecks=["b", "c"]) == ["b", "c"]
    assert await checks_after() == []


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"admissionChecks": ["a"], "admissionChecksStrategy": {"admissionChecks": [{"name": "b"}]}}, "not both"),
        ({"cohort": "Not A Name"}, "Not A Name"),
        ({"admissionChecks": "a"}, "admissionChecks"),
    ],
)
async def test_an_old_manifest_is_validated_too(team, spec, cause):
    with pytest.raises(ApiError, match=cause):
        await team.client.create(f"/apis/{v1beta1.API_VERSION}/clusterqueues", old_queue(team, **spec))


@pytest.mark.parametrize("kind", v1beta1.RENAMED)
def test_a_round_trip_keeps_every_field_and_the_old_schema_has_a_place_for_each(kind):
    (crd,) = (crd for crd in custom_resource_definitions() if crd["spec"]["names"]["kind"] == kind)
    new_schema, old_schema = (version["schema"]["openAPIV3Schema"] for version in crd["spec"]["versions"])
    new = sample(new_schema) | {"apiVersion": BY_NAME[kind].api_version, "kind": kind}
    older = v1beta1.from_stored(new)
    assert v1beta1.to_stored(json.loads(json.dumps(older))) == new
    for section in ("spec", "status"):
        assert older[section].keys() <= old_schema["properties"][section]["properties"].keys()


async def test_an_outage_stops_neither_garbage_collection_nor_a_namespaces_deletion_nor_the_next_start(
    team, controller
):
    async def gone(path):
        async with asyncio.timeout(45):
            with pytest.raises(NotFound):
                while await team.client.get(path):  # noqa: ASYNC110 - not all of these kinds are watched
                    await asyncio.sleep(0.1)

    # This is about the conversion webhook. An APIService that is down does hold up a namespace's deletion.
    await controller.ensure({"featureGates": {"VisibilityOnDemand": False}})
    maps = f"/api/v1/namespaces/{team.namespace}/configmaps"
    uid = (await team.client.create(maps, {"metadata": {"name": "owner"}}))["metadata"]["uid"]
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid}
    owned = old(team, "LocalQueue", "owned", spec={"clusterQueue": team.own("main")})
    owned["metadata"]["ownerReferences"] = [owner]
    await set_up(team, owned, old(team, "LocalQueue", "last", spec=owned["spec"]))
    controller.kill()

    await team.client.delete(team.path("LocalQueue", "main"), {"propagationPolicy": "Foreground"})
    await team.client.delete(f"{maps}/owner")
    await gone(team.path("LocalQueue", "owned"))
    await gone(team.path("LocalQueue", "main"))
    await team.client.delete(f"/api/v1/namespaces/{team.namespace}")
    await gone(f"/api/v1/namespaces/{team.namespace}")

    await controller.start()
    await team.shows("ClusterQueue", "main", "status", pendingWorkloads=0)
