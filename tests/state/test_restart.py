"""After a restart, freed quota goes to the Workload that it was freed for, but only once."""

import pytest

from tests.lifecycle.story import Story, quota
from tidegate.api import kinds
from tidegate.api.configuration import Configuration
from tidegate.api.timestamps import from_seconds
from tidegate.scheduling import Admit
from tidegate.state.cluster import ClusterState


@pytest.mark.parametrize(("evicted_since", "admitted"), [(False, "preemptor"), (True, "older")])
def test_freed_quota_goes_to_its_preemptor_unless_that_has_had_it(evicted_since, admitted):
    story = Story(cpu=0)
    story.handmade("victim", 9)
    story.handmade("older", 4)
    story.wait()
    story.handmade("preemptor", 4)
    api = story.api
    resize = {"forWorkload": "team/preemptor", "since": from_seconds(api.now)}
    api.patch(kinds.WORKLOAD, "victim", {"status": {"resize": resize}})
    if evicted_since:
        eviction = {"type": "Evicted", "status": "True", "lastTransitionTime": from_seconds(api.now + 1)}
        api.patch(kinds.WORKLOAD, "preemptor", {"status": {"conditions": [eviction]}})
    api.patch(kinds.CLUSTER_QUEUE, "q", {"spec": quota(4)})

    state = ClusterState(Configuration())
    for kind, objects in api.objects.items():
        for name in objects:
            state.store.put(api.get(kind, name))
    state.catch_up(api.now + 2)
    decisions = state.scheduler.decide(api.now + 2)
    assert [decision.key for decision in decisions if isinstance(decision, Admit)] == [f"team/{admitted}"]
