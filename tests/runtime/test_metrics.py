import asyncio
import math
from collections import Counter
from dataclasses import replace

from prometheus_client.parser import text_string_to_metric_families

from tidegate.runtime.metrics import Metrics, Origin
from tidegate.status.cohort_reports import CohortReport
from tidegate.status.local_queue_reports import LocalQueueReport
from tidegate.status.queues import QueueReport, QuotaRow
from tidegate.status.waits import Unadmitted

TEAM = QueueReport(
    name="team",
    cohort="all",
    status="active",
    pending_active=1,
    pending_inadmissible=2,
    reserving=4,
    admitted=3,
    pods_short=5,
    oldest_wait=60,
    weighted_share=250.0,
    allocated={"cpu": 2500},
    idle={"cpu": 7500},
    quotas=(QuotaRow("spot", "cpu", 8000, 2000, None, 2500, 1500),),
)
MAIN = LocalQueueReport(
    namespace="lab",
    name="main",
    cluster_queue="team",
    active=True,
    pending_active=1,
    pending_inadmissible=2,
    unadmitted={Unadmitted("NoReservation", "WaitingForQuota"): 3},
    reserving=4,
    admitted=3,
    finished=6,
    reserved={("spot", "cpu"): 2500},
    used={("spot", "cpu"): 1500},
    past_usage=0.5,
)
ALL = CohortReport("all", "", "all", quota=Counter({("spot", "cpu"): 8000}))
HIGH = Origin("team", "lab/main", "high")

# As in Kueue v0.19.2, without replica_role, which all have. Those of a LocalQueue also have name and namespace.
KUEUES_BY_LOCAL_QUEUE = {
    "pending_workloads": "status",
    "unadmitted_workloads": "cluster_queue reason underlying_cause",
    "reserving_active_workloads": "",
    "admitted_active_workloads": "",
    "finished_workloads": "",
    "status": "active",
    "resource_reservation": "flavor resource",
    "resource_usage": "flavor resource",
    "admission_fair_sharing_usage": "cluster_queue",
    "quota_reserved_workloads_total": "priority_class",
    "admitted_workloads_total": "priority_class",
    "finished_workloads_total": "priority_class",
    "evicted_workloads_total": "priority_class reason underlying_cause",
    "quota_reserved_wait_time_seconds_sum": "priority_class",
    "admission_wait_time_seconds_sum": "priority_class",
    "admission_checks_wait_time_seconds_sum": "priority_class",
    "ready_wait_time_seconds_sum": "priority_class",
    "admitted_until_ready_wait_time_seconds_sum": "priority_class",
}
KUEUES_BY_COHORT = {
    "info": "parent_cohort root_cohort",
    "weighted_share": "",
    "subtree_quota": "flavor resource",
    "subtree_resource_reservations": "flavor resource",
    "subtree_admitted_active_workloads": "",
    "subtree_admitted_workloads_total": "priority_class",
}


def busy_metrics():
    metrics = Metrics()
    metrics.role = "leader"
    metrics.reports = lambda: [TEAM, MAIN, ALL]
    metrics.is_reported = lambda _: True
    metrics.cohorts_above = lambda _: ["all"]
    metrics.usage = lambda: [(("lab", "main", "standard", "cpu"), 7.5)]
    metrics.attempt(0.01, admitted=True)
    metrics.quota_reserved(HIGH, 2)
    metrics.admitted(HIGH, 7, for_checks=5)
    metrics.ready(HIGH, 10, for_pods=3)
    metrics.finished(HIGH)
    metrics.evicted(HIGH._replace(priority_class="low"), "Preempted", "")
    metrics.preempted("other", "InCohortReclamation")
    metrics.resized("team", "grow")
    metrics.write_failed("Job")
    metrics.reviewed(0.001)
    return metrics


async def scrape(metrics):
    return b"".join(await metrics.texts())


def samples(text):
    return [sample for family in text_string_to_metric_families(text.decode()) for sample in family.samples]


def values(text, name, /, **labels):
    return [s.value for s in samples(text) if s.name == name and labels.items() <= s.labels.items()]


async def test_events_are_counted_under_kueues_names_and_labels():
    text = await scrape(busy_metrics())
    assert values(text, "kueue_admission_attempts_total", result="success", replica_role="leader") == [1]
    assert values(text, "kueue_quota_reserved_workloads_total", cluster_queue="team", priority_class="high") == [1]
    assert values(text, "kueue_admission_wait_time_seconds_sum", cluster_queue="team") == [7]
    assert values(
        text, "kueue_evicted_workloads_total", cluster_queue="team", reason="Preempted", priority_class="low"
    ) == [1]
    assert values(text, "kueue_preempted_workloads_total", preempting_cluster_queue="other") == [1]
    assert values(text, "tidegate_resizes_total", cluster_queue="team", direction="grow") == [1]


