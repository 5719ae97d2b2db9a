import json

import pytest
import yaml

from tests.cli.offline import tidegate
from tidegate.api.configuration import Configuration
from tidegate.integrations.frameworks import Frameworks
from tidegate.manifests.configuration import ConfigurationError, read_configuration

OLD = "apiVersion: config.kueue.x-k8s.io/v1beta1\nkind: Configuration\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "settings.yaml").write_text(text)
        return read_configuration(tmp_path / "settings.yaml")

    return read


def test_an_empty_file_gives_the_defaults(read):
    assert read("") == read("waitForPodsReady: null") == read_configuration(None)


@pytest.mark.parametrize(
    "text", ['{\n\t"resize": {\n\t\t"enabled": false\n\t}\n}', "resize: {enabled: n}", "resize: {<<: {enabled: false}}"]
)
def test_it_is_parsed_as_any_manifest_is(read, text):
    assert read(text).resize.enabled is False


def test_by_default_jobs_are_resized_pods_are_awaited_and_writes_are_not_throttled():
    defaults = Configuration()
    assert (defaults.resize.enabled, defaults.pod_stop_timeout, defaults.fair_sharing) == (True, None, None)
    assert (defaults.wait_for_pods_ready.timeout, defaults.wait_for_pods_ready.recovery_timeout) == (1800, 1800)
    assert defaults.client_connection.qps == 0


@pytest.mark.parametrize(("text", "seconds"), [("90s", 90), ("1h30m", 5400), ("1.5m", 90), ("250ms", 0.25), ("0", 0)])
def test_durations_are_read_as_in_go(read, text, seconds):
    assert read(f"podStopTimeout: {text}").pod_stop_timeout == seconds


def test_the_recovery_timeout_follows_the_timeout_unless_given(read):
    assert read("waitForPodsReady: {timeout: 4s}").wait_for_pods_ready.recovery_timeout == 4
    assert read("waitForPodsReady: {recoveryTimeout: 0s}").wait_for_pods_ready.recovery_timeout == 0


def test_a_feature_gate_turns_waiting_for_pods_off(read):
    assert read("featureGates: {DisableWaitForPodsReady: true}").wait_for_pods_ready is None


def test_system_namespaces_are_left_alone_whatever_is_selected(read):
    def managed(text):
        selector = read(text).managed_namespaces
        return [
            name for name in ("kube-system", "ops", "team") if selector.matches({"kubernetes.io/metadata.name": name})
        ]

    assert managed("namespace: ops") == ["team"]
    assert managed("managedJobsNamespaceSelector: {}") == ["ops", "team"]
    only_ops = "managedJobsNamespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ops}}"
    assert (managed(only_ops), managed(f"{only_ops}\nnamespace: ops")) == (["ops"], [])


def test_system_namespaces_that_are_selected_in_vain_are_named(read):
    selector = "managedJobsNamespaceSelector: {matchExpressions: [{key: team, operator: NotIn, values: [ops]}]}"
    assert read(selector).selected_system_namespaces == ["kube-system", "tidegate-system"]
    assert read("").selected_system_namespaces == []


def test_a_transformation_has_exact_outputs(read):
    resources = read("resources: {transformations: [{input: gpu, outputs: {credits: 0.1, memory: 1Ki}}]}").resources
    assert resources.transformations[0].outputs == {"credits": 100, "memory": 1024_000}
    assert resources.transformations[0].strategy == "Retain"


def test_other_frameworks_are_listed_rather_than_refused(read):
    text = "integrations: {frameworks: [batch/job, example.com/foo], externalFrameworks: [Foo.v1.example.com]}"
    assert Frameworks(read(text).integrations).lacking == ["example.com/foo", "Foo.v1.example.com"]


