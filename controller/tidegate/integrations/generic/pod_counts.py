"""What the lifecycle knows of a job's pods."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tidegate.api.kinds import Kind
from tidegate.api.meta import ObjectMeta
from tidegate.api.names import JOB_TRACKING_FINALIZER
from tidegate.api.writes import Write, patch
from tidegate.scheduling import Requests


class PodSize(NamedTuple):
    """What a pod of one pod set really requests, which may be more than its template says."""

    pod_set: str
    requests: Requests
    containers: int  # init containers included


class Trouble(NamedTuple):
    """Why a pod is not ready, in Kubernetes' words, such as Unschedulable or ImagePullBackOff."""

    reason: str
    message: str = ""


class RunningPod(NamedTuple):
    """A pod that has neither ended nor been told to stop."""

    metadata: ObjectMeta
    node: str  # once it is bound
    is_ready: bool


class ChosenPods(NamedTuple):
    """The pods of the elastic pod set during a shrink, by a fresh count."""

    target: int
    chosen: Sequence[RunningPod]  # to be stopped
    staying: Sequence[RunningPod]  # fewer than the target, if too few run where they may stay
    stopping: Sequence[ObjectMeta]


def untracked(kind: Kind[Any], pod: ObjectMeta) -> Write | None:
    """The write that makes a Job forget its pod, whose deletion would count as a failure. None if that is done."""
    if JOB_TRACKING_FINALIZER not in pod.finalizers:
        return None
    others = [name for name in pod.finalizers if name != JOB_TRACKING_FINALIZER]
    return patch(kind, pod, {"metadata": {"finalizers": others}})


def tracked(kind: Kind[Any], pod: ObjectMeta) -> Write | None:
    """The write that undoes `untracked`. None if the pod's Job knows of it."""
    if JOB_TRACKING_FINALIZER in pod.finalizers:
        return None
    return patch(kind, pod, {"metadata": {"finalizers": [*pod.finalizers, JOB_TRACKING_FINALIZER]}})


def _is_done_with(pod: ObjectMeta) -> bool:
    """Whether the pod is a Job's, whose status has counted it already or never will."""
    is_of_a_job = pod.controller is not None and pod.controller.kind == "Job"
    return is_of_a_job and JOB_TRACKING_FINALIZER not in pod.finalizers


class PodCounts(NamedTuple):
    """A job's pods that occupy quota."""

    running: int = 0  # those that have not started included
    stopping: int = 0
    next_expiry: float = math.inf  # when a stopping one no longer counts
    by_pod_set: Mapping[str, int] = {}  # running and stopping together
    running_sizes: Mapping[PodSize, int] = {}
    stopping_sizes: Mapping[PodSize, int] = {}
    stopping_since: float = math.inf  # when the first of the stopping ones was deleted
    troubles: Mapping[Trouble, int] = {}  # of the running ones. Only a change to or from none ready is news.

    # Only a `Recount` gives these.
    running_pods: Sequence[RunningPod] = ()
    stopping_pods: Sequence[ObjectMeta] = ()  # those that no longer count included
    succeeded_pods: Sequence[ObjectMeta] = ()

    @property
    def has_new_success(self) -> bool:
        """Whether a pod has succeeded of which the job's status may be about to tell."""
        return not all(map(_is_done_with, self.succeeded_pods))

    @property
    def live(self) -> int:
        return self.running + self.stopping

    @property
    def ready(self) -> int:
        return self.running - sum(self.troubles.values())
