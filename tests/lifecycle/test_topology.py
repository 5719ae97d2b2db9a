"""From a stored topology assignment to the pods, and back. Pods are made by hand here, as an owner would make them."""

import json
from collections import Counter, deque
from unittest.mock import patch

import pytest

from tests.kinds.operators import KINDS, KindsStory
from tests.lifecycle.story import TEMPLATE, Story
from tests.properties.world import INDEX_LABEL, merged
from tidegate.api import kinds, names
from tidegate.api.timestamps import from_seconds

RACK, HOST = "example.com/rack", names.HOSTNAME_LABEL
REQUIRED = f"{names.GROUP}/podset-required-topology"
ONE_RACK = merged(TEMPLATE, {"metadata": {"annotations": {REQUIRED: RACK}}})


class OnNodes(Story):
    """A node's rack is the first letter of its name."""

    def __init__(self, sizes, levels=(RACK, HOST), **settings):
        super().__init__(cpu=99, **settings)
        for kind in kinds.ON_NODES:
            self.api.objects[kind], self.api.unseen[kind] = {}, deque()
        for name, cpu in sizes.items():
            self.node(name, cpu)
        self.create(kinds.TOPOLOGY, "racks", spec={"levels": [{"nodeLabel": level} for level in levels]})
        self.edit(kinds.RESOURCE_FLAVOR, "any", spec={"topologyName": "racks"})

    def node(self, name, cpu):
        room = {"cpu": cpu, "memory": "1Ti", "pods": 110}
        status = {"allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
        labels = {"pool": "any", RACK: name[0], HOST: f"host-{name}"}
        self.create(kinds.NODE, name, metadata={"labels": labels}, status=status)

    def lose(self, node):
        self.api.remove(kinds.NODE, node)
        self.wait()

    def admit(self, name, pods, **pod_set):
        pod_sets = [{"count": pods, "template": ONE_RACK} | pod_set]
        self.create(kinds.WORKLOAD, name, spec={"queueName": "q", "podSets": pod_sets})

    def add_pods(self, workload, **labels_by_pod):
        for name, labels in labels_by_pod.items():
            marks = {
                "labels": {names.POD_SET_LABEL: "main"} | labels,
                "annotations": {names.WORKLOAD_ANNOTATION: workload},
            }
            spec = TEMPLATE["spec"] | {"schedulingGates": [{"name": names.TOPOLOGY_GATE}]}
            self.api.create(kinds.ANY_POD, {"metadata": marks | {"name": name}, "spec": spec})
        self.wait()

    def bind(self, **node_by_pod):
        for pod, node in node_by_pod.items():
            self.edit(kinds.ANY_POD, pod, spec={"nodeName": node})

    def end(self, pod):
        self.edit(kinds.ANY_POD, pod, status={"phase": "Succeeded"})

    def sent(self):
        """Where each pod that has no gate was sent."""
        pods = ((name, pod["spec"]) for name, pod in self.api.objects[kinds.ANY_POD].items())
        return {name: [*spec["nodeSelector"].values()][-1][-2:] for name, spec in pods if not spec["schedulingGates"]}

    def places(self, name):
        admission = self.workload(name).status.admission
        stored = admission and admission.pod_set_assignments[0].topology_assignment
        return {domain[-1][-2:]: pods for domain, pods in stored.domains().items()} if stored else {}


def test_a_job_gets_the_gate_while_it_runs_and_keeps_its_own():
    story, own = OnNodes({"a1": 2, "b1": 4}), {"name": "example.com/mine"}
    template = merged(ONE_RACK, {"spec": {"schedulingGates": [own]}})
    story.submit("job", 3, template=template)
    workload, started = story.workload("job"), story.job("job").spec.template
    assert workload.spec.pod_sets[0].topology_request.required == RACK
    assert story.places("job") == {"b1": 3}
    assert started["spec"]["schedulingGates"] == [own, {"name": names.TOPOLOGY_GATE}]
    assert started["metadata"]["annotations"][names.WORKLOAD_ANNOTATION] == workload.metadata.name
    story.edit(kinds.JOB, "job", metadata={"annotations": {names.HOLD_ANNOTATION: "true"}})
    story.pods_stop()
    restored = story.job("job").spec.template
    assert (restored["spec"]["schedulingGates"], restored["metadata"]["annotations"]) == ([own], {REQUIRED: RACK})


def test_ranks_count_a_jobsets_jobs_and_a_surplus_pod_stays_gated():
    story = OnNodes({"a1": 2, "a2": 2})
    story.admit("ring", 4)

    def of(job, index):
        return {
            INDEX_LABEL: index,
            "jobset.sigs.k8s.io/job-index": job,
            "jobset.sigs.k8s.io/replicatedjob-replicas": "2",
        }

    story.add_pods("ring", w=of("1", "1"), x=of("0", "1"))
    story.add_pods("ring", y=of("1", "0"), z=of("0", "0"))
    story.add_pods("ring", surplus={})
    assert story.sent() == {"w": "a2", "x": "a1", "y": "a2", "z": "a1"}
    story.end("x")
    assert story.sent()["surplus"] == "a1"


def test_slices_stay_whole_when_a_lost_node_has_moved_the_ranks():
    story = OnNodes({"a1": 1, "a2": 1, "b1": 1, "b2": 1})
    request = {"podSetSliceRequiredTopology": RACK, "podSetSliceSize": 2}
    story.admit("ring", 4, template=TEMPLATE, topologyRequest=request)
    story.add_pods("ring", **{f"p{n}": {INDEX_LABEL: str(n)} for n in range(4)})
    story.bind(p1="a2", p3="b2")
    story.node("a3", 1)
    story.node("b3", 1)
    story.lose("a1")
    story.lose("b1")
    story.add_pods("ring", p2={INDEX_LABEL: "2"})
    story.add_pods("ring", p0={INDEX_LABEL: "0"})
    assert story.sent() == {"p0": "a3", "p1": "a2", "p2": "b3", "p3": "b2"}


def test_an_assignment_that_kueue_stored_is_adopted_in_any_split():
    story = OnNodes({"a1": 2, "a2": 1, "a3": 2})
    one = {"domainCount": 1, "valuesPerLevel": [{"universal": "host-a3"}], "podCounts": {"universal": 1}}
    roots = {"individual": {"prefix": "ho", "suffix": "", "roots": ["st-a1", "st-a2"]}}
    two = {"domainCount": 2, "valuesPerLevel": [roots], "podCounts": {"individual": [2, 1]}}
    granted = {"name": "main", "count": 4, "flavors": {"cpu": "any"}, "resourceUsage": {"cpu": "4"}}
    granted["topologyAssignment"] = {"levels": [HOST], "slices": [two, one]}
    conditions = [{"type": type_, "status": "True"} for type_ in ("QuotaReserved", "Admitted", "PodsReady")]
    status = {"admission": {"clusterQueue": "q", "podSetAssignments": [granted]}, "conditions": conditions}
    story.create(
        kinds.WORKLOAD, "old", spec={"queueName": "q", "podSets": [{"count": 4, "template": TEMPLATE}]}, status=status
    )
    story.restart()
    story.admit("new", 9, minCount=1)
    assert story.places("new") == {"a3": 1}
    assert not [write for write in story.writes if write.target.name == "old"]


def test_a_workloads_own_pods_are_not_counted_twice_until_it_has_finished():
    story = OnNodes({"a1": 3})
    story.admit("first", 2)
    story.add_pods("first", x={}, y={})
    story.bind(x="a1", y="a1")
    story.admit("second", 1)
    story.admit("third", 2)
    assert (story.places("second"), story.places("third")) == ({"a1": 1}, {})
    story.edit_workload("first", status={"conditions": [{"type": "Finished", "status": "True"}]})
    assert story.places("third") == {}
    story.end("x")
    story.end("y")
    assert story.places("third") == {"a1": 2}


def test_places_that_no_work_is_left_for_are_given_up_where_no_pod_remains():
    story = OnNodes({"a1": 1, "a2": 1})
    story.admit("job", 2)
    story.add_pods("job", x={INDEX_LABEL: "0"}, y={INDEX_LABEL: "1"})
    story.bind(x="a1", y="a2")
    story.end("x")
    story.edit_workload("job", status={"reclaimablePods": [{"name": "main", "count": 1}]})
    story.admit("next", 1)
    assert (story.places("job"), story.places("next")) == ({"a2": 1}, {"a1": 1})


def test_a_cordoned_node_fails_only_once_its_pod_is_gone_and_another_waits():
    story = OnNodes({"a1": 1, "a2": 1, "a3": 1})
    story.admit("job", 2)
    story.add_pods("job", x={}, y={})
    story.bind(x="a1", y="a2")
    story.edit(kinds.NODE, "a1", spec={"unschedulable": True})
    story.end("x")
    assert story.places("job") == {"a1": 1, "a2": 1}
    story.add_pods("job", z={})
    assert (story.places("job"), story.sent()["z"]) == ({"a2": 1, "a3": 1}, "a3")
    recorded = [write.body.get("status", {}).get("unhealthyNodes", "") for write in story.writes]
    assert [each for each in recorded if each != ""] == [[{"name": "host-a1"}], None]


def test_a_cordoned_node_keeps_the_pods_that_run_and_loses_its_other_places():
    story = OnNodes({"a1": 3})
    story.admit("job", 3)
    story.add_pods("job", runs={}, fails={}, unbound={})
    story.bind(runs="a1", fails="a1")
    story.node("a2", 2)
    story.end("fails")
    story.edit(kinds.NODE, "a1", spec={"unschedulable": True})
    story.add_pods("job", x={}, y={})
    assert story.places("job") == {"a1": 1, "a2": 2}
    assert story.sent() == {"runs": "a1", "fails": "a1", "x": "a2", "y": "a2"}


def test_a_pod_that_was_bound_just_before_its_node_was_cordoned_runs_on_and_the_others_join_it():
    story = OnNodes({"a1": 2})
    story.admit("job", 2)
    story.add_pods("job", x={})
    story.node("a2", 1)
    story.node("b1", 2)
    story.late = {kinds.ANY_POD}
    story.api.patch(kinds.ANY_POD, "x", {"spec": {"nodeName": "a1"}})
    story.edit(kinds.NODE, "a1", spec={"unschedulable": True})
    assert any("host-b1" in json.dumps(write.body) for write in story.writes)
    story.late = set()
    story.add_pods("job", y={})
    assert (story.places("job"), story.sent()) == ({"a1": 1, "a2": 1}, {"x": "a1", "y": "a2"})


def test_no_pod_goes_to_another_rack_while_one_could_still_be_bound_in_the_first():
    story = OnNodes({"a1": 2})
    story.admit("job", 2)
    story.add_pods("job", x={})
    story.node("b1", 2)
    with patch.object(story.api, "delete"):  # its deletion is under way
        story.edit(kinds.NODE, "a1", spec={"unschedulable": True})
        story.add_pods("job", y={})
    assert (story.places("job"), story.sent()) == ({"b1": 2}, {"x": "a1"})
    story.api.patch(kinds.NODE, "a1", {"spec": {"unschedulable": False}})
    story.api.patch(kinds.ANY_POD, "x", {"spec": {"nodeName": "a1"}})
    story.wait()
    assert (story.places("job"), story.sent()) == ({"a1": 2}, {"x": "a1", "y": "a1"})


def test_a_pod_that_was_sent_to_a_node_since_lost_is_deleted():
    story = OnNodes({"a1": 1, "a2": 1})
    story.admit("job", 1)
    story.add_pods("job", x={})
    story.lose("a1")
    assert (story.places("job"), story.sent()) == ({"a2": 1}, {})


def test_without_a_replacement_a_job_shrinks_if_it_may_and_is_evicted_if_not():
    story = OnNodes({"a1": 2, "a2": 2, "a3": 1, "b1": 1})
    story.submit("job", 5, least=3, template=ONE_RACK)
    story.lose("a1")
    story.pods_stop()
    assert (story.running(), story.places("job")) == ({"job": 3}, {"a2": 2, "a3": 1})
    assert "as nothing can replace the failed node host-a1" in story.told("job")[-1]
    story.lose("a3")
    assert story.condition("job", "Evicted") == ("True", "NodeFailures")
    story.pods_stop()
    story.node("a4", 9)
    story.wait()
    assert story.running() == {"job": 5}


def test_below_a_last_level_of_racks_the_places_follow_kube_scheduler():
    story = OnNodes({"a1": 2, "a2": 2}, levels=[RACK])
    story.admit("job", 2)
    story.add_pods("job", x={}, y={})
    assert (story.places("job"), Counter(story.sent().values())) == ({"a": 2}, {"a": 2})
    story.bind(x="a1", y="a2")
    wide = merged(ONE_RACK, {"spec": {"containers": [{"resources": {"requests": {"cpu": "2"}}}]}})
    story.admit("wide", 1, template=wide)
    story.admit("narrow", 2)
    assert (story.places("wide"), story.places("narrow")) == ({}, {"a": 2})


def test_a_node_is_filled_by_what_pods_request_and_not_by_what_they_are_charged():
    story = OnNodes({"a1": 4}, resources={"excludeResourcePrefixes": ["example.com/"]})
    story.edit(kinds.NODE, "a1", status={"allocatable": {"example.com/nic": 1}})
    requests = {"cpu": "1", "example.com/nic": "1"}
    story.admit("job", 4, minCount=1, template={"spec": {"containers": [{"resources": {"requests": requests}}]}})
    assert story.places("job") == {"a1": 1}


def test_behind_a_provisioning_check_the_places_wait_for_the_new_nodes():
    story = OnNodes({})
    story.require_check()
    story.state.catalog.all(kinds.ADMISSION_CHECK)["budget"].spec.controller_name = names.PROVISIONING_CONTROLLER
    story.state.store.redefined.add((kinds.ADMISSION_CHECK.model, "budget"))
    story.admit("job", 2)
    (granted,) = story.workload("job").status.admission.pod_set_assignments
    assert (granted.delayed_topology_request, granted.topology_assignment) == ("Pending", None)
    story.node("a1", 2)
    story.answer_check("job", "Ready", podSetUpdates=[{"name": "main", "nodeSelector": {RACK: "b"}}])
    assert story.condition("job", "Admitted")[0] == "False"
    story.node("b1", 2)
    (granted,) = story.workload("job").status.admission.pod_set_assignments
    assert (granted.delayed_topology_request, story.places("job")) == ("Ready", {"b1": 2})
    assert story.condition("job", "Admitted")[0] == "True"


def test_nothing_is_placed_or_lost_until_the_nodes_and_pods_are_listed():
    story = OnNodes({"a1": 2})
    story.admit("old", 1)
    story.state.store.forget_nodes()
    story.admit("new", 1)
    assert (story.places("old"), story.places("new")) == ({"a1": 1}, {})
    assert story.state.inactive["q"].reason == "NodesNotListed"
    story.state.store.put(story.api.get(kinds.NODE, "a1"))
    for kind in kinds.ON_NODES:
        story.state.store.retain(kind, {"a1"})
    story.wait()
    assert (story.places("old"), story.places("new")) == ({"a1": 1}, {"a1": 1})


def test_nodes_are_needed_only_while_a_topology_is_in_use():
    assert not Story().state.needs_nodes
    story = OnNodes({"a1": 1})
    story.admit("job", 1)
    story.api.remove(kinds.TOPOLOGY, "racks")
    story.wait()
    assert (story.state.inactive["q"].reason, story.state.needs_nodes) == ("TopologyNotFound", True)
    story.api.remove(kinds.WORKLOAD, "job")
    story.wait()
    assert not story.state.needs_nodes


class KindsOnNodes(OnNodes, KindsStory):
    pass


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_placed_and_gated_and_restored_as_it_was(kind):
    story = KindsOnNodes({})
    story.send(kind)
    waiting = story.stored["spec"]
    story.node("a1", 99)
    story.wait()
    granted = story.workload("train").status.admission.pod_set_assignments
    assert all(each.topology_assignment.domains() == {("host-a1",): each.count} for each in granted)
    assert json.dumps(story.stored["spec"]).count(names.TOPOLOGY_GATE) >= len(granted)
    story.lose("a1")
    story.pods_stop()
    assert names.TOPOLOGY_GATE not in json.dumps(story.stored["spec"])
    assert story.stored["spec"].items() >= waiting.items()  # a RayJob keeps the template made for its submitter


@pytest.mark.parametrize("first", [0, 1])
def test_an_mpi_jobs_workers_are_ranked_from_their_first_index(first):
    story = KindsOnNodes({"a1": 1, "a2": 1, "a3": 1})
    one_cpu = {"template": {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]}}}
    roles = {"Launcher": one_cpu, "Worker": one_cpu | {"replicas": 2}}
    story.send("MPIJob", spec={"runLauncherAsWorker": bool(first), "mpiReplicaSpecs": roles})
    for name, rank in (("y", 1), ("x", 0)):
        labels = {names.POD_SET_LABEL: "worker", "training.kubeflow.org/replica-index": str(first + rank)}
        story.add_pods(story.workload("train").metadata.name, **{name: labels})
    assert story.sent()["x"] < story.sent()["y"]


def test_a_whole_rack_that_is_lost_is_replaced_by_one_that_holds_it_all():
    story = OnNodes({f"a{n}": 1 for n in range(10)})
    story.admit("job", 10)
    story.node("b1", 8)
    story.node("c1", 10)
    for n in range(10):
        story.api.remove(kinds.NODE, f"a{n}")
    story.wait()
    assert story.places("job") == {"c1": 10}


def test_no_pod_is_sent_to_a_node_that_awaits_its_replacement():
    story = OnNodes({"a1": 1, "a2": 1})
    story.admit("ring", 2)
    story.add_pods("ring", p0={INDEX_LABEL: "0"})
    story.bind(p0="a1")
    now, later = from_seconds(story.api.now), from_seconds(story.api.now + 600)
    refused = {"hosts": ["host-a2"], "message": "a volume is elsewhere", "since": now, "until": later}
    story.edit_workload("ring", status={"refusedPlaces": refused, "unhealthyNodes": [{"name": "host-a2"}]})
    story.add_pods("ring", p1={INDEX_LABEL: "1"})
    assert story.sent() == {"p0": "a1"}
    story.node("a3", 1)
    story.wait()
    assert story.sent() == {"p0": "a1", "p1": "a3"}