def test_a_missing_feature_may_be_named_to_turn_it_off(read):
    text = "{metrics: {customLabels: []}, featureGates: {MultiKueue: false}, pprofBindAddress: ''}"
    assert read(text).feature_gates == {"MultiKueue": False}


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("podStopTimout: 1s", "unknown field 'podStopTimout' (did you mean podStopTimeout?)"),
        ("pod_stop_timeout: 1s", "pod_stop_timeout"),
        ("resize: {enable: false}", "resize: unknown field 'enable' (did you mean enabled?)"),
        ("resize: false", "resize: should be a mapping, not False"),
        ("managedJobsNamespaceSelector: {matchLabel: {a: b}}", "did you mean matchLabels?"),
        ("managedJobsNamespaceSelector: {matchExpressions: [{key: a, operator: In}]}", "[0]: the operator In needs"),
        ("podStopTimeout: 30", "podStopTimeout: 30 is not a duration such as 90s"),
        ("waitForPodsReady: {timeout: -1s}", "waitForPodsReady.timeout: '-1s' is not a duration"),
        ("multiKueue: {origin: here}", "multiKueue asks for MultiKueue, which Tidegate does not support"),
        ("resources: {deviceClassMappings: [{name: a}]}", "resources: deviceClassMappings asks for dynamic resource"),
        ("resources: {quotaCheckStrategy: IgnoreUndeclared}", "resources.quotaCheckStrategy: should be"),
        ("resources: {transformations: [{input: a, outputs: {b: 1x}}]}", "outputs.b: '1x' is not a quantity"),
        ("resources: {transformations: [{input: a}, {input: a}]}", "more than one transformation has the input a"),
        ("resources: {transformations: [{}]}", "resources.transformations[0].input: it is required"),
        ("featureGates: {MultiKueue: true}", "does not support MultiKueue=true"),
        ("featureGates: {PartialAdmission: false}", "does not support PartialAdmission=false"),
        ("{featureGates: {DisableWaitForPodsReady: true}, waitForPodsReady: {}}", "turns it off"),
        ("fairSharing: {preemptionStrategies: []}", "fairSharing.preemptionStrategies: give one strategy"),
        ("leaderElection: {renewDeadline: 20s}", "leaseDuration must be above renewDeadline"),
        ("metrics: {localQueueMetrics: {localQueueSelector: {matchLabel: {}}}}", "did you mean matchLabels?"),
        ("tls: {curvePreferences: [23, 29]}", "tls.curvePreferences: Python's ssl can be limited to one curve"),
        ("metrics: {bindAddress: nowhere}", "metrics.bindAddress: 'nowhere' is not an address"),
        ("apiVersion: config.kueue.x-k8s.io/v1", "apiVersion: should be 'config.kueue.x-k8s.io/v1beta2'"),
        ("resize: {}\nresize: {enabled: false}", "line 2: 'resize' is given twice"),
        ("resize: [", "line 1"),
        (f"{OLD}fairSharing: {{enable: maybe}}", "fairSharing: unknown field 'enable'"),
        ("kind: ConfigMap\ndata: {a: b}", "must hold one Configuration, and holds none"),
        (f"{OLD}---\n{OLD}", "must hold one Configuration, and holds 2"),
        pytest.param("[" * 5000, "nested too deeply", id="deep"),
        ("- resize", "expected a mapping"),
        ("\x00", "not valid YAML"),
    ],
)
def test_an_error_names_the_file_and_the_field(read, text, fault):
    with pytest.raises(ConfigurationError, match=r"settings\.yaml: ") as caught:
        read(text)
    assert fault in str(caught.value)


def test_every_fault_is_reported_at_once(read):
    with pytest.raises(ConfigurationError, match=r"resize\.enabled.*; podStopTimeout"):
        read("{resize: {enabled: perhaps}, podStopTimeout: soon}")


def test_a_missing_file_is_an_error(tmp_path):
    with pytest.raises(ConfigurationError, match=r"absent\.yaml: No such file"):
        read_configuration(tmp_path / "absent.yaml")


def test_unknown_and_unsupported_fields_hide_no_other_fault(read):
    text = "{multiKueue: {a: b}, resize: {enable: 1, enabled: perhaps}, featureGates: {MultiKueue: true}, tsl: {}}"
    with pytest.raises(ConfigurationError) as caught:
        read(text)
    for fault in ("multiKueue asks", "'enable'", "resize.enabled: should", "MultiKueue=true", "'tsl'"):
        assert fault in str(caught.value)


def in_config_map(text):
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"any.yaml": text, "other": "a: b"}}
    return yaml.safe_dump_all([{"apiVersion": "v1", "kind": "Namespace"}, config_map])


def in_chart_values(text):
    return json.dumps({"managerConfig": {"controllerManagerConfigYaml": text}})


@pytest.mark.parametrize("wrapped", [str, in_config_map, in_chart_values])
@pytest.mark.parametrize(
    ("sections", "pods_ready", "fair"),
    [
        ("", None, False),
        ("waitForPodsReady: {enable: false}\nfairSharing: {enable: false}", None, False),
        ("waitForPodsReady: {timeout: 1m}\nfairSharing: {preemptionStrategies: [LessThanInitialShare]}", None, False),
        ("waitForPodsReady: {enable: true}\nfairSharing: {enable: true, preemptionStrategies: []}", (300, True), True),
        ("waitForPodsReady: {enable: true, timeout: 1m, blockAdmission: false}", (60, False), False),
    ],
)
def test_an_old_configuration_keeps_its_meaning_when_run_and_when_converted(read, wrapped, sections, pods_ready, fair):
    text = wrapped(OLD + sections)
    settings = read(text)
    waiting = settings.wait_for_pods_ready
    assert (waiting and (waiting.timeout, waiting.block_admission), bool(settings.fair_sharing)) == (pods_ready, fair)
    converted = tidegate("convert", "-", stdin=text).stdout
    assert "v1beta1" not in converted
    assert read(converted) == settings


def test_old_settings_that_have_no_effect_are_named(tmp_path):
    text = "queueVisibility: {updateIntervalSeconds: 5}\nintegrations: {podOptions: {podSelector: {}}}"
    (tmp_path / "old.yaml").write_text(f"{OLD}{text}\nwaitForPodsReady: {{timeout: 1m}}")
    read_configuration(tmp_path / "old.yaml", (notes := []).append)
    assert [note.partition(":")[0] for note in notes] == [
        "waitForPodsReady",
        "queueVisibility",
        "integrations.podOptions",
    ]
