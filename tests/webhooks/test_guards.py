"""A queue cannot be got round by way of a job's pod, its child, or a CronJob."""

import pytest

from tests.kinds.operators import KindsStory
from tests.lifecycle.story import TEMPLATE, Story
from tests.properties.world import merged
from tidegate.api import kinds, names
from tidegate.api.paths import with_value
from tidegate.webhooks import guards


def review(state, group, kind, old, new, **more):
    return guards.review({"kind": {"group": group, "kind": kind}, "oldObject": old, "object": new} | more, state)


def pod(**requests):
    containers = [{"name": "main", "resources": {"requests": requests}}]
    return {"metadata": {"labels": {names.POD_SET_LABEL: "main"}}, "spec": {"containers": containers}}


@pytest.mark.parametrize(
    ("requests", "refused"),
    [({"cpu": "8"}, "quota for 1 cpu"), ({"cpu": "1", "memory": "1Gi"}, "quota for 0 memory"), ({"cpu": "500m"}, "")],
)
def test_a_jobs_pod_is_not_resized_to_more_than_it_had(requests, refused):
    verdict = review(KindsStory().state, "", "Pod", pod(cpu="1"), pod(**requests), subResource="resize")
    assert [refused in fault for fault in verdict.faults] == [True] * bool(refused)


def child_of(story, name, parallelism, **spec):
    parent = story.job("train").metadata
    owner = {"apiVersion": story.kind.api_version, "kind": "JobSet", "name": "train", "uid": parent.uid}
    workers = max(story.state.store.jobs.by_uid[parent.uid].pod_sets, key=lambda pods: pods.current)
    template = merged(TEMPLATE, {"metadata": {"labels": {names.POD_SET_LABEL: workers.name}}})
    metadata = {"name": name, "ownerReferences": [owner | {"controller": True}]}
    spec = {"parallelism": parallelism, "completions": 99, "template": template} | spec
    story.job_controller_runs = False
    story.create(kinds.JOB, name, metadata=metadata, spec=spec)
    return story.api.objects[kinds.JOB][name], workers.current


def test_a_parents_jobs_together_are_not_raised_above_its_pod_set():
    story = KindsStory()
    story.send("JobSet")
    child, most = child_of(story, "first", 1)
    child_of(story, "second", 1)

    def raised_to(count):
        return review(story.state, "batch", "Job", child, merged(child, {"spec": {"parallelism": count}}))

    assert raised_to(most - 1) is None
    assert "change the JobSet train itself" in raised_to(most).faults[0]


def test_a_child_is_suspended_while_its_parent_waits():
    story = KindsStory(cpu=0)
    story.send("JobSet")
    child_of(story, "early", 1)
    assert story.api.get(kinds.JOB, "early").spec.suspend


def test_a_child_that_a_suspension_would_complete_fails_before_its_parent_is_suspended():
    story = KindsStory()
    story.send("JobSet")
    child_of(story, "drain", 2, completions=None)
    story.api.patch(kinds.JOB, "drain", {"status": {"succeeded": 1, "active": 1}})
    story.writes.clear()
    story.change(metadata={"annotations": {names.HOLD_ANNOTATION: "true"}})
    assert [write.target.name for write in story.writes if write.kind is not kinds.WORKLOAD][:2] == ["drain", "train"]
    assert story.api.get(kinds.JOB, "drain").status.conditions[0].type == "FailureTarget"


def cron_job(own, on_its_job=None, on_its_pods=None):
    job = {"metadata": {"labels": on_its_job}, "spec": {"template": {"metadata": {"labels": on_its_pods}}}}
    return merged({}, {"metadata": {"labels": own}, "spec": {"jobTemplate": job}})


A, B = {names.QUEUE_LABEL: "a"}, {names.QUEUE_LABEL: "b"}
URGENT = {names.PRIORITY_CLASS_LABEL: "urgent"}


@pytest.mark.parametrize(
    ("old", "new", "labels"),
    [
        (None, cron_job(A | URGENT), A | URGENT),
        (None, cron_job(A, B), B),
        (None, cron_job(A, on_its_pods=URGENT), A | URGENT),
        (cron_job(A, A), cron_job(A), A),
        (cron_job(A, A), cron_job(B, A), B),
        (cron_job(A, B), cron_job(A | URGENT, B), B | URGENT),
        (cron_job(A, A), cron_job(A, B), B),
        (cron_job(A | URGENT, A | URGENT), cron_job({}, A | URGENT), A),
    ],
)
def test_a_cron_job_passes_its_labels_on_unless_its_job_has_its_own(old, new, labels):
    state = Story().state
    for path, value in review(state, "batch", "CronJob", old, new).changes.items():
        new = merged(new, with_value({}, path, value))
    assert new["spec"]["jobTemplate"]["metadata"]["labels"] == labels
    assert not review(state, "batch", "CronJob", old, new).changes


def test_a_child_is_suspended_if_it_appears_after_its_parent_has_finished():
    story = KindsStory()
    story.send("JobSet")
    story.report(ended=True, conditions=[{"type": "Completed", "status": "True"}])
    story.pods_stop(all_of_them=True)
    assert story.condition("train", "Finished") == ("True", "Succeeded")
    child_of(story, "late", 1)
    story.wait()
    assert story.api.get(kinds.JOB, "late").spec.suspend


@pytest.mark.parametrize(
    ("requests", "refused"),
    [({"cpu": "1"}, ""), ({"cpu": "1100m"}, "quota for 1 cpu"), ({"cpu": "1", "memory": "1Gi"}, "")],
)
def test_a_jobs_pod_may_be_resized_up_to_its_grant_and_in_what_has_no_quota(requests, refused):
    story = Story()
    story.submit("job", 1)
    (stored,) = story.api.objects[kinds.POD].values()
    smaller = stored | {"spec": pod(cpu="500m")["spec"]}
    resized = stored | {"spec": pod(**requests)["spec"]}
    verdict = review(story.state, "", "Pod", smaller, resized, subResource="resize")
    assert [refused in fault for fault in verdict.faults] == [True] * bool(refused)
