import re
import runpy
import tomllib

import pytest
import yaml

from tests.chart.helm import CHART, HELM_3, ROOT, Failed, helm, render, run
from tests.kinds.operators import INTEGRATIONS
from tidegate.api.crds import CONVERTED
from tidegate.integrations.frameworks import Frameworks
from tidegate.manifests.configuration import read_configuration
from tidegate.runtime import rbac
from tidegate.sandbox.programs import programs
from tidegate.webhooks import registration

EVERYTHING = {
    name: {"enabled": True} for name in ("certManager", "serviceMonitor", "alerts", "dashboard", "starterQueue")
}

(RENDER,) = INTEGRATIONS["descriptions"]


def configuration_of(objects, folder):
    (folder / "configuration.yaml").write_text(objects["ConfigMap", "tidegate"]["data"]["configuration.yaml"])
    return read_configuration(folder / "configuration.yaml")


def from_kueue(text):
    return {"managerConfig": {"controllerManagerConfigYaml": text}}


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
    names = [name for kind, name in objects if kind != "APIService"]  # those are named after their API
    assert all(re.fullmatch(r"[a-z]([-a-z0-9]{0,61}[a-z0-9])?", name) for name in names)
    assert {each["metadata"].get("namespace") for each in objects.values()} == {"007", "default", None}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"manageJobsWithoutQueueName": True, "managedJobsNamespaceSelector": {"matchLabels": {"queued": "yes"}}},
        {"managedJobsNamespaceSelector": {}},
        {"manageJobsWithoutQueueName": True, "integrations": {"frameworks": ["batch/job", "ray.io/rayjob", "other"]}},
        {"integrations": INTEGRATIONS | {"frameworks": ["batch/job", "example.com/render"]}},
        {"manageJobsWithoutQueueName": True, "integrations": {"frameworks": ["ray.io/rayjob"]}},
        {"integrations": {"frameworks": []}},
        {
            "integrations": {
                "frameworks": [],
                "descriptions": [RENDER | {"children": {"framework": "ray.io/raycluster"}}],
            }
        },
        {"managedJobsNamespaceSelector": {"matchExpressions": [{"key": "team", "operator": "Exists"}]}},
    ],
)
async def test_the_webhooks_follow_the_configuration_as_the_controller_reads_it(settings, tmp_path):
    objects = await render({"configuration": settings}, namespace="ops")
    configuration = configuration_of(objects, tmp_path)
    frameworks = Frameworks(configuration.integrations)
    expected, validating = registration.webhook_configurations(
        {},
        lambda path: {"service": {"name": "tidegate-webhook", "namespace": "ops", "port": 443, "path": path}},
        "system:serviceaccount:ops:tidegate",
        configuration.namespace_selector_json,
        registration.job_rules(configuration),
    )
    assert objects["MutatingWebhookConfiguration", "tidegate-webhook"]["webhooks"] == expected["webhooks"]
    assert objects["ValidatingWebhookConfiguration", "tidegate-webhook"]["webhooks"][1:] == validating["webhooks"][1:]
    rights = [rule for each in frameworks.enabled[1:] for rule in rbac.kind_rules(each)["controller"]]
    granted = objects["ClusterRole", "tidegate-controller"]["rules"]
    assert granted[: len(rbac.CONTROLLER) + len(rights)] == rbac.CONTROLLER + rights
    assert ("jobsets" in str(granted)) == ("integrations" not in settings)


async def test_the_rule_for_every_kind_can_be_left_out_and_aks_leaves_the_selectors_alone():
    objects = await render({"webhooks": {"warnOfUnqueuedKinds": False}, "certManager": {"enabled": True}})
    for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
        configuration = objects[kind, "tidegate-webhook"]
        assert "*" not in str([each["rules"] for each in configuration["webhooks"]])
        annotations = configuration["metadata"]["annotations"]
        assert annotations.keys() == {"admissions.enforcer/disabled", "cert-manager.io/inject-ca-from"}


