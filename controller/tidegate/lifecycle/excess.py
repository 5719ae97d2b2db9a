"""Compares what a Workload's live pods request with what it is charged. The pods are the truth.

Webhooks refuse what they can see, but an operator may make a Job again, and another webhook may add a container to
each pod. An excess is charged at once. If it lasts, and not only in pods that are stopping, the Workload is evicted.

A Workload whose pods are always larger than their template would be evicted at every start. So it then asks for the
difference too, which `status.extraRequests` keeps.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from tidegate.api import names
from tidegate.api.evictions import evictions_for
from tidegate.api.quantity import format_quantity, parse_quantity
from tidegate.api.workload import ExtraRequests, PodSet, Workload, WorkloadStatus
from tidegate.api.writes import Step, Write, set_status
from tidegate.integrations.generic import GenericJob, PodCounts, PodSize
from tidegate.lifecycle import admission, workload_sync
from tidegate.lifecycle.charge import unit_of
from tidegate.lifecycle.context import ClusterView, ReconcileContext
from tidegate.lifecycle.counting import RECOUNT_INTERVAL, once_counted
from tidegate.scheduling import ONE_POD, Admit, Usage, pods_text, scaled

REASON = "PodsExceedGrant"
UNEXPLAINED = "unexplained excess"  # its name among what a context has `noticed`
PATIENCE = 5.0  # for an operator that is catching up, and has yet to delete the pods that it has replaced


class Excess(NamedTuple):
    """What the pods request beyond the charge."""

    running: Usage = {}  # noqa: RUF012 (never changed in place)
    stopping: Usage = {}  # noqa: RUF012


_NO_EXCESS = Excess()


def excess_of(context: ReconcileContext, pods: PodCounts) -> Excess:
    if not pods.live:
        return _NO_EXCESS
    charge = _charge(context)
    running = _usage(context, pods.running_sizes)
    if not pods.stopping and running <= charge:
        return _NO_EXCESS
    of_running = running - charge
    of_all = running + _usage(context, pods.stopping_sizes) - charge
    return Excess(running=dict(of_running), stopping=dict(of_all - of_running))


def _charge(context: ReconcileContext) -> Counter[tuple[str, str]]:
    return _total(context, _granted_unit)


def _total(context: ReconcileContext, unit: Callable[[ReconcileContext, PodSet], Usage]) -> Counter[tuple[str, str]]:
    """The usage of all the pods that it is charged for, if each uses what `unit` says of its pod set."""
    total = Counter[tuple[str, str]]()
    for pods in context.workload.spec.pod_sets:
        total.update(scaled(unit(context, pods), context.charged(pods)))
    return total


def _allowed_unit(context: ReconcileContext, pods: PodSet) -> Usage:
    """What one pod may request: its grant, or its template by today's rules. A change of those evicts nobody."""
    requests = expected_requests(context.workload, pods, context.cluster)
    return dict(Counter(_granted_unit(context, pods)) | Counter(_unit(context, pods, requests)))


def has_outgrown_its_grant(context: ReconcileContext, pods: PodSet) -> bool:
    """Whether a new pod would, by today's rules, request more than one was granted."""
    return bool(Counter(_allowed_unit(context, pods)) - Counter(_granted_unit(context, pods)))


def _granted_unit(context: ReconcileContext, pods: PodSet) -> Usage:
    assignment = context.assignment(pods)
    granted = context.granted_to(pods)
    if not assignment or not granted:
        return {}
    if assignment.resource_usage:
        return unit_of(assignment, granted)
    # Whoever admitted it left the usage out, so it is charged what its template asks for.
    return _unit(context, pods, context.cluster.pod_requests(context.workload.metadata.namespace, pods.template))


def _usage(context: ReconcileContext, sizes: Mapping[PodSize, int]) -> Counter[tuple[str, str]]:
    usage = Counter[tuple[str, str]]()
    for size, count in sizes.items():
        for slot, amount in _real_unit(context, size).items():
            usage[slot] += amount * count
    return usage


def _real_unit(context: ReconcileContext, size: PodSize) -> Usage:
    return _unit(context, _pod_set_of(context, size), context.cluster.charged(size.requests))


def _pod_set_of(context: ReconcileContext, size: PodSize) -> PodSet:
    """The pod set that the pod's label names, or else the first."""
    pod_sets = context.workload.spec.pod_sets
    return next((pods for pods in pod_sets if pods.name == size.pod_set), pod_sets[0])


