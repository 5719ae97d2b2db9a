"""What becomes of an owner's write to a queued Job: it is amended, refused, or left as it is.

The API server may show us our own amendments again, so reviewing an amended Job must change nothing.
"""

from dataclasses import dataclass, field
from typing import Any

from tidegate.api import names
from tidegate.lifecycle.job_rules import annotation, label, minimum_faults, standing_faults
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.lifecycle.placement import kept_placement

Path = tuple[str, ...]

_SUSPEND: Path = ("spec", "suspend")
_WISH: Path = ("metadata", "annotations", names.WANTED_PARALLELISM_ANNOTATION)
_HOW_TO_STOP = f'to stop a running Job, set the annotation {names.HOLD_ANNOTATION}: "true"'


@dataclass
class Verdict:
    changes: dict[Path, Any] = field(default_factory=dict)  # None removes the field
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def review_creation(job: ManagedJob) -> Verdict:
    verdict = Verdict(faults=[*standing_faults(job), *minimum_faults(job, job.spec.parallelism)])
    if not job.spec.suspend:
        verdict.changes[_SUSPEND] = True
    if job.noted_wish is not None:  # copied from a running Job
        verdict.changes[_WISH] = None
    return verdict


def review_update(old: ManagedJob | None, new: ManagedJob, resizing: bool) -> Verdict:
    """`old` is None if this write brings the Job under our care."""
    if old is None:
        return review_creation(new)
    # What was let in before, or stored while we were away, must not block other edits.
    known = standing_faults(old)
    verdict = Verdict(faults=[fault for fault in standing_faults(new) if fault not in known])
    wanted = _wanted(old, new)
    if new.minimum != old.minimum:
        verdict.faults += minimum_faults(new, wanted)
    if old.dressed and (old.status.start_time or not old.spec.suspend):
        verdict.changes |= kept_placement(old, new)
    if old.outcome:
        return verdict
    if old.spec.suspend:
        _review_waiting(old, new, wanted, verdict)
    else:
        verdict.faults += identity_faults(old, new)
        _review_running(old, new, wanted, resizing, verdict)
    return verdict


def identity_faults(old: ManagedJob, new: ManagedJob) -> list[str]:
    """What cannot change while a Job runs."""
    fixed = (names.QUEUE_LABEL, names.PREBUILT_WORKLOAD_LABEL, names.MAX_EXEC_TIME_LABEL)
    changed = [label(key) for key in fixed if old.metadata.labels.get(key) != new.metadata.labels.get(key)]
    if old.completions_follow != new.completions_follow:
        changed.append(annotation(names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION))
    return [f"{path}: cannot change while the Job runs; {_HOW_TO_STOP}" for path in changed]


def _wanted(old: ManagedJob, new: ManagedJob) -> int:
    if new.spec.parallelism != old.spec.parallelism or old.noted_wish is None:
        return new.spec.parallelism
    return old.wanted if new.noted_wish is None else new.noted_wish


def _note_wish(new: ManagedJob, wish: int | None, verdict: Verdict) -> None:
    if new.noted_wish != wish:
        verdict.changes[_WISH] = None if wish is None else str(wish)


def _review_waiting(old: ManagedJob, new: ManagedJob, wanted: int, verdict: Verdict) -> None:
    _note_wish(new, None if old.noted_wish is None else wanted, verdict)
    if not new.spec.suspend:
        verdict.changes[_SUSPEND] = True
        verdict.warnings.append("the Job stays suspended until its queue admits it")


def _review_running(old: ManagedJob, new: ManagedJob, wanted: int, resizing: bool, verdict: Verdict) -> None:
    granted = old.spec.parallelism
    resizable = resizing and new.resizable and old.noted_wish is not None
    if fault := _size_fault(old, new, wanted, resizable):
        if old.minimum or old.noted_wish is not None:
            verdict.faults.append(f"{fault}; {_HOW_TO_STOP}")
        else:
            verdict.changes[_SUSPEND] = True
            _note_wish(new, None, verdict)
            verdict.warnings.append(f"the Job is stopped, and queues again with a parallelism of {wanted}")
        return
    _note_wish(new, None if old.noted_wish is None else wanted, verdict)
    _keep_size(new, min(granted, wanted), verdict)
    if new.spec.suspend:
        verdict.changes[_SUSPEND] = False
        if not new.held:
            verdict.warnings.append(f"spec.suspend is ignored; {_HOW_TO_STOP}")


def _size_fault(old: ManagedJob, new: ManagedJob, wanted: int, resizable: bool) -> str:
    """Why the Job cannot take this write while it runs."""
    if wanted != old.wanted and not resizable:
        return f"spec.parallelism: this Job is not resized while it runs, so it must stay {old.wanted}"
    before, after = old.spec.completions or 0, new.spec.completions or 0
    # More work means more pods where the work left was the limit. Kubernetes ties any change to `parallelism`.
    if after != before and not new.completions_follow and after > min(before, old.spec.parallelism):
        follow = names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION
        return f"spec.completions: unless {follow} is true, it can only fall, to the number of pods or fewer"
    return ""


def _keep_size(new: ManagedJob, size: int, verdict: Verdict) -> None:
    if new.spec.parallelism != size:
        verdict.changes["spec", "parallelism"] = size
        if new.completions_follow:
            verdict.changes["spec", "completions"] = size
