import re
import runpy
import tomllib

import pytest
import yaml

from tests.chart.helm import CHART, ROOT, Failed, helm, render, run
from tidegate.runtime.configuration import read_configuration
from tidegate.sandbox.programs import programs
from tidegate.webhooks import registration

EVERYTHING = {
    name: {"enabled": True} for name in ("certManager", "serviceMonitor", "alerts", "dashboard", "starterQueue")
}


def configuration_of(objects, folder):
    (folder / "configuration.yaml").write_text(objects["ConfigMap", "tidegate"]["data"]["configuration.yaml"])
    return read_configuration(folder / "configuration.yaml")


def test_the_generated_files_are_current():
    files = runpy.run_path(ROOT / "hack" / "generate_chart.py")["generated_files"]()
    stale = [name for name, content in files.items() if (CHART / name).read_text() != content]
    assert not stale, "run make generate"


def test_the_chart_runs_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"].removeprefix("v") == version


async def test_helm_finds_no_fault():
    assert "0 chart(s) failed" in await helm("lint", "--strict", CHART, values=EVERYTHING)


async def test_actionlint_finds_no_fault():
    workflows = list((ROOT / ".github" / "workflows").iterdir())
    assert await run(await programs("actionlint") / "actionlint", *workflows) == ""


@pytest.mark.parametrize("release", ["1", "a.b", "x" * 53, "x" * 33 + "-y"])
async def test_any_release_name_gives_valid_names(release):
    objects = await render(EVERYTHING, release, namespace="007")
    assert all(re.fullmatch(r"[a-z]([-a-z0-9]{0,61}[a-z0-9])?", name) for _, name in objects)
    assert {each["metadata"].get("namespace") for each in objects.values()} == {"007", "default", None}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"manageJobsWithoutQueueName": True, "managedJobsNamespaceSelector": {"matchLabels": {"queued": "yes"}}},
        {"managedJobsNamespaceSelector": {}},
    ],
)
async def test_the_webhooks_follow_the_configuration_as_the_controller_reads_it(settings, tmp_path):
    objects = await render({"configuration": settings}, namespace="ops")
    configuration = configuration_of(objects, tmp_path)
    expected, _ = registration.webhook_configurations(
        {},
        lambda path: {"service": {"name": "tidegate-webhook", "namespace": "ops", "port": 443, "path": path}},
        "system:serviceaccount:ops:tidegate",
        configuration.namespace_selector_json,
        registration.unlabelled_operations(configuration.manage_jobs_without_queue_name),
    )
    assert objects["MutatingWebhookConfiguration", "tidegate-webhook"]["webhooks"] == expected["webhooks"]


async def test_only_a_change_of_configuration_rolls_the_pods():
    async def pod(values):
        return (await render(values))["Deployment", "tidegate"]["spec"]["template"]

    assert await pod({}) == await pod({"replicas": 3}) != await pod({"configuration": {"resize": {"enabled": False}}})


async def test_with_cert_manager_the_controller_reads_files_and_touches_no_secret(tmp_path):
    objects = await render({"certManager": {"enabled": True}})
    configuration, pod = (
        configuration_of(objects, tmp_path),
        objects["Deployment", "tidegate"]["spec"]["template"]["spec"],
    )
    assert not configuration.internal_cert_management.enable
    assert pod["containers"][0]["volumeMounts"][-1]["mountPath"] == configuration.webhook.cert_dir
    assert (
        pod["volumes"][-1]["secret"]["secretName"] == objects["Certificate", "tidegate-webhook"]["spec"]["secretName"]
    )
    rights = str([objects[kind, "tidegate-controller"]["rules"] for kind in ("Role", "ClusterRole")])
    assert "secrets" not in rights
    assert "webhookconfigurations" not in rights


@pytest.mark.parametrize(
    ("values", "fault"),
    [
        ({"replica": 3}, "replica"),
        ({"configuration": {"resize": {"enable": False}}}, "/configuration/resize"),
        ({"configuration": {"podStopTimeout": "soon"}}, "podStopTimeout"),
        ({"configuration": {"multiKueue": {"origin": "here"}}}, "multiKueue"),
        ({"configuration": {"namespace": "other"}}, "use --namespace"),
        ({"configuration": {"leaderElection": {"leaderElect": False}}}, "even one replica needs it"),
        ({"starterQueue": {"quota": {"cpu": "many"}}}, "/starterQueue/quota/cpu"),
    ],
)
async def test_a_bad_value_is_refused_before_anything_is_installed(values, fault):
    with pytest.raises(Failed, match=fault):
        await render(values)
