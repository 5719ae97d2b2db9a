import asyncio
import math
from dataclasses import replace

from prometheus_client.parser import text_string_to_metric_families

from tidegate.runtime.metrics import Metrics
from tidegate.status.queues import QueueReport, QuotaRow

TEAM = QueueReport(
    name="team",
    cohort="all",
    status="active",
    pending_active=1,
    pending_inadmissible=2,
    reserving=4,
    admitted=3,
    pods_short=5,
    weighted_share=250.0,
    allocated={"cpu": 2500},
    idle={"cpu": 7500},
    quotas=(QuotaRow("spot", "cpu", 8000, 2000, None, 2500, 1500),),
)


def busy_metrics():
    metrics = Metrics()
    metrics.role, metrics.queues = "leader", lambda: [TEAM]
    metrics.usage = lambda: [(("lab", "main", "standard", "cpu"), 7.5)]
    metrics.attempt(0.01, admitted=True)
    metrics.quota_reserved("team", "high")
    metrics.admitted("team", "high", 7)
    metrics.evicted("team", "Preempted", "", "low")
    metrics.preempted("other", "InCohortReclamation")
    metrics.resized("team", "grow")
    metrics.write_failed("Job")
    metrics.reviewed(0.001)
    return metrics


def samples(text):
    return [sample for family in text_string_to_metric_families(text.decode()) for sample in family.samples]


def values(text, name, **labels):
    return [s.value for s in samples(text) if s.name == name and labels.items() <= s.labels.items()]


async def test_events_are_counted_under_kueues_names_and_labels():
    text = await busy_metrics().scrape()
    assert values(text, "kueue_admission_attempts_total", result="success", replica_role="leader") == [1]
    assert values(text, "kueue_quota_reserved_workloads_total", cluster_queue="team", priority_class="high") == [1]
    assert values(text, "kueue_admission_wait_time_seconds_sum", cluster_queue="team") == [7]
    assert values(
        text, "kueue_evicted_workloads_total", cluster_queue="team", reason="Preempted", priority_class="low"
    ) == [1]
    assert values(text, "kueue_preempted_workloads_total", preempting_cluster_queue="other") == [1]
    assert values(text, "tidegate_resizes_total", cluster_queue="team", direction="grow") == [1]


async def test_levels_are_in_whole_units():
    text = await busy_metrics().scrape()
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
    metrics.queues = list
    metrics.forget("team")
    left = samples(await metrics.scrape())
    assert {value for s in left for value in s.labels.values()} & {"team", "other"} == {"other"}
    metrics.forget("other")
    assert b"other" not in await metrics.scrape()


async def test_there_are_no_created_series():
    assert b"_created" not in await busy_metrics().scrape()


async def test_a_standby_reports_no_queues():
    metrics = busy_metrics()
    metrics.role = "follower"
    assert values(await metrics.scrape(), "kueue_pending_workloads") == []
    assert values(await metrics.scrape(), "tidegate_leader") == [0]


async def test_a_scrape_lets_other_work_run_between_queues_and_gives_the_same_text(monkeypatch):
    monkeypatch.setattr("tidegate.runtime.metrics.LONGEST_STALL", -1)
    monkeypatch.setattr("tidegate.runtime.metrics._SAMPLES_AT_ONCE", 3)
    metrics, order = busy_metrics(), []

    def queues():
        for name in "ab":
            order.append(name)
            asyncio.get_running_loop().call_soon(order.append, "other work")
            yield replace(TEAM, name=name)

    metrics.queues = queues
    text = await metrics.scrape()
    assert order == ["a", "other work", "b", "other work"]
    monkeypatch.undo()
    in_one_go = await metrics.scrape()
    ours = [[s for s in each.splitlines() if not s.startswith(b"process_")] for each in (text, in_one_go)]
    assert ours[0] == ours[1]
    assert text.count(b"# TYPE kueue_pending_workloads ") == 1
    assert values(text, "kueue_pending_workloads", status="inadmissible") == [2, 2]
