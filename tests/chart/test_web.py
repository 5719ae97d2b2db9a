"""The chart's shared page."""

import shutil

import pytest
import yaml

from tests.chart.helm import CHART, HELM_3, HELM_4, Failed, helm, render

WEB = "tidegate-web"


async def with_page(**web):
    return await render({"web": {"enabled": True} | web})


def pod_of(objects, name=WEB):
    return objects["Deployment", name]["spec"]["template"]


async def test_the_page_is_off_by_default_and_brings_no_rights():
    without = await render()
    objects = await with_page()
    assert set(objects) - set(without) == {("ServiceAccount", WEB), ("Deployment", WEB), ("Service", WEB)}
    assert {key: objects[key] for key in without} == without
    pod = pod_of(objects)["spec"]
    assert pod["automountServiceAccountToken"] is False
    assert [volume for volume in pod["volumes"] if "emptyDir" not in volume] == [
        {"name": "cluster-ca", "configMap": {"name": "kube-root-ca.crt"}}
    ]


async def test_no_selector_matches_both_the_page_and_the_controller():
    objects = await with_page(podLabels={"app.kubernetes.io/name": "tidegate"})
    labels = {name: pod_of(objects, name)["metadata"]["labels"] for name in ("tidegate", WEB)}
    selecting = [key for key in objects if key[0] in ("Service", "Deployment", "PodDisruptionBudget")]
    assert len(selecting) == 6
    for kind, name in selecting:
        selector = objects[kind, name]["spec"]["selector"]
        wanted = selector.get("matchLabels", selector)
        selected = [owner for owner in labels if wanted.items() <= labels[owner].items()]
        assert selected == [WEB if name == WEB else "tidegate"]


async def test_its_pod_meets_the_restricted_standard(plane):
    metadata = {"generateName": "web-", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    namespace = (await plane.client.create("/api/v1/namespaces", {"metadata": metadata}))["metadata"]["name"]
    await plane.client.create(f"/api/v1/namespaces/{namespace}/serviceaccounts", {"metadata": {"name": WEB}})
    pod = {"metadata": {"name": WEB}, "spec": pod_of(await with_page(tlsSecret="own"))["spec"]}
    strictly = {"dryRun": "All", "fieldValidation": "Strict"}
    admitted = await plane.client.create(f"/api/v1/namespaces/{namespace}/pods", pod, params=strictly)
    assert [volume["name"] for volume in admitted["spec"]["volumes"]] == ["cluster-ca", "scratch", "certificate"]


@pytest.mark.parametrize(
    ("values", "flags", "scheme", "port"),
    [
        ({}, [], "HTTPS", 443),
        ({"tlsSecret": "own"}, ["--tls-dir=/certificate"], "HTTPS", 443),
        ({"plainHttp": True}, ["--plain-http"], "HTTP", 80),
    ],
)
async def test_it_has_tls_unless_that_is_turned_off(values, flags, scheme, port):
    objects = await with_page(**values)
    (container,) = pod_of(objects)["spec"]["containers"]
    assert container["args"][4:] == flags
    assert container["readinessProbe"]["httpGet"]["scheme"] == scheme
    assert objects["Service", WEB]["spec"]["ports"][0]["port"] == port


async def test_it_shares_the_controllers_image_but_is_scheduled_by_itself():
    web = {"enabled": True, "replicas": 0, "nodeSelector": {"pool": "web"}}
    shared = {"image": {"tag": "9"}, "imagePullSecrets": [{"name": "pull"}], "priorityClassName": "critical"}
    objects = await render(shared | {"web": web})
    pod = pod_of(objects)["spec"]
    assert objects["Deployment", WEB]["spec"]["replicas"] == 0
    assert pod["containers"][0]["image"] == "tidegate:9"
    assert pod["imagePullSecrets"] == [{"name": "pull"}]
    assert pod["nodeSelector"] == {"pool": "web"}
    assert "priorityClassName" not in pod


async def test_values_that_cannot_work_are_refused():
    no_visibility = {"featureGates": {"VisibilityOnDemand": False}}
    with pytest.raises(Failed, match="the page asks the visibility API"):
        await render({"web": {"enabled": True}, "configuration": no_visibility})
    with pytest.raises(Failed, match="either tlsSecret or plainHttp"):
        await with_page(tlsSecret="own", plainHttp=True)


@pytest.mark.parametrize("version", [HELM_3, HELM_4])
async def test_the_values_of_a_release_from_before_the_page_give_the_same_defaults(tmp_path, version):
    """`--reuse-values` puts the old release's values in the place of values.yaml."""
    chart = shutil.copytree(CHART, tmp_path / "tidegate")
    values = yaml.safe_load((chart / "values.yaml").read_text())
    del values["web"]
    (chart / "values.yaml").write_text(yaml.safe_dump(values))

    async def rendered(folder, *flags):
        return await helm("template", "tidegate", folder, "--set=crds.enabled=false", *flags, version=version)

    assert f"name: {WEB}\n" not in await rendered(chart)
    assert await rendered(chart, "--set=web.enabled=true") == await rendered(CHART, "--set=web.enabled=true")
