"""For how long a pod occupies quota."""

import pytest

from tidegate.api import names
from tidegate.api.codec import parse
from tidegate.api.pod import Pod
from tidegate.api.timestamps import from_seconds
from tidegate.state.jobs import PodIndex

DELETED_AT = 1000


def pod(phase="Running", **metadata):
    return parse(
        Pod,
        {
            "metadata": {"name": "pod", "labels": {names.CONTROLLER_UID_LABEL: "job"}} | metadata,
            "status": {"phase": phase},
        },
    )


@pytest.mark.parametrize(("phase", "live"), [("Pending", 1), ("Running", 1), ("Succeeded", 0), ("Failed", 0)])
def test_a_pod_counts_until_it_ends_even_without_an_owner(phase, live):
    index = PodIndex(stop_timeout=600)
    index.put(pod())
    index.put(pod(phase))
    assert index.of("job", DELETED_AT).live == live


@pytest.mark.parametrize(("grace", "given_up_after"), [(20, 50), (3600, 600)])
def test_a_deleted_pod_counts_until_30_s_past_its_grace_period_or_the_timeout(grace, given_up_after):
    index = PodIndex(stop_timeout=600)
    index.put(pod(deletionTimestamp=from_seconds(DELETED_AT + grace), deletionGracePeriodSeconds=grace))
    assert [index.of("job", DELETED_AT + given_up_after + offset).live for offset in (-1, 0)] == [1, 0]
