"""The metrics of LocalQueues and cohorts, and the oldest wait, as the core's own writes move them."""

import math

import pytest

from tests.lifecycle.story import Story, job, quota
from tests.properties.world import NAMESPACE
from tests.runtime.test_metrics import scrape, values
from tidegate.api import kinds, names
from tidegate.runtime.metrics import Metrics
from tidegate.runtime.write_reports import report_changes
from tidegate.status.reporter import Reporter

OLDEST = "tidegate_cluster_queue_oldest_wait_seconds"


class MeteredStory(Story):
    def restart(self):
        super().restart()
        self.metrics = Metrics()
        self.metrics.read_from(Reporter(self.state), lambda: self.api.now)
        reconciler = self._process.reconciler
        succeeded = reconciler.succeeded

        def report(task, result, now):
            report_changes(task, result, self.metrics, now)
            succeeded(task, result, now)

        reconciler.succeeded = report

    async def read(self, metric, **labels):
        return values(await scrape(self.metrics), metric, **labels)

    async def local(self, metric, name="q", **labels):
        return await self.read(f"kueue_local_queue_{metric}", name=name, namespace=NAMESPACE, **labels)


async def test_local_queues_of_one_cluster_queue_are_counted_apart():
    story = MeteredStory()
    story.create(kinds.LOCAL_QUEUE, "other", spec={"clusterQueue": "q"})
    story.submit("runs", 3)
    story.submit("waits", 2, labels={names.QUEUE_LABEL: "other"})
    assert await story.local("resource_usage", flavor="any", resource="cpu") == [3]
    assert await story.local("resource_usage", "other") == [0]
    assert await story.local("admitted_workloads_total") == [1]
    assert await story.local("pending_workloads") == [0, 0]
    assert await story.local("pending_workloads", "other", status="inadmissible") == [1]
    assert await story.local("unadmitted_workloads", "other", reason="NoReservation", cluster_queue="q") == [1]


async def test_those_behind_the_head_of_a_strict_queue_are_active():
    story = MeteredStory()
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"queueingStrategy": "StrictFIFO"})
    story.create(kinds.LOCAL_QUEUE, "other", spec={"clusterQueue": "q"})
    story.submit("runs", 3)
    story.submit("head", 4)
    story.submit("behind", 1, labels={names.QUEUE_LABEL: "other"})
    assert await story.local("pending_workloads") == [0, 1]
    assert await story.local("pending_workloads", "other") == [1, 0]


async def test_each_step_of_a_start_is_timed():
    story = MeteredStory()
    story.require_check()
    story.pods_get_ready = False
    story.submit("job", 1)
    story.wait(97)
    assert await story.local("unadmitted_workloads", reason="UnsatisfiedAdmissionChecks", underlying_cause="") == [1]
    assert await story.local("resource_reservation") == [1]
    assert await story.local("resource_usage") == [0]
    story.answer_check("job", "Ready")
    story.wait(47)
    story.pods_get_ready = True
    story.wait()
    expected = {
        "quota_reserved": 0,
        "admission_checks": 100,
        "admission": 100,
        "admitted_until_ready": 50,
        "ready": 150,
    }
    for step, seconds in expected.items():
        assert await story.local(f"{step}_wait_time_seconds_sum") == [seconds], step
        assert await story.local(f"{step}_wait_time_seconds_count") == [1], step


async def test_the_wait_of_a_preempted_workload_begins_anew():
    story = MeteredStory()
    story.submit("victim", 4)
    story.wait(1000)
    story.submit("urgent", 4, urgent=True)
    story.pods_stop()
    assert await story.local("evicted_workloads_total", reason="Preempted", priority_class="") == [1]
    assert await story.local("admitted_workloads_total", priority_class="urgent") == [1]
    assert await story.read(OLDEST) == [pytest.approx(6, abs=3)]


async def test_the_oldest_wait_leaves_out_what_is_deactivated_or_held():
    story = MeteredStory()
    story.submit("runs", 4)
    assert await story.read(OLDEST) == [0]
    story.api.create(kinds.JOB, job("held", 1, annotations={names.HOLD_ANNOTATION: "true"}))
    story.submit("first", 1)
    story.wait(97)
    story.submit("second", 1)
    assert await story.read(OLDEST) == [103]
    story.edit_workload("first", spec={"active": False})
    assert await story.read(OLDEST) == [6]


