"""What a queued Job must be like. Each fault reads "field: cause"."""

from collections.abc import Iterator

from tidegate.api import names
from tidegate.api.job import Job
from tidegate.api.validation.syntax import name_faults, unsupported
from tidegate.api.validation.templates import template_faults, unsupported_key_faults
from tidegate.lifecycle.managed_job import ManagedJob, read_count, read_flag

_FLAGS = (names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION, names.RESIZE_ANNOTATION, names.HOLD_ANNOTATION)


def label(key: str) -> str:
    return f"metadata.labels[{key}]"


def annotation(key: str) -> str:
    return f"metadata.annotations[{key}]"


def creation_faults(job: Job) -> list[str]:
    managed = ManagedJob(job)
    return [*standing_faults(managed), *minimum_faults(managed, job.spec.parallelism)]


def standing_faults(job: ManagedJob) -> list[str]:
    """The faults that keep a stored Job out of line."""
    return [*_label_faults(job), *_annotation_faults(job), *_spec_faults(job)]


def minimum_faults(job: ManagedJob, wanted: int) -> Iterator[str]:
    if job.minimum and job.minimum > wanted:
        yield f"{annotation(names.MIN_PARALLELISM_ANNOTATION)}: {job.minimum} is above the parallelism of {wanted}"


def _label_faults(job: ManagedJob) -> Iterator[str]:
    labels = job.metadata.labels
    for key in (names.QUEUE_LABEL, names.PREBUILT_WORKLOAD_LABEL):
        if key in labels:
            yield from name_faults(label(key), labels[key])
    if names.MAX_EXEC_TIME_LABEL in labels and job.time_limit is None:
        given = labels[names.MAX_EXEC_TIME_LABEL]
        yield f"{label(names.MAX_EXEC_TIME_LABEL)}: must be a whole number of seconds above 0, not {given!r}"


def _annotation_faults(job: ManagedJob) -> Iterator[str]:
    given = job.metadata.annotations
    for key, least in ((names.MIN_PARALLELISM_ANNOTATION, 1), (names.WANTED_PARALLELISM_ANNOTATION, 0)):
        if key in given and ((count := read_count(given[key])) is None or count < least):
            yield f"{annotation(key)}: must be a whole number of pods, at least {least}, not {given[key][:64]!r}"
    for key in _FLAGS:
        if key in given and read_flag(given[key]) is None:
            yield f'{annotation(key)}: must be "true" or "false", not {given[key][:64]!r}'
    yield from unsupported_key_faults("metadata", job.metadata)


def _spec_faults(job: ManagedJob) -> Iterator[str]:
    spec, follow = job.spec, names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION
    if read_flag(job.metadata.annotations.get(follow)):
        if spec.completion_mode != "Indexed":
            yield f"spec.completionMode: must be Indexed when {follow} is true"
        if spec.completions != spec.parallelism:
            yield f"spec.completions: must equal the parallelism of {spec.parallelism} when {follow} is true"
    if spec.managed_by == names.MULTIKUEUE_CONTROLLER:
        yield unsupported("spec.managedBy", "MultiKueue")
    if spec.template.get("spec", {}).get("resourceClaims"):  # the devices would go uncharged
        yield unsupported("spec.template.spec.resourceClaims", "dynamic resource allocation")
    if job.template_fault:
        yield f"spec.template: {job.template_fault}"
    yield from template_faults("spec.template", job.template)