def _unit(context: ReconcileContext, pods: PodSet, requests: Mapping[str, int]) -> Usage:
    """One pod's requests by flavor. Those for which its queue has no quota are left out."""
    assignment = context.assignment(pods)
    assigned = assignment.flavors if assignment else {}
    unit: Usage = {}
    for resource, amount in (*requests.items(), (names.PODS_RESOURCE, ONE_POD)):
        flavor = assigned.get(resource) or _likeliest_flavor(context, resource, assigned)
        if flavor and amount:
            unit[flavor, resource] = amount
    return unit


def _likeliest_flavor(context: ReconcileContext, resource: str, assigned: Mapping[str, str]) -> str:
    """The flavor to charge for a resource that was not granted: the pod's own, one that it has had, or the first."""
    offered = context.cluster.flavors_with(context.workload, resource)
    if not offered:
        return ""
    known = [*assigned.values(), *reversed(context.past_flavors)]
    return next((flavor for flavor in known if flavor in offered), offered[0])


def is_here_to_stay(context: ReconcileContext, excess: Usage) -> bool:
    """Whether the excess of running pods is about to be granted, or has outlasted the time in which it would evict."""
    may_be_granted = bool(excess) and any(_has_added_containers(context, size) for size in context.pods.running_sizes)
    patience = PATIENCE if may_be_granted else 2 * PATIENCE
    return context.has_lasted("excess", bool(excess), patience)


def enforce_grant(context: ReconcileContext, job: GenericJob) -> Step | None:
    """Evict a Workload whose running pods request more than they may, or run before it has started.

    Where they may request more than was granted, raise the grant.
    """

    def exceeds(pods: PodCounts) -> bool:
        return bool(pods.running and (job.suspended or _unexplained(context, pods)))

    booked = excess_of(context, context.pods).running
    is_exceeding = bool(booked or job.suspended) and exceeds(context.pods)
    if context.has_lasted(UNEXPLAINED, is_exceeding, PATIENCE):
        return once_counted(context, exceeds, lambda counted: _take_in_or_evict(context, counted))
    if booked and not job.suspended:
        return _follow_rules(context, booked)
    return None


def _follow_rules(context: ReconcileContext, booked: Usage) -> Write | None:
    """Raise the grant to what the templates ask for by today's rules, once the pods are charged that much anyway.

    A growth or a shrink counts by the grant of one pod, so it must not stay an excess.
    """
    more = _total(context, _allowed_unit) - _charge(context)
    if not more or not more <= Counter(booked):
        return None
    status = context.status
    for pods in context.workload.spec.pod_sets:
        granted = context.granted_to(pods)
        if granted:
            status = admission.with_grant(status, pods.name, granted, _allowed_unit(context, pods))
    return set_status(context.workload, status)


def _unexplained(context: ReconcileContext, pods: PodCounts) -> Usage:
    """What the running pods request beyond both their grant and their templates."""
    if not excess_of(context, pods).running:
        return {}
    return dict(_usage(context, pods.running_sizes) - _total(context, _allowed_unit))


def _take_in_or_evict(context: ReconcileContext, counted: PodCounts) -> Write | None:
    """Raise the grant by the containers that the cluster adds to each pod, if the queue has room for those."""
    larger = _larger_pods(context, counted, always=False)
    if not larger:
        return _evict(context, counted)

    status = _with_extra_requests(context, context.status, larger)
    for pods in context.workload.spec.pod_sets:
        if pods.name in larger:
            unit = Counter(_allowed_unit(context, pods)) + Counter(larger[pods.name])
            status = admission.with_grant(status, pods.name, context.granted_to(pods), dict(unit))
    more = _charge(context.with_status(status)) - _charge(context)
    booked = excess_of(context, context.pods).running
    if context.room.fits({slot: max(0, amount - booked.get(slot, 0)) for slot, amount in more.items()}):
        message = f"Its pods have containers that their template lacks, so it is charged {_amounts(more)} more"
        return set_status(context.workload, status, context.event("Charged", message))
    if context.room.gives_way_first():
        return _evict(context, counted)
    context.check_timer(context.now + RECOUNT_INTERVAL)  # another's eviction may make room
    return None


