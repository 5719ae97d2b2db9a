"""Writes to a Job: start it, size it, stop it, and give it back as its owner wrote it."""

from tidegate.api import names
from tidegate.api.kinds import JOB
from tidegate.api.pod import PodTemplate
from tidegate.lifecycle.case import Case
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.lifecycle.placement import dressing, undressing
from tidegate.lifecycle.writes import Json, Write, patch
from tidegate.scheduling.explain import pods_text


def suspend(job: ManagedJob) -> Write | None:
    if job.spec.suspend:
        return None
    # Right for any version of this Job, so it does not race the Job controller's status writes.
    return Write("patch", JOB, job.metadata, {"metadata": {"uid": job.metadata.uid}, "spec": {"suspend": True}})


def restore(job: ManagedJob, original: PodTemplate | None) -> Write | None:
    """For a suspended Job. Until its start time is cleared its template cannot change, and its deadline runs on."""
    if job.status.start_time:
        return patch(JOB, job.metadata, {"status": {"startTime": None}}, status=True)
    if not job.dressed and job.noted_wish is None:
        return None
    spec = _sized(job, job.wanted) | ({"template": undressing(job, original)} if job.dressed else {})
    return patch(JOB, job.metadata, _noting(None) | {"spec": spec})


def note_wish(case: Case, job: ManagedJob) -> Write | None:
    """A running Job with a minimum lacks the annotation if Kueue started it, or if it got its minimum later."""
    if job.spec.suspend or job.noted_wish is not None:
        return None
    count = case.workload.spec.pod_sets[0].count
    started_small = job.spec.parallelism == case.granted < count
    if job.minimum or started_small:
        return patch(JOB, job.metadata, _noting(count if started_small else job.spec.parallelism))
    return None


def start(case: Case, job: ManagedJob) -> Write | None:
    if case.pods.live:  # left from an earlier run
        return None
    if restoring := restore(job, case.workload.spec.pod_sets[0].template):
        return restoring
    assert case.status.admission
    limit, parallelism = _limit(case), _parallelism(case, job)
    spec = _sized(job, parallelism) | {"suspend": False, "template": dressing(case, job)}
    wish = _noting(job.wanted) if job.minimum or parallelism != job.wanted else {}
    size = pods_text(limit) if limit == job.size else f"{limit} of {pods_text(job.size)}"
    notice = case.notice("Started", f"Started with {size} in ClusterQueue {case.status.admission.cluster_queue}")
    return patch(JOB, job.metadata, wish | {"spec": spec}, notice)._replace(adds_pods=True)


def fit_to_grant(case: Case, job: ManagedJob) -> Write | None:
    now, limit = job.spec.parallelism, _limit(case)
    too_many = min(now, job.work_left(now)) > limit
    # A stopping pod still occupies its place in the grant.
    could_grow = (
        now < min(limit, job.wanted) and not job.winding_down and not (case.pods.stopping and case.pods.live > now)
    )
    parallelism = _parallelism(case, job)
    if parallelism == now or not (too_many or could_grow):
        return None
    write = patch(JOB, job.metadata, _noting(job.wanted) | {"spec": _sized(job, parallelism)})
    return write._replace(adds_pods=could_grow)


def _limit(case: Case) -> int:
    return case.granted if case.resize.target is None else case.resize.target


def _parallelism(case: Case, job: ManagedJob) -> int:
    """What the owner wrote, if the work left cannot give more pods than are granted."""
    limit = _limit(case)
    return job.wanted if limit >= job.work_left(job.wanted) and not job.winding_down else min(limit, job.wanted)


def _sized(job: ManagedJob, parallelism: int) -> Json:
    if parallelism == job.spec.parallelism:
        return {}
    return {"parallelism": parallelism} | ({"completions": parallelism} if job.completions_follow else {})


def _noting(wish: int | None) -> Json:
    return {"metadata": {"annotations": {names.WANTED_PARALLELISM_ANNOTATION: None if wish is None else str(wish)}}}