async def test_a_released_workload_has_not_waited_while_it_was_held():
    story = MeteredStory()
    story.submit("runs", 4)
    story.submit("held", 1, annotations={names.HOLD_ANNOTATION: "true"})
    story.wait(100_000)
    assert await story.read(OLDEST) == [0]
    story.edit(kinds.JOB, "held", metadata={"annotations": {names.HOLD_ANNOTATION: None}})
    assert await story.read(OLDEST) == [3]
    story.wait(10)
    assert await story.read(OLDEST) == [13]


async def test_a_stopped_local_queue_is_not_active():
    story = MeteredStory()
    assert await story.local("status", active="True") == [1]
    story.edit(kinds.LOCAL_QUEUE, "q", spec={"stopPolicy": "Hold"})
    assert await story.local("status") == [0, 1, 0]


@pytest.mark.parametrize(
    "settings",
    [
        {"metrics": {"localQueueMetrics": {"enable": False}}},
        {"metrics": {"localQueueMetrics": {"localQueueSelector": {"matchLabels": {"metrics": "yes"}}}}},
        {"featureGates": {"LocalQueueMetrics": False}},
    ],
)
async def test_a_local_queue_that_is_left_out_has_no_series(settings):
    story = MeteredStory(**settings)
    story.submit("job", 1)
    assert await story.read("kueue_admitted_workloads_total") == [1]
    assert b"\nkueue_local_queue_" not in await scrape(story.metrics)


@pytest.mark.parametrize(("weights", "per_score"), [({}, 1), ({"cpu": 3}, 1 / 1000)])
async def test_past_usage_is_the_figure_by_which_the_scheduler_orders(weights, per_score):
    story = MeteredStory(admissionFairSharing={"usageHalfLifeTime": "10m", "resourceWeights": weights})
    assert await story.local("admission_fair_sharing_usage") == []
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"}})
    story.edit(kinds.LOCAL_QUEUE, "q", spec={"fairSharing": {"weight": "2"}})
    story.submit("job", 2)
    score = story.state.scheduler.queues["q"].past_usage.score(f"{NAMESPACE}/q")
    assert score > 0
    assert await story.local("admission_fair_sharing_usage") == [pytest.approx(score * per_score)]
    story.edit(kinds.LOCAL_QUEUE, "q", spec={"fairSharing": {"weight": "0"}})
    assert await story.local("admission_fair_sharing_usage") == [math.inf]


async def test_a_cohort_sums_up_what_is_below_it():
    story = MeteredStory()
    story.create(kinds.COHORT, "all", spec={"parentName": "top"} | quota(10, lendingLimit=12))
    story.queue("lender", quota(8, lendingLimit=1))
    story.queue("cousin", quota(2) | {"cohortName": "top"})
    story.submit("mine", 3)
    story.submit("theirs", 1, labels={names.QUEUE_LABEL: "cousin"})
    assert await story.read("kueue_cohort_info", cohort="all", parent_cohort="top", root_cohort="top") == [1]
    assert await story.read("kueue_cohort_info", cohort="top", parent_cohort="", root_cohort="top") == [1]
    expected = {
        "quota": [10 + 4 + 1, 12 + 2],
        "resource_reservations": [3, 4],
        "admitted_active_workloads": [1, 2],
        "admitted_workloads_total": [1, 2],
    }
    for metric, of_all_and_top in expected.items():
        assert await story.read(f"kueue_cohort_subtree_{metric}") == of_all_and_top, metric
    assert story.state.scheduler.cohorts["top"].total == {("any", "cpu"): 14_000}


async def test_a_cohort_that_is_no_longer_named_or_is_in_a_cycle_has_no_series():
    story = MeteredStory()
    story.submit("job", 1)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"cohortName": "a"})
    assert b'cohort="all"' not in await scrape(story.metrics)
    story.create(kinds.COHORT, "a", spec={"parentName": "b"})
    story.create(kinds.COHORT, "b", spec={"parentName": "a"})
    assert b"\nkueue_cohort_" not in await scrape(story.metrics)
