"""A Workload as the scheduler must see it, read from what is stored."""

from collections import Counter
from functools import lru_cache

from tidegate.api.meta import find_condition
from tidegate.api.names import PODS_RESOURCE
from tidegate.api.workload import Admission, PodSetAssignment
from tidegate.lifecycle.case import Case, job_uid_of
from tidegate.lifecycle.conditions import moment, since
from tidegate.lifecycle.grants import unit_of
from tidegate.scheduling.demand import Demand, PodSet, Slot, Usage, scaled
from tidegate.scheduling.entry import Entry, Grant
from tidegate.scheduling.options import ONE_POD
from tidegate.state.record import Shape


def waiting_entry(case: Case, shape: Shape, queue: str) -> Entry:
    eviction = case.has("Evicted")
    waiting_since = since(eviction) if eviction else moment(case.workload.metadata.creation_timestamp)
    demand = _shared(Demand(_with_work_left(case, shape), priority_of(case) or 0, case.resizable))
    return Entry(case.workload.metadata.key, queue, demand, _queued_at(case), waiting_since)


def holding_entry(case: Case, shape: Shape, admission: Admission, *, reachable: bool) -> Entry:
    """`reachable` is false while writes to it fail: it is then neither resized nor counted on to give way."""
    pod_sets = _with_work_left(case, shape)
    unit, held = _holding(case, pod_sets, admission)
    leaving = case.has("Evicted") or _is_ending(case)
    target = 0 if leaving else case.resize.target
    planned = held if target is None else min(held, target)
    grant = Grant(
        unit,
        held,
        planned,
        floor=min(planned, planned if case.resize.loan_above is None else case.resize.loan_above),
        since=since(find_condition(case.status.conditions, "QuotaReserved")),
        freed_for=(case.resize.for_workload or "") if planned < held else "",
        evictable=reachable and not is_abandoned(case),
    )
    resizable = case.resizable and reachable and len(pod_sets) == 1
    if resizable and (most := _most_pods(case, held)) < pod_sets[0].wanted:
        pod_sets = (pod_sets[0]._replace(wanted=most),)
    demand = _shared(Demand(pod_sets, priority_of(case) or 0, resizable))
    return Entry(case.workload.metadata.key, admission.cluster_queue, demand, _queued_at(case), 0.0, grant)


def priority_of(case: Case) -> int | None:
    """None while the class that it names does not exist."""
    spec = case.workload.spec
    if spec.priority is not None:
        return spec.priority
    return case.world.priority_value(spec.priority_class_ref) if spec.priority_class_ref else 0


def is_abandoned(case: Case) -> bool:
    return case.job is None and bool(job_uid_of(case.workload))


@lru_cache(maxsize=4096)
def _shared(demand: Demand) -> Demand:
    return demand


def _is_ending(case: Case) -> bool:
    if case.job:
        return bool(case.job.outcome or case.workload.metadata.deletion_timestamp)
    return is_abandoned(case) and not case.pods.running


def _queued_at(case: Case) -> float:
    """Preemption keeps a Workload's place in line. An eviction that it brought on itself sends it to the back."""
    eviction, settings = case.has("Evicted"), case.world.configuration.wait_for_pods_ready
    if eviction and not case.reserved:
        by_eviction = settings is not None and settings.requeuing_strategy.timestamp == "Eviction"
        if eviction.reason == "AdmissionCheck" or (eviction.reason == "PodsReadyTimeout" and by_eviction):
            return since(eviction) + 1  # behind all that were created within that second
    return moment(case.workload.metadata.creation_timestamp)


def _with_work_left(case: Case, shape: Shape) -> tuple[PodSet, ...]:
    if not case.status.reclaimable_pods:
        return shape.pod_sets
    lefts = map(case.left, case.workload.spec.pod_sets)
    return tuple(
        pods._replace(wanted=left, minimum=min(left, pods.minimum))
        for pods, left in zip(shape.pod_sets, lefts, strict=True)
    )


def _most_pods(case: Case, held: int) -> int:
    assert case.job
    if case.world.stop_for(case.workload) or not case.workload.spec.active or held < case.granted:
        return held
    most = min(case.job.size, case.job.work_left(case.job.size))
    return min(most, case.resize.checked or held) if case.behind_checks else most


def _holding(case: Case, pod_sets: tuple[PodSet, ...], admission: Admission) -> tuple[Usage, int]:
    specs = {spec.name: (spec.count, pods) for spec, pods in zip(case.workload.spec.pod_sets, pod_sets, strict=True)}
    parts = []
    for assignment in admission.pod_set_assignments:
        count, pods = specs.get(assignment.name) or (1, None)
        count = count if assignment.count is None else assignment.count
        parts.append((_unit(assignment, count, pods), min(count, pods.wanted) if pods else count))
    if len(parts) == 1:
        return parts[0]
    total: Counter[Slot] = Counter()
    for unit, held in parts:
        total.update(scaled(unit, held))
    return dict(+total), 1


def _unit(assignment: PodSetAssignment, count: int, pods: PodSet | None) -> Usage:
    if count and assignment.resource_usage:
        return unit_of(assignment, count)
    requests = dict(pods.requests if pods else ()) | {PODS_RESOURCE: ONE_POD}
    return {(flavor, name): requests[name] for name, flavor in assignment.flavors.items() if name in requests}
