"""How much a Workload is charged: for each pod set, the pods that were granted, or fewer once work runs out."""

from collections import Counter

from tidegate.api.quantity import parse_quantity
from tidegate.api.workload import PodSet, PodSetAssignment, Workload
from tidegate.scheduling import Usage


def assignment_of(workload: Workload, pods: PodSet) -> PodSetAssignment | None:
    admission = workload.status.admission
    if admission is None:
        return None
    for assignment in admission.pod_set_assignments:
        if assignment.name == pods.name:
            return assignment
    return None


def granted_pods(workload: Workload, pods: PodSet) -> int:
    assignment = assignment_of(workload, pods)
    if assignment is None:
        return 0
    return pods.count if assignment.count is None else assignment.count


def unreclaimed_pods(workload: Workload, pods: PodSet) -> int:
    """The pod set's count less its reclaimable pods."""
    for entry in workload.status.reclaimable_pods:
        if entry.name == pods.name:
            return max(0, pods.count - entry.count)
    return pods.count


def charged_pods(workload: Workload, pods: PodSet) -> int:
    return min(granted_pods(workload, pods), unreclaimed_pods(workload, pods))


def unit_of(assignment: PodSetAssignment, count: int) -> Usage:
    """One pod's usage, given the count above 0 that the assignment is for."""
    unit = {}
    for resource, quantity in assignment.resource_usage.items():
        total = parse_quantity(quantity)
        if total > 0:
            unit[assignment.flavors.get(resource, ""), resource] = -(-total // count)  # rounded up
    return unit


def charged_usage(workload: Workload) -> Usage:
    """What all its pod sets are charged, by the usage that its admission states."""
    total = Counter[tuple[str, str]]()
    for pods in workload.spec.pod_sets:
        assignment = assignment_of(workload, pods)
        charged = charged_pods(workload, pods)
        if assignment and charged:
            for slot, amount in unit_of(assignment, granted_pods(workload, pods)).items():
                total[slot] += amount * charged
    return dict(total)
