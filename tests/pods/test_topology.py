"""Pods, groups, Deployments and StatefulSets on nodes. Their pods carry both gates, and lose one after the other."""

import pytest

from tests.lifecycle.test_topology import HOST, RACK, REQUIRED, OnNodes
from tests.pods.cluster import PodApi, is_deleted, owned_by, pod, review, serving
from tests.pods.story import PodStory
from tests.properties.world import merged
from tidegate.api import kinds, names
from tidegate.api.codec import parse
from tidegate.integrations.pods.member import QUEUED_POD
from tidegate.integrations.pods.serving import DEPLOYMENT, Deployment
from tidegate.integrations.pods.stateful_set import STATEFUL_SET

INDEX = f"{names.GROUP}/pod-group-pod-index"
ONE_RACK = {REQUIRED: RACK}


class NodesApi(PodApi):
    """It also serves each pod to the watch on all pods."""

    def patch(self, kind, name, patch):
        return super().patch(QUEUED_POD if kind is kinds.ANY_POD else kind, name, patch)

    def delete(self, kind, name):
        """No kubelet holds back a pod that is not bound."""
        if kind is kinds.ANY_POD:
            self.end(name, "Failed")
        if name in self.objects[kind]:
            super().delete(QUEUED_POD if kind is kinds.ANY_POD else kind, name)

    def remove(self, kind, name):
        if kind is QUEUED_POD:
            self.unseen[kinds.ANY_POD].append(self.get(kind, name).metadata)
        super().remove(kind, name)

    def _store(self, kind, body):
        obj = super()._store(kind, body)
        if kind is QUEUED_POD and kinds.ANY_POD in self.unseen:
            self.unseen[kinds.ANY_POD].append(parse(kinds.ANY_POD.model, self.pods[obj.metadata.name]))
        return obj


class PodsOnNodes(OnNodes, PodStory):
    def __init__(self, sizes, **settings):
        super().__init__(sizes, **settings)
        self.api.objects[kinds.ANY_POD] = self.api.pods

    def restart(self):
        if not isinstance(self.api, NodesApi):
            self.api = NodesApi()
        super().restart()

    def sent(self):
        live = ((name, body["spec"]) for name, body in self.api.pods.items() if not is_deleted(body))
        return {name: spec["nodeSelector"][HOST][-2:] for name, spec in live if not spec.get("schedulingGates")}


def test_a_pod_waits_for_a_node_with_room_and_is_sent_there():
    story = PodsOnNodes({"a1": 2, "a2": 2})
    story.pod("wide", 3)
    assert story.gated() == ["wide"]
    story.node("b1", 3)
    assert story.sent() == {"wide": "b1"}


def test_a_pod_that_brings_the_admission_gate_is_sent_to_its_place_too():
    story = PodsOnNodes({"a1": 1})
    body = pod("notebook", schedulingGates=[{"name": names.ADMISSION_GATE}])
    gates = review(story.state, QUEUED_POD, body)[0]["spec"]["schedulingGates"]
    assert {"name": names.TOPOLOGY_GATE} in gates  # the API server lets nobody add one later
    story.send(body)
    assert story.sent() == {"notebook": "a1"}


def test_a_pod_that_waited_before_there_was_a_topology_is_placed_too():
    story = PodsOnNodes({"a1": 1})
    story.edit(kinds.RESOURCE_FLAVOR, "any", spec={"topologyName": None})
    story.pod("early", annotations={names.HOLD_ANNOTATION: "true"})
    story.edit(kinds.RESOURCE_FLAVOR, "any", spec={"topologyName": "racks"})
    story.amend("early", metadata={"annotations": {names.HOLD_ANNOTATION: None}})
    assert story.sent() == {"early": "a1"}


def test_an_unbound_pod_outwaits_a_cordon_but_not_the_deletion_of_its_node():
    story = PodsOnNodes({"a1": 1})
    story.pod("lone")
    story.edit(kinds.NODE, "a1", spec={"unschedulable": True})
    assert story.sent() == {"lone": "a1"}
    story.lose("a1")
    story.wait()
    assert (story.sent(), story.charged()) == ({}, 0)


def test_a_deployments_unbound_pod_is_deleted_when_its_node_takes_no_more():
    story = PodsOnNodes({"a1": 1})
    owner = serving("web", 1) | {"metadata": {"name": "web", "uid": "web"}}
    story.api.objects[DEPLOYMENT] = {"web": owner}
    body = pod("web-1", annotations={names.SUSPENDING_PARENT_ANNOTATION: "deployment"})
    story.send(merged(body, owned_by(DEPLOYMENT, owner)))
    assert story.sent() == {"web-1": "a1"}
    story.edit(kinds.NODE, "a1", spec={"unschedulable": True})
    assert (story.sent(), story.charged()) == ({}, 0)


