"""No answer says that a stop is happening when it is not, and each says what to do about it."""

import pytest

from tests.answers.plays import fit
from tests.kinds.operators import KindsStory
from tests.lifecycle.story import Story, job
from tests.lifecycle.test_misbehaviour import add_to_each_pod, container, copy_a_pod, pass_time, refusing
from tests.pods.story import PodStory
from tests.pods.test_groups import URGENT
from tests.pods.test_topology import PodsOnNodes
from tidegate.answers.lookup import find
from tidegate.answers.page import Views, with_history
from tidegate.answers.snapshot import Model, Snapshot
from tidegate.answers.status import status
from tidegate.answers.why import why
from tidegate.answers.wording import holder_lines, sentences
from tidegate.api import kinds, names
from tidegate.api.codec import parse

NAMESPACE = "team"
OWN_NAMESPACE = {"hidden": frozenset(["ClusterQueue", "Job", "Workload"]), "pods_read": "none"}


def seen(story, hidden=frozenset(), pods_read="all"):
    read = [kind for kind in story.api.objects if pods_read != "none" or kind is not kinds.POD]
    objects = [story.api.get(kind, name) for kind in read for name in story.api.objects[kind]]
    return Model(Snapshot(objects, story.state.configuration, story.api.now, NAMESPACE, hidden, pods_read))


def told(story, name, **sight):
    model = seen(story, **sight)
    answer = why(find(name, model), model)
    return " ".join([answer.summary, *sentences(answer), *holder_lines(answer), *answer.remedies])


def states(story):
    answer = status(seen(story), None)
    return {each.job.removeprefix("team/"): each.state for each in (*answer.running, *answer.waiting)}


def ignoring(**options):
    """A queue that is full of a Job whose pods nobody deletes."""
    story = Story()
    story.submit("deaf", 4, **options)
    story.job_controller_runs = False
    return story


def assert_no_promise(words):
    assert not any(promise in words for promise in ("should start", "stopping already", "pods are stopping")), words
    assert not words.startswith(("is stopping", "is shrinking")), words


def test_a_stop_that_is_happening_is_called_so():
    story = Story()
    story.submit("victim", 4)
    story.submit("urgent", 2, urgent=True)
    story.wait(120)
    assert states(story) == {"victim": "stopping", "urgent": "waiting"}
    assert "It should start once other pods have stopped" in told(story, "urgent")


@pytest.mark.parametrize("seconds", [15, 90, 900])
@pytest.mark.parametrize("least", [None, 1])
def test_a_stop_that_deletes_no_pod_is_stalled_before_and_after_the_controller_gives_it_up(seconds, least):
    story = ignoring(least=least)
    story.submit("urgent", 2, urgent=True)
    story.wait(seconds)
    story.wait(12)
    assert states(story) == {"deaf": "stalled", "urgent": "waiting"}
    for sight in ({}, OWN_NAMESPACE):
        assert told(story, "deaf", **sight).startswith("does not stop, and keeps quota for 4 pods")
        assert "kubectl delete job.batch deaf -n team" in told(story, "deaf", **sight)
        assert_no_promise(told(story, "urgent", **sight))
    assert "told to stop" in told(story, "urgent")


@pytest.mark.parametrize(("seconds", "starts"), [(0, "yes"), (15, "no"), (90, "no")])
def test_fit_counts_on_no_stop_that_has_stalled(seconds, starts):
    story = ignoring()
    story.submit("urgent", 2, urgent=True)
    story.wait(seconds)
    (answer,) = fit([parse(kinds.JOB.model, job("next", 2))], seen(story).snapshot)
    assert answer.starts == starts


def test_a_limit_that_cannot_be_enforced_gives_nobody_a_start():
    story = ignoring(labels={names.MAX_EXEC_TIME_LABEL: "30"})
    story.submit("next", 2)
    for seconds in (30, 15, 90):
        story.wait(seconds)
    assert story.condition("deaf", "StopOverdue")
    assert_no_promise(told(story, "next"))


