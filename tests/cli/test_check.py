import io
import json
from pathlib import Path

import pytest

from tests.api.manifests import cluster_queue, groups, job, manifest, template
from tests.cli.offline import as_yaml, tidegate
from tidegate.api import names
from tidegate.cli.findings import print_findings
from tidegate.errors import CommandError
from tidegate.manifests import Finding

FLAVOR = manifest("ResourceFlavor", "any")
SETUP = [FLAVOR, cluster_queue(), manifest("LocalQueue", "q", spec={"clusterQueue": "q"})]
HIGH = manifest("WorkloadPriorityClass", "high", value=100)


def check(*manifests, flags=()):
    return tidegate("check", "-", *flags, stdin=as_yaml(*manifests))


def findings(*manifests):
    listed = json.loads(check(*manifests, flags=["-o", "json"]).stdout)["findings"]
    return [f"{finding['severity']}: {finding['object']}: {finding['message']}" for finding in listed]


def test_going_by_usage_is_warned_of_only_beside_a_configuration_that_does_not_count_it():
    queue = cluster_queue(admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"})
    settings = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration"}
    assert findings(FLAVOR, queue) == findings(FLAVOR, queue, settings | {"admissionFairSharing": {}}) == []
    (warning,) = findings(FLAVOR, queue, settings)
    assert warning.endswith("the Configuration has no admissionFairSharing")


def test_sound_manifests_pass_and_other_kinds_are_counted():
    result = check(*SETUP, job(), {"apiVersion": "v1", "kind": "ConfigMap"})
    assert (result.exit_code, result.stdout) == (0, "Checked 4 objects, skipped 1: no errors, no warnings.\n")


def test_the_examples_pass():
    assert tidegate("check", Path(__file__).parents[2] / "examples").exit_code == 0


def test_an_error_has_its_file_and_line_and_fails_the_check(tmp_path):
    path = tmp_path / "queues.yaml"
    path.write_text(as_yaml(FLAVOR, cluster_queue(cpu={"nominalQuota": 4, "guarantee": 5})))
    line = path.read_text().splitlines().index("        guarantee: 5") + 1
    result = tidegate("check", path)
    assert result.exit_code == 1
    assert result.stdout.startswith(f"{path}:{line}: error: ClusterQueue q: spec.resourceGroups[0]")


def test_a_warning_fails_only_a_strict_check():
    assert [check(*SETUP, job(queue="qq"), flags=flags).exit_code for flags in ([], ["--strict"])] == [0, 1]


def test_an_unreadable_file_does_not_stop_the_others(tmp_path):
    result = tidegate("check", tmp_path / "gone.yaml", "-", stdin=as_yaml(*SETUP))
    assert result.stdout.endswith("No such file or directory\nChecked 3 objects: 1 error, no warnings.\n")


def test_finding_nothing_to_check_is_not_a_pass():
    with pytest.raises(CommandError, match="no objects"):
        tidegate("check", "-", stdin="# nothing\n")


def test_a_job_alone_may_lean_on_queues_in_the_cluster():
    assert findings(job(queue="elsewhere", labels={names.PRIORITY_CLASS_LABEL: "high"})) == []


def test_the_namespace_flag_places_objects_that_name_none():
    assert "no LocalQueue 'q' in the namespace 'default'" in check(*SETUP, job(), flags=["-n", "team"]).stdout


def test_a_missing_flavor_is_an_error_where_the_files_define_flavors():
    queue = cluster_queue(resourceGroups=groups("anyy", cpu=1))
    (among_flavors,), (alone,) = findings(FLAVOR, queue), findings(queue)
    assert among_flavors.startswith("error") and among_flavors.endswith("did you mean 'any'?")
    assert alone.startswith("warning") and alone.endswith("no ResourceFlavor 'anyy' in these files")


def test_a_faulty_object_is_not_also_called_missing():
    (finding,) = findings(FLAVOR, cluster_queue(stopPolicy="Pause"), SETUP[2], job())
    assert "spec.stopPolicy" in finding


def test_a_cycle_of_cohorts_is_named_once():
    cohorts = [manifest("Cohort", name, spec={"parentName": parent}) for name, parent in ("xb", "ba", "ab")]
    assert findings(*cohorts) == ["error: Cohort a: spec.parentName: the cycle a -> b -> a stops every queue under it"]


def test_an_object_that_is_defined_in_two_ways_is_pointed_out():
    assert findings(FLAVOR, FLAVOR) == []
    assert findings(FLAVOR, FLAVOR | {"spec": {"nodeLabels": {"pool": "spot"}}}) == [
        "warning: ResourceFlavor any: metadata.name: is defined again at <stdin>:6, which wins"
    ]


@pytest.mark.parametrize(
    ("low", "rival", "starves"),
    [
        ({"cpu": 0}, {"priorityClassName": "high"}, True),
        ({"cpu": 0, "fairSharing": {"weight": 0}}, {}, True),
        ({"cpu": 0}, {}, False),
        ({"cpu": 1}, {"priorityClassName": "high"}, False),
        ({"cpu": 0, "maxWaitSeconds": 600}, {"priorityClassName": "high"}, False),
        ({"cpu": 0}, {"priorityClassName": "high", "cpu": {"nominalQuota": 4, "capability": 4}}, False),
    ],
)
def test_a_queue_can_starve_if_it_owns_nothing_and_another_always_borrows_first(low, rival, starves):
    lab = manifest("Cohort", "lab", spec={"parentName": "all"})
    queues = cluster_queue("low", cohortName="lab", **low), cluster_queue("rival", cohortName="all", **rival)
    found = findings(FLAVOR, HIGH, lab, *queues)
    assert [finding.startswith("warning: ClusterQueue low: spec: the queue can starve") for finding in found] == (
        [True] * starves
    )


def test_a_cron_job_is_checked_as_its_job():
    inner = {"metadata": {"labels": {names.QUEUE_LABEL: "qq"}}, "spec": {"template": template()}}
    cron = {
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "metadata": {"name": "nightly"},
        "spec": {"jobTemplate": inner},
    }
    assert check(cron, *SETUP).stdout.startswith("<stdin>:9: warning: Job nightly-: metadata.labels")


def test_a_queue_name_on_another_kind_is_said_to_do_nothing():
    (finding,) = findings(job() | {"apiVersion": "apps/v1", "kind": "DaemonSet"})
    assert "does not queue this kind" in finding


def test_a_name_cannot_drive_the_terminal():
    output = check(cluster_queue("\x1b[2J\n[bold]"), FLAVOR).stdout
    assert "\x1b" not in output
    assert r"ClusterQueue \x1b[2J\n[bold]: metadata.name" in output


@pytest.mark.parametrize("no_color", ["", "1"])
def test_on_a_terminal_findings_are_wrapped_and_coloured_unless_asked_not_to(monkeypatch, no_color):
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setenv("NO_COLOR", no_color)
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    print_findings([Finding("a.yaml", 3, "word " * 30)], terminal)
    assert max(map(len, terminal.getvalue().splitlines())) <= 40
    assert ("\x1b[" in terminal.getvalue()) == (not no_color)


def test_a_name_that_the_terminal_cannot_show_is_escaped():
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii", write_through=True)
    print_findings([Finding("caf\u00e9.yaml", None, "gone")], stream)
    assert stream.buffer.getvalue() == b"caf\\xe9.yaml: error: gone\n"


def test_a_queued_job_must_meet_the_webhooks_rules_and_no_other_job_has_to():
    options = {"annotations": {names.MIN_PARALLELISM_ANNOTATION: "3"}, "parallelism": 2}
    (finding,) = findings(job(**options))
    assert finding.startswith("error") and finding.endswith("3 is above the parallelism of 2")
    assert findings(job(queue=None, **options)) == []


def test_a_job_that_can_never_fit_is_told_so_unless_its_minimum_can():
    (finding,) = findings(*SETUP, job(parallelism=5))
    assert finding.startswith("warning") and "ClusterQueue q can never fit" in finding
    assert findings(*SETUP, job(parallelism=5, annotations={names.MIN_PARALLELISM_ANNOTATION: "4"})) == []


def old_queue(**spec):
    return cluster_queue(**spec) | {"apiVersion": "kueue.x-k8s.io/v1beta1"}


def test_an_old_queue_is_checked_in_its_own_words():
    assert findings(FLAVOR, old_queue(cohort="all", flavorFungibility={"whenCanBorrow": "Borrow"})) == []
    for spec, finding in [
        ({"cohortName": "all"}, "error: ClusterQueue q: spec.cohortName: unknown field; did you mean 'cohort'?"),
        ({"cohort": "Not A Name"}, "error: ClusterQueue q: spec.cohort: 'Not A Name'"),
        ({"admissionChecks": ["a"]}, "warning: ClusterQueue q: spec.admissionChecks[0]: there is no AdmissionCheck"),
        ({"admissionChecks": "a"}, "error: ClusterQueue q: spec.admissionChecks: must be a list"),
    ]:
        (found,) = findings(FLAVOR, old_queue(**spec))
        assert found.startswith(finding)


CONFIGURATION = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration"}


def test_each_fault_of_a_configuration_has_its_line_also_in_a_config_map():
    faulty = CONFIGURATION | {"multiKueue": {"origin": "here"}, "podStopTimeout": 1.5}
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"settings": as_yaml(faulty)}}
    for given, lines in ((faulty, [3, 5]), (config_map, [4, 4])):
        result = check(given, flags=["-o", "json"])
        assert ([finding["line"] for finding in json.loads(result.stdout)["findings"]], result.exit_code) == (lines, 1)