def test_a_deployment_is_told_that_no_level_keeps_its_pods_together_and_the_commands_know_it():
    story = PodsOnNodes({"a1": 1})
    body = merged(serving("web", 2), {"spec": {"template": {"metadata": {"annotations": ONE_RACK}}}})
    (warning,) = review(story.state, DEPLOYMENT, body)[1]
    assert "are placed one by one" in warning
    (pods,) = Deployment(parse(DEPLOYMENT.model, body)).pod_sets
    assert pods.template.metadata.annotations == {f"{names.GROUP}/podset-preferred-topology": RACK}


@pytest.mark.parametrize("first", [0, 1])
def test_a_leader_shares_a_rack_with_its_workers_which_are_in_the_order_of_their_indexes(first):
    story = PodsOnNodes({"a1": 4, "b1": 2, "b2": 2, "b3": 3})
    together = {"group": "ring", "of": 5, "annotations": ONE_RACK | {f"{names.GROUP}/podset-group-name": "all"}}
    story.pod("leader", 3, labels={INDEX: "0"}, **together)
    for name, rank in zip("wxyz", (2, 0, 3, 1), strict=True):
        story.pod(name, labels={INDEX: str(first + rank)}, **together)
    assert story.sent() == {"leader": "b3", "x": "b1", "z": "b1", "w": "b2", "y": "b2"}


def test_a_groups_replacement_takes_the_place_of_the_pod_that_failed():
    story = PodsOnNodes({"a1": 1, "a2": 1})
    for name, index in (("x", "0"), ("y", "1")):
        story.pod(name, group="ring", of=2, labels={INDEX: index})
    story.api.end("x", "Failed")
    story.pod("again", group="ring", of=2, labels={INDEX: "0"})
    assert story.sent().items() >= {"again": "a1", "y": "a2"}.items()


def test_a_stateful_set_is_scaled_up_only_within_its_rack():
    story = PodsOnNodes({"a1": 1, "b1": 2})
    story.send(merged(serving("db", 2), {"spec": {"template": {"metadata": {"annotations": ONE_RACK}}}}), STATEFUL_SET)
    story.scale("db", 3)
    assert (story.sent(), story.charged()) == ({"db-0": "b1", "db-1": "b1"}, 2)
    story.node("b2", 1)
    assert story.sent() == {"db-0": "b1", "db-1": "b1", "db-2": "b2"}


@pytest.mark.parametrize(("level", "added"), [(HOST, {"db-1": "a2"}), (RACK, {})])
def test_a_scale_up_keeps_away_from_the_replicas_that_run(level, added):
    story = PodsOnNodes({"a1": 4})
    apart = {"labelSelector": {"matchLabels": {"app": "db"}}, "topologyKey": level}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    labelled = {"spec": {"template": {"metadata": {"labels": {"app": "db"}}}}}
    story.send(merged(serving("db", 1, affinity=affinity), labelled), STATEFUL_SET)
    story.node("a2", 4)
    story.scale("db", 2)
    assert story.sent() == {"db-0": "a1"} | added


def test_a_stateful_set_keeps_to_one_rack_through_the_loss_of_a_node():
    story = PodsOnNodes({"a1": 2, "b1": 2, "b2": 1})
    story.send(merged(serving("db", 3), {"spec": {"template": {"metadata": {"annotations": ONE_RACK}}}}), STATEFUL_SET)
    assert story.sent() == {"db-0": "b1", "db-1": "b1", "db-2": "b2"}
    story.node("b3", 1)
    story.lose("b2")
    assert story.sent() == {"db-0": "b1", "db-1": "b1", "db-2": "b3"}


def test_a_workload_names_the_label_with_its_pods_indexes():
    story = PodsOnNodes({"a1": 2})
    story.pod("notebook", annotations=ONE_RACK)
    story.stateful_set("db", 1)
    labels = [story.workload(name).spec.pod_sets[0].topology_request.pod_index_label for name in ("notebook", "db")]
    assert labels == [INDEX, "apps.kubernetes.io/pod-index"]


def test_a_scale_up_that_waits_for_its_victims_outlasts_a_change_of_their_node():
    story = PodsOnNodes({"a1": 3})
    story.stateful_set("db", 2, labels={names.PRIORITY_CLASS_LABEL: "urgent"})
    story.pod("low")
    story.scale("db", 3)
    story.edit(kinds.NODE, "a1", metadata={"labels": {"edited": "yes"}})
    story.api.end("low", "Failed")
    story.wait()
    assert story.sent() == {"db-0": "a1", "db-1": "a1", "db-2": "a1"}