async def test_kueues_manager_config_means_what_the_same_settings_would():
    settings = {
        "manageJobsWithoutQueueName": True,
        "managedJobsNamespaceSelector": {"matchLabels": {"queued": "yes"}},
        "metrics": {"bindAddress": ":8443"},
        "leaderElection": {"leaderElect": True, "resourceName": "c1f6bfd2.kueue.x-k8s.io"},
        "waitForPodsReady": {"requeuingStrategy": {"backoffMaxSeconds": 86400000}},
    }
    ours = {"resize": {"enabled": False}}
    objects = await render(from_kueue(yaml.safe_dump(settings)) | {"configuration": ours})
    assert objects == await render({"configuration": settings | ours})


async def test_an_old_manager_config_keeps_its_meaning(tmp_path):
    old = "apiVersion: config.kueue.x-k8s.io/v1beta1\nkind: Configuration\nfairSharing: {enable: %s}"
    for enable in (True, False):
        assert bool(configuration_of(await render(from_kueue(old % enable)), tmp_path).fair_sharing) == enable


async def test_helm_3_renders_what_helm_4_does():
    values = EVERYTHING | from_kueue("fairSharing: {}")
    assert await render(values, version=HELM_3) == await render(values)


async def test_argo_cd_gets_a_starter_queue_that_is_no_hook_and_is_never_pruned():
    objects = await render({"starterQueue": {"enabled": True}})
    assert "helm.sh/hook" not in str([each["metadata"] for each in objects.values()])
    for kind in ("ResourceFlavor", "ClusterQueue", "LocalQueue"):
        options = objects[kind, "starter"]["metadata"]["annotations"]["argocd.argoproj.io/sync-options"]
        assert {"Prune=false", "Delete=false"} <= set(options.split(","))


async def test_the_pod_takes_the_host_network_variables_and_a_digest():
    digest, env = "sha256:" + "0f" * 32, [{"name": "TZ", "value": "UTC"}]
    values = {"hostNetwork": True, "env": env, "image": {"tag": "1", "digest": digest}}
    deployment = (await render(values))["Deployment", "tidegate"]["spec"]
    pod = deployment["template"]["spec"]
    assert (pod["hostNetwork"], pod["dnsPolicy"]) == (True, "ClusterFirstWithHostNet")
    assert (pod["containers"][0]["image"], pod["containers"][0]["env"]) == (f"tidegate:1@{digest}", env)
    assert deployment["strategy"]["rollingUpdate"]["maxUnavailable"] == 1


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


@pytest.mark.parametrize("cert_manager", [False, True])
async def test_the_service_monitor_verifies_the_certificate_that_is_served(cert_manager, tmp_path):
    objects = await render({"serviceMonitor": {"enabled": True}, "certManager": {"enabled": cert_manager}})
    configuration = configuration_of(objects, tmp_path)
    (endpoint,) = objects["ServiceMonitor", "tidegate"]["spec"]["endpoints"]
    trusted = {"name": configuration.internal_cert_management.webhook_secret_name, "key": "ca.crt"}
    assert configuration.metrics.secure
    assert endpoint["scheme"] == "https"
    assert endpoint["tlsConfig"] == {"serverName": "tidegate-webhook.tidegate-system.svc", "ca": {"secret": trusted}}
    assert endpoint["bearerTokenFile"].endswith("serviceaccount/token")


async def test_the_service_monitor_can_take_its_token_from_a_secret():
    objects = await render({"serviceMonitor": {"enabled": True, "tokenSecret": "reader"}})
    (endpoint,) = objects["ServiceMonitor", "tidegate"]["spec"]["endpoints"]
    assert endpoint["authorization"] == {"credentials": {"name": "reader", "key": "token"}}
    assert "bearerTokenFile" not in endpoint


