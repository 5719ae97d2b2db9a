"""The part of a review that all kinds with a suspend field share."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from tidegate.api import names
from tidegate.api.codec import field_path
from tidegate.api.kinds import Kind
from tidegate.api.meta import Object
from tidegate.api.paths import Path
from tidegate.api.pod import PodTemplate
from tidegate.api.topology import requested_by, slice_size
from tidegate.integrations.generic import GenericJob, SuspendableJob, annotation, label, minimum_key
from tidegate.integrations.integration import Integration, ReviewContext, Verdict
from tidegate.integrations.pod_templates import mutable_parts

J = TypeVar("J", bound=SuspendableJob)

_WANTED: Path = ("metadata", "annotations", names.WANTED_PARALLELISM_ANNOTATION)
_OWNERS = "metadata.ownerReferences"


class SuspendIntegration(Integration, Generic[J]):
    @abstractmethod
    def read(self, source: Any, earlier: GenericJob | None = None) -> J: ...

    @abstractmethod
    def review_queued(self, old: J | None, new: J, resizing: bool) -> Verdict:
        """Review a write that leaves the object queued. `old` is None if it was not queued before."""

    def review(self, old: Object | None, new: Object, cluster: ReviewContext) -> Verdict:
        is_child = cluster.is_child(self.kind, new.metadata)
        was_child = old is not None and cluster.is_child(self.kind, old.metadata) is not False
        if was_child and (is_child or not self.read(old).suspended):
            return Verdict()  # if the garbage collector orphans it with this write, the controller takes it up
        before = None
        if old and not was_child:
            before = self._read_if_queued(old, cluster)
        defaults = {}
        if before or not old:
            defaults = cluster.default_labels(new.metadata, self.kind)
        new.metadata.labels.update(defaults)
        after = self.read(new, before)
        queued = cluster.queues(self.kind, new.metadata)
        was_running = before is not None and not before.suspended and not before.outcome
        if not queued or after.exemption:
            verdict = Verdict()
            if before and was_running:
                verdict.faults += identity_faults(before, after)
        else:
            verdict = self.review_queued(before, after, cluster.configuration.resize.enabled)
            if old and not before and not (self.read(old).suspended or after.suspended or after.outcome):
                cause = f"a running {self.kind.kind} must be suspended to join a queue"
                verdict.faults.append(f"{label(names.QUEUE_LABEL)}: {cause}")
        if was_child:
            verdict.faults.clear()  # the garbage collector must not be refused
        if was_running and (is_child is not False or after.exemption):
            verdict.faults.append(fixed_while_running(after.exemption.partition(":")[0] or _OWNERS, after))
        verdict.changes |= {("metadata", "labels", key): value for key, value in defaults.items()}
        if queued and after.exemption:
            verdict.warnings.append(f"{after.exemption}; this {self.kind.kind} is not queued")
        elif (before is None or before.suspended) and not is_child:
            verdict.waiting = after
        return verdict

    def _read_if_queued(self, source: Object, cluster: ReviewContext) -> J | None:
        if not cluster.queues(self.kind, source.metadata):
            return None
        job = self.read(source)
        return None if job.exemption else job


def creation_faults(job: GenericJob, size_field: str) -> list[str]:
    """Why a new job would be refused. `size_field` is what its kind calls its size."""
    size = job.pod_sets[job.elastic].current
    return [*job.faults(), *minimum_faults(job, size, size_field), *_sizes_faults(job, size, size_field)]


def review_creation(job: SuspendableJob, suspend: Path, size_field: str) -> Verdict:
    verdict = Verdict(faults=creation_faults(job, size_field))
    if not job.suspended:
        verdict.changes[suspend] = True
    save_wanted(job, None, verdict)  # it may be copied from one that runs
    return verdict


def review_waiting(old: SuspendableJob, new: SuspendableJob, wanted: int, suspend: Path, verdict: Verdict) -> None:
    follow_wanted(old, new, wanted, verdict)
    if not new.suspended:
        verdict.changes[suspend] = True
        verdict.warnings.append(f"the {new.kind.kind} stays suspended until its queue admits it")


def keep_running(new: SuspendableJob, suspend: Path, verdict: Verdict) -> None:
    """Undo a write that suspends a running job, as applying its first manifest again may."""
    if new.suspended:
        verdict.changes[suspend] = False
        if not new.on_hold:
            verdict.warnings.append(f"{field_path(suspend)} is ignored; {how_to_stop(new.kind)}")


def new_faults(old: SuspendableJob, new: SuspendableJob, wanted: int, size_field: str) -> list[str]:
    """The faults that this write brings. What was let in before, or stored while we were away, blocks no other edit."""
    known = old.faults()
    faults = [fault for fault in new.faults() if fault not in known]
    if new.minimum != old.minimum:
        faults += minimum_faults(new, wanted, size_field)
    if (new.sizes, wanted) != (old.sizes, wanted_after(old, old)):
        faults += _sizes_faults(new, wanted, size_field)
    return faults


def wanted_after(old: SuspendableJob, new: SuspendableJob) -> int:
    """The size that the owner wants after this write."""
    size = new.pod_sets[new.elastic].current
    if size != old.pod_sets[old.elastic].current or old.wanted_parallelism is None:
        return size
    if new.wanted_parallelism is None:  # the write leaves our annotation out
        return old.wanted_parallelism
    return new.wanted_parallelism


def follow_wanted(old: SuspendableJob, new: SuspendableJob, wanted: int, verdict: Verdict) -> None:
    """Keep the note of the owner's size up to date, if the job has one."""
    save_wanted(new, None if old.wanted_parallelism is None else wanted, verdict)


