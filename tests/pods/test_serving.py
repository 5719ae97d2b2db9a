"""StatefulSets, and what the webhook does to them and to Deployments."""

import pytest

from tests.pods.cluster import Refused, owned_by, pod, review, serving
from tests.pods.story import PodStory
from tests.pods.test_groups import URGENT, admitted_by_kueue
from tests.properties.world import merged
from tidegate.api import kinds, names
from tidegate.integrations.pods.member import QUEUED_POD
from tidegate.integrations.pods.serving import DEPLOYMENT
from tidegate.integrations.pods.stateful_set import STATEFUL_SET

PARENT = names.SUSPENDING_PARENT_ANNOTATION
READY = {"status": {"readyReplicas": 2}}
NEW_IMAGE = {"spec": {"template": {"metadata": {"annotations": {"restarted": "now"}}}}}
both_kinds = pytest.mark.parametrize("kind", [DEPLOYMENT, STATEFUL_SET], ids=lambda kind: kind.kind)


@pytest.fixture
def story():
    return PodStory()


def test_a_set_owns_one_workload_and_its_pods_have_no_finalizer(story):
    story.stateful_set("db", 3)
    (workload,) = story.workloads()
    assert [(owner.kind, owner.name) for owner in workload.metadata.owner_references] == [("StatefulSet", "db")]
    assert (story.started(), story.finalized(), story.charged()) == (["db-0", "db-1", "db-2"], [], 3)


@pytest.mark.parametrize("replicas", [1, 3])
def test_a_rolling_update_keeps_the_quota(story, replicas):
    story.stateful_set("db", replicas)
    story.pod("next", 4)
    for name in story.started():
        story.delete(name)
        story.pods_stop()
    assert (len(story.started()), story.gated(), story.condition("db", "Evicted")) == (replicas, ["next"], None)


def test_an_evicted_set_queues_again_and_starts_whole(story):
    story.stateful_set("db", 3)
    story.pod("urgent", 2, labels=URGENT)
    story.pods_stop()
    assert (story.started(), len(story.gated())) == (["urgent"], 3)
    story.end("urgent")
    assert len(story.started()) == 3


def test_scaling_down_frees_quota_once_the_pods_have_stopped(story):
    story.stateful_set("db", 3)
    story.scale("db", 1)
    assert story.charged() == 3
    story.pods_stop()
    assert (story.started(), story.charged(), story.condition("db", "PodsReady")[0]) == (["db-0"], 1, "True")


@pytest.mark.parametrize("stopped_meanwhile", [0, 1, 2])
@pytest.mark.parametrize("replicas", [2, 4])
def test_a_set_can_be_scaled_up_straight_after_it_was_scaled_to_zero(story, stopped_meanwhile, replicas):
    story.stateful_set("db", 2)
    story.scale("db", 0)
    story.end(*story.stopping()[:stopped_meanwhile], phase="Failed")
    story.scale("db", replicas)
    story.pods_stop()
    assert len(story.started()) == story.charged() == replicas


def test_a_deleted_set_leaves_nothing(story):
    story.stateful_set("db", 2)
    story.delete("db", kind=STATEFUL_SET)
    assert story.charged() == 2
    story.pods_stop()
    assert (story.api.pods, story.workloads(), story.state.store.jobs.by_key) == ({}, [], {})


def test_a_waiting_set_follows_its_queue_label_though_its_pods_are_of_the_old_revision(story):
    story.stateful_set("db", 2, queue="mistyped")
    story.amend("db", STATEFUL_SET, metadata={"labels": {names.QUEUE_LABEL: "q"}})
    assert len(story.started()) == 2


def test_a_set_that_kueue_started_goes_on_and_its_next_pod_is_gated_without_a_queue_label(story):
    marked = {"spec": {"template": {"metadata": {"annotations": {PARENT: "statefulset"}}}}}
    story.api.create(STATEFUL_SET, merged(serving("db", 1), marked))
    owner = owned_by(STATEFUL_SET, story.api.objects[STATEFUL_SET]["db"])
    labels = {names.MANAGED_LABEL: "true", names.POD_SET_LABEL: "main"}
    member = pod("db-0", group="statefulset-db-1a2b3", of=1, labels=labels, annotations={PARENT: "statefulset"})
    story.api.create(QUEUED_POD, merged(member, owner))
    metadata = {"name": "statefulset-db-1a2b3", "annotations": {names.GROUP_WORKLOAD_ANNOTATION: "true"}}
    story.api.create(kinds.WORKLOAD, merged(owner, {"metadata": metadata}) | admitted_by_kueue("main", 1))
    story.restart()
    story.wait()
    assert (story.started(), [write for write in story.writes if write.kind is not kinds.WORKLOAD]) == (["db-0"], [])
    story.delete("db-0")
    story.pods_stop()
    assert (story.api.pods["db-0"]["spec"]["nodeSelector"], len(story.workloads())) == ({"pool": "any"}, 1)


def test_a_deployments_pods_get_its_labels_and_no_finalizer(story):
    template = review(story.state, DEPLOYMENT, serving("model", 2, labels=URGENT))[0]["spec"]["template"]
    labels = {names.QUEUE_LABEL: "q", names.MANAGED_LABEL: "true"} | URGENT
    assert template["metadata"] == {"labels": labels, "annotations": {PARENT: "deployment"}}
    story.send(merged(template, {"metadata": {"name": "model-a", "namespace": "team"}}))
    assert (story.started(), story.finalized(), story.workload("model-a").spec.priority) == (["model-a"], [], 9)


