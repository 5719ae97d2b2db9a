import io
import json
from pathlib import Path

import pytest

from tests.api.manifests import cluster_queue, groups, job, manifest, template
from tests.cli.offline import as_yaml, tidegate
from tidegate.api import names
from tidegate.cli.errors import CommandError
from tidegate.cli.manifests import Finding
from tidegate.cli.manifests.printing import print_findings

FLAVOR = manifest("ResourceFlavor", "any")
SETUP = [FLAVOR, cluster_queue(), manifest("LocalQueue", "q", spec={"clusterQueue": "q"})]
HIGH = manifest("WorkloadPriorityClass", "high", value=100)


def check(*manifests, flags=()):
    return tidegate("check", "-", *flags, stdin=as_yaml(*manifests))


def findings(*manifests):
    listed = json.loads(check(*manifests, flags=["-o", "json"]).stdout)["findings"]
    return [f"{finding['severity']}: {finding['object']}: {finding['message']}" for finding in listed]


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
    (finding,) = findings(job() | {"apiVersion": "apps/v1", "kind": "Deployment"})
    assert "queues only batch/v1 Jobs" in finding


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
