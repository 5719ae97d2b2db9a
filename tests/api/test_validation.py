import pytest

from tests.api.manifests import cluster_queue, groups, manifest, model, template, workload
from tidegate.api.validation import faults, update_faults

QUOTA = "spec.resourceGroups[0].flavors[0].resources[0]"
RESERVED = {
    "conditions": [{"type": "QuotaReserved", "status": "True"}, {"type": "Admitted", "status": "True"}],
    "admission": {"clusterQueue": "q", "podSetAssignments": [{"count": 4}]},
}


def quota(nominal, **fields):
    return {"nominalQuota": nominal} | fields


def member(cpu, **spec):
    return cluster_queue(cpu=cpu, cohortName="all", **spec)


def flavor(**spec):
    return manifest("ResourceFlavor", spec=spec)


def checks(*rules):
    return cluster_queue(admissionChecksStrategy={"admissionChecks": list(rules)})


def priority(name, kind="WorkloadPriorityClass", group="kueue.x-k8s.io"):
    return {"priority": 1, "priorityClassRef": {"group": group, "kind": kind, "name": name}}


def ready(**update):
    state = {"name": "c", "state": "Ready", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}
    return RESERVED | {"admissionChecks": [state | {"podSetUpdates": [{"name": "main"} | update]}]}


def test_one_refusal_names_every_fault_with_the_values_as_typed():
    memory = quota("1024Mi", guarantee="4096Mi", capability="1024Mi")
    queue = member(1, resourceGroups=groups(cpu=quota(1, guarantee=4, capability=1), memory=memory))
    assert [fault.partition(": ")[2] for fault in faults(model(queue))] == [
        "the cpu guarantee 4 is above the capability 1",
        "the cpu guarantee 4 is above the nominalQuota 1",
        "the memory guarantee 4096Mi is above the capability 1024Mi",
        "the memory guarantee 4096Mi is above the nominalQuota 1024Mi",
    ]