@both_kinds
def test_applying_the_manifest_again_restarts_nothing(story, kind):
    stored, _ = review(story.state, kind, serving("x", 2))
    assert review(story.state, kind, serving("x", 2), stored | READY)[0] == stored
    assert review(story.state, kind, stored)[0] == stored


@both_kinds
def test_one_that_ran_before_its_kind_was_queued_joins_only_with_its_next_rollout(story, kind):
    old = serving("x", 2) | READY
    edited, warnings = review(story.state, kind, merged(old, {"metadata": {"labels": {"team": "a"}}}), old)
    assert (edited["spec"], "outside quota until its next rollout" in warnings[0]) == (old["spec"], True)
    rolled, _ = review(story.state, kind, merged(old, NEW_IMAGE), old)
    assert rolled["spec"]["template"]["metadata"]["labels"][names.QUEUE_LABEL] == "q"


@both_kinds
@pytest.mark.parametrize("queue", ["other", None])
def test_the_queue_changes_only_while_no_replica_is_ready(story, kind, queue):
    old, _ = review(story.state, kind, serving("x", 0))
    new = merged(old, {"metadata": {"labels": {names.QUEUE_LABEL: queue}}})
    assert (
        review(story.state, kind, new, old)[0]["spec"]["template"]["metadata"]["labels"].get(names.QUEUE_LABEL) == queue
    )
    with pytest.raises(Refused, match="while any replica is ready"):
        review(story.state, kind, new, old | READY)


def test_a_running_set_may_ask_for_more_pods_but_not_for_larger_ones(story):
    old, _ = review(story.state, STATEFUL_SET, serving("x", 2))
    assert review(story.state, STATEFUL_SET, serving("x", 3), old | READY)[0]["spec"]["replicas"] == 3
    with pytest.raises(Refused, match="scale to 0 first"):
        review(story.state, STATEFUL_SET, serving("x", 2, cpu=2), old | READY)


def test_a_held_deployment_is_scaled_to_zero_and_resumes_at_the_size_last_asked_for(story):
    def edited(old, hold, **spec):
        change = {"metadata": {"annotations": {names.HOLD_ANNOTATION: hold}}, "spec": spec}
        return review(story.state, DEPLOYMENT, merged(old, change), old)[0]

    running, _ = review(story.state, DEPLOYMENT, serving("x", 3))
    held = edited(running, "true")
    assert (held["spec"]["replicas"], edited(held, "true"), edited(held, None)) == (0, held, running)
    assert edited(edited(held, "true", replicas=5), None)["spec"]["replicas"] == 5


@both_kinds
def test_the_queue_label_stays_while_there_are_replicas_even_if_none_is_ready(story, kind):
    old, _ = review(story.state, kind, serving("x", 2))
    with pytest.raises(Refused, match="cannot be removed while there are replicas"):
        review(story.state, kind, merged(old, {"metadata": {"labels": {names.QUEUE_LABEL: None}}}), old)


def test_a_deployments_pods_may_start_as_a_loan(story):
    stored, _ = review(story.state, DEPLOYMENT, serving("x", 1, annotations={names.BACKFILL_ANNOTATION: "true"}))
    assert stored["spec"]["template"]["metadata"]["annotations"][names.BACKFILL_ANNOTATION] == "true"


def rolled_out_as_a_group(story, replicas, unavailable, change=NEW_IMAGE):
    marks = {"labels": {names.POD_GROUP_LABEL: "x"}, "annotations": {names.GROUP_TOTAL_ANNOTATION: str(replicas)}}
    spec = {"template": {"metadata": marks}, "strategy": {"rollingUpdate": {"maxUnavailable": unavailable}}}
    old, _ = review(story.state, DEPLOYMENT, merged(serving("x", replicas), {"spec": spec}))
    new, _ = review(story.state, DEPLOYMENT, merged(old, change), old | READY)
    return new["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"]


def test_the_rollout_of_a_group_stops_an_old_pod_first(story):
    assert (rolled_out_as_a_group(story, 3, "25%"), rolled_out_as_a_group(story, 4, "25%")) == (1, "25%")
    with pytest.raises(Refused, match="maxUnavailable: must be at least 1"):
        rolled_out_as_a_group(story, 2, 0)
    with pytest.raises(Refused, match="use the strategy Recreate"):
        rolled_out_as_a_group(story, 2, 1, {"spec": serving("x", 2, cpu=2)["spec"]})


@pytest.mark.parametrize(("annotations", "comes_back"), [({PARENT: "deployment"}, True), ({}, False)])
def test_only_a_deployments_pod_asks_again_after_a_rejection_and_ever_more_slowly(story, annotations, comes_back):
    story.require_check()
    story.pod("web", annotations=annotations)
    story.answer_check("web", "Rejected")
    story.wait()
    assert story.charged() == comes_back
    story.answer_check("web", "Rejected")
    story.wait()
    assert story.charged() == 0
    story.wait(5)
    assert story.charged() == comes_back


def test_a_job_that_cannot_fit_beside_a_set_reserves_nothing(story):
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"reserveAfterSeconds": 0})
    story.stateful_set("db", 1)
    story.submit("big", 4)
    story.submit("small", 3)
    assert (story.job("big").spec.suspend, story.job("small").spec.suspend) == (True, False)
