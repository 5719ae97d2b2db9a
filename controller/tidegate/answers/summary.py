"""Where one Workload stands: running or waiting, with how many pods, and for what reason."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from tidegate.answers.estimates import Estimate
from tidegate.answers.readiness import NotReady, readiness
from tidegate.answers.snapshot import Model
from tidegate.answers.stops import is_undecided, stall_of, wait_for_stops
from tidegate.api.meta import find_condition
from tidegate.api.quantity import by_scarcity, format_quantity, parse_quantity, summarize
from tidegate.lifecycle.conditions import seconds_of
from tidegate.lifecycle.context import ReconcileContext
from tidegate.scheduling.view import Wait, WorkloadView

State = Literal[
    "running", "starting", "checking", "shrinking", "stopping", "stalled", "lingering", "waiting", "held", "blocked"
]
WITHOUT_QUOTA = ("waiting", "held", "blocked")
HOPELESS = ("ExceedsMaxQuota", "NoMatchingFlavor")  # the reasons for which no wait is long enough
_OUT_OF_LINE = ("Misconfigured", "Suspended")
_LONGEST_REASON = 30
_UNTOLD = Wait("Pending", "The controller has not yet said why it waits")
_IN_BRIEF = {
    "WaitingForQuota": "quota",
    "TopologyPlacementFailed": "nodes",
    "WaitingForPreemptedWorkloads": "pods to stop",
    "WaitingForPodsReady": "ready pods",
    "ExceedsMaxQuota": "never fits",
    "NoMatchingFlavor": "no flavor",
}


@dataclass(slots=True, kw_only=True)
class JobSummary:
    job: str
    workload: str
    local_queue: str
    cluster_queue: str
    state: State
    granted: int
    wanted: int
    minimum: int
    priority: int
    age_seconds: int
    flavors: tuple[str, ...] = ()
    place: int | None = None
    reason: str = ""
    message: str = ""
    estimate: Estimate | None = None
    series: str = ""  # a pattern for the Jobs that are named like it
    requests: dict[str, str] = field(default_factory=dict)  # what it is charged for or, without quota, what it wants
    possible_flavors: tuple[str, ...] = ()  # while it waits
    ready: int | None = None  # of its pods, once it has started, if that is known
    not_ready: tuple[NotReady, ...] = ()  # why the others are not, the main reason first

    @property
    def lacks_ready_pods(self) -> bool:
        return self.ready is not None and self.ready < self.granted


def summary_of(key: str, model: Model) -> JobSummary:
    context = model.context(key)
    entry = model.view.workload(key)
    spec = context.workload.spec
    wanted = sum(context.unreclaimed(pods) for pods in spec.pod_sets)
    priority = entry.priority if entry else spec.priority
    standing = JobSummary(
        job=model.name(key),
        workload=key,
        local_queue=spec.queue_name,
        cluster_queue=model.catalog.cluster_queue_name(context.workload),
        state="waiting",
        granted=0,
        wanted=wanted,
        minimum=min(wanted, sum(pods.min_count or pods.count for pods in spec.pod_sets)),
        priority=priority or 0,
        age_seconds=max(0, int(model.now - seconds_of(context.workload.metadata.creation_timestamp))),
        series=model.series(key),
    )
    if entry and entry.grant and (entry.held_pods or context.has_quota):
        _describe_holder(standing, entry, context, model)
    else:
        _describe_waiter(standing, entry, context, model)
    return standing


def _describe_holder(standing: JobSummary, entry: WorkloadView, context: ReconcileContext, model: Model) -> None:
    standing.state = _holder_state(context, entry, model)
    standing.flavors = entry.flavors
    standing.granted = entry.held_pods
    standing.requests = _totals((resource, amount) for (_, resource), amount in entry.held_usage.items())
    if standing.state == "stalled":
        standing.message = stall_of(context, model)
    elif standing.state == "running":
        standing.ready, standing.not_ready = readiness(context, standing.granted, model)


def _describe_waiter(standing: JobSummary, entry: WorkloadView | None, context: ReconcileContext, model: Model) -> None:
    """Fill in what it wants and why it waits. It has no `entry` if something keeps it out of the queue."""
    pod_sets = entry.demand.pod_sets if entry else model.shape(standing.workload).pod_sets
    standing.requests = _totals((name, amount * pods.wanted) for pods in pod_sets for name, amount in pods.requests)
    standing.reason, standing.message = _wait(context, model)
    if entry:
        standing.possible_flavors = model.view.possible_flavors(entry.key)
        is_preemptor = standing.reason == "WaitingForPreemptedWorkloads"
        if entry.is_nominated or is_preemptor:
            standing.message = wait_for_stops(entry, is_preemptor, model) or standing.message
    if context.job and context.job.on_hold:
        standing.state = "held"
    elif standing.reason in _OUT_OF_LINE:
        standing.state = "blocked"


def cause_in_brief(job: JobSummary) -> str:
    """What a Job without quota waits for, in a word or two."""
    if job.state != "waiting":
        return f"({job.state})"
    return _IN_BRIEF.get(job.reason, "its turn")


def unready_reason(job: JobSummary) -> str:
    """The main reason why a started Job lacks ready pods, in a word, or "" if it lacks none."""
    if not job.lacks_ready_pods:
        return ""
    return job.not_ready[0].reason[:_LONGEST_REASON] if job.not_ready else "NotReady"


def state_in_brief(row: Sequence[JobSummary]) -> str:
    """The state of Jobs that hold quota and fare alike. They are called running only if all their pods are ready."""
    reason = unready_reason(row[0])
    if not reason:
        return row[0].state
    if not any(job.ready for job in row):
        return reason
    return f"{sum(map(_pods_with_main_reason, row))} {reason}"


def _pods_with_main_reason(job: JobSummary) -> int:
    """Count the pods that are not ready for the Job's main reason. If no reason is known, count all such pods."""
    if job.not_ready:
        return job.not_ready[0].pods
    return job.granted - (job.ready or 0)


