"""The ProvisioningRequest admission check. tests/e2e tries it on a real API server."""

import pytest

from tests.lifecycle.story import TEMPLATE, Story, quota
from tests.lifecycle.test_topology import OnNodes
from tidegate.api import kinds, names
from tidegate.lifecycle.provisioning import REFUSED_FOR, UNANSWERED_FOR, UNPLACED_FOR

REQUEST, CONFIG = kinds.PROVISIONING_REQUEST, kinds.PROVISIONING_REQUEST_CONFIG


def with_check(cpu=4, **config):
    return add_check(Story(cpu=cpu), **config)


def add_check(story, **config):
    story.create(CONFIG, "config", spec={"provisioningClassName": "queued"} | config)
    parameters = {"apiGroup": names.GROUP, "kind": CONFIG.kind, "name": "config"}
    spec = {"controllerName": names.PROVISIONING_CONTROLLER, "parameters": parameters}
    story.create(
        kinds.ADMISSION_CHECK, "nodes", spec=spec, status={"conditions": [{"type": "Active", "status": "True"}]}
    )
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"admissionChecksStrategy": {"admissionChecks": [{"name": "nodes"}]}})
    return story


def request(story, job="job"):
    prefix = story.workload(job).metadata.name
    (found,) = (body for name, body in story.api.objects[REQUEST].items() if name.startswith(prefix))
    return found


def counts(story, job="job"):
    return [pods["count"] for pods in request(story, job)["spec"]["podSets"]]


def say(story, *types, job="job"):
    conditions = [{"type": each, "status": "True", "message": "so it is"} for each in types]
    story.edit(REQUEST, request(story, job)["metadata"]["name"], status={"conditions": conditions})
    story.wait()


def check(story, job="job"):
    return story.workload(job).status.admission_checks[0]


def test_nodes_are_asked_for_only_with_quota_and_the_job_grows_no_further():
    story = with_check()
    story.submit("job", 8, least=2)
    story.submit("waits", 1)
    assert (counts(story), len(story.api.objects[REQUEST]), story.running()) == ([4], 1, {})
    say(story, "Provisioned")
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(20))
    assert story.running() == {"job": 4}


def test_a_job_that_shrinks_while_it_waits_asks_again_for_what_it_has_left():
    story = with_check()
    story.submit("job", 4, least=1)
    story.submit("urgent", 3, urgent=True)
    story.wait()
    assert (counts(story), counts(story, "urgent")) == ([1], [3])
    say(story, "Provisioned")
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(20))
    assert story.running() == {"job": 1}


@pytest.mark.parametrize("failure", ["Failed", "BookingExpired"])
def test_a_failure_is_retried_after_longer_pauses_and_then_rejected(failure):
    story = with_check(retryStrategy={"backoffLimitCount": 2, "backoffBaseSeconds": 100, "backoffMaxSeconds": 150})
    story.submit("job", 2)
    for attempt, pause in ((1, 100), (2, 150)):
        assert request(story)["metadata"]["name"].endswith(f"-nodes-{attempt}")
        say(story, failure)
        story.wait(pause - 7)
        assert (story.charged(), story.api.objects[REQUEST], story.api.objects[kinds.POD_TEMPLATE]) == (0, {}, {})
        story.wait(1)
    say(story, failure)
    assert (story.workload("job").spec.active, story.charged()) == (False, 0)
    assert f"says {failure}: so it is" in story.told("job")[-1]


def test_failures_are_counted_through_restarts_and_preemptions_until_a_reactivation_or_a_success():
    story = with_check(retryStrategy={"backoffLimitCount": 2, "backoffBaseSeconds": 100})

    def attempt():
        return request(story)["metadata"]["name"][-1]

    def preempt():
        story.submit("urgent", 4, urgent=True)
        story.pods_stop()
        story.api.delete(kinds.WORKLOAD, story.workload("urgent").metadata.name)
        story.api.remove(kinds.JOB, "urgent")
        story.wait()

    story.submit("job", 2)
    say(story, "Failed")
    story.restart()
    story.wait(90)
    assert story.charged() == 0
    story.wait(10)
    preempt()
    assert attempt() == "2"
    say(story, "Failed")
    story.restart()
    story.wait(190)
    assert story.charged() == 0
    story.wait(10)
    say(story, "Failed")
    story.edit_workload("job", spec={"active": True})
    assert attempt() == "1"
    say(story, "Failed")
    story.wait(100)
    say(story, "Provisioned")
    preempt()
    assert attempt() == "1"


def test_a_running_job_outlives_its_booking_but_not_its_capacity():
    story = with_check()
    story.submit("job", 2)
    say(story, "Provisioned")
    story.restart()
    say(story, "Provisioned", "BookingExpired")
    assert story.running() == {"job": 2}
    say(story, "Provisioned", "CapacityRevoked")
    story.pods_stop()
    assert (story.workload("job").spec.active, story.running(), story.api.objects[REQUEST]) == (False, {}, {})


