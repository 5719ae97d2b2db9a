"""For how long a pod occupies quota."""

import pytest

from tidegate.api import names
from tidegate.api.codec import parse
from tidegate.api.configuration import Configuration
from tidegate.api.live_pod import Pod
from tidegate.api.timestamps import from_seconds
from tidegate.integrations.frameworks import Frameworks
from tidegate.state.owners import OwnerIndex
from tidegate.state.pods import PodIndex

DELETED_AT = 1000


def pod(phase="Running", status=None, **metadata):
    return parse(
        Pod,
        {
            "metadata": {"name": "pod", "namespace": "team", "labels": {names.CONTROLLER_UID_LABEL: "job"}} | metadata,
            "status": {"phase": phase} | (status or {}),
        },
    )


@pytest.mark.parametrize(("phase", "live"), [("Pending", 1), ("Running", 1), ("Succeeded", 0), ("Failed", 0)])
def test_a_pod_counts_until_it_ends_even_without_an_owner(phase, live):
    index = PodIndex(600, OwnerIndex(Frameworks()))
    index.put(pod())
    index.put(pod(phase))
    assert index.of("team/workload", "job", DELETED_AT, ()).live == live


@pytest.mark.parametrize(("grace", "given_up_after"), [(20, 50), (3600, 600)])
def test_a_deleted_pod_counts_until_30_s_past_its_grace_period_or_the_timeout(grace, given_up_after):
    index = PodIndex(600, OwnerIndex(Frameworks()))
    index.put(pod(deletionTimestamp=from_seconds(DELETED_AT + grace), deletionGracePeriodSeconds=grace))
    assert [index.of("team/workload", "job", DELETED_AT + given_up_after + offset, ()).live for offset in (-1, 0)] == [
        1,
        0,
    ]


def test_by_default_a_deleted_pod_counts_for_all_of_its_grace_period():
    index = PodIndex(Configuration().pod_stop_timeout, OwnerIndex(Frameworks()))
    index.put(pod(deletionTimestamp=from_seconds(DELETED_AT + 3600), deletionGracePeriodSeconds=3600))
    assert [index.of("team/workload", "job", DELETED_AT + after, ()).live for after in (3629, 3630)] == [1, 0]


def test_a_pod_in_another_namespace_does_not_count_whatever_its_labels():
    index = PodIndex(None, OwnerIndex(Frameworks()))
    index.put(pod(namespace="other"))
    assert index.of("team/workload", "job", DELETED_AT, ()).live == 0


def waiting(reason, message=""):
    return [{"state": {"waiting": {"reason": reason, "message": message}}}]


UNSCHEDULABLE = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no GPU"}


@pytest.mark.parametrize(
    ("status", "trouble"),
    [
        ({"conditions": [UNSCHEDULABLE]}, ("Unschedulable", "no GPU")),
        ({"containerStatuses": waiting("ImagePullBackOff", "no such tag")}, ("ImagePullBackOff", "no such tag")),
        ({"initContainerStatuses": waiting("CrashLoopBackOff", "pod=a")}, ("CrashLoopBackOff", "")),
        ({}, ("NotReady", "")),
    ],
)
def test_a_pod_that_is_not_ready_has_a_cause_until_it_is(status, trouble):
    index = PodIndex(None, OwnerIndex(Frameworks()))
    index.put(pod(status=status))
    counts = index.of("team/workload", "job", DELETED_AT, ())
    assert (counts.ready, counts.troubles) == (0, {trouble: 1})
    assert index.put(pod(status={"conditions": [{"type": "Ready", "status": "True"}]})) == {"job"}  # it may grow now
    counts = index.of("team/workload", "job", DELETED_AT, ())
    assert (counts.ready, counts.troubles) == (1, {})
