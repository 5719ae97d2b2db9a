"""What else decides a pod's place: its ports and anti-affinity, kube-scheduler's refusals, and how it was started."""

import pytest

from tests.lifecycle.story import TEMPLATE, quota
from tests.lifecycle.test_topology import HOST, ONE_RACK, RACK, REQUIRED, KindsOnNodes, OnNodes
from tests.pods.cluster import pod
from tests.pods.test_topology import PodsOnNodes
from tests.properties.world import merged
from tidegate.api import kinds, names
from tidegate.api.codec import dump
from tidegate.api.timestamps import from_seconds
from tidegate.integrations.pods.member import QUEUED_POD, Member
from tidegate.lifecycle.refused_places import LONGEST_SEARCH, PATIENCE, PAUSE, REMEMBERED
from tidegate.lifecycle.ungating import STRAY_AFTER
from tidegate.scheduling.view import View

MAIN = TEMPLATE["spec"]["containers"][0]
TRACKING = "batch.kubernetes.io/job-tracking"


def with_port(number=80, field="hostPort", *, spec=None, **more):
    return {"spec": {"containers": [MAIN | {"ports": [{field: number} | more]}]} | (spec or {})}


def apart(own="db", avoided="db", by=HOST, key="app", **term):
    term = {"labelSelector": {"matchLabels": {key: avoided}}, "topologyKey": by} | term
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    return merged(TEMPLATE, {"metadata": {"labels": {"app": own}}, "spec": {"affinity": affinity}})


def requesting(template, **requests):
    return merged(template, {"spec": {"containers": [{"name": "main", "resources": {"requests": requests}}]}})


def why(story, name):
    (lack,) = View(story.state.scheduler, story.api.now).lacks_on_nodes(story.workload(name).metadata.key)
    return lack.message


def assignments(story, name):
    return story.workload(name).status.admission.pod_set_assignments


@pytest.mark.parametrize(
    "template",
    [
        with_port(),
        with_port(field="containerPort", spec={"hostNetwork": True}),
        merged(TEMPLATE, {"spec": {"initContainers": [{"restartPolicy": "Always", "ports": [{"hostPort": 80}]}]}}),
        apart(),
        apart(key="jobset.sigs.k8s.io/jobset-name", avoided="train"),
        apart(namespaceSelector={}),
    ],
)
def test_pods_that_cannot_share_a_node_get_one_each(template):
    story = OnNodes({"a1": 8, "a2": 8, "a3": 8})
    story.admit("job", 2, template=template)
    story.admit("alike", 3, minCount=1, template=template)
    assert (story.places("job"), story.places("alike")) == ({"a1": 1, "a2": 1}, {"a3": 1})


@pytest.mark.parametrize(
    "template",
    [with_port(field="containerPort"), apart(avoided="web"), apart(key="tier"), apart(namespaces=["other"])],
)
def test_a_port_or_a_term_that_is_about_others_keeps_no_pods_apart(template):
    story = OnNodes({"a1": 8, "a2": 8})
    story.admit("job", 2, template=template)
    assert story.places("job") == {"a1": 2}


@pytest.mark.parametrize(
    ("port", "fits"),
    [({}, False), ({"hostIP": "127.0.0.1"}, False), ({"hostIP": "127.0.0.2"}, True), ({"protocol": "UDP"}, True)],
)
def test_a_port_that_another_pod_has_is_taken_until_that_ends(port, fits):
    story = OnNodes({"a1": 8})
    story.create(kinds.ANY_POD, "daemon", **with_port(hostIP="127.0.0.1", spec={"nodeName": "a1"}))
    story.admit("job", 1, template=with_port(**port))
    assert bool(story.places("job")) == fits
    story.end("daemon")
    assert story.places("job") == {"a1": 1}


def test_a_job_that_is_kept_apart_says_so_and_preempts_for_the_port():
    story = OnNodes({"a1": 8, "a2": 8})
    story.submit("plain", 2)
    story.submit("low", 2, template=with_port())
    story.submit("waits", 1, template=with_port())
    assert why(story, "waits") == "it needs room for 1 pod, and with their host port 80/TCP there is room for 0"
    story.submit("urgent", 2, urgent=True, template=with_port())
    story.pods_stop()
    assert story.running() == {"plain": 2, "urgent": 2}


def test_an_anti_affinity_by_another_label_holds_through_a_growth_and_a_lost_node():
    story = OnNodes({"a1": 8, "a2": 8, "b1": 8}, levels=[HOST])
    story.submit("job", 3, least=1, template=apart(by=RACK))
    assert story.places("job") == {"a1": 1, "b1": 1}
    story.node("b2", 1)
    story.node("c1", 8)
    story.lose("a1")
    assert story.places("job") == {"a2": 1, "b1": 1, "c1": 1}