def test_an_answer_from_before_a_preemption_does_not_count():
    story = with_check()
    story.submit("job", 4)
    say(story, "Provisioned")
    old = request(story)
    story.submit("urgent", 4, urgent=True)
    story.pods_stop()
    story.api.create(REQUEST, old)  # as if its deletion had been missed
    story.api.patch(kinds.CLUSTER_QUEUE, "q", {"spec": quota(8)})
    story.late = {REQUEST}
    story.wait()
    story.late = set()
    story.wait()
    story.wait()
    assert (check(story).state, "status" in request(story), story.running()) == ("Pending", False, {})


def test_pods_without_a_managed_resource_start_at_once():
    story = with_check(managedResources=["example.com/gpu"])
    story.submit("job", 2)
    assert (story.running(), story.api.objects[REQUEST]) == ({"job": 2}, {})


def test_a_change_of_the_settings_replaces_only_a_request_that_waits():
    story = with_check()
    story.submit("runs", 1)
    say(story, "Provisioned", job="runs")
    story.submit("job", 1)
    story.edit(CONFIG, "config", spec={"provisioningClassName": "other"})
    assert [request(story, job)["spec"]["provisioningClassName"] for job in ("runs", "job")] == ["queued", "other"]


@pytest.mark.parametrize(
    ("policy", "asked"),
    [(None, [1, 2, 4]), ("IdenticalPodTemplates", [3, 4]), ("IdenticalWorkloadSchedulingRequirements", [7])],
)
def test_pod_sets_are_merged_by_the_policy_and_each_is_told_of_the_request(policy, asked):
    story = with_check(cpu=7, podSetMergePolicy=policy)
    templates = {"a": TEMPLATE, "b": TEMPLATE, "c": TEMPLATE | {"metadata": {"labels": {"role": "c"}}}}
    pod_sets = [{"name": name, "count": 2**n, "template": each} for n, (name, each) in enumerate(templates.items())]
    story.create(kinds.WORKLOAD, "job", spec={"queueName": "q", "podSets": pod_sets})
    assert counts(story) == asked
    say(story, "Provisioned")
    assert [update.name for update in check(story).pod_set_updates] == ["a", "b", "c"]


def test_the_longest_names_still_fit():
    story = with_check()
    story.submit("j" * 250, 1)
    made = [*story.api.objects[REQUEST], *story.api.objects[kinds.POD_TEMPLATE]]
    assert list(map(len, made)) == [253, 253]


def test_a_check_that_is_reset_keeps_its_pause_and_its_count_through_a_deactivation():
    story = with_check()
    story.submit("job", 1)
    say(story, "Failed")
    story.edit_workload("job", spec={"active": False})
    assert (check(story).state, check(story).requeue_after_seconds, check(story).retry_count) == ("Pending", 60, 1)


def refuse(story, monkeypatch, kind):
    serve = story._process.serve
    monkeypatch.setattr(story._process, "serve", lambda task: serve(task, refuse=task.request.kind is kind))


@pytest.mark.parametrize("kind", [REQUEST, kinds.POD_TEMPLATE])
def test_a_creation_that_is_refused_is_told_in_the_check_and_counts_as_a_failure(kind, monkeypatch):
    story = with_check(retryStrategy={"backoffLimitCount": 1})
    refuse(story, monkeypatch, kind)
    story.submit("job", 1)
    assert (check(story).message.startswith(f"Cannot create {kind.kind}"), story.charged()) == (True, 1)
    story.wait(REFUSED_FOR)
    assert (check(story).retry_count, story.charged()) == (1, 0)
    story.wait(60)
    story.wait(REFUSED_FOR)
    assert (story.workload("job").spec.active, story.charged()) == (False, 0)


def test_a_refusal_that_passes_is_no_failure(monkeypatch):
    story = with_check()
    refuse(story, monkeypatch, REQUEST)
    story.submit("job", 1)
    monkeypatch.undo()
    story.wait()
    story.wait(REFUSED_FOR)
    assert (check(story).retry_count, check(story).message.endswith("asks for nodes")) == (None, True)


def test_a_check_that_turns_inactive_takes_back_the_quota_and_the_request_of_those_that_wait():
    story = with_check()
    story.submit("runs", 1)
    say(story, "Provisioned", job="runs")
    story.submit("job", 2)
    inactive = {"type": "Active", "status": "False", "message": "There is no config"}
    story.edit(kinds.ADMISSION_CHECK, "nodes", status={"conditions": [inactive]})
    assert check(story).message == "The admission check nodes is not active: There is no config"
    assert (story.running(), story.charged(), len(story.api.objects[REQUEST])) == ({"runs": 1}, 1, 1)
    story.edit(kinds.ADMISSION_CHECK, "nodes", status={"conditions": [inactive | {"status": "True"}]})
    assert request(story)["metadata"]["name"].endswith("-nodes-1")


def test_a_request_fails_if_nobody_answers_but_may_wait_for_long_once_accepted():
    story = with_check()
    story.submit("job", 1)
    story.submit("accepted", 2)
    say(story, "Accepted", job="accepted")
    story.wait(UNANSWERED_FOR)
    assert (check(story).retry_count, story.charged()) == (1, 2)


def test_a_request_that_is_met_by_no_usable_node_is_made_again():
    story = add_check(OnNodes({}))
    story.submit("job", 1)
    say(story, "Provisioned")
    assert story.charged() == 1
    story.wait(UNPLACED_FOR)
    assert (check(story).retry_count, story.charged()) == (1, 0)