@pytest.mark.parametrize(
    "data",
    [
        member(quota(1, guarantee="1000m", capability=1)),
        member(quota(2, guarantee=1, borrowingLimit=3), fairSharing={"weight": 0}),
        cluster_queue(cpu=quota(2, guarantee=1, capability=8)),
        cluster_queue(admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"}),
        manifest("LocalQueue", spec={"fairSharing": {"weight": 2}}),
        manifest("ClusterQueue"),
        manifest("Cohort", spec={"parentName": "top", "resourceGroups": groups(cpu=quota(0, lendingLimit=4))}),
        manifest("LocalQueue", spec={"clusterQueue": "q", "fairSharing": {}}),
        flavor(nodeLabels={"example.com/pool": ""}, tolerations=[{"operator": "Exists"}]),
        workload(podSets=[{"count": 2, "minCount": 2, "topologyRequest": {"podIndexLabel": "index"}}]),
    ],
)
def test_a_sound_object_has_no_faults(data):
    assert faults(model(data)) == []


@pytest.mark.parametrize(
    ("data", "start"),
    [
        (cluster_queue(cpu=-1), f"{QUOTA}.nominalQuota: must not be negative"),
        (member(quota("4GB", guarantee=1)), f"{QUOTA}.nominalQuota: '4GB' is not a quantity"),
        (member(quota(2, capability=1)), f"{QUOTA}.nominalQuota: the cpu nominalQuota 2 is above the capability 1"),
        (member(quota(1, lendingLimit=2)), f"{QUOTA}.lendingLimit: the cpu lendingLimit 2 is above"),
        (member(quota(2, capability=4, borrowingLimit=1)), f"{QUOTA}.capability: cpu has both"),
        (member(quota(2, guarantee=1, lendingLimit=1)), f"{QUOTA}.guarantee: cpu has both"),
        (cluster_queue(cpu=quota(1, borrowingLimit=1)), f"{QUOTA}.borrowingLimit: the cpu borrowingLimit 1 has no"),
        (manifest("Cohort", spec={"resourceGroups": groups(cpu=quota(1, lendingLimit=1))}), f"{QUOTA}.lendingLimit"),
        (manifest("Cohort", spec={"resourceGroups": groups(cpu=quota(1, guarantee=1))}), f"{QUOTA}.guarantee: only"),
        (
            cluster_queue(resourceGroups=groups("a", cpu=1) + groups("b", cpu=1)),
            "spec.resourceGroups[1].coveredResources[0]: 'cpu' is already listed",
        ),
        (
            cluster_queue(resourceGroups=groups(cpu=1) + groups(memory=1)),
            "spec.resourceGroups[1].flavors[0].name: 'any' is already listed",
        ),
        (
            cluster_queue(resourceGroups=[groups(cpu=1)[0] | {"coveredResources": ["cpu", "memory"]}]),
            "spec.resourceGroups[0].flavors[0].resources: must list the coveredResources",
        ),
        (
            cluster_queue(resourceGroups=[groups(f"f{g}", **{f"r{g}-{r}": 1 for r in range(60)})[0] for g in range(5)]),
            "spec.resourceGroups: there are 300 resources in all, and the limit is 256",
        ),
        (cluster_queue(cohortName="All"), "spec.cohortName: 'All' is not a valid name"),
        (cluster_queue(fairSharing={"weight": "1n"}), "spec.fairSharing.weight: must be 0 or above"),
        (
            cluster_queue(namespaceSelector={"matchExpressions": [{"key": "a", "operator": "In"}]}),
            "spec.namespaceSelector.matchExpressions[0].values",
        ),
        (cluster_queue(preemption={"borrowWithinCohort": {"policy": "LowerPriority"}}), "spec.preemption.borrow"),
        (cluster_queue(flavorFungibility={"preference": "BorrowingOverPreemption"}), "spec.flavorFungibility.pref"),
        (checks({"name": "c", "onFlavors": ["gone"]}), "spec.admissionChecksStrategy.admissionChecks[0].onFlavors"),
        (checks(*({"name": f"c{n}"} for n in range(9))), "spec.admissionChecksStrategy.admissionChecks: 9 checks"),
        (flavor(nodeLabels={"pool": "a b"}), "spec.nodeLabels: 'a b' is not a label value"),
        (flavor(nodeTaints=[{"key": "a", "effect": "Never"}]), "spec.nodeTaints[0].effect: must be NoSchedule"),
        (flavor(nodeTaints=[{"key": "a", "effect": "NoExecute"}] * 2), "spec.nodeTaints[1]: 'a:NoExecute' is already"),
        (flavor(tolerations=[{"value": "a"}]), "spec.tolerations[0].operator: must be Exists"),
        (flavor(tolerations=[{"key": "a", "tolerationSeconds": 1}]), "spec.tolerations[0].tolerationSeconds"),
        (manifest("AdmissionCheck"), "spec.controllerName: is required"),
        (manifest("Workload"), "spec.podSets: there must be at least one"),
        (workload(podSets=[{"count": 1, "minCount": 2}]), "spec.podSets[0].minCount: 2 is above the count 1"),
        (workload(podSets=[{"name": n, "minCount": 1} for n in "ab"]), "spec.podSets: only one may have a minCount"),
        (
            workload(podSets=[{"template": template(pods=1)}]),
            "spec.podSets[0].template.spec.containers[0].resources.requests[pods]: cannot be requested",
        ),
        (workload(**priority("p", kind="PriorityClass")), "spec.priorityClassRef.kind: there is no PriorityClass"),
    ],
)
def test_a_fault_is_named_once_with_its_path(data, start):
    (fault,) = faults(model(data))
    assert fault.startswith(start)


@pytest.mark.parametrize(
    ("data", "feature"),
    [
        (workload(preemptionGates=[{"name": "gate"}]), "preemption gates"),
        (cluster_queue(concurrentAdmissionPolicy={"migration": {"mode": "TryPreferredFlavors"}}), "concurrent"),
        (manifest("AdmissionCheck", spec={"controllerName": "kueue.x-k8s.io/multikueue"}), "MultiKueue"),
    ],
)
def test_an_unsupported_feature_is_refused_by_name(data, feature):
    (fault,) = faults(model(data))
    assert f"does not support {feature}" in fault


@pytest.mark.parametrize(
    ("change", "path"),
    [
        ({"podSets": [{"count": 5, "template": template()}]}, "spec.podSets"),
        ({"podSets": [{"count": 4, "template": template(cpu=2)}]}, "spec.podSets"),
        ({"queueName": "other"}, "spec.queueName"),
        ({"maximumExecutionTimeSeconds": 9}, "spec.maximumExecutionTimeSeconds"),
        (priority("high"), "spec.priorityClassRef"),
    ],
)
def test_a_workload_is_fixed_only_while_it_holds_quota(change, path):
    (fault,) = update_faults(model(workload(status=RESERVED)), model(workload(status=RESERVED, **change)))
    assert fault.startswith(f"{path}: is immutable")
    assert update_faults(model(workload()), model(workload(**change))) == []


def test_a_running_workload_can_be_deactivated_reprioritised_and_released():
    running = model(workload(status=RESERVED, **priority("low")))
    assert update_faults(running, model(workload(status=RESERVED, active=False, **priority("high")))) == []
    released = {"conditions": RESERVED["conditions"]}
    assert update_faults(running, model(workload(status=released, **priority("low")))) == []


@pytest.mark.parametrize(
    ("before", "after", "path"),
    [
        (RESERVED, RESERVED | {"admission": {"clusterQueue": "q", "podSetAssignments": [{}]}}, "status.admission:"),
        ({}, RESERVED | {"admission": {"clusterQueue": "q"}}, "status.admission.podSetAssignments:"),
        (RESERVED | {"reclaimablePods": [{"name": "main", "count": 2}]}, RESERVED, "status.reclaimablePods:"),
        ({}, {"reclaimablePods": [{"name": "main", "count": 5}]}, "status.reclaimablePods[0].count:"),
        (ready(), ready(labels={"a": "b"}), "status.admissionChecks[0].podSetUpdates:"),
        (RESERVED, ready(name="other"), "status.admissionChecks[0].podSetUpdates[0].name:"),
    ],
)
def test_a_status_that_others_write_is_checked(before, after, path):
    (fault,) = update_faults(model(workload(status=before)), model(workload(status=after)))
    assert fault.startswith(path)


def test_a_status_that_was_stored_faulty_blocks_no_other_edit():
    status = ready(name="other")
    assert update_faults(model(workload(status=status)), model(workload(status=status, active=False))) == []


@pytest.mark.parametrize(("kind", "field"), [("LocalQueue", "clusterQueue"), ("AdmissionCheck", "controllerName")])
def test_what_an_object_points_at_cannot_change(kind, field):
    (fault,) = update_faults(*(model(manifest(kind, spec={field: name})) for name in ("old", "new")))
    assert fault.startswith(f"spec.{field}: is immutable")
