import pytest

from tests.answers.plays import cluster, job, play, queue
from tests.api.manifests import groups, model
from tidegate.answers.snapshot import Model, Snapshot
from tidegate.answers.status import status
from tidegate.api.configuration import Configuration


def test_gauges_show_what_is_kept_borrowed_and_idle():
    keeper = queue(
        6, "keeper", cohortName="all", resourceGroups=groups("standard", cpu={"nominalQuota": 6, "guarantee": 2})
    )
    (cohort,) = status(cluster(keeper + queue(2, cohortName="all"), job("mine", 5)), None).queues
    gauges = {branch.name: branch.quotas[0] for branch in (cohort, *cohort.members)}
    assert {name: (g.used, g.guarantee, g.nominal, g.borrowed, g.capability, g.idle) for name, g in gauges.items()} == {
        "all": ("5", "0", "8", "0", "8", "1"),
        "keeper": ("0", "2", "6", "0", "8", "3"),
        "main": ("5", "0", "2", "3", "6", "1"),
    }


def test_the_line_is_the_order_in_which_jobs_then_start():
    gentle = {"cohortName": "all", "preemption": {}}
    queues = queue(0, "a", **gentle) + queue(0, "b", **gentle) + queue(1, "lender", **gentle)
    jobs = [
        job("blocker", queue="lender", at=1),
        job("old", queue="b", at=2),
        job("new", queue="a", at=3),
        job("fix", queue="a", at=4, urgent=True),
        job("owner", queue="lender", at=5),
    ]
    played = play(queues, *jobs)["jobs"]
    started = sorted(played, key=lambda name: played[name]["events"][0]["at"])
    shown = [each.job.removeprefix("default/") for each in status(cluster(queues, *jobs), None).waiting]
    assert shown == started[1:] == ["owner", "fix", "old", "new"]


def test_asking_leaves_the_usage_as_they_were():
    asked = cluster(queue(2), job("first", 2), job("second", 2), job("third", 1))
    assert status(asked, None) == status(asked, None)
    assert asked.view.quota_tree(asked.view.queue("main").tree).used == {("standard", "cpu"): 2000}


def test_a_namespace_sees_only_the_queues_that_it_leads_to():
    model = cluster(queue(2), job("mine"))
    assert [len(status(model, namespace).queues) for namespace in ("default", "other")] == [1, 0]


@pytest.mark.parametrize(
    ("hidden", "shown"), [("Node", 1), ("Namespace", 1), ("ClusterQueue", 1), ("Job", 0), ("LocalQueue", 0)]
)
def test_another_namespaces_jobs_are_shown_to_whoever_may_list_them(hidden, shown):
    queues = queue(1, namespaceSelector={"matchLabels": {"team": "true"}})
    theirs = job("theirs", suspend=True)
    theirs["metadata"]["uid"] = "1"
    objects = [model(each) for each in (*queues, theirs)]
    snapshot = Snapshot(objects, Configuration(), now=1000, namespace="mine", hidden=frozenset([hidden]))
    assert len(status(Model(snapshot), None).waiting) == shown
