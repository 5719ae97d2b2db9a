"""Counts a Workload's resource-seconds in its own status, so that a restart loses none.

`status.usage` has the totals up to the last change of the charge, and the charge since. The write that changes the
charge carries the new totals. Times are whole seconds, and each stretch begins where the last ended, so rounding
never adds up.
"""

from dataclasses import replace
from typing import NamedTuple

from tidegate.api.codec import dump
from tidegate.api.kinds import WORKLOAD
from tidegate.api.meta import find_condition
from tidegate.api.timestamps import from_seconds, seconds_of
from tidegate.api.usage import ResourceSeconds, WorkloadUsage, from_amount, to_amount
from tidegate.api.workload import Workload, WorkloadStatus
from tidegate.api.writes import Write, patch
from tidegate.integrations.generic import PODS_HAVE_STOPPED
from tidegate.lifecycle.charge import charged_usage
from tidegate.lifecycle.conditions import changed_at, true_condition
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.workload_sync import count_in_spec
from tidegate.scheduling import Usage


class MeterReading(NamedTuple):
    """A WorkloadUsage in numbers: seconds, and amounts in thousandths."""

    since: int
    until: int
    totals: Usage
    held: Usage
    estimated: bool = False

    @classmethod
    def of(cls, usage: WorkloadUsage) -> "MeterReading":
        totals = {(each.flavor, each.resource): from_amount(each.seconds) for each in usage.resources}
        held = {(each.flavor, each.resource): from_amount(each.held) for each in usage.resources if each.held != "0"}
        return cls(int(seconds_of(usage.since)), int(seconds_of(usage.until)), totals, held, bool(usage.estimated))

    def changed(self, moment: float, held: Usage) -> "MeterReading":
        """The reading once the charge has become `held` at that moment."""
        until = self.until
        if self.held or held:
            until = max(until, int(moment))
        totals = {
            slot: self.totals.get(slot, 0) + self.held.get(slot, 0) * (until - self.until)
            for slot in self.totals | self.held | held
        }
        return self._replace(until=until, totals=totals, held=held)

    def stored(self) -> WorkloadUsage:
        resources = tuple(
            ResourceSeconds(
                flavor=flavor,
                resource=resource,
                seconds=to_amount(self.totals.get((flavor, resource), 0)),
                held=to_amount(self.held.get((flavor, resource), 0)),
            )
            for flavor, resource in self.totals | self.held
        )
        return WorkloadUsage(
            since=from_seconds(self.since),
            until=from_seconds(self.until),
            resources=resources,
            estimated=self.estimated or None,
        )


def reading_of(workload: Workload) -> MeterReading | None:
    """What the Workload has used, or None if nothing is known. It allows for an end that somebody else wrote."""
    status = workload.status
    admitted = find_condition(status.conditions, "Admitted")
    reading = MeterReading.of(status.usage) if status.usage else _estimate(workload)
    if reading is None:
        return None
    if admitted and admitted.status != "True":
        return reading.changed(changed_at(admitted), {})
    finished = true_condition(status.conditions, "Finished")
    if finished:
        return reading.changed(changed_at(finished), {})
    return reading


def _estimate(workload: Workload) -> MeterReading | None:
    """The reading of a Workload that was admitted without one. It takes the whole grant to have been held since."""
    admitted = true_condition(workload.status.conditions, "Admitted")
    if admitted is None:
        return None
    held = charged_usage(replace(workload, status=replace(workload.status, reclaimable_pods=())))
    if not held:
        return None
    since = int(changed_at(admitted))
    return MeterReading(since, since, {}, held, estimated=True)


def metered(write: Write, context: ReconcileContext, missed_end: float = 0) -> Write:
    """The write, with the new totals if it changes what an admitted Workload is charged.

    `missed_end` is when its job ended, if no controller ran then. The time until one noticed is not charged.
    """
    workload = context.workload
    status = write.status
    if status is None or not (status.admission or workload.status.usage or context.has_quota):
        return write
    finished = true_condition(status.conditions, "Finished")
    held: Usage = {}
    if true_condition(status.conditions, "Admitted") and not finished:
        held = _charge_after(context, status)
    reading = reading_of(workload) or MeterReading(int(context.now), int(context.now), {}, {})
    if held == reading.held:
        return write
    stopped_at = _pods_stopped_at(context) if finished else 0
    moment = stopped_at or missed_end or context.now
    usage = reading.changed(min(moment, context.now), held).stored()
    return write._replace(body=write.body | {"status": write.body["status"] | {"usage": dump(usage)}})


def _charge_after(context: ReconcileContext, status: WorkloadStatus) -> Usage:
    """What the Workload is charged once it has that status."""
    job = context.job
    spec = context.workload.spec
    if job and not job.outcome and status.reclaimable_pods != context.status.reclaimable_pods:
        # They are counted from the size that the job now wants, which a write of the spec is about to store.
        elastic = context.elastic
        lowered = replace(elastic, count=min(elastic.count, count_in_spec(context, job)))
        spec = replace(spec, pod_sets=tuple(lowered if pods is elastic else pods for pods in spec.pod_sets))
    return charged_usage(replace(context.workload, spec=spec, status=status))


def _pods_stopped_at(context: ReconcileContext) -> float:
    """When the last pod of a job that has ended stopped, or 0 if its outcome does not say."""
    job = context.job
    if job and job.outcome and job.outcome.type in PODS_HAVE_STOPPED:
        return changed_at(job.outcome)
    return 0


def catch_up(context: ReconcileContext) -> Write | None:
    """Store a charge that no status write of ours changed, as when an owner reports reclaimable pods."""
    if not (context.status.usage and context.status.reclaimable_pods):
        return None
    empty = patch(WORKLOAD, context.workload.metadata, {"status": {}}, status=True)._replace(status=context.status)
    write = metered(empty, context)
    return None if write is empty else write
