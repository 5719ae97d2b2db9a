"""The GenericJob for a batch/v1 Job: one pod set, sized by `parallelism` and stopped by `suspend`."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tidegate.api import names
from tidegate.api.codec import dump
from tidegate.api.fields import Json, read_count
from tidegate.api.job import Job
from tidegate.api.kinds import JOB
from tidegate.api.meta import ObjectMeta
from tidegate.api.pod import PodTemplate
from tidegate.api.validation.syntax import unsupported
from tidegate.api.writes import Step, Write, patch
from tidegate.integrations import batch_job_shrink, generic
from tidegate.integrations.generic import (
    ChosenPods,
    JobContext,
    JobPodSet,
    PodCounts,
    PodSetInfo,
    StopChoice,
    SuspendableJob,
    TemplateDropped,
    read_flag,
)
from tidegate.integrations.pod_templates import (
    has_pod_set_info,
    inject_pod_set_info,
    parse_template,
    queued_template_faults,
    remove_pod_set_info,
)

_SUCCESSES = ("Complete", "SuccessCriteriaMet")
_OUTCOMES = (*_SUCCESSES, "Failed", "FailureTarget")
_JOB_CONTROLLER = "kubernetes.io/job-controller"
_NO_TEMPLATE: Json = {}
_FOLLOW = names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION
_CANNOT_RESUME = "it has no completions and one of its pods has succeeded, so it cannot be suspended and resumed"


class _FinishedIndexes(NamedTuple):
    """The last count of an Indexed Job's finished indexes. It is kept, since their lists can hold a megabyte."""

    limit: int
    found: int  # below the limit


