"""A Workload's status names no Workload of another namespace, and the controller still knows which is meant."""

import pytest

from tidegate.api.meta import ObjectMeta
from tidegate.api.workload import Workload, WorkloadSpec
from tidegate.scheduling import scale_up_key
from tidegate.state.references import WorkloadReferences


def workload(uid):
    return Workload(metadata=ObjectMeta(uid=uid), spec=WorkloadSpec())


@pytest.mark.parametrize("key", ["theirs/train", scale_up_key("theirs/train")])
def test_a_reference_across_namespaces_has_no_name_and_leads_back(key):
    references = WorkloadReferences()
    references.replace("theirs/train", workload("1234"))
    reference = references.to(key, stored_on="mine/victim")
    assert reference == key.replace("theirs/train", "1234")
    assert references.resolve(reference) == key
    assert references.to(key, stored_on="theirs/victim") == key

    references.replace("theirs/train", workload("5678"))
    assert references.resolve(reference) == reference


def test_a_name_that_an_earlier_release_has_stored_still_leads_to_its_workload():
    references = WorkloadReferences()
    references.replace("theirs/train", workload("1234"))
    assert references.resolve("theirs/train") == "theirs/train"
    assert references.resolve(None) == ""