def save_wanted(new: SuspendableJob, wanted: int | None, verdict: Verdict) -> None:
    if new.wanted_parallelism != wanted:
        verdict.changes[_WANTED] = None if wanted is None else str(wanted)


def kept_parts(old: PodTemplate, new: PodTemplate) -> dict[Path, Any]:
    """The parts of a started template of which a write only leaves some out, by their paths in the template."""
    kept: dict[Path, Any] = {}
    after = mutable_parts(new)
    for section, parts in mutable_parts(old).items():
        for name, part in parts.items():
            left = after[section][name]
            if left != part and _is_within(left, part):
                kept[section, name] = part
    return kept


def _is_within(some: Any, whole: Any) -> bool:
    """Whether a map or a list has nothing that the other lacks."""
    if isinstance(whole, dict):
        return bool(some.items() <= whole.items())
    return all(item in whole for item in some)


def how_to_stop(kind: Kind[Any]) -> str:
    return f'to stop a running {kind.kind}, set the annotation {names.HOLD_ANNOTATION}: "true"'


def fixed_while_running(path: str, job: SuspendableJob) -> str:
    return f"{path}: cannot change while the {job.kind.kind} runs; {how_to_stop(job.kind)}"


def identity_faults(old: SuspendableJob, new: SuspendableJob) -> list[str]:
    """The faults of a write that changes the labels that cannot change while a job runs."""
    fixed = (names.QUEUE_LABEL, names.PREBUILT_WORKLOAD_LABEL, names.MAX_EXEC_TIME_LABEL)
    changed = [label(key) for key in fixed if old.metadata.labels.get(key) != new.metadata.labels.get(key)]
    if old.prebuilt_name != new.prebuilt_name and label(names.PREBUILT_WORKLOAD_LABEL) not in changed:
        changed.append(annotation(names.PREBUILT_WORKLOAD_LABEL))
    return [fixed_while_running(path, new) for path in changed]


def minimum_faults(job: GenericJob, wanted: int, size_field: str) -> Iterator[str]:
    if job.minimum and job.minimum > wanted:
        yield f"{annotation(minimum_key(job.metadata))}: {job.minimum} is above the {size_field} of {wanted}"


def _sizes_faults(job: GenericJob, wanted: int, size_field: str) -> Iterator[str]:
    if not (job.minimum and job.sizes):
        return
    path = annotation(names.SIZES_ANNOTATION)
    if wanted and wanted not in job.sizes:
        yield f"{path}: must list the {size_field} of {wanted}"
    with suppress(ValidationError):  # the template's own fault
        in_a_slice = slice_size(requested_by(job.pod_sets[job.elastic].template.metadata.annotations))
        broken = next((size for size in job.sizes if size < wanted and size % in_a_slice), None)
        if broken:
            yield f"{path}: {broken} is no whole number of the template's slices of {in_a_slice} pods"
