"""Says in the status that a job which scales by itself wants more pods than it has quota for.

scale up    count in the spec -> ScaleUpPending -> the scheduler raises the grant -> the job starts those pods
scale down  the job deletes pods -> a shrink, as for any job -> lower count
"""

from dataclasses import replace

from tidegate.api.writes import Write, set_status
from tidegate.integrations.generic import GenericJob, SizeChange
from tidegate.lifecycle.conditions import ConditionUpdate, without
from tidegate.lifecycle.context import ReconcileContext
from tidegate.scheduling import pods_text

SCALE_UP = "ScaleUpPending"  # its time is the request's place in the queue
WAITS_FOR_QUOTA = "WaitingForQuota"


def pods_asked_for(context: ReconcileContext) -> int:
    """How many pods the owner of an admitted Workload wants beyond those that it is charged for."""
    if context.job is None or not context.has("Admitted") or context.has("Evicted"):
        return 0
    wanted = min(context.job.size, context.elastic.count)
    return max(0, wanted - context.charged(context.elastic))


def report(context: ReconcileContext, job: GenericJob) -> Write | None:
    """Set the condition ScaleUpPending while the job wants more pods, and remove it afterwards."""
    if job.size_change is not SizeChange.SCALES:
        return None
    more = pods_asked_for(context)
    if not more:
        conditions = without(context.status.conditions, SCALE_UP)
        return set_status(context.workload, replace(context.status, conditions=conditions))
    if context.behind_checks:
        reason = "AdmissionChecks"
        cause = "its admission checks approved a smaller size; scale it to 0 and back to queue it at the new one"
        message = f"It gets no quota for {pods_text(more)} more: {cause}"
    else:
        reason = WAITS_FOR_QUOTA
        message = f"It was scaled up, and waits in its queue for quota for {pods_text(more)} more"
    status = context.with_conditions(ConditionUpdate(SCALE_UP, True, reason, message))
    told = context.event("Pending", message, warning=context.behind_checks, topic="pending")
    return set_status(context.workload, status, told)
