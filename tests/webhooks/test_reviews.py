"""What becomes of a user's write. Every accepted one is reviewed twice, as the API server may do."""

import base64
import copy
import json
from typing import NamedTuple

import pytest

from tests.lifecycle.story import TEMPLATE, Story, job, quota
from tests.properties.world import merged
from tidegate.api import kinds, names
from tidegate.api.kinds import BY_NAME
from tidegate.webhooks.reviews import Reviewer

FOLLOW = {names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION: "true"}
RANKED = {"least": 2, "annotations": FOLLOW, "completionMode": "Indexed", "completions": 8}
FIXED = {"least": 2, "annotations": {names.RESIZE_ANNOTATION: "false"}}
UNQUEUED = {names.QUEUE_LABEL: None}


class Outcome(NamedTuple):
    stored: dict | None
    refusal: str = ""
    warnings: str = ""


def review_once(story, new, old, kind, user):
    reviewed = {"group": BY_NAME[kind].group if kind in BY_NAME else "", "kind": kind}
    request = {"uid": "1", "kind": reviewed, "object": new, "oldObject": old, "userInfo": {"username": user}}
    answer = Reviewer(story.state, "controller").review(json.dumps({"request": request}).encode())
    response = json.loads(answer)["response"]
    if not response["allowed"]:
        return Outcome(None, response["status"]["message"])
    stored = copy.deepcopy(new)
    for operation in json.loads(base64.b64decode(response.get("patch", "")) or "[]"):
        *parents, last = (key.replace("~1", "/") for key in operation["path"].split("/")[1:])
        target = stored
        for key in parents:
            target = target[key]
        if operation["op"] == "remove":
            del target[last]
        else:
            target[last] = operation["value"]
    return Outcome(stored, warnings=" ".join(response.get("warnings", ())))


def review(story, new, old=None, kind="Job", user="someone"):
    outcome = review_once(story, new, old, kind, user)
    if outcome.stored:
        assert review_once(story, outcome.stored, old, kind, user).stored == outcome.stored
    return outcome


def edit(story, **patch):
    old = story.api.objects[kinds.JOB]["job"]
    return review(story, merged(old, patch), old)


def started(pods=8, **options):
    """In a queue with room for 4."""
    story = Story()
    story.submit("job", pods, **options)
    return story


def test_a_queued_job_is_suspended_as_it_is_created():
    assert review(Story(), job(suspend=False)).stored == job()


def test_a_job_without_a_queue_is_left_alone_unless_the_namespace_has_a_default_one():
    story, free = Story(), job(labels=UNQUEUED, suspend=False)
    del free["metadata"]["labels"]
    assert review(story, free).stored == free
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    assert review(story, free).stored == job(labels={names.QUEUE_LABEL: "default"})


@pytest.mark.parametrize(
    ("manifest", "mention"),
    [
        (job(least="many"), "job-min-parallelism"),
        (job(least="0"), "job-min-parallelism"),
        (job(least=5), "above the parallelism of 4"),
        (job(annotations=FOLLOW, completions=4), "Indexed"),
        (job(annotations={names.HOLD_ANNOTATION: "yes"}), names.HOLD_ANNOTATION),
        (job(labels={names.QUEUE_LABEL: "Not_A_Name"}), "queue-name"),
        (job(labels={names.MAX_EXEC_TIME_LABEL: "0"}), "max-exec-time-seconds"),
        (job(managedBy=names.MULTIKUEUE_CONTROLLER), "MultiKueue"),
        (
            job(template=merged(TEMPLATE, {"spec": {"resourceClaims": [{"name": "gpu"}]}})),
            "dynamic resource allocation",
        ),
    ],
)
def test_a_bad_job_is_refused_with_the_cause(manifest, mention):
    assert mention in review(Story(), manifest).refusal


def test_a_job_that_can_never_fit_is_accepted_with_a_warning():
    assert "at most 4" in review(Story(), job(pods=5)).warnings