def _evict(context: ReconcileContext, pods: PodCounts) -> Write | None:
    excess = _unexplained(context, pods)
    if excess:
        message = f"Its {pods_text(pods.running)} request {_amounts(excess)} more than it has quota for"
    else:
        message = f"It has {pods_text(pods.running)} although it is suspended"
    message += ", so it is stopped and queues again"
    # A pod that is larger only once may have been resized in place, and the next would not be.
    larger = _larger_pods(context, pods, always=evictions_for(context.status, REASON) > 0)
    status = _with_extra_requests(context, admission.backed_off(context, REASON, message), larger)
    return set_status(context.workload, status, context.event("Stopped", message, warning=True))


def _larger_pods(context: ReconcileContext, counts: PodCounts, *, always: bool) -> dict[str, Usage]:
    """By pod set, what one pod requests beyond its grant. Unless `always`, only pods with added containers count."""
    larger: dict[str, Usage] = {}
    for size in counts.running_sizes:
        pods = _pod_set_of(context, size)
        if context.granted_to(pods) and (always or _has_added_containers(context, size)):
            more = Counter(_real_unit(context, size)) - Counter(_allowed_unit(context, pods))
            if more:
                larger[pods.name] = dict(more | Counter(larger.get(pods.name, {})))
    return larger


def _has_added_containers(context: ReconcileContext, size: PodSize) -> bool:
    template = _pod_set_of(context, size).template.spec
    return size.containers > len(template.containers) + len(template.init_containers)


def _with_extra_requests(context: ReconcileContext, status: WorkloadStatus, more: dict[str, Usage]) -> WorkloadStatus:
    extras = []
    for pods in context.workload.spec.pod_sets:
        extra = Counter(extra_requests(status, pods.name))
        extra.update({resource: amount for (_, resource), amount in more.get(pods.name, {}).items()})
        if extra:
            resources = {resource: format_quantity(amount, resource) for resource, amount in extra.items()}
            extras.append(ExtraRequests(name=pods.name, resources=resources))
    return replace(status, extra_requests=tuple(extras))


def extra_requests(status: WorkloadStatus, pod_set: str) -> dict[str, int]:
    """What each pod of that pod set is known to request beyond its template."""
    for extra in status.extra_requests:
        if extra.name == pod_set:
            return {resource: parse_quantity(quantity) for resource, quantity in extra.resources.items()}
    return {}


def expected_requests(workload: Workload, pods: PodSet, cluster: ClusterView) -> Mapping[str, int]:
    """What one pod is expected to request: what its template does, and what it is known to request beyond that."""
    requests = Counter(cluster.pod_requests(workload.metadata.namespace, pods.template))
    requests.update(extra_requests(workload.status, pods.name))
    return requests


def forget_extra_requests(context: ReconcileContext, job: GenericJob) -> Write | None:
    """Drop what was learned of a template that has since changed."""
    if context.status.extra_requests and workload_sync.difference(context, job) == "pod template":
        return set_status(context.workload, replace(context.status, extra_requests=()))
    return None


def charge_strays(context: ReconcileContext) -> Step | None:
    """Charge a Workload without quota for the pods that it has all the same, as an eviction that has yet to end."""
    queue = context.cluster.cluster_queue_name(context.workload)
    if context.has_quota or not queue or not any(excess_of(context, context.pods)):
        return None
    return once_counted(context, lambda pods: pods.live > 0, lambda pods: _reserve_for_strays(context, queue, pods))


def _reserve_for_strays(context: ReconcileContext, queue: str, strays: PodCounts) -> Write | None:
    """Reserve no pods at all. Those that run are then an excess, which is charged for as long as they do."""
    pod_sets = context.workload.spec.pod_sets
    nothing = Admit(context.workload.metadata.key, queue, (0,) * len(pod_sets), ({},) * len(pod_sets), context.now)
    status = context.with_conditions(admission.NOT_ADMITTED, status=admission.reserved(context, nothing))
    message = f"It has {pods_text(strays.live)} without quota, which are charged until they stop"
    status = admission.evicted(context.with_status(status), REASON, message)
    return set_status(context.workload, status, context.event("Stopped", message, warning=True))


def _amounts(usage: Usage) -> str:
    return " and ".join(f"{format_quantity(amount, resource)} {resource}" for (_, resource), amount in usage.items())
