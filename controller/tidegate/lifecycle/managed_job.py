"""A Job, read for what its owner asks. A malformed annotation reads as unset; `job_rules` names the fault."""

from pydantic import ValidationError

from tidegate.api import names
from tidegate.api.codec import describe_error, parse
from tidegate.api.fields import INT32_MAX
from tidegate.api.job import Job
from tidegate.api.meta import Condition
from tidegate.api.pod import PodTemplate

_TRUE = ("true", "True", "TRUE", "t", "T", "1")
_FALSE = ("false", "False", "FALSE", "f", "F", "0")


def read_count(text: str | None) -> int | None:
    readable = text is not None and text.isascii() and text.isdecimal() and len(text) <= len(str(INT32_MAX))
    return int(text) if text and readable and int(text) <= INT32_MAX else None


def read_flag(text: str | None) -> bool | None:
    return True if text in _TRUE else False if text in _FALSE else None


class ManagedJob:
    __slots__ = ("metadata", "minimum", "source", "spec", "status", "template", "template_fault")

    def __init__(self, job: Job, earlier: "ManagedJob | None" = None) -> None:
        self.source = job
        self.metadata, self.spec, self.status = job.metadata, job.spec, job.status
        self.minimum = read_count(job.metadata.annotations.get(names.MIN_PARALLELISM_ANNOTATION)) or None
        self.template: PodTemplate
        self.template_fault: str
        if earlier and earlier.spec.template == job.spec.template:
            self.template, self.template_fault = earlier.template, earlier.template_fault
            return
        try:
            self.template, self.template_fault = parse(PodTemplate, job.spec.template), ""
        except ValidationError as error:
            self.template, self.template_fault = PodTemplate(), describe_error(error)

    @property
    def queue_name(self) -> str:
        return self.metadata.labels.get(names.QUEUE_LABEL, "")

    @property
    def prebuilt_name(self) -> str:
        return self.metadata.labels.get(names.PREBUILT_WORKLOAD_LABEL, "")

    @property
    def time_limit(self) -> int | None:
        return read_count(self.metadata.labels.get(names.MAX_EXEC_TIME_LABEL)) or None

    @property
    def held(self) -> bool:
        return bool(read_flag(self.metadata.annotations.get(names.HOLD_ANNOTATION)))

    @property
    def completions_follow(self) -> bool:
        asked = read_flag(self.metadata.annotations.get(names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION))
        return bool(asked) and self.spec.completion_mode == "Indexed"

    @property
    def noted_wish(self) -> int | None:
        """The owner's parallelism, kept in an annotation while the field itself is ours."""
        return read_count(self.metadata.annotations.get(names.WANTED_PARALLELISM_ANNOTATION))

    @property
    def wanted(self) -> int:
        noted = self.noted_wish
        return self.spec.parallelism if noted is None else noted

    @property
    def size(self) -> int:
        """The most pods that it can use at once."""
        if self.spec.completions is None or self.completions_follow:
            return self.wanted
        return min(self.wanted, self.spec.completions)

    @property
    def dressed(self) -> bool:
        """Whether its template carries what an admission added."""
        return names.POD_SET_LABEL in self.template.metadata.labels

    @property
    def winding_down(self) -> bool:
        """Without `completions`, one success ends the creation of pods, and `parallelism` no longer matters."""
        return self.spec.completions is None and self.successes > 0

    @property
    def successes(self) -> int:
        return self.status.succeeded + len(self.status.uncounted_terminated_pods.succeeded)

    @property
    def resizable(self) -> bool:
        if self.minimum is None or self.winding_down:
            return False
        choice = read_flag(self.metadata.annotations.get(names.RESIZE_ANNOTATION))
        rules = self.spec.pod_failure_policy.rules if self.spec.pod_failure_policy else ()
        fragile = self.completions_follow or any(rule.action == "FailJob" for rule in rules)
        return not fragile if choice is None else choice

    @property
    def outcome(self) -> Condition | None:
        for condition in self.status.conditions:
            if condition.status == "True" and condition.type in ("Complete", "Failed"):
                return condition
        return None

    def work_left(self, size: int) -> int:
        """Completions that are neither done nor failed for good. `size` stands in where their number is not fixed."""
        total = size if self.spec.completions is None or self.completions_follow else self.spec.completions
        if self.spec.completion_mode != "Indexed":
            return max(0, total - self.status.succeeded)
        return total - sum(
            _count_below(done, total) for done in (self.status.completed_indexes, self.status.failed_indexes)
        )


def _count_below(indexes: str, limit: int) -> int:
    """Of a list such as "1,3-5"."""
    count = 0
    for span in filter(None, indexes.split(",")):
        first, _, last = map(read_count, span.partition("-"))
        if first is not None:
            count += max(0, min(limit - 1, last or first) - first + 1)
    return count