def test_only_the_controller_unsuspends_a_job():
    story, unsuspended = Story(), job(suspend=False)
    assert review(story, unsuspended, job()).stored == job()
    assert review(story, unsuspended, job(), user="controller").stored == unsuspended


def test_a_running_job_joins_a_queue_only_by_being_suspended():
    story, free = Story(), job(labels=UNQUEUED, suspend=False)
    assert "must be suspended" in review(story, job(suspend=False), free).refusal
    assert review(story, job(), free).stored == job()


@pytest.mark.parametrize("queue", ["other", None])
def test_a_running_job_cannot_leave_its_queue(queue):
    assert "queue-name" in edit(started(4), metadata={"labels": {names.QUEUE_LABEL: queue}}).refusal


@pytest.mark.parametrize(("asked", "parallelism"), [(9, 4), (5, 4), (3, 3), (1, 1)])
def test_a_new_size_of_a_resizable_job_is_its_wish_and_takes_effect_only_downward(asked, parallelism):
    stored = edit(started(least=2), spec={"parallelism": asked}).stored
    assert stored["metadata"]["annotations"][names.WANTED_PARALLELISM_ANNOTATION] == str(asked)
    assert (stored["spec"]["parallelism"], stored["spec"]["suspend"]) == (parallelism, False)


def test_a_new_size_is_refused_if_the_job_has_a_minimum_but_is_not_resized():
    assert "must stay 8" in edit(started(**FIXED), spec={"parallelism": 6}).refusal


def test_a_new_size_suspends_a_job_without_a_minimum():
    spec = edit(started(4), spec={"parallelism": 6}).stored["spec"]
    assert (spec["parallelism"], spec["suspend"]) == (6, True)


def test_more_completions_do_not_get_a_job_more_pods_than_it_was_granted():
    indexed, more = {"completionMode": "Indexed", "completions": 2}, {"completions": 8}
    assert edit(started(**indexed), spec=more).stored["spec"]["suspend"]
    assert "spec.completions" in edit(started(least=1, **indexed), spec=more).refusal


@pytest.mark.parametrize("options", [{"pods": 4}, {"pods": 8, "least": 2}, {"pods": 8} | FIXED, {"pods": 8} | RANKED])
def test_putting_the_original_manifest_back_changes_nothing(options):
    story = started(**options)
    running, original = story.api.objects[kinds.JOB]["job"], job(**options)
    outcome = review(story, original, running)
    assert outcome.stored["spec"] == running["spec"]
    assert outcome.stored["metadata"]["annotations"] == running["metadata"]["annotations"]
    assert names.HOLD_ANNOTATION in outcome.warnings


def test_the_minimum_is_checked_only_when_it_changes_and_then_against_the_wish():
    story = started(least=2)
    for least, accepted in (6, True), (9, False):
        outcome = edit(story, metadata={"annotations": {names.MIN_PARALLELISM_ANNOTATION: str(least)}})
        assert bool(outcome.stored) == accepted
    below = job(pods=1, least=2)
    assert review(story, merged(below, {"metadata": {"labels": {"team": "vision"}}}), below).stored


def test_a_queue_that_is_stored_invalid_can_be_edited_but_not_made_worse():
    story, invalid = Story(), {"metadata": {"name": "q"}, "spec": quota(2, guarantee=3)}
    assert "guarantee" in review(story, invalid, kind="ClusterQueue").refusal
    assert review(story, merged(invalid, {"spec": {"stopPolicy": "Hold"}}), invalid, "ClusterQueue").stored
    assert review(story, invalid | {"spec": quota(2, guarantee=4)}, invalid, "ClusterQueue").refusal


@pytest.mark.parametrize("body", [b"", b"[]", b'{"request": {}}'])
def test_what_is_not_a_review_is_refused(body):
    assert not json.loads(Reviewer(Story().state, "controller").review(body))["response"]["allowed"]