async def test_the_metrics_are_secure_where_old_values_lack_the_setting(tmp_path):
    assert configuration_of(await render({"configuration": {"metrics": {"secure": None}}}), tmp_path).metrics.secure


@pytest.mark.parametrize(
    "off", [{"configuration": {"metrics": {"secure": False}}}, from_kueue("metrics: {secure: false}")]
)
async def test_one_value_turns_off_all_that_guards_the_metrics(off, tmp_path):
    readers = [{"name": "prometheus", "namespace": "monitoring"}]
    objects = await render(off | {"serviceMonitor": {"enabled": True}, "metricsReaders": readers})
    assert not configuration_of(objects, tmp_path).metrics.secure
    assert objects["ServiceMonitor", "tidegate"]["spec"]["endpoints"] == [{"port": "metrics", "honorLabels": True}]
    assert "tokenreviews" not in str(objects)
    assert "metrics-reader" not in str(objects)


@pytest.mark.parametrize(
    ("values", "fault"),
    [
        ({"replica": 3}, "replica"),
        ({"configuration": {"resize": {"enable": False}}}, "/configuration/resize"),
        ({"configuration": {"podStopTimeout": "soon"}}, "podStopTimeout"),
        ({"configuration": {"multiKueue": {"origin": "here"}}}, "multiKueue"),
        ({"configuration": {"namespace": "other"}}, "use --namespace"),
        ({"configuration": {"leaderElection": {"leaderElect": False}}}, "even one replica needs it"),
        (
            {"configuration": {"metrics": {"bindAddress": "0"}}, "serviceMonitor": {"enabled": True}},
            "needs the metrics",
        ),
        ({"configuration": {"metrics": {"bindAddress": "0"}}, "alerts": {"enabled": True}}, "needs the metrics"),
        ({"metricsReaders": [{"name": "prometheus"}]}, "namespace"),
        ({"image": {"digest": "latest"}}, "/image/digest"),
        ({"env": [{"name": "RETRIES", "value": 3}]}, "/env/0/value"),
        (from_kueue("a: [b"), "managerConfig.controllerManagerConfigYaml: .*line 1"),
        (from_kueue("resize: {}") | {"configuration": {"resize": {"enabled": False}}}, "resize is set in both"),
        ({"starterQueue": {"quota": {"cpu": "many"}}}, "/starterQueue/quota/cpu"),
    ],
)
async def test_a_bad_value_is_refused_before_anything_is_installed(values, fault):
    with pytest.raises(Failed, match=fault):
        await render(values)


async def test_the_crds_of_queues_name_the_releases_service_and_cert_managers_certificate():
    values = {"crds": {"enabled": True}, "certManager": {"enabled": True}, "webhookService": {"port": 8443}}
    objects = await render(values, release="queues", namespace="ops")
    for name in CONVERTED:
        crd = objects["CustomResourceDefinition", name]
        service = crd["spec"]["conversion"]["webhook"]["clientConfig"]["service"]
        assert service == {"namespace": "ops", "name": "tidegate-queues-webhook", "port": 8443, "path": "/convert"}
        assert crd["metadata"]["annotations"]["cert-manager.io/inject-ca-from"] == "ops/tidegate-queues-ca"


@pytest.mark.parametrize(
    ("values", "count"),
    [({}, 3), ({"replicas": 0}, 0), ({"configuration": {"featureGates": {"VisibilityOnDemand": False}}}, 0)],
)
async def test_there_is_no_api_service_that_no_replica_would_serve(values, count):
    assert [kind for kind, _ in await render(values)].count("APIService") == count


async def test_cert_manager_is_asked_to_have_the_api_services_trusted():
    objects = await render({"certManager": {"enabled": True}})
    annotations = objects["APIService", "v1beta1.visibility.tidegate.dev"]["metadata"]["annotations"]
    assert annotations["cert-manager.io/inject-ca-from"].endswith("-ca")
