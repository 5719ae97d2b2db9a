"""The GenericJob for a batch/v1 Job: one pod set, sized by `parallelism` and stopped by `suspend`."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tidegate.api import names
from tidegate.api.codec import dump
from tidegate.api.fields import Json
from tidegate.api.job import Job
from tidegate.api.kinds import JOB
from tidegate.api.meta import ObjectMeta
from tidegate.api.pod import PodTemplate
from tidegate.api.validation.syntax import unsupported
from tidegate.api.writes import Write, patch
from tidegate.integrations import generic
from tidegate.integrations.generic import GenericJob, JobPodSet, PodSetInfo, read_flag
from tidegate.integrations.pod_templates import (
    has_pod_set_info,
    inject_pod_set_info,
    parse_template,
    queued_template_faults,
    remove_pod_set_info,
)

_SUCCESSES = ("Complete", "SuccessCriteriaMet")
_OUTCOMES = (*_SUCCESSES, "Failed", "FailureTarget")
_NO_TEMPLATE: Json = {}
_FOLLOW = names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION


class BatchJob(GenericJob):
    __slots__ = (
        "_finished_below", "_is_trimmed",
        "active_pods", "completions_follow", "ends_at_first_success", "has_run", "outcome", "pod_sets", "ready_pods",
        "resizable", "size_is_final", "spec", "status", "succeeded", "successes", "suspended", "template",
        "template_fault", "wanted", "winding_down",
    )  # fmt: skip

    kind = JOB
    source: Job
    template: PodTemplate
    template_fault: str

    def __init__(self, job: Job, earlier: "BatchJob | None" = None) -> None:
        """`earlier` is a reading of an older version, whose parsed template is reused if it has not changed."""
        super().__init__(job)
        spec, status = self.spec, self.status = job.spec, job.status
        self._is_trimmed = False
        same = earlier if earlier and not earlier.is_trimmed and earlier.spec.template == spec.template else None
        self.template, self.template_fault = (
            (same.template, same.template_fault) if same else parse_template(spec.template)
        )
        annotations = job.metadata.annotations
        self.completions_follow = spec.completion_mode == "Indexed" and bool(read_flag(annotations.get(_FOLLOW)))
        self.wanted = spec.parallelism if self.wanted_parallelism is None else self.wanted_parallelism
        size = min(self.wanted, self._completions(self.wanted))
        self.pod_sets = (JobPodSet(names.MAIN_POD_SET, size, spec.parallelism, self.template, spec.template),)

        self._finished_below: tuple[int, int] | None = None  # the last count of its finished indexes, and its limit
        self.suspended, self.active_pods, self.ready_pods = spec.suspend, status.active, status.ready
        self.has_run = bool(not spec.suspend or status.start_time or has_pod_set_info(self.template))
        self.successes = status.succeeded + len(status.uncounted_terminated_pods.succeeded)
        self.ends_at_first_success = spec.completions is None
        self.winding_down = self.ends_at_first_success and self.successes > 0
        # Kubernetes completes an Indexed Job whose completions fall to the indexes that have succeeded.
        has_finished_ranks = self.completions_follow and self.successes > 0
        self.size_is_final = self.winding_down or has_finished_ranks
        if has_finished_ranks and spec.suspend:
            self.minimum = None
        elif self.minimum:
            self.minimum = max(self.minimum, min(self.wanted, self.least_minimum))
        outcomes = [c for c in status.conditions if c.status == "True" and c.type in _OUTCOMES]
        self.outcome = outcomes[-1] if outcomes else None
        self.succeeded = self.outcome is not None and self.outcome.type in _SUCCESSES

        choice = read_flag(annotations.get(names.RESIZE_ANNOTATION))
        rules = spec.pod_failure_policy.rules if spec.pod_failure_policy else ()
        fragile = self.completions_follow or any(rule.action == "FailJob" for rule in rules)
        self.resizable = bool(self.minimum) and not self.size_is_final and (not fragile if choice is None else choice)

    @property
    def least_minimum(self) -> int:
        """The API server refuses completions below what the Job's policies count on."""
        if not self.completions_follow:
            return 1
        bounds = [1, self.spec.max_failed_indexes or 0]
        for rule in self.spec.success_policy.rules if self.spec.success_policy else ():
            bounds.append(rule.succeeded_count)
            bounds += [last + 1 for _, last in _spans(rule.succeeded_indexes)]
        return max(bounds)

    @property
    def is_trimmed(self) -> bool:
        return self._is_trimmed

    def trimmed(self, metadata: ObjectMeta, template: PodTemplate) -> "BatchJob":
        """The same reading with this metadata and this equal template, and of the raw one only what `faults` reads."""
        claims = (self.spec.template.get("spec") or {}).get("resourceClaims")
        raw, job = {"spec": {"resourceClaims": claims}} if claims else _NO_TEMPLATE, copy.copy(self)
        job.metadata, job.spec, job.template = metadata, replace(self.spec, template=raw), template
        job.status = replace(self.status, conditions=(self.outcome,) if self.outcome else ())
        job.source, job._is_trimmed = Job(metadata=metadata, spec=job.spec, status=job.status), True
        job.pod_sets = (self.pod_sets[0]._replace(template=template, raw_template=raw),)
        return job

    @property
    def needs_uid_label(self) -> bool:
        # Kubernetes' own label will do, unless it is left off, or the template claims another Workload.
        given = self.template.metadata
        claims = names.JOB_UID_LABEL in given.labels or names.WORKLOAD_ANNOTATION in given.annotations
        return self.spec.manual_selector or claims

    def start(self, infos: Sequence[PodSetInfo]) -> list[Write]:
        ((granted, updates),) = infos
        parallelism = self._parallelism_for(granted)
        spec = self._size_patch(parallelism) | {
            "suspend": False,
            "template": inject_pod_set_info(self.template, updates),
        }
        wanted = generic.wanted_parallelism_patch(self.wanted) if self.minimum or parallelism != self.wanted else {}
        return [patch(JOB, self.metadata, wanted | {"spec": spec})] if self.suspended else []

    def resize(self, granted: int) -> list[Write]:
        current, parallelism = self.spec.parallelism, self._parallelism_for(granted)
        grows = current < min(granted, self.wanted) and not self.winding_down
        if parallelism == current or not (grows or min(current, self.work_left(current)) > granted):
            return []
        body = generic.wanted_parallelism_patch(self.wanted) | {"spec": self._size_patch(parallelism)}
        return [patch(JOB, self.metadata, body)._replace(adds_pods=grows)]

    def stop(self) -> list[Write]:
        # Right for any version of this Job, so it does not race the Job controller's status writes.
        body = {"metadata": {"uid": self.metadata.uid}, "spec": {"suspend": True}}
        return [] if self.suspended else [Write("patch", JOB, self.metadata, body)]

    def fail(self, message: str) -> list[Write]:
        # The Job controller then deletes the pods, and repeats the reason and the message in the condition Failed.
        target = {"type": "FailureTarget", "status": "True", "reason": "Evicted", "message": message}
        conditions = [*map(dump, self.status.conditions), target]
        return [patch(JOB, self.metadata, {"status": {"conditions": conditions}}, status=True)]

    def restore(self, originals: Sequence[PodTemplate]) -> list[Write]:
        if self.status.start_time:  # until it is cleared the template cannot change, and the deadline runs on
            return [patch(JOB, self.metadata, {"status": {"startTime": None}}, status=True)]
        spec = self._size_patch(self.wanted)
        if has_pod_set_info(self.template):
            spec["template"] = remove_pod_set_info(self.template, originals[0] if originals else None)
        elif self.wanted_parallelism is None:
            return []
        return [patch(JOB, self.metadata, generic.wanted_parallelism_patch(None) | {"spec": spec})]

    def _parallelism_for(self, granted: int) -> int:
        """The owner's own value if the work left cannot give more pods than are granted, or else the grant."""
        harmless = granted >= self.work_left(self.wanted) and not self.winding_down
        return self.wanted if harmless else min(granted, self.wanted)

    def _size_patch(self, parallelism: int) -> Json:
        sized = ("parallelism", "completions") if self.completions_follow else ("parallelism",)
        return {} if parallelism == self.spec.parallelism else dict.fromkeys(sized, parallelism)

    def _completions(self, size: int) -> int:
        return size if self.spec.completions is None or self.completions_follow else self.spec.completions

    def work_left(self, size: int, pod_set: int = 0) -> int:
        """The completions that are neither done nor failed for good."""
        status, total = self.status, self._completions(size)
        if self.spec.completion_mode != "Indexed":
            return max(0, total - status.succeeded)
        if not self._finished_below or self._finished_below[1] != total:  # the lists can hold a megabyte
            self._finished_below = _count_below(f"{status.completed_indexes},{status.failed_indexes}", total), total
        return total - self._finished_below[0]

    def pods_ready(self, needed: int) -> bool:
        if self.winding_down:  # Kubernetes replaces no pod that it loses, and no new start could help
            return True
        done = self.spec.completions - self.work_left(self.spec.completions) if self.spec.completions else 0
        return self.status.ready + max(self.successes, done) >= needed

    def faults(self) -> list[str]:
        return [*super().faults(), *self._spec_faults()]

    def _spec_faults(self) -> Iterator[str]:
        spec = self.spec
        if read_flag(self.metadata.annotations.get(_FOLLOW)):
            if spec.completion_mode != "Indexed":
                yield f"spec.completionMode: must be Indexed when {_FOLLOW} is true"
            if spec.completions != spec.parallelism:
                yield f"spec.completions: must equal the parallelism of {spec.parallelism} when {_FOLLOW} is true"
        if spec.managed_by == names.MULTIKUEUE_CONTROLLER:
            yield unsupported("spec.managedBy", "MultiKueue")
        yield from queued_template_faults("spec.template", self.template, spec.template)
        if self.template_fault:
            yield f"spec.template: {self.template_fault}"


def _count_below(indexes: str, limit: int) -> int:
    """How many indexes of a list such as "1,3-5" are below the limit."""
    return sum(max(0, min(limit - 1, last) - first + 1) for first, last in _spans(indexes))


def _spans(indexes: str) -> Iterator[tuple[int, int]]:
    """The first and the last index of each part of a list such as "1,3-5"."""
    for span in indexes.split(","):
        first, _, last = map(generic.read_count, span.partition("-"))
        if first is not None:
            yield first, last or first
