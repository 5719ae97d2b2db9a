import json

import pytest
from pydantic import ValidationError

from tests.api.manifests import cluster_queue, groups, job, manifest, model, workload
from tidegate.api import kinds
from tidegate.api.cluster_queue import ClusterQueue, ClusterQueueStatus
from tidegate.api.codec import describe_error, dump, parse, parse_json
from tidegate.api.meta import Condition, LabelSelector, Requirement, find_condition, is_true
from tidegate.api.pod import PodSpec, Taint, Toleration
from tidegate.api.timestamps import from_seconds, to_seconds
from tidegate.api.workload import Resize, Workload


def test_bytes_and_data_parse_to_the_same_model_and_survive_a_dump():
    data = workload(priority=0, active=False, status={"resize": {"target": 0, "forWorkload": "a/b"}})
    parsed = parse_json(Workload, json.dumps(data).encode())
    assert parsed == model(data) == model(kinds.WORKLOAD.manifest(parsed))
    assert parsed.status.resize == Resize(target=0, for_workload="a/b")


def test_a_quantity_is_kept_as_typed():
    queue = model(cluster_queue(resourceGroups=groups(a=4, b=0.5, c="4096Mi")))
    assert [quota.nominal_quota for quota in queue.spec.resource_groups[0].flavors[0].resources] == [
        "4",
        "0.5",
        "4096Mi",
    ]


def test_a_job_keeps_its_template_whole_and_may_have_no_creation_time_yet():
    data = job()
    data["metadata"]["creationTimestamp"] = None
    assert model(data).spec.template == data["spec"]["template"]
    assert model(data).metadata.creation_timestamp == ""


def test_a_dump_writes_zeros_and_required_fields_but_not_what_is_unset():
    status = ClusterQueueStatus(conditions=(Condition(type="Active", status="True"),))
    assert dump(status) == {
        "conditions": [{"type": "Active", "status": "True", "message": ""}],
        "pendingWorkloads": 0,
        "reservingWorkloads": 0,
        "admittedWorkloads": 0,
    }


def test_an_empty_selector_and_a_missing_one_stay_apart():
    assert dump(model(cluster_queue()))["spec"]["namespaceSelector"] == {}
    assert "namespaceSelector" not in dump(model(manifest("ClusterQueue")))["spec"]


def test_an_error_is_one_line_with_the_path_of_every_fault():
    with pytest.raises(ValidationError) as refusal:
        parse(ClusterQueue, cluster_queue(cpu={}, stopPolicy="Pause"))
    assert describe_error(refusal.value) == (
        "spec.resourceGroups[0].flavors[0].resources[0].nominalQuota: is required; "
        "spec.stopPolicy: must be 'None', 'Hold' or 'HoldAndDrain', not 'Pause'"
    )


def test_null_is_no_object():
    with pytest.raises(ValidationError):
        parse_json(Workload, b"null")


def test_a_kind_knows_its_paths_and_keeps_names_inside_them():
    assert kinds.POD.path() == "/api/v1/pods"
    assert kinds.JOB.path("team", "a/../b") == "/apis/batch/v1/namespaces/team/jobs/a%2F..%2Fb"
    assert kinds.COHORT.path("ignored", "all") == "/apis/kueue.x-k8s.io/v1beta2/cohorts/all"


def test_timestamps_are_whole_seconds_in_utc():
    assert to_seconds("1970-01-01T01:01:00.5+01:00") == 60.5
    assert from_seconds(60.9) == "1970-01-01T00:01:00Z"
    with pytest.raises(ValueError, match="no time zone"):
        to_seconds("1970-01-01T00:00:00")


def test_a_condition_is_true_only_if_it_is_there_and_says_so():
    conditions = (Condition(type="Admitted", status="False"), Condition(type="Evicted", status="True"))
    assert [is_true(conditions, name) for name in ("Admitted", "Evicted", "Finished")] == [False, True, False]
    assert find_condition(conditions, "Finished") is None


@pytest.mark.parametrize(
    ("key", "operator", "values", "matches"),
    [
        ("size", "In", ("8",), True),
        ("size", "NotIn", ("8",), False),
        ("zone", "NotIn", ("a",), True),
        ("zone", "Exists", (), False),
        ("zone", "DoesNotExist", (), True),
        ("size", "Gt", ("7",), True),
        ("size", "Lt", ("8",), False),
        ("size", "Gt", ("many",), False),
        ("size", "Near", ("8",), False),
    ],
)
def test_a_requirement_matches_as_in_kubernetes(key, operator, values, matches):
    assert Requirement(key=key, operator=operator, values=values).matches({"size": "8"}) is matches


def test_a_selector_needs_all_of_its_tests():
    selector = LabelSelector(match_labels={"a": "1"}, match_expressions=(Requirement(key="b", operator="Exists"),))
    assert [selector.matches(labels) for labels in ({"a": "1", "b": ""}, {"a": "1"}, {"b": ""})] == [True, False, False]
    assert LabelSelector().matches({})


def test_a_toleration_matches_by_key_value_and_effect():
    taint = Taint(key="spot", value="yes", effect="NoSchedule")
    assert Toleration(operator="Exists").tolerates(taint)
    assert Toleration(key="spot", value="yes").tolerates(taint)
    assert not Toleration(key="spot", value="no").tolerates(taint)
    assert not Toleration(key="spot", operator="Exists", effect="NoExecute").tolerates(taint)


def test_required_node_terms_are_found_under_the_affinity():
    terms = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "pool", "operator": "Exists"}]}]}
    spec = parse(PodSpec, {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}})
    assert spec.required_node_terms[0].match_expressions[0].key == "pool"
    assert PodSpec().required_node_terms == ()