def test_a_configuration_with_a_mistyped_kind_is_not_skipped():
    (finding,) = findings(CONFIGURATION | {"kind": "configuration"})
    assert "kind: should be 'Configuration'" in finding


@pytest.mark.parametrize("kind", ["ClusterQueue", "LocalQueue"])
def test_a_job_for_a_stopped_queue_is_warned(kind):
    stop = {"stopPolicy": "Hold"}
    setup = [each | {"spec": each["spec"] | stop} if each["kind"] == kind else each for each in SETUP]
    (finding,) = findings(*setup, job())
    assert finding == f"warning: Job default/job: the Job will wait: {kind} q is stopped (stopPolicy: Hold)"


def test_a_selector_that_matches_system_namespaces_is_pointed_out():
    (finding,) = findings(CONFIGURATION | {"managedJobsNamespaceSelector": {}})
    assert finding.startswith("warning") and "matches kube-system and tidegate-system" in finding


def test_jobs_are_checked_under_the_configuration_in_the_files():
    free_cpu = CONFIGURATION | {"resources": {"excludeResourcePrefixes": ["cpu"]}}
    assert findings(*SETUP, job(parallelism=5), free_cpu) == []


def cron_job(labels, pods=None):
    inner = {"spec": {"template": pods or template()}}
    return {
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "metadata": {"name": "nightly", "labels": labels},
        "spec": {"jobTemplate": inner},
    }


def test_a_cron_job_that_names_a_queue_passes_our_labels_on_to_its_job():
    labels = {names.QUEUE_LABEL: "q", names.PRIORITY_CLASS_LABEL: "high"}
    assert findings(*SETUP, HIGH, cron_job(labels)) == []
    (warning,) = findings(*SETUP, cron_job({names.QUEUE_LABEL: "qq"}))
    assert warning.startswith("warning: Job nightly-: ") and "qq" in warning
    faulty = cron_job(labels, template() | {"metadata": {"labels": 5}})
    assert any(each.startswith("error") and "labels" in each for each in findings(faulty))


def test_a_cron_job_that_names_no_queue_passes_nothing_on():
    (warning,) = findings(cron_job({names.PRIORITY_CLASS_LABEL: "high"}))
    assert warning.endswith("belongs in spec.jobTemplate.metadata.labels")


def test_without_batch_job_a_labelled_job_runs_outside_quota():
    settings = {"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration"}
    (warning,) = findings(*SETUP, job(), settings | {"integrations": {"frameworks": ["pod"]}})
    assert warning.endswith("does not list batch/job, so this Job can run outside every quota")
