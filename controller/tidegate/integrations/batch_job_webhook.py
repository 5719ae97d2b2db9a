"""Reviews an owner's write to a queued Job, for the webhook: it is amended, refused, or left as it is.

The API server may show us our own amendments again, so reviewing an amended Job must change nothing.
"""

from typing import Any

from tidegate.api import names
from tidegate.api.configuration import JOB_FRAMEWORK
from tidegate.api.job import Job
from tidegate.api.kinds import JOB
from tidegate.api.paths import Path
from tidegate.integrations import batch_job_ranks, suspending
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.generic import GenericJob, StopChoice, annotation
from tidegate.integrations.integration import Verdict
from tidegate.integrations.pod_templates import has_pod_set_info
from tidegate.integrations.suspending import (
    SuspendIntegration,
    fixed_while_running,
    how_to_stop,
    identity_faults,
)

_SUSPEND: Path = ("spec", "suspend")
_SIZE_FIELD = "parallelism"
_HOW_TO_STOP = how_to_stop(JOB)
_CANNOT_RESUME = "it has no completions and one of its pods has succeeded, so it cannot be stopped and resumed"


class BatchJobs(SuspendIntegration[BatchJob]):
    framework = JOB_FRAMEWORK
    kind = JOB
    patches_status = True

    def read(self, source: Job, earlier: GenericJob | None = None) -> BatchJob:
        return BatchJob(source, earlier if isinstance(earlier, BatchJob) else None)

    def review_queued(self, old: BatchJob | None, new: BatchJob, resizing: bool) -> Verdict:
        return _review(old, new, resizing)


def review_creation(job: BatchJob, resizing: bool) -> Verdict:
    """Review a Job that is new, or that joins a queue."""
    verdict = suspending.review_creation(job, _SUSPEND, _SIZE_FIELD)
    verdict.warnings += batch_job_ranks.warnings(job)
    if resizing:
        verdict.faults += batch_job_ranks.faults(job)
    if resizing and not job.metadata.resource_version:  # a stored Job can get no successPolicy
        verdict.defaults = batch_job_ranks.defaults(job)
    return verdict


def _review(old: BatchJob | None, new: BatchJob, resizing: bool) -> Verdict:
    """Review any write. `old` is None if it creates the Job, or makes it a queued one."""
    if old is None:
        return review_creation(new, resizing)
    wanted = suspending.wanted_after(old, new)
    verdict = Verdict(faults=suspending.new_faults(old, new, wanted, _SIZE_FIELD))
    if resizing:
        known = set(batch_job_ranks.faults(old))
        verdict.faults += [fault for fault in batch_job_ranks.faults(new) if fault not in known]
    if has_pod_set_info(old.template) and (old.status.start_time or not old.spec.suspend):
        verdict.changes |= _kept_pod_set_info(old, new)
    if old.outcome:
        return verdict
    if old.spec.suspend:
        suspending.review_waiting(old, new, wanted, _SUSPEND, verdict)
    else:
        verdict.faults += identity_faults(old, new) + _follow_faults(old, new)
        _review_running(old, new, wanted, resizing, verdict)
    return verdict


def _follow_faults(old: BatchJob, new: BatchJob) -> list[str]:
    if old.completions_follow == new.completions_follow:
        return []
    return [fixed_while_running(annotation(names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION), new)]


def _kept_pod_set_info(old: BatchJob, new: BatchJob) -> dict[Path, Any]:
    """The parts of the template to put back where a write only leaves out what we added, as the first manifest does."""
    kept = suspending.kept_parts(old.template, new.template)
    return {("spec", "template", *path): part for path, part in kept.items()}


def _review_running(old: BatchJob, new: BatchJob, wanted: int, resizing: bool, verdict: Verdict) -> None:
    resizable = resizing and new.resizable and old.wanted_parallelism is not None
    fault = _size_fault(old, new, wanted, resizable)
    if fault:
        if not old.resumable:
            verdict.faults.append(f"{fault}; {_CANNOT_RESUME}")
        elif old.minimum or old.wanted_parallelism is not None:
            verdict.faults.append(f"{fault}; {_HOW_TO_STOP}")
        else:
            verdict.changes[_SUSPEND] = True
            suspending.save_wanted(new, None, verdict)
            verdict.warnings.append(f"the Job is stopped, and queues again with a parallelism of {wanted}")
        return
    suspending.follow_wanted(old, new, wanted, verdict)
    size = old.spec.parallelism
    stops_chosen_pods = old.stop_choice is StopChoice.OURS and 0 < wanted < min(size, old.work_left(size))
    # The controller lowers it once it has stopped the right pods. Completions can only fall together with it.
    if not stops_chosen_pods or new.spec.completions != old.spec.completions:
        size = min(size, wanted)
    if size != new.spec.parallelism:
        verdict.changes["spec", "parallelism"] = size
        if new.completions_follow:
            verdict.changes["spec", "completions"] = size
    suspending.keep_running(new, _SUSPEND, verdict)
    if new.on_hold and not old.on_hold and not old.resumable:
        verdict.warnings.append(f"a hold ends this Job as failed: {_CANNOT_RESUME}")


def _size_fault(old: BatchJob, new: BatchJob, wanted: int, resizable: bool) -> str:
    """Why the Job cannot take this write while it runs."""
    if wanted != old.wanted and not resizable:
        return f"spec.parallelism: this Job is not resized while it runs, so it must stay {old.wanted}"
    before = old.spec.completions or 0
    after = new.spec.completions or 0
    # More work means more pods where the work left was the limit. Kubernetes ties any change to `parallelism`.
    if after != before and not new.completions_follow and after > min(before, old.spec.parallelism):
        follow = names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION
        return f"spec.completions: unless {follow} is true, it can only fall, to the number of pods or fewer"
    return ""
