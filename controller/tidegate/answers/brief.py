"""Words a Job's standing for a cell of a table."""

from collections import Counter
from collections.abc import Mapping, Sequence

from tidegate.api.quantity import by_scarcity, parse_quantity, summarize
from tidegate.api.visibility.jobs import JobSummary

_LONGEST_REASON = 30
_IN_BRIEF = {
    "WaitingForQuota": "quota",
    "TopologyPlacementFailed": "nodes",
    "WaitingForPreemptedWorkloads": "pods to stop",
    "WaitingForPodsReady": "ready pods",
    "ExceedsMaxQuota": "never fits",
    "NoMatchingFlavor": "no flavor",
}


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
    totals = Counter[str]()
    for each in requests:
        totals.update({name: parse_quantity(amount) for name, amount in each.items()})
    shown = sorted((name for name, total in totals.items() if total > 0), key=by_scarcity)
    if not every:
        shown = shown[:1]
    return ", ".join(summarize({name: totals[name]}) for name in shown)


def short_user(user: str) -> str:
    """Shorten the name of a ServiceAccount, as in sa:team/pipeline."""
    account = user.removeprefix("system:serviceaccount:")
    return user if account == user else f"sa:{account.replace(':', '/')}"