async def test_local_queues_and_cohorts_have_kueues_names_and_labels():
    found = {sample.name: {*sample.labels} for sample in samples(await scrape(busy_metrics()))}
    for name, own in KUEUES_BY_LOCAL_QUEUE.items():
        assert found[f"kueue_local_queue_{name}"] == {"name", "namespace", "replica_role", *own.split()}
    for name, own in KUEUES_BY_COHORT.items():
        assert found[f"kueue_cohort_{name}"] == {"cohort", "replica_role", *own.split()}


async def test_a_wait_counts_in_every_bucket_from_its_own():
    metrics = busy_metrics()
    metrics.quota_reserved(HIGH, 5)
    metrics.quota_reserved(HIGH, 1e6)
    text = await scrape(metrics)
    name = "kueue_local_queue_quota_reserved_wait_time_seconds"
    buckets = [values(text, f"{name}_bucket", le=bound) for bound in ("1", "2.5", "5", "10240", "+Inf")]
    assert buckets == [[0], [1], [2], [2], [3]]
    assert (values(text, f"{name}_count"), values(text, f"{name}_sum")) == ([3], [1_000_007])


async def test_an_odd_label_value_cannot_break_the_text():
    odd = 'a"b\\c\nd'
    metrics = busy_metrics()
    metrics.evicted(HIGH, odd, "")
    assert values(await scrape(metrics), "kueue_local_queue_evicted_workloads_total", reason=odd) == [1]


async def test_a_cohort_that_comes_back_counts_from_zero():
    metrics = busy_metrics()
    metrics.reports = list
    await scrape(metrics)
    metrics.reports = lambda: [ALL]
    assert values(await scrape(metrics), "kueue_cohort_subtree_admitted_workloads_total") == []


async def test_levels_are_in_whole_units():
    text = await scrape(busy_metrics())
    assert values(text, "kueue_cluster_queue_resource_reservation", cohort="all", flavor="spot") == [2.5]
    assert values(text, "kueue_cluster_queue_resource_usage", resource="cpu") == [1.5]
    assert values(text, "kueue_cluster_queue_borrowing_limit") == [2]
    assert values(text, "kueue_cluster_queue_lending_limit") == [math.inf]
    assert values(text, "kueue_pending_workloads", status="inadmissible") == [2]
    assert values(text, "kueue_cluster_queue_status") == [1, 0, 0]
    assert values(text, "tidegate_cluster_queue_idle", resource="cpu") == [7.5]
    assert values(text, "tidegate_pods_short") == [5]


async def test_a_deleted_queue_leaves_no_series_behind():
    metrics = busy_metrics()
    metrics.reports = list
    metrics.forget("team")
    left = samples(await scrape(metrics))
    assert {value for s in left for value in s.labels.values()} & {"team", "other"} == {"other"}
    metrics.forget("other")
    assert b"other" not in await scrape(metrics)


async def test_there_are_no_created_series():
    assert b"_created" not in await scrape(busy_metrics())


async def test_a_standby_reports_no_queues():
    metrics = busy_metrics()
    metrics.role = "follower"
    assert values(await scrape(metrics), "kueue_pending_workloads") == []
    assert values(await scrape(metrics), "tidegate_leader") == [0]


async def test_a_scrape_lets_other_work_run_between_queues_and_gives_the_same_text(monkeypatch):
    monkeypatch.setattr("tidegate.runtime.metrics.LONGEST_STALL", -1)
    monkeypatch.setattr("tidegate.runtime.metrics._SAMPLES_AT_ONCE", 3)
    metrics, order = busy_metrics(), []

    def queues():
        for name in "ab":
            order.append(name)
            asyncio.get_running_loop().call_soon(order.append, "other work")
            yield replace(TEAM, name=name)

    metrics.reports = queues
    text = await scrape(metrics)
    assert order == ["a", "other work", "b", "other work"]
    monkeypatch.undo()
    in_one_go = await scrape(metrics)
    ours = [[s for s in each.splitlines() if not s.startswith(b"process_")] for each in (text, in_one_go)]
    assert ours[0] == ours[1]
    assert text.count(b"# TYPE kueue_pending_workloads ") == 1
    assert values(text, "kueue_pending_workloads", status="inadmissible") == [2, 2]
