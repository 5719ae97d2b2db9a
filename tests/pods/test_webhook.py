"""What the webhook does to a pod."""

import pytest

from tests.pods.cluster import Refused, is_gated, owned_by, pod, review
from tests.pods.story import PodStory
from tests.properties.world import merged
from tidegate.api import kinds, names
from tidegate.integrations.pods.member import QUEUED_POD

LISTED = {"integrations": {"frameworks": ["batch/job", "pod"]}}


@pytest.fixture(scope="module")
def story():
    story = PodStory()
    story.queue("default", {})
    story.submit("job", 1)
    story.pod("runs")
    story.pod("waits", 9, group="ring", of=2, annotations={names.RETRIABLE_ANNOTATION: "false"})
    return story


def labelled(**labels):
    return {"metadata": {"labels": {f"{names.GROUP}/{key.replace('_', '-')}": value for key, value in labels.items()}}}


def test_a_new_pod_is_gated_and_a_second_review_changes_nothing(story):
    gated, _ = review(story.state, QUEUED_POD, pod("new", labels={names.JOB_UID_LABEL: "of-the-original"}))
    assert (is_gated(gated), gated["metadata"]["finalizers"]) == (True, [names.POD_FINALIZER])
    assert gated["metadata"]["labels"] == {names.QUEUE_LABEL: "q", names.MANAGED_LABEL: "true"}
    assert review(story.state, QUEUED_POD, gated)[0] == gated


def test_a_pod_of_a_queued_job_is_left_as_it_is(story):
    child = merged(pod("child"), owned_by(kinds.JOB, story.api.objects[kinds.JOB]["job"]))
    assert review(story.state, QUEUED_POD, child)[0] == child
    orphaned = merged(child, {"metadata": {"ownerReferences": None}})
    assert review(story.state, QUEUED_POD, orphaned, child)[0] == orphaned


@pytest.mark.parametrize(
    ("settings", "spec", "gated"), [({}, {}, False), (LISTED, {}, True), (LISTED, {"nodeName": "a"}, False)]
)
def test_the_default_queue_takes_a_pod_only_if_pods_are_listed_and_it_can_wait(settings, spec, gated):
    story = PodStory(**settings)
    story.queue("default", {})
    assert is_gated(review(story.state, QUEUED_POD, pod("web", queue=None, **spec))[0]) == gated


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"group": "ring"}, "pod-group-total-count]: must be the number of pods"),
        ({"group": "ring", "of": "0"}, "pod-group-total-count]: must be the number of pods"),
        ({"of": 2}, "pod-group-name]: must name the group"),
        ({"group": "Ring_", "of": 2}, "is not a valid name"),
        ({"group": "ring", "of": 2, "labels": {names.PREBUILT_WORKLOAD_LABEL: "other"}}, "must be the name of the pod"),
        ({"annotations": {names.FAST_ADMISSION_ANNOTATION: "yes"}}, 'must be "true" or "false"'),
        ({"annotations": {names.MIN_PARALLELISM_ANNOTATION: "1"}}, "cannot have a minimum"),
        ({"nodeName": "node-1"}, "use a nodeSelector"),
        ({"resourceClaims": [{"name": "gpu"}]}, "dynamic resource allocation"),
    ],
)
def test_a_pod_that_could_never_be_queued_is_refused_with_the_cause(story, options, cause):
    with pytest.raises(Refused) as refusal:
        review(story.state, QUEUED_POD, pod("new", **options))
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("waits", {"spec": {"schedulingGates": None}}, "only Tidegate removes"),
        ("waits", labelled(queue_name=None), "cannot be removed"),
        ("waits", labelled(pod_group_name="other"), "cannot change on a queued pod"),
        ("waits", {"metadata": {"annotations": {names.RETRIABLE_ANNOTATION: None}}}, "cannot change once"),
        ("runs", labelled(queue_name=None), "cannot change on a running pod"),
        ("runs", labelled(managed=None), "cannot change on a queued pod"),
        ("runs", labelled(podset=None), "cannot change on a queued pod"),
        ("runs", {"spec": pod("larger", 2)["spec"]}, "cannot be resized"),
    ],
)
def test_no_edit_takes_a_pod_out_of_its_quota(story, name, change, cause):
    with pytest.raises(Refused, match=cause):
        review(story.state, QUEUED_POD, merged(story.api.pods[name], change), story.api.pods[name])


def test_a_queued_pod_cannot_pass_for_the_child_of_a_job(story):
    forged = merged(story.api.pods["waits"], owned_by(kinds.JOB, story.api.objects[kinds.JOB]["job"]))
    with pytest.raises(Refused, match="cannot join a job"):
        review(story.state, QUEUED_POD, forged, story.api.pods["waits"])


def test_a_pod_that_exists_cannot_join_a_queue(story):
    with pytest.raises(Refused, match="only as it is created"):
        review(story.state, QUEUED_POD, pod("web"), pod("web", queue=None))


@pytest.mark.parametrize(
    ("name", "change"), [("runs", labelled(priority_class="urgent")), ("waits", labelled(queue_name="default"))]
)
def test_other_edits_pass_unchanged(story, name, change):
    new = merged(story.api.pods[name], change)
    assert review(story.state, QUEUED_POD, new, story.api.pods[name])[0] == new


APART = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]}}
PLACED = {"nodeSelector": {"pool": "a"}, "tolerations": [{"key": "spot"}], "affinity": APART}


@pytest.mark.parametrize(("spec", "role"), [({}, "186bf4ec"), (PLACED, "5866e7b3")])
def test_a_pod_gets_the_role_hash_that_stored_workloads_have_for_it(story, spec, role):
    """The values are those of 0.2.0."""
    gated, _ = review(story.state, QUEUED_POD, pod("new", group="other", of=2, **spec))
    assert gated["metadata"]["annotations"][names.ROLE_ANNOTATION] == role