def test_workers_that_avoid_their_leader_still_share_a_node():
    story = OnNodes({"a1": 8, "a2": 8})
    leader = merged(TEMPLATE, {"metadata": {"labels": {"app": "leader"}}})
    pod_sets = [{"name": "leader", "template": leader}, {"name": "workers", "count": 4}]
    pod_sets[1]["template"] = apart("worker", "leader")
    story.create(kinds.WORKLOAD, "job", spec={"queueName": "q", "podSets": pod_sets})
    places = [dict(each.topology_assignment.domains()) for each in assignments(story, "job")]
    assert places == [{("host-a1",): 1}, {("host-a2",): 4}]


def test_pods_that_name_their_node_are_placed_there_and_get_no_gate():
    story = OnNodes({"a1": 1, "a2": 4})
    story.submit("low", 4, template=merged(TEMPLATE, {"spec": {"nodeName": "a2"}}))
    assert story.places("low") == {"a2": 4}
    assert not story.job("low").spec.template["spec"].get("schedulingGates")
    story.submit("urgent", 1, urgent=True, template=merged(TEMPLATE, {"spec": {"nodeName": "gone"}}))
    assert story.running() == {"low": 4}


class Refusing(OnNodes):
    def make(self, pod):
        """A pod as the Job controller makes it."""
        self.add_pods("job", **{pod: {}})
        owner = {"kind": "Job", "name": "job", "controller": True}
        self.edit(kinds.ANY_POD, pod, metadata={"ownerReferences": [owner], "finalizers": [TRACKING]})

    def refuse(self, pod, message="no volume", **status):
        condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}
        condition["lastTransitionTime"] = from_seconds(self.api.now)
        self.edit(kinds.ANY_POD, pod, status={"conditions": [condition]} | status)


def test_a_place_that_is_turned_down_is_replaced_by_one_that_was_not_tried():
    story = Refusing({"a1": 1, "a2": 2, "a3": 3})
    story.admit("job", 1)
    for name, before, after in (("x", "a1", "a2"), ("y", "a2", "a3")):
        story.make(name)
        story.refuse(name)
        assert story.sent() == {name: before}
        story.wait(PATIENCE)
        story.restart()
        assert (story.places("job"), story.sent()) == ({after: 1}, {})
    of_pod = [
        write.body.get("metadata", {}).get("finalizers", write.verb)
        for write in story.writes
        if write.target.name == "y"
    ]
    assert of_pod[-2:] == [[], "delete"], "its Job would count it as a failure"
    assert "kube-scheduler turns its pods down on host-a2: no volume" in story.told("job")


class RefusingPods(Refusing, PodsOnNodes):
    pass


@pytest.mark.parametrize(("kind", "tried"), [("ReplicaSet", ["a1", "a2", None]), ("Workflow", ["a1", None, None])])
def test_the_next_pod_of_a_replica_set_keeps_off_the_nodes_that_were_tried(kind, tried):
    story = RefusingPods({"a1": 1, "a2": 1} if kind == "ReplicaSet" else {"a1": 1})
    story.pods_get_ready = False
    story.api.collect_garbage = lambda: None  # the owner is not stored
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": "web", "uid": "web", "controller": True}
    for name, node in zip("xyz", tried, strict=True):
        story.send(merged(pod(name), {"metadata": {"ownerReferences": [owner]}}))
        assert story.sent().get(name) == node
        if node:
            story.refuse(name)
            story.wait(PATIENCE)
    story.wait(REMEMBERED)
    assert story.sent() == ({"z": "a1"} if kind == "ReplicaSet" else {"x": "a1"})


def test_with_no_node_left_to_try_the_quota_is_given_back_for_a_while():
    story = Refusing({"a1": 1})
    story.admit("job", 1)
    story.make("x")
    story.refuse("x")
    story.wait(PATIENCE)
    assert story.condition("job", "Evicted") == ("True", "NodeFailures")
    story.api.remove(kinds.ANY_POD, "x")
    story.edit_workload("job", status={"admission": None})
    assert "1 where kube-scheduler has turned its pods down" in why(story, "job")
    story.wait(REMEMBERED)
    assert story.places("job") == {"a1": 1}


def test_the_search_for_a_node_does_not_keep_the_quota_without_end():
    story = Refusing({f"a{n}": 1 for n in range(5)})
    story.admit("job", 1)
    for name in "xyz":
        assert not story.condition("job", "Evicted")
        story.make(name)
        story.refuse(name)
        story.wait(LONGEST_SEARCH / 2)
    assert story.condition("job", "Evicted") == ("True", "NodeFailures")
    assert story.workload("job").status.requeue_state.requeue_at == from_seconds(story.api.now + PAUSE)


