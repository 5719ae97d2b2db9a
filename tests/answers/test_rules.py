"""The answers follow the scheduler's finer rules."""

import pytest

from tests.answers.plays import cluster, fit, job, manifest, queue
from tests.answers.test_why import ask
from tests.api.manifests import model

ALL = {"cohortName": "all", "preemption": {}}
FAIR = {"preemptionStrategies": ["LessThanOrEqualToFinalShare"]}


def test_a_lower_minimum_is_offered_only_as_far_as_a_blocked_head_leaves_quota_to_borrow():
    queues = queue(1, **ALL) + queue(4, "strict", queueingStrategy="StrictFIFO", **ALL)
    answer = ask("mine", queues, job("running", 2, queue="strict"), job("head", 4, queue="strict"), job("mine", 4))
    assert [remedy.partition(": ")[2] for remedy in answer.remedies] == ['"1". It would start with 1 pod.']


@pytest.mark.parametrize(("pods", "verdict"), [(3, "could be preempted"), (5, "no larger a share")])
def test_under_fair_sharing_a_holder_is_within_reach_only_if_its_share_is_larger(pods, verdict):
    reclaiming = ALL | {"preemption": {"reclaimWithinCohort": "Any"}}
    queues = queue(0, **reclaiming) + queue(0, "other", **ALL) + queue(5, "lender", **ALL)
    answer = ask("mine", queues, job("holder", 4, queue="other"), job("mine", pods), fairSharing=FAIR)
    assert verdict in answer.shortages[0].holders[0].verdict


def test_quota_that_hidden_jobs_hold_is_not_offered():
    *others, cluster_queue, local_queue = queue(4)
    held = {"flavorsReservation": [{"name": "standard", "resources": [{"name": "cpu", "total": "3"}]}]}
    cluster_queue = manifest("ClusterQueue", "main", spec=cluster_queue["spec"], status=held)
    seen = cluster([*others, cluster_queue, local_queue], hidden={"Job", "Workload"})
    (answer,) = fit([model(job("mine", 4, minimum=1))], seen.snapshot)
    assert (answer.starts, answer.pods) == ("yes", 1)
