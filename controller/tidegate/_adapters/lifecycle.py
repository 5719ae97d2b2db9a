"""The lifecycle of release 0.1.0, where a step was one write and a Job had one pod set."""

from tidegate.api.fields import Json
from tidegate.api.meta import find_condition
from tidegate.api.pod import PodTemplate
from tidegate.api.workload import Workload
from tidegate.integrations import pod_templates
from tidegate.integrations.batch_job import BatchJob
from tidegate.lifecycle import next_step as steps
from tidegate.lifecycle import removal, running
from tidegate.lifecycle.conditions import changed_at
from tidegate.lifecycle.context import ClusterView, ReconcileContext, Step


def _single(step: Step | None) -> Step | None:
    return next(iter(step), None) if isinstance(step, list) else step


def first_step(job: BatchJob, prebuilt: Workload | None, world: ClusterView) -> Step | None:
    return _single(steps.first_step(job, prebuilt, world))


def next_step(case: ReconcileContext) -> Step | None:
    return _single(steps.next_step(case))


def discard(case: ReconcileContext, job: BatchJob) -> Step | None:
    return _single(removal.discard(case, job))


def suspend(job: BatchJob) -> Step | None:
    return _single(job.stop())


def restore(job: BatchJob, original: PodTemplate | None) -> Step | None:
    return _single(job.restore([original] if original else []))


def start(case: ReconcileContext, job: BatchJob) -> Step | None:
    return _single(running.start(case, job))


def fit_to_grant(case: ReconcileContext, job: BatchJob) -> Step | None:
    return _single(running.resize(case, job))


def dressing(case: ReconcileContext, job: BatchJob) -> Json:
    return pod_templates.inject_pod_set_info(job.template, running.pod_set_info(case, case.elastic).updates)


def undressing(job: BatchJob, original: PodTemplate | None) -> Json:
    return pod_templates.remove_pod_set_info(job.template, original)


def charge(case: ReconcileContext) -> int:
    return case.charged(case.elastic)


def deactivated_by_us_at(case: ReconcileContext) -> float | None:
    target = find_condition(case.status.conditions, "DeactivationTarget")
    return changed_at(target) if target and not case.workload.spec.active else None


dressed = property(lambda job: pod_templates.has_pod_set_info(job.template))