class BatchJob(SuspendableJob):
    __slots__ = (
        "_finished_below",
        "active_pods", "asked_minimum", "completions_follow", "has_ranks", "has_run", "is_trimmed", "outcome",
        "pod_sets", "ready_pods", "resizable", "size_is_final", "spec", "status", "stop_choice", "succeeded",
        "successes", "suspended", "template", "template_fault", "wanted", "winding_down",
    )  # fmt: skip

    kind = JOB
    source: Job
    template: PodTemplate
    template_fault: str

    def __init__(self, job: Job, earlier: "BatchJob | None" = None) -> None:
        """`earlier` is a reading of an older version, whose parsed template is reused if it has not changed."""
        super().__init__(job)
        self.spec = job.spec
        self.status = job.status
        self.is_trimmed = False  # whether the parts of its template that no decision rests on have been dropped
        self._finished_below: _FinishedIndexes | None = None
        if earlier and not earlier.is_trimmed and earlier.spec.template == job.spec.template:
            self.template = earlier.template
            self.template_fault = earlier.template_fault
        else:
            self.template, self.template_fault = parse_template(job.spec.template)
        self._read_size()
        self._read_progress()
        self._read_elasticity()

    def _read_size(self) -> None:
        spec = self.spec
        asks_to_follow = bool(read_flag(self.metadata.annotations.get(_FOLLOW)))
        self.completions_follow = spec.completion_mode == "Indexed" and asks_to_follow
        self.wanted = spec.parallelism if self.wanted_parallelism is None else self.wanted_parallelism
        size = min(self.wanted, self._completions(self.wanted))
        self.pod_sets = (JobPodSet(names.MAIN_POD_SET, size, spec.parallelism, self.template, spec.template),)

    def _read_progress(self) -> None:
        status = self.status
        self.suspended = self.spec.suspend
        self.active_pods = status.active
        self.ready_pods = status.ready
        self.has_run = bool(not self.suspended or status.start_time or has_pod_set_info(self.template))
        self.successes = status.succeeded + len(status.uncounted_terminated_pods.succeeded)
        self.winding_down = self._ends_at_first_success and self.successes > 0
        outcomes = [each for each in status.conditions if each.status == "True" and each.type in _OUTCOMES]
        self.outcome = outcomes[-1] if outcomes else None
        self.succeeded = self.outcome is not None and self.outcome.type in _SUCCESSES

    def _read_elasticity(self) -> None:
        self.asked_minimum = self.minimum
        self.has_ranks = self.completions_follow
        self.stop_choice = self._stop_choice()
        # Kubernetes completes an Indexed Job whose completions fall to the indexes that have succeeded.
        has_finished_ranks = self.completions_follow and self.successes > 0
        self.size_is_final = self.winding_down or has_finished_ranks
        if has_finished_ranks and self.suspended:
            self.minimum = None
        elif self.minimum:
            self.minimum = max(self.minimum, min(self.wanted, self.least_minimum))
        wants_resizing = read_flag(self.metadata.annotations.get(names.RESIZE_ANNOTATION))
        if wants_resizing is None:
            wants_resizing = not self._is_fragile
        self.resizable = bool(self.minimum) and not self.size_is_final and wants_resizing

    def _stop_choice(self) -> StopChoice:
        if self.completions_follow:
            return StopChoice.HIGHEST_INDEXES
        if self.spec.managed_by not in ("", _JOB_CONTROLLER):
            return StopChoice.ANY
        has_places = any(gate.name == names.TOPOLOGY_GATE for gate in self.template.spec.scheduling_gates)
        if has_places or self.spec.completion_mode == "Indexed":
            return StopChoice.OURS
        return StopChoice.NEWEST

    @property
    def _is_fragile(self) -> bool:
        """Whether a shrink could break the program, or fail the Job."""
        return self.completions_follow or self.has_fail_job_rule

    @property
    def has_fail_job_rule(self) -> bool:
        policy = self.spec.pod_failure_policy
        return policy is not None and any(rule.action == "FailJob" for rule in policy.rules)

    @property
    def _ends_at_first_success(self) -> bool:
        """Whether it makes no more pods once one has succeeded, and ends with the last."""
        return self.spec.completions is None

    @property
    def least_minimum(self) -> int:
        return max([1, *self.bounds_on_completions().values()])

    def bounds_on_completions(self) -> dict[str, int]:
        """If they follow its size: the completions that each of its policies counts on. No fewer can be set."""
        if not self.completions_follow:
            return {}
        bounds = {"spec.maxFailedIndexes": self.spec.max_failed_indexes or 0}
        rules = self.spec.success_policy.rules if self.spec.success_policy else ()
        for number, rule in enumerate(rules):
            ends = [last + 1 for _, last in _spans(rule.succeeded_indexes)]
            bounds[f"spec.successPolicy.rules[{number}]"] = max([rule.succeeded_count, *ends])
        return bounds

    def trimmed(self, metadata: ObjectMeta, template: PodTemplate) -> "BatchJob":
        """A copy that takes less memory. `template` equals its own. Of the raw one it keeps what `faults` reads."""
        claims = (self.spec.template.get("spec") or {}).get("resourceClaims")
        raw = {"spec": {"resourceClaims": claims}} if claims else _NO_TEMPLATE
        job = copy.copy(self)
        job.is_trimmed = True
        job.metadata = metadata
        job.template = template
        job.spec = replace(self.spec, template=raw)
        job.status = replace(self.status, conditions=(self.outcome,) if self.outcome else ())
        job.source = Job(metadata=metadata, spec=job.spec, status=job.status)
        job.pod_sets = (self.pod_sets[0]._replace(template=template, raw_template=raw),)
        return job

    def untrimmed(self) -> "BatchJob":
        """A stand-in for the whole Job, with all of its template that decisions rest on. It is for questions alone."""
        template = dump(self.template)
        template["spec"] |= self.spec.template.get("spec") or {}
        return BatchJob(Job(metadata=self.metadata, spec=replace(self.spec, template=template), status=self.status))

    def whole_template(self, pods: JobPodSet) -> Json:
        if self.is_trimmed:
            raise TemplateDropped(self)
        return pods.raw_template

    @property
    def needs_uid_label(self) -> bool:
        # Kubernetes' own label will do, unless it is left off, or the template claims another Workload.
        given = self.template.metadata
        claims = names.JOB_UID_LABEL in given.labels or names.WORKLOAD_ANNOTATION in given.annotations
        return self.spec.manual_selector or claims

    def start(self, context: JobContext, infos: Sequence[PodSetInfo]) -> list[Write]:
        (info,) = infos
        parallelism = self._parallelism_for(info.granted)
        spec = self._size_patch(parallelism)
        spec["suspend"] = False
        spec["template"] = inject_pod_set_info(self.template, info.updates)
        body = {"spec": spec}
        if self.minimum or parallelism != self.wanted:
            body |= generic.wanted_parallelism_patch(self.wanted)
        return [patch(JOB, self.metadata, body)._replace(adds_pods=True)]

    def resize(self, granted: int) -> list[Write]:
        current = self.spec.parallelism
        parallelism = self._parallelism_for(granted)
        grows = current < min(granted, self.wanted) and not self.winding_down
        shrinks = self._most_pods > granted
        if parallelism == current or not (grows or shrinks):
            return []
        body = generic.wanted_parallelism_patch(self.wanted) | {"spec": self._size_patch(parallelism)}
        return [patch(JOB, self.metadata, body)._replace(adds_pods=grows)]

    def shrink(self, pods: ChosenPods) -> list[Write]:
        return batch_job_shrink.next_writes(self.source, pods, self._most_pods, lowering=self.resize(pods.target))

    @property
    def _most_pods(self) -> int:
        """How many pods its controller lets run, unless it is suspended."""
        current = self.spec.parallelism
        return min(current, self.work_left(current))

    def own_step(self, context: JobContext) -> Step | None:
        if names.SHRINKING_ANNOTATION not in self.metadata.annotations or context.has_pods_to_stop():
            return None
        most_pods = 0 if self.suspended else self._most_pods

        def is_at_rest(pods: PodCounts) -> bool:
            return batch_job_shrink.stops_no_pod(self.source, pods.running, most_pods)

        return context.once_counted(is_at_rest, partial(batch_job_shrink.undoing, self.source))

    def stop(self, cause: str) -> list[Write]:
        if not self.resumable:
            return self._fail(cause)
        if self.suspended:
            return []
        # Right for any version of this Job, so it does not race the Job controller's status writes.
        body = {"metadata": {"uid": self.metadata.uid}, "spec": {"suspend": True}}
        return [Write("patch", JOB, self.metadata, body)]

    def stop_step(self, context: JobContext, cause: str) -> Step | None:
        """Where a success would make the stop final, ask the pods first. The status lags by up to a second."""
        may_succeed_for_good = self._ends_at_first_success and not self.suspended
        if self.resumable and not may_succeed_for_good:
            return self.stop(cause)

        def stop_or_fail(pods: PodCounts) -> list[Write]:
            if self.resumable and not pods.succeeded_pods:
                return self.stop(cause)
            if pods.running:
                return self._fail(cause)
            return []

        return context.once_counted(lambda _: True, stop_or_fail)

    def _fail(self, cause: str) -> list[Write]:
        """End as failed a Job that a suspension would complete. With no pod left, it has really succeeded."""
        if not self.active_pods:
            return []
        # The Job controller then deletes the pods, and repeats the reason and the message in the condition Failed.
        message = f"{cause}. The Job has failed, as {_CANNOT_RESUME}"
        target = {"type": "FailureTarget", "status": "True", "reason": "Evicted", "message": message}
        conditions = [*map(dump, self.status.conditions), target]
        return [patch(JOB, self.metadata, {"status": {"conditions": conditions}}, status=True)]

    def restore(self, originals: Sequence[PodTemplate]) -> list[Write]:
        if self.status.start_time:  # until it is cleared the template cannot change, and the deadline runs on
            return [patch(JOB, self.metadata, {"status": {"startTime": None}}, status=True)]
        spec = self._size_patch(self.wanted)
        if has_pod_set_info(self.template):
            original = originals[0] if originals else None
            spec["template"] = remove_pod_set_info(self.template, original)
        elif self.wanted_parallelism is None:
            return []
        return [patch(JOB, self.metadata, generic.wanted_parallelism_patch(None) | {"spec": spec})]

    def _parallelism_for(self, granted: int) -> int:
        """The owner's own value if the work left cannot give more pods than are granted, or else the grant."""
        harmless = granted >= self.work_left(self.wanted) and not self.winding_down
        if harmless:
            return self.wanted
        return min(granted, self.wanted)

    def _size_patch(self, parallelism: int) -> Json:
        if parallelism == self.spec.parallelism:
            return {}
        if self.completions_follow:
            return {"parallelism": parallelism, "completions": parallelism}
        return {"parallelism": parallelism}

    def _completions(self, size: int) -> int:
        """The completions that it has when it runs with that parallelism."""
        if self.spec.completions is None or self.completions_follow:
            return size
        return self.spec.completions

    def work_left(self, size: int, pod_set: int = 0) -> int:
        """The completions that are neither done nor failed for good."""
        if self.completions_follow and self.size_is_final and not self.suspended:
            size = min(size, self.spec.parallelism)  # the indexes that it has gone without will never run
        total = self._completions(size)
        if self.spec.completion_mode != "Indexed":
            return max(0, total - self.status.succeeded)
        if self._finished_below is None or self._finished_below.limit != total:
            finished = f"{self.status.completed_indexes},{self.status.failed_indexes}"
            self._finished_below = _FinishedIndexes(total, _count_below(finished, total))
        return total - self._finished_below.found

    def pods_ready(self, needed: int) -> bool:
        if self.winding_down:  # Kubernetes replaces no pod that it loses, and no new start could help
            return True
        done = 0
        if self.spec.completions:
            done = self.spec.completions - self.work_left(self.spec.completions)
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
        first, _, last = map(read_count, span.partition("-"))
        if first is not None:
            yield first, last or first