def test_pods_that_run_are_not_stopped_for_one_that_is_turned_down():
    story = Refusing({"a1": 2})
    story.admit("job", 2)
    story.make("x")
    story.make("y")
    story.bind(x="a1")
    story.refuse("y")
    story.wait(PATIENCE)
    assert (story.places("job"), story.condition("job", "Evicted")) == ({"a1": 2}, None)
    story.node("a2", 1)
    story.wait(PATIENCE)
    assert (story.places("job"), story.sent()) == ({"a1": 1, "a2": 1}, {"x": "a1"})


def test_nor_are_they_stopped_when_the_node_that_turned_it_down_is_cordoned_while_it_awaits_another():
    story = Refusing({"a1": 2})
    story.admit("job", 2)
    story.make("x")
    story.make("y")
    story.bind(x="a1")
    refused = {"hosts": ["host-a1"], "message": "", "since": from_seconds(story.api.now)}
    refused["until"] = from_seconds(story.api.now + REMEMBERED)
    story.edit_workload("job", status={"refusedPlaces": refused, "unhealthyNodes": [{"name": "host-a1"}]})
    story.edit(kinds.NODE, "a1", spec={"unschedulable": True})
    story.restart()
    assert (story.places("job"), story.condition("job", "Evicted")) == ({"a1": 2}, None)


def test_a_pod_is_left_if_room_is_being_made_or_no_node_would_help_or_nobody_would_make_another():
    story = Refusing({"a1": 3, "a2": 4})
    story.admit("job", 3)
    story.make("nominated")
    story.make("claims")
    story.add_pods("job", bare={})
    story.refuse("nominated", nominatedNodeName="a1")
    story.refuse("claims", "0/2 nodes are available: pod has unbound immediate PersistentVolumeClaims.")
    story.refuse("bare")
    story.wait(PATIENCE)
    assert story.sent() == {"nominated": "a1", "claims": "a1", "bare": "a1"}


def test_ports_and_anti_affinity_leave_a_stored_role_hash_as_it_was():
    spec = {"hostNetwork": True, "containers": [{"name": "main", "ports": [{"containerPort": 80}]}]}
    spec["affinity"] = apart()["spec"]["affinity"]
    assert Member(QUEUED_POD.model(spec=spec)).shape == "3b507ad9"  # as 0.2.0 works it out


@pytest.mark.parametrize("requests", [{"cpu": "0"}, {}])
def test_pods_that_request_nothing_are_placed_and_keep_their_flavor_as_they_resize(requests):
    story = OnNodes({"a1": 1})
    story.edit(kinds.NODE, "a1", status={"allocatable": {"pods": 2}})
    story.submit("job", 4, least=1, template=requesting(ONE_RACK, **requests))
    assert story.places("job") == {"a1": 2}
    story.node("a2", 1)
    story.wait()
    assert (story.running(), assignments(story, "job")[0].flavors) == ({"job": 4}, {"cpu": "any"})


def test_a_leader_that_requests_nothing_is_placed_with_its_workers():
    story = OnNodes({"a1": 1, "b1": 2})
    together = merged(ONE_RACK, {"metadata": {"annotations": {f"{names.GROUP}/podset-group-name": "all"}}})
    pod_sets = [{"name": "leader", "template": requesting(together)}, {"name": "w", "count": 2, "template": together}]
    story.create(kinds.WORKLOAD, "job", spec={"queueName": "q", "podSets": pod_sets})
    assert (story.places("job"), story.charged()) == ({"b1": 1}, 2)


def test_a_pod_set_with_no_pods_left_gets_no_assignment():
    story = OnNodes({"a1": 1})
    pod_sets = [{"name": "done", "count": 0, "template": ONE_RACK}, {"name": "next", "template": ONE_RACK}]
    story.create(kinds.WORKLOAD, "job", spec={"queueName": "q", "podSets": pod_sets})
    assert [each.has_topology for each in assignments(story, "job")] == [False, True]
    assert story.condition("job", "Admitted") == ("True", "Admitted")


def test_a_flavor_that_only_keeps_a_count_needs_no_topology():
    credit = {"input": "cpu", "strategy": "Retain", "outputs": {"credits": 1}}
    story = OnNodes({"a1": 9}, resources={"transformations": [credit]})
    story.create(kinds.RESOURCE_FLAVOR, "count")
    flavor = {"name": "count", "resources": [{"name": "credits", "nominalQuota": 3}]}
    groups = [*quota(9)["resourceGroups"], {"coveredResources": ["credits"], "flavors": [flavor]}]
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"resourceGroups": groups})
    story.admit("job", 5, minCount=1)
    assert (story.places("job"), assignments(story, "job")[0].flavors["credits"]) == ({"a1": 3}, "count")


