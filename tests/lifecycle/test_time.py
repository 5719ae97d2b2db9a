"""What the rules of time keep in the API objects, and read from them."""

from tests.lifecycle.story import Story, quota
from tidegate.api import kinds, names
from tidegate.api.quantity import parse_quantity
from tidegate.status.queue_writer import QueueStatusWriter
from tidegate.status.queues import cluster_queue_status
from tidegate.status.usage import WRITES_PER_SECOND

BACKFILL = {names.BACKFILL_ANNOTATION: "true"}
BY_USAGE = {"admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"}}
HISTORY = {"usageHalfLifeTime": "100s", "usageSamplingInterval": "1s"}


def limit(seconds):
    return {names.MAX_EXEC_TIME_LABEL: str(seconds)}


def reserving(**first):
    story = Story(cpu=5)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"reserveAfterSeconds": 1})
    story.submit("first", 3, completions=3, **first)
    story.submit("big", 5)
    return story


def test_a_loan_stays_one_through_growth_a_restart_and_its_owners_edits():
    story = reserving()
    story.submit("filler", 3, least=1, annotations=BACKFILL)
    assert story.told("filler") == ["Started with 2 of 3 pods in ClusterQueue q, all on loan"]
    story.succeed("first", 1)
    assert story.running() == {"first": 2, "filler": 3}
    story.edit(kinds.JOB, "filler", metadata={"annotations": {names.BACKFILL_ANNOTATION: None}})
    story.restart()
    story.succeed("first", 2)
    story.pods_stop()
    assert (story.running(), story.condition("filler", "Preempted")) == ({"big": 5}, ("True", "Loan"))


def test_a_limit_passes_no_reservation_while_an_admission_check_can_put_it_off():
    story = reserving(labels=limit(3600))
    story.submit("brief", 1, labels=limit(60))
    story.require_check()
    story.submit("checked", 1, labels=limit(60))
    assert (story.running(), story.charged()) == ({"first": 3, "brief": 1}, 4)


def test_the_minimum_run_time_counts_from_the_admission_and_not_from_the_quota():
    story = Story()
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"minRunSeconds": 100})
    story.require_check()
    story.submit("low", 4)
    story.wait(500)
    story.answer_check("low", "Ready")
    story.submit("high", 4, urgent=True)
    story.wait(90)
    assert story.running() == {"low": 4}
    story.wait(10)
    assert story.condition("low", "Preempted") == ("True", "InClusterQueue")


def write_statuses(story, seconds):
    """Returns how many LocalQueue statuses were written."""
    writer, written = QueueStatusWriter(story.state, lambda _: None), 0
    for _ in range(seconds):
        while writer.due_at <= story.api.now:
            if write := writer.next(story.api.now):
                story.api.patch(write.kind, write.target.name, write.body)
                written += write.kind is kinds.LOCAL_QUEUE
        story.wait(1)
    return written


def consumed(story, name):
    stored = story.api.get(kinds.LOCAL_QUEUE, name).status.fair_sharing.admission_fair_sharing_status
    return parse_quantity(stored.consumed_resources["cpu"])


def test_past_usage_survives_a_restart():
    story = Story(admission_fair_sharing=HISTORY)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=BY_USAGE)
    story.create(kinds.LOCAL_QUEUE, "light", spec={"clusterQueue": "q"})
    story.submit("first", 4, completions=4)
    story.submit("older", 4)
    story.submit("newer", 4, labels={names.QUEUE_LABEL: "light"})
    story.wait(91)
    write_statuses(story, 1)
    assert consumed(story, "q") == 2014  # one half-life of 4 cpu, and half of the admission's 28m
    story.restart()
    story.succeed("first", 4)
    assert story.running() == {"newer": 4}


def test_past_usage_is_written_at_a_bounded_rate():
    story, queues = Story(admission_fair_sharing=HISTORY), 25
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=BY_USAGE | quota(queues))
    for name in map("local-{}".format, range(queues)):
        story.create(kinds.LOCAL_QUEUE, name, spec={"clusterQueue": "q"})
        story.submit(name, 1, labels={names.QUEUE_LABEL: name})
    write_statuses(story, 2)
    before = consumed(story, "local-0")
    assert queues < write_statuses(story, 20) <= 20 * WRITES_PER_SECOND
    assert consumed(story, "local-0") > before


def test_a_queue_says_so_if_its_usage_is_not_counted():
    story = Story()
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=BY_USAGE)
    status = cluster_queue_status(story.api.get(kinds.CLUSTER_QUEUE, "q"), story.state, story.api.now)
    assert [(each.type, each.status) for each in status.conditions] == [("Active", "True"), ("UsageCounted", "False")]


def test_a_local_queue_that_has_used_nothing_says_zero():
    story = Story(admission_fair_sharing=HISTORY)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=BY_USAGE)
    write_statuses(story, 2)
    assert consumed(story, "q") == 0