def test_a_preemption_that_no_controller_has_made_stops_nobody():
    story = Story()
    story.submit("victim", 4)
    story.api.create(kinds.JOB, job("urgent", 2, labels={names.PRIORITY_CLASS_LABEL: "urgent"}))
    assert states(story) == {"victim": "running", "urgent": "waiting"}
    assert "It is due to be preempted for team/urgent" in told(story, "victim")
    assert "It waits for the controller to preempt team/victim" in told(story, "urgent")


def test_the_pods_of_a_deleted_job_can_be_asked_about_and_only_they_are_to_be_deleted():
    story = ignoring()
    story.submit("urgent", 2, urgent=True)
    uid = story.job("deaf").metadata.uid
    story.api.remove(kinds.JOB, "deaf")
    story.wait(15)
    assert f"kubectl delete pods -n team -l {names.CONTROLLER_UID_LABEL}={uid}" in told(story, "deaf")


def test_the_pages_chart_leaves_out_a_stop_that_has_not_happened():
    story = ignoring()
    story.submit("urgent", 2, urgent=True)
    story.wait(15)
    events = [{"time": "", "pods": 4}, {"time": "", "pods": 0}]
    shown = with_history(Views(seen(story), []).show("job", {"name": "team/deaf"}), events)
    assert (shown["row"]["state"], [each["pods"] for each in shown["history"]]) == ("stalled", [4, None])


def test_a_stop_that_is_refused_names_the_refusal():
    story = Story()
    story.submit("guarded", 4)
    story.refuses = lambda write: write.target.name == "guarded"
    story.submit("urgent", 2, urgent=True)
    pass_time(story, 18)
    assert "The API server refuses to stop its pods" in told(story, "guarded")
    assert "exempt Tidegate" in told(story, "guarded")


def test_pods_that_outlive_their_job_are_not_called_stopping():
    story = KindsStory()
    story.send("MPIJob")
    story.report(ended=True, conditions=[{"type": "Succeeded", "status": "True"}])
    story.wait(30)
    assert states(story) == {"mpijob/train": "lingering"}
    assert "To delete them now: tidegate hold mpijob/train -n team" in told(story, "mpijob/train")


def test_an_eviction_for_too_many_pods_says_what_to_do():
    story = Story()
    story.submit("job", 2)
    copy_a_pod(story, "extra")
    story.wait(5)
    assert "1 cpu more than it has quota for" in told(story, "job")
    assert "in the job's own manifest" in told(story, "job")


def test_a_start_that_is_refused_says_what_to_do():
    story = Story()
    refusing(story, lambda spec: spec.get("suspend") is False)
    story.submit("job", 2)
    while not story.workload("job").status.requeue_state:
        story.wait(1)
    assert "The API server refuses to start it" in told(story, "job")
    assert "Change what the refusal names" in told(story, "job")


def test_a_charge_for_added_containers_is_explained():
    story = Story()
    add_to_each_pod(story, container("main", cpu="1"), container("mesh", cpu="1"))
    story.submit("job", 2)
    story.wait(6)
    assert "Each pod of main counts 1 cpu more than its template" in told(story, "job")


def test_a_job_that_an_eviction_would_fail_says_so_before_and_after():
    story = Story()
    story.submit("drain", 4, completions=None)
    story.succeed("drain", 1)
    assert "an eviction would end it as failed" in told(story, "drain")
    story.submit("urgent", 2, urgent=True)
    assert "With completions, a Job is suspended and resumed" in told(story, "drain")


def test_a_scale_up_that_waits_says_who_has_the_quota():
    story = PodStory()
    story.stateful_set("db", 2)
    story.submit("other", 2)
    story.scale("db", 4)
    assert "2 cpu, other" in told(story, "statefulset/db")


def test_a_scale_up_says_that_it_lacks_nodes_or_that_room_is_being_made():
    story = PodsOnNodes({"a1": 3})
    story.stateful_set("db", 2, labels=URGENT)
    story.pod("low")
    story.scale("db", 3)
    assert "once other pods have stopped" in told(story, "statefulset/db")
    story.api.end("low", "Failed")
    story.scale("db", 4)
    assert "The nodes keep it from growing" in told(story, "statefulset/db")


def test_a_preempted_pod_is_told_so_while_it_stops():
    story = PodStory()
    story.pod("low", 4)
    story.pod("urgent", labels=URGENT)
    assert "Preempted for" in told(story, "pod/low")