def ready_in(row: Sequence[JobSummary]) -> int | None:
    """The ready pods of these Jobs together, if that is known."""
    counts = [job.ready for job in row if job.ready is not None]
    return sum(counts) if len(counts) == len(row) else None


def requests_in_brief(*requests: Mapping[str, str], every: bool = False) -> str:
    """The sum of the scarcest resource, such as "24 gpu", or of `every` one."""
    totals = _sums((name, parse_quantity(amount)) for each in requests for name, amount in each.items())
    shown = sorted((name for name, total in totals.items() if total > 0), key=by_scarcity)
    if not every:
        shown = shown[:1]
    return ", ".join(summarize({name: totals[name]}) for name in shown)


def _sums(amounts: Iterable[tuple[str, int]]) -> Counter[str]:
    totals = Counter[str]()
    for resource, amount in amounts:
        totals[resource] += amount
    return totals


def _totals(amounts: Iterable[tuple[str, int]]) -> dict[str, str]:
    return {name: format_quantity(total, name) for name, total in _sums(amounts).items()}


def _holder_state(context: ReconcileContext, entry: WorkloadView, model: Model) -> State:
    if stall_of(context, model):
        return "stalled"
    if context.is_left_running:
        return "lingering"
    if entry.is_losing_pods and not is_undecided(context, entry):
        return "shrinking" if entry.planned_pods else "stopping"
    if context.has_quota and not context.has("Admitted"):
        return "checking"
    if not context.has_quota or (context.job and context.job.suspended):
        return "starting"
    return "running"


def _wait(context: ReconcileContext, model: Model) -> Wait:
    """Say why it waits. With part of the cluster hidden, the controller's condition is the better answer."""
    record = model.records[context.workload.metadata.key]
    if model.visibility == "cluster" or (record.contribution and record.contribution.phase == "aside"):
        return record.obstacle or model.view.why_waiting(record.key) or _UNTOLD
    stated = find_condition(context.status.conditions, "QuotaReserved")
    return Wait(stated.reason, stated.message) if stated else _UNTOLD
