"""With no resource weights, past usage counts as shares of the quota."""

import pytest

from tests.lifecycle.story import Story
from tests.lifecycle.test_time import BY_USAGE, HISTORY
from tidegate.api import kinds, names
from tidegate.api.timestamps import from_seconds

GPU = "nvidia.com/gpu"
QUOTA = {"cpu": 1, "memory": "1Ti", GPU: 8}


def quotas(amounts):
    flavor = {"name": "any", "resources": [{"name": name, "nominalQuota": amount} for name, amount in amounts.items()]}
    return {"resourceGroups": [{"coveredResources": [*amounts], "flavors": [flavor]}]}


def first_to_start(consumed, *, own=QUOTA, lent=None, **settings):
    """Which of the LocalQueues gets the one cpu, from the consumption in their statuses, as 0.2.0 stored it too."""
    story = Story(admission_fair_sharing=HISTORY | settings)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=BY_USAGE | quotas(own) | {"stopPolicy": "Hold"})
    if lent:
        story.queue("lender", quotas(lent))
    for name, amounts in consumed.items():
        stored = {"consumedResources": amounts, "lastUpdate": from_seconds(story.api.now)}
        status = {"fairSharing": {"weightedShare": 0, "admissionFairSharingStatus": stored}}
        story.create(kinds.LOCAL_QUEUE, name, spec={"clusterQueue": "q"}, status=status)
        story.submit(name, 1, labels={names.QUEUE_LABEL: name})
    story.restart()
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"stopPolicy": "None"})
    (started,) = story.running()
    return started


USED = {"trains": {GPU: "8", "memory": "16Gi"}, "reads": {GPU: "1", "memory": "64Gi"}}


def test_memory_does_not_swamp_gpus():
    assert first_to_start(USED) == "reads"


@pytest.mark.parametrize(("memory", "first"), [("200Gi", "memory"), ("300Gi", "gpus")])
def test_equal_shares_count_alike(memory, first):
    assert first_to_start({"gpus": {GPU: "2"}, "memory": {"memory": memory}}) == first


def test_a_queue_that_only_borrows_counts_shares_of_what_it_could_get():
    assert first_to_start(USED, own=dict.fromkeys(QUOTA, 0), lent=QUOTA) == "reads"


def test_a_resource_that_the_queue_no_longer_has_counts_for_nothing():
    assert first_to_start({"new": {GPU: "1"}, "old": {"example.com/fpga": "100"}}) == "old"


def test_weights_count_units_as_in_kueue():
    assert first_to_start(USED, resourceWeights={"cpu": 1}) == "trains"
