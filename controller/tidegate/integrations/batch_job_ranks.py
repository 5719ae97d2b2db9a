"""What a Job needs at its creation if its pods work as one group and are resized, and what it must not have."""

import re
from collections.abc import Iterator
from typing import Any

from tidegate.api import names
from tidegate.api.paths import EVERY, Path, values_at
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.generic import annotation

_TORCHRUN = re.compile(r"\btorchrun\b|\btorch\.distributed\.run\b")
_ON_ITS_OWN = re.compile(r"--standalone\b|--nnodes[= ]1(:1)?(?![\d:])")


def defaults(job: BatchJob) -> dict[Path, Any]:
    """The fields to set on a new Job, where its owner has not."""
    if not (job.has_ranks and job.resizable):
        return {}
    changes: dict[Path, Any] = {}
    if job.spec.pod_replacement_policy != "Failed":
        changes["spec", "podReplacementPolicy"] = "Failed"  # never two pods of one index
    if job.spec.success_policy is None:
        changes["spec", "successPolicy"] = {"rules": [{"succeededIndexes": "0"}]}  # a late joiner cannot hold it up
    return changes


def faults(job: BatchJob) -> Iterator[str]:
    """The fields for which the API server would refuse a shrink to the minimum."""
    if not (job.resizable and job.asked_minimum):
        return
    for path, least in job.bounds_on_completions().items():
        if least > job.asked_minimum:
            cause = f"it needs {least} completions, and a shrink may leave only the minimum of {job.asked_minimum}"
            yield f"{path}: cannot go with resizing: {cause}; lower it, or raise the minimum"


def warnings(job: BatchJob) -> list[str]:
    if job.has_ranks and job.resizable and job.has_fail_job_rule:
        cause = "a pod that a shrink stops, or a worker that exits because of it, may match a FailJob rule"
        return [f"spec.podFailurePolicy: {cause}, and so fail the Job"]
    may_run_small = job.minimum and job.minimum < job.wanted
    if job.has_ranks or not may_run_small or not _runs_torchrun_across_pods(job):
        return []
    follow = annotation(names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION)
    cause = "with fewer pods than completions, torchrun ends and then the other indexes start, and fail"
    cure = f'set it to "true" on an Indexed Job, and {names.RESIZE_ANNOTATION}: "true" for it to grow and shrink'
    cure += "; or give torchrun --standalone if each pod works on its own"
    return [f"{follow}: the Job runs torchrun and has a minimum, but its completions do not follow: {cause}; {cure}"]


def _runs_torchrun_across_pods(job: BatchJob) -> bool:
    for container in values_at(job.spec.template, ("spec", "containers", EVERY)):
        words = [*values_at(container, ("command", EVERY)), *values_at(container, ("args", EVERY))]
        command = " ".join(map(str, words))
        if _TORCHRUN.search(command) and not _ON_ITS_OWN.search(command):
            return True
    return False
