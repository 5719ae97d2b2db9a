"""The part of a review that all kinds with a suspend field share."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from tidegate.api import names
from tidegate.api.codec import field_path
from tidegate.api.kinds import Kind
from tidegate.api.meta import Object
from tidegate.api.paths import Path
from tidegate.api.pod import PodTemplate
from tidegate.integrations.generic import GenericJob, annotation, label
from tidegate.integrations.integration import Integration, ReviewContext, Verdict
from tidegate.integrations.pod_templates import mutable_parts

J = TypeVar("J", bound=GenericJob)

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
        before = self.read(old) if old and not was_child and cluster.queues(self.kind, old.metadata) else None
        before = None if before and before.exemption else before
        defaults = cluster.default_labels(new.metadata, self.kind) if before or not old else {}
        new.metadata.labels.update(defaults)
        after, queued = self.read(new, before), cluster.queues(self.kind, new.metadata)
        running = before is not None and not before.suspended and not before.outcome
        if not queued or after.exemption:
            verdict = Verdict(faults=identity_faults(before, after) if before and running else [])
        else:
            verdict = self.review_queued(before, after, cluster.configuration.resize.enabled)
            if old and not before and not (self.read(old).suspended or after.suspended or after.outcome):
                cause = f"a running {self.kind.kind} must be suspended to join a queue"
                verdict.faults.append(f"{label(names.QUEUE_LABEL)}: {cause}")
        if was_child:
            verdict.faults.clear()  # the garbage collector must not be refused
        if running and (is_child is not False or after.exemption):
            verdict.faults.append(fixed_while_running(after.exemption.partition(":")[0] or _OWNERS, after))
        verdict.changes |= {("metadata", "labels", key): value for key, value in defaults.items()}
        if queued and after.exemption:
            verdict.warnings.append(f"{after.exemption}; this {self.kind.kind} is not queued")
        elif (before is None or before.suspended) and not is_child:
            verdict.waiting = after
        return verdict


def review_creation(job: GenericJob, suspend: Path, size: str = "parallelism") -> Verdict:
    verdict = Verdict(faults=[*job.faults(), *minimum_faults(job, job.pod_sets[job.elastic].current, size)])
    if not job.suspended:
        verdict.changes[suspend] = True
    save_wanted(job, None, verdict)  # it may be copied from one that runs
    return verdict


def review_waiting(old: GenericJob, new: GenericJob, wanted: int, suspend: Path, verdict: Verdict) -> None:
    save_wanted(new, None if old.wanted_parallelism is None else wanted, verdict)
    if not new.suspended:
        verdict.changes[suspend] = True
        verdict.warnings.append(f"the {new.kind.kind} stays suspended until its queue admits it")


def keep_running(new: GenericJob, suspend: Path, verdict: Verdict) -> None:
    """Undo a write that suspends a running job, as applying its first manifest again may."""
    if new.suspended:
        verdict.changes[suspend] = False
        if not new.on_hold:
            verdict.warnings.append(f"{field_path(suspend)} is ignored; {how_to_stop(new.kind)}")


def new_faults(old: GenericJob, new: GenericJob, wanted: int, size: str = "parallelism") -> list[str]:
    """The faults that this write brings. What was let in before, or stored while we were away, blocks no other edit."""
    known = old.faults()
    faults = [fault for fault in new.faults() if fault not in known]
    return faults + ([*minimum_faults(new, wanted, size)] if new.minimum != old.minimum else [])


def wanted_after(old: GenericJob, new: GenericJob) -> int:
    """The size that the owner wants after this write."""
    size = new.pod_sets[new.elastic].current
    if size != old.pod_sets[old.elastic].current or old.wanted_parallelism is None:
        return size
    return old.wanted_parallelism if new.wanted_parallelism is None else new.wanted_parallelism


def save_wanted(new: GenericJob, wanted: int | None, verdict: Verdict) -> None:
    if new.wanted_parallelism != wanted:
        verdict.changes[_WANTED] = None if wanted is None else str(wanted)


def kept_parts(old: PodTemplate, new: PodTemplate) -> dict[Path, Any]:
    """The parts of a started template of which a write only leaves some out, by their paths in the template."""
    kept: dict[Path, Any] = {}
    after = mutable_parts(new)
    for section, parts in mutable_parts(old).items():
        for name, part in parts.items():
            left = after[section][name]
            within = left.items() <= part.items() if isinstance(part, dict) else all(item in part for item in left)
            if left != part and within:
                kept[section, name] = part
    return kept


def how_to_stop(kind: Kind[Any]) -> str:
    return f'to stop a running {kind.kind}, set the annotation {names.HOLD_ANNOTATION}: "true"'


def fixed_while_running(path: str, job: GenericJob) -> str:
    return f"{path}: cannot change while the {job.kind.kind} runs; {how_to_stop(job.kind)}"


def identity_faults(old: GenericJob, new: GenericJob) -> list[str]:
    """The faults of a write that changes the labels that cannot change while a job runs."""
    fixed = (names.QUEUE_LABEL, names.PREBUILT_WORKLOAD_LABEL, names.MAX_EXEC_TIME_LABEL)
    changed = [label(key) for key in fixed if old.metadata.labels.get(key) != new.metadata.labels.get(key)]
    if old.prebuilt_name != new.prebuilt_name and label(names.PREBUILT_WORKLOAD_LABEL) not in changed:
        changed.append(annotation(names.PREBUILT_WORKLOAD_LABEL))
    return [fixed_while_running(path, new) for path in changed]


def minimum_faults(job: GenericJob, wanted: int, size: str = "parallelism") -> Iterator[str]:
    if job.minimum and job.minimum > wanted:
        yield f"{annotation(names.MIN_PARALLELISM_ANNOTATION)}: {job.minimum} is above the {size} of {wanted}"
