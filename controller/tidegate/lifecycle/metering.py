"""Counts a Workload's resource-seconds in its own status, so that a restart loses none.

`status.usage` has the totals up to the last change of the charge, and the charge since. The write that changes the
charge carries the new totals. Times are whole seconds, and each stretch begins where the last ended, so rounding
never adds up.
"""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from tidegate.api.codec import dump
from tidegate.api.kinds import WORKLOAD
from tidegate.api.meta import find_condition
from tidegate.api.timestamps import from_seconds
from tidegate.api.usage import ResourceSeconds, WorkloadUsage, from_amount, to_amount
from tidegate.api.workload import Workload
from tidegate.api.writes import Write, patch
from tidegate.lifecycle.admission import unit_of
from tidegate.lifecycle.conditions import changed_at, seconds_of, true_condition
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.workload_sync import count_in_spec
from tidegate.scheduling import Usage

_PODS_HAVE_STOPPED = ("Complete", "Failed")  # a Job's conditions, whose times say when its last pod did


class Reading(NamedTuple):
    """A WorkloadUsage in numbers: seconds, and amounts in thousandths."""

    since: int
    until: int
    totals: Usage
    held: Usage
    estimated: bool = False

    @classmethod
    def of(cls, usage: WorkloadUsage) -> "Reading":
        totals = {(each.flavor, each.resource): from_amount(each.seconds) for each in usage.resources}
        held = {(each.flavor, each.resource): from_amount(each.held) for each in usage.resources if each.held != "0"}
        return cls(int(seconds_of(usage.since)), int(seconds_of(usage.until)), totals, held, bool(usage.estimated))

    def changed(self, moment: float, held: Usage) -> "Reading":
        """The reading once the charge has become `held` at that moment."""
        until = max(self.until, int(moment)) if self.held or held else self.until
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
        since, until = from_seconds(self.since), from_seconds(self.until)
        return WorkloadUsage(since=since, until=until, resources=resources, estimated=self.estimated or None)


def reading_of(workload: Workload) -> Reading | None:
    """What the Workload has used, or None if nothing is known. It allows for an end that somebody else wrote."""
    status = workload.status
    admitted = find_condition(status.conditions, "Admitted")
    if status.usage:
        reading = Reading.of(status.usage)
    elif admitted and admitted.status == "True" and (held := _granted(workload, less_reclaimable=False)):
        reading = Reading(int(changed_at(admitted)), int(changed_at(admitted)), {}, held, estimated=True)
    else:
        return None
    if admitted and admitted.status != "True":
        return reading.changed(changed_at(admitted), {})
    finished = true_condition(status.conditions, "Finished")
    return reading.changed(changed_at(finished), {}) if finished else reading


def metered(write: Write, context: ReconcileContext, missed_end: float = 0) -> Write:
    """The write, with the new totals if it changes what an admitted Workload is charged.

    `missed_end` is when its job ended, if no controller ran then. The time until one noticed is not charged.
    """
    workload, status = context.workload, write.status
    if status is None or not (status.admission or workload.status.usage or context.has_quota):
        return write
    finished = true_condition(status.conditions, "Finished")
    runs = true_condition(status.conditions, "Admitted") and not finished
    spec = workload.spec
    if context.job and not context.job.outcome and status.reclaimable_pods != workload.status.reclaimable_pods:
        # They are counted from the size that the job now wants, which a write of the spec is about to store.
        elastic = context.elastic
        lowered = replace(elastic, count=min(elastic.count, count_in_spec(context, context.job)))
        spec = replace(spec, pod_sets=tuple(lowered if pods is elastic else pods for pods in spec.pod_sets))
    held = _granted(replace(workload, spec=spec, status=status), less_reclaimable=True) if runs else {}
    reading = reading_of(workload) or Reading(int(context.now), int(context.now), {}, {})
    if held == reading.held:
        return write
    outcome = context.job.outcome if context.job and finished else None
    stopped_at = changed_at(outcome) if outcome and outcome.type in _PODS_HAVE_STOPPED else 0
    moment = stopped_at or missed_end or context.now
    usage = reading.changed(min(moment, context.now), held).stored()
    return write._replace(body=write.body | {"status": write.body["status"] | {"usage": dump(usage)}})


def catch_up(context: ReconcileContext) -> Write | None:
    """Store a charge that no status write of ours changed, as when an owner reports reclaimable pods."""
    if not (context.status.usage and context.status.reclaimable_pods):
        return None
    empty = patch(WORKLOAD, context.workload.metadata, {"status": {}}, status=True)._replace(status=context.status)
    return write if (write := metered(empty, context)) is not empty else None


def _granted(workload: Workload, *, less_reclaimable: bool) -> Usage:
    status, total = workload.status, Counter[tuple[str, str]]()
    counts = {pods.name: pods.count for pods in workload.spec.pod_sets}
    reclaimable = {pods.name: pods.count for pods in status.reclaimable_pods}
    for assignment in status.admission.pod_set_assignments if status.admission else ():
        wanted = counts.get(assignment.name, 0)
        granted = wanted if assignment.count is None else assignment.count
        charged = min(granted, wanted - reclaimable.get(assignment.name, 0)) if less_reclaimable else granted
        if charged > 0:
            total.update({slot: amount * charged for slot, amount in unit_of(assignment, granted).items()})
    return dict(total)
