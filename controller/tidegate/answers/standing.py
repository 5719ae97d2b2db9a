"""Where one Workload stands: running or waiting, with how many pods, and for what reason."""

from dataclasses import dataclass
from typing import Literal

from tidegate.answers.snapshot import Model
from tidegate.api.meta import find_condition
from tidegate.lifecycle.case import Case
from tidegate.lifecycle.conditions import moment
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.explain import Wait, explain

State = Literal["running", "starting", "checking", "shrinking", "stopping", "waiting", "held", "blocked"]
WITHOUT_QUOTA = ("waiting", "held", "blocked")
_OUT_OF_LINE = ("Misconfigured", "Suspended")
_UNTOLD = Wait("Pending", "The controller has not yet said why it waits")


@dataclass(slots=True, kw_only=True)
class Standing:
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


def standing_of(key: str, model: Model) -> Standing:
    case, entry = model.case(key), model.books.entries.get(key)
    spec, grant = case.workload.spec, entry.grant if entry else None
    wanted = sum(map(case.left, spec.pod_sets))
    standing = Standing(
        job=model.name(key),
        workload=key,
        local_queue=spec.queue_name,
        cluster_queue=model.catalog.cluster_queue_name(case.workload),
        state="waiting",
        granted=0,
        wanted=wanted,
        minimum=min(wanted, sum(pods.min_count or pods.count for pods in spec.pod_sets)),
        priority=entry.priority if entry else spec.priority or 0,
        age_seconds=max(0, int(model.now - moment(case.workload.metadata.creation_timestamp))),
    )
    if entry and grant and (grant.held or case.reserved):
        standing.state, standing.flavors = _holder_state(case, entry), tuple(sorted({name for name, _ in grant.unit}))
        standing.granted = pods_held(entry, case)
        return standing
    standing.reason, standing.message = _wait(case, entry, model)
    if case.job and case.job.held:
        standing.state = "held"
    elif standing.reason in _OUT_OF_LINE:
        standing.state = "blocked"
    return standing


def pods_held(entry: Entry, case: Case) -> int:
    if len(entry.demand.pod_sets) == 1:
        return entry.granted.held
    admission = case.status.admission
    counts = [pods.count or 0 for pods in admission.pod_set_assignments] if admission else []
    return sum(counts) or sum(pods.wanted for pods in entry.demand.pod_sets)


def _holder_state(case: Case, entry: Entry) -> State:
    grant = entry.granted
    if grant.planned < grant.held:
        return "shrinking" if grant.planned else "stopping"
    if case.reserved and not case.has("Admitted"):
        return "checking"
    return "running" if case.reserved and not (case.job and case.job.spec.suspend) else "starting"


def _wait(case: Case, entry: Entry | None, model: Model) -> Wait:
    """With part of the cluster hidden, the controller's last word is better than ours."""
    record = model.store.records[case.workload.metadata.key]
    if model.sight == "cluster" or (record.contribution and record.contribution.phase == "aside"):
        return record.obstacle or (explain(entry, model.books) if entry else _UNTOLD)
    stated = find_condition(case.status.conditions, "QuotaReserved")
    return Wait(stated.reason, stated.message) if stated else _UNTOLD
