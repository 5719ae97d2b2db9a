"""The parts of a batch/v1 Job that Tidegate reads."""

from dataclasses import dataclass, field
from typing import Any

from tidegate.api.meta import Condition, Object


@dataclass(slots=True, kw_only=True)
class PodFailureRule:
    action: str = ""


@dataclass(slots=True, kw_only=True)
class PodFailurePolicy:
    rules: tuple[PodFailureRule, ...] = ()


@dataclass(slots=True, kw_only=True)
class SuccessRule:
    succeeded_indexes: str = ""
    succeeded_count: int = 0


@dataclass(slots=True, kw_only=True)
class SuccessPolicy:
    rules: tuple[SuccessRule, ...] = ()


@dataclass(slots=True, kw_only=True)
class JobSpec:
    parallelism: int = 1
    completions: int | None = None
    completion_mode: str = "NonIndexed"
    suspend: bool = False
    manual_selector: bool = False
    managed_by: str = ""
    pod_replacement_policy: str = ""
    backoff_limit_per_index: int | None = None
    max_failed_indexes: int | None = None
    success_policy: SuccessPolicy | None = None
    pod_failure_policy: PodFailurePolicy | None = None
    # Raw, because the Job's Workload gets a copy of all of it.
    template: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class UncountedTerminatedPods:
    succeeded: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()


@dataclass(slots=True, kw_only=True)
class JobStatus:
    active: int = 0
    ready: int = 0
    terminating: int = 0
    succeeded: int = 0
    failed: int = 0
    failed_indexes: str = ""
    completed_indexes: str = ""
    start_time: str | None = None
    uncounted_terminated_pods: UncountedTerminatedPods = field(default_factory=UncountedTerminatedPods)
    conditions: tuple[Condition, ...] = ()


@dataclass(slots=True, kw_only=True)
class Job(Object):
    spec: JobSpec = field(default_factory=JobSpec)
    status: JobStatus = field(default_factory=JobStatus)
