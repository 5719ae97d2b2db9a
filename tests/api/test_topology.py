import pytest

from tests.api.manifests import manifest, model, workload
from tidegate.api.codec import dump
from tidegate.api.names import GROUP, HOSTNAME_LABEL
from tidegate.api.pod import Taint, Toleration
from tidegate.api.topology import TopologyAssignment
from tidegate.api.validation import faults, update_faults

LAYERS = "slice-required-topology-constraints"


def topology(*labels):
    return model(manifest("Topology", spec={"levels": [{"nodeLabel": label} for label in labels]}))


def asking(annotations):
    metadata = {"annotations": {f"{GROUP}/podset-{key}": value for key, value in annotations.items()}}
    return model(workload(podSets=[{"template": {"metadata": metadata}}]))


def test_an_assignment_is_stored_as_kueue_stores_it():
    stored = TopologyAssignment.of((HOSTNAME_LABEL,), {("gpu-07",): 4, ("gpu-12",): 2})
    values = [{"individual": {"prefix": "gpu-", "roots": ["07", "12"]}}]
    part = {"domainCount": 2, "valuesPerLevel": values, "podCounts": {"individual": [4, 2]}}
    assert dump(stored) == {"levels": [HOSTNAME_LABEL], "slices": [part]}


@pytest.mark.parametrize("pods", [{}, {("a", "x"): 1}, {("a", "x"): 2, ("a", "xy"): 2, ("b", "x"): 2}])
def test_an_assignment_reads_back_in_its_order(pods):
    assert [*TopologyAssignment.of(("block", "rack"), pods).domains().items()] == [*pods.items()]


@pytest.mark.parametrize(
    ("annotations", "fault"),
    [
        ({"required-topology": "a", "preferred-topology": "a"}, "preferred-topology]: cannot be set together with"),
        ({"required-topology": "no label"}, "required-topology]: 'no label' is not of the form"),
        ({"unconstrained-topology": "perhaps"}, "unconstrained-topology]: must be"),
        ({"slice-size": "2"}, "slice-required-topology]: is required along with"),
        ({"slice-required-topology": "a", "slice-size": "0"}, "slice-size]: must be at least 1, not 0"),
        ({"slice-required-topology": "a", "slice-size": "two"}, "slice-size]: must be"),
        ({LAYERS: "[" * 5000}, f"{LAYERS}]: must be a list"),
        ({LAYERS: '[{"topology": "a"}]'}, f"{LAYERS}][0].size: is required"),
        ({LAYERS: '[{"topology": "a", "size": 4}, {"topology": "b", "size": 3}]'}, "a size that divides the 4"),
        ({"group-name": "ring"}, "group-name]: needs"),
    ],
)
def test_a_faulty_request_is_named_by_its_annotation(annotations, fault):
    (found,) = faults(asking(annotations))
    assert found.startswith(f"spec.podSets[0].template.metadata.annotations[{GROUP}/podset-")
    assert fault in found


def test_the_pod_sets_of_a_group_ask_for_the_same():
    requests = [{"required": level, "podSetGroupName": "ring"} for level in ("rack", "block")]
    pod_sets = [{"name": f"set-{n}", "topologyRequest": request} for n, request in enumerate(requests)]
    assert "must ask for the same topology" in faults(model(workload(podSets=pod_sets)))[0]


def test_levels_are_distinct_and_change_only_above_the_hostname():
    assert len(faults(topology(HOSTNAME_LABEL, "rack", "rack"))) == 2
    assert not update_faults(topology(HOSTNAME_LABEL), topology("rack", HOSTNAME_LABEL))
    assert update_faults(topology("rack"), topology("block", "rack"))


def test_a_flavors_topology_needs_a_node_label_and_stays():
    plain, racks = (model(manifest("ResourceFlavor", spec=spec)) for spec in ({}, {"topologyName": "racks"}))
    assert faults(racks)[0].startswith("spec.nodeLabels: at least one is required")
    assert (len(update_faults(plain, racks)), len(update_faults(racks, plain))) == (0, 1)


@pytest.mark.parametrize(
    ("change", "refused"),
    [
        ({"nodeLabels": {"pool": "b"}}, ["spec.nodeLabels"]),
        ({"tolerations": []}, ["spec.tolerations"]),
        ({"tolerations": [{"key": "gpu", "operator": "Equal"}]}, []),
        ({"nodeTaints": [{"key": "spot", "effect": "NoSchedule"}]}, []),
    ],
)
def test_a_flavor_with_a_topology_keeps_its_nodes(change, refused):
    spec = {"topologyName": "racks", "nodeLabels": {"pool": "a"}, "tolerations": [{"key": "gpu"}]}
    old, new = (model(manifest("ResourceFlavor", spec=each)) for each in (spec, spec | change))
    assert [fault.partition(":")[0] for fault in update_faults(old, new)] == refused


@pytest.mark.parametrize(
    ("operator", "taint", "tolerated"),
    [("Gt", "950", True), ("Gt", "900", False), ("Lt", "850", True), ("Lt", "950", False), ("Gt", "high", False)],
)
def test_a_toleration_compares_the_taints_number_with_its_own(operator, taint, tolerated):
    toleration = Toleration(key="sla", operator=operator, value="900")
    assert toleration.tolerates(Taint(key="sla", value=taint, effect="NoSchedule")) == tolerated