def test_a_pod_that_is_made_with_the_gate_on_a_plain_flavor_is_let_go():
    story = KindsOnNodes({"a1": 1})
    story.create(kinds.RESOURCE_FLAVOR, "plain")
    flavor = {"name": "plain", "resources": [{"name": name, "nominalQuota": "1Ti"} for name in ("cpu", "memory")]}
    groups = [{"coveredResources": ["cpu", "memory"], "flavors": [flavor]}]
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"resourceGroups": groups})
    story.send("JobSet")
    workload = story.workload("train")
    story.add_pods(workload.metadata.name, x={names.POD_SET_LABEL: workload.spec.pod_sets[0].name})
    assert story.api.objects[kinds.ANY_POD]["x"]["spec"]["schedulingGates"] == []


def test_a_pod_that_is_made_after_a_stop_is_let_go_and_an_earlier_one_is_not():
    story = KindsOnNodes({"a1": 99})
    story.send("RayJob")
    name = story.workload("train").metadata.name
    story.add_pods(name, surplus={})
    story.edit_workload("train", spec={"active": False})
    story.add_pods(name, cleanup={names.POD_SET_LABEL: "head"})
    pods = story.api.objects[kinds.ANY_POD]
    assert pods["cleanup"]["spec"]["schedulingGates"]
    story.wait(STRAY_AFTER)
    assert [name for name, pod in pods.items() if pod["spec"]["schedulingGates"]] == ["surplus"]


def test_a_pod_that_is_made_once_the_quota_is_gone_is_let_go_whatever_evicts_it_later():
    story = KindsOnNodes({"a1": 99})
    story.send("RayJob")
    story.edit_workload("train", spec={"active": False})
    story.pods_stop()
    story.add_pods(story.workload("train").metadata.name, cleanup={names.POD_SET_LABEL: "head"})
    conditions = [dump(each) for each in story.workload("train").status.conditions]
    later = [each | {"lastTransitionTime": from_seconds(story.api.now)} for each in conditions]
    story.edit_workload("train", status={"conditions": later})
    assert story.api.objects[kinds.ANY_POD]["cleanup"]["spec"]["schedulingGates"] == []


def test_containers_that_the_cluster_adds_take_room_on_the_node_beside_a_port():
    story = OnNodes({})
    story.admit("job", 1, template=with_port())
    story.edit_workload("job", status={"extraRequests": [{"name": "main", "resources": {"cpu": "1"}}]})
    story.node("a1", 1)
    story.node("a2", 2)
    assert story.places("job") == {"a2": 1}


def from_before_the_topology(least=None):
    """`low` runs on a1 and a2, in a flavor that has only just got its Topology."""
    story = OnNodes({"a1": 2, "a2": 2})
    story.edit(kinds.RESOURCE_FLAVOR, "any", spec={"topologyName": None})
    story.submit("low", 4, least=least)
    labels = {names.POD_SET_LABEL: "main", names.CONTROLLER_UID_LABEL: story.job("low").metadata.uid}
    for number, node in enumerate(("a1", "a1", "a2", "a2")):
        story.create(
            kinds.ANY_POD, f"p{number}", metadata={"labels": labels}, spec=TEMPLATE["spec"] | {"nodeName": node}
        )
    story.edit(kinds.RESOURCE_FLAVOR, "any", spec={"topologyName": "racks"})
    return story


@pytest.mark.parametrize(("least", "stopped", "left"), [(None, "0123", {}), (1, "03", {"low": 2})])
def test_a_job_from_before_the_topology_gives_way_on_the_nodes_of_its_pods(least, stopped, left):
    story = from_before_the_topology(least)
    story.submit("waits", 3)
    story.submit("urgent", 2, urgent=True)
    assert story.running() == left
    for number in stopped:
        story.api.remove(kinds.ANY_POD, f"p{number}")
    story.pods_stop()
    assert story.running() == left | {"urgent": 2}


def test_a_job_from_before_the_topology_takes_room_once_and_is_not_pinned():
    story = from_before_the_topology()
    story.end("p0")
    story.submit("next", 2, least=1, template=merged(TEMPLATE, {"metadata": {"annotations": {REQUIRED: HOST}}}))
    story.lose("a2")
    assert (story.places("next"), story.places("low"), story.running()["low"]) == ({"a1": 1}, {}, 4)
