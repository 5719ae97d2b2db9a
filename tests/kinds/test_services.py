"""Which jobs never end by themselves."""

import pytest

from tests.kinds.operators import KINDS, manifest
from tests.pods.cluster import pod, serving
from tidegate.api import names
from tidegate.api.codec import parse
from tidegate.integrations.frameworks import Frameworks
from tidegate.integrations.pods.member import QUEUED_POD
from tidegate.integrations.pods.serving import DEPLOYMENT
from tidegate.integrations.pods.stateful_set import STATEFUL_SET

CASES = {
    "a plain Pod": (QUEUED_POD, pod("p"), False),
    "a Deployment's pod": (QUEUED_POD, pod("p", annotations={names.SUSPENDING_PARENT_ANNOTATION: "deployment"}), True),
    "a group": (QUEUED_POD, pod("p", group="g", of=1), False),
    "a serving group": (
        QUEUED_POD,
        pod("p", group="g", of=1, annotations={names.GROUP_SERVING_ANNOTATION: "true"}),
        True,
    ),
    "a Deployment": (DEPLOYMENT, serving("s", 1), True),
    "a StatefulSet": (STATEFUL_SET, serving("s", 1), True),
    "a RayCluster": (KINDS["RayCluster"], manifest("RayCluster"), True),
    "a RayService": (KINDS["RayService"], manifest("RayService"), True),
    "a RayJob": (KINDS["RayJob"], manifest("RayJob"), False),
    "a JobSet": (KINDS["JobSet"], manifest("JobSet"), False),
}


@pytest.mark.parametrize(("kind", "body", "is_service"), CASES.values(), ids=CASES)
def test_only_what_has_no_end_of_its_own_is_a_service(kind, body, is_service):
    assert Frameworks().read([parse(kind.model, body)]).is_service is is_service
