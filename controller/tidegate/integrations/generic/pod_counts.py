"""What the lifecycle knows of a job's pods."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tidegate.api.meta import ObjectMeta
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


class PodCounts(NamedTuple):
    """A job's pods that occupy quota."""

    running: int = 0  # those that have not started included
    stopping: int = 0
    next_expiry: float = math.inf  # when a stopping one no longer counts
    by_pod_set: Mapping[str, int] = {}  # running and stopping together
    running_sizes: Mapping[PodSize, int] = {}
    stopping_sizes: Mapping[PodSize, int] = {}
    stopping_since: float = math.inf  # when the first of the stopping ones was deleted
    troubles: Mapping[Trouble, int] = {}  # of the running ones. A change of these alone starts no reconcile.

    # Only a `Recount` gives these.
    running_pods: Sequence[ObjectMeta] = ()
    succeeded: int = 0

    @property
    def live(self) -> int:
        return self.running + self.stopping

    @property
    def ready(self) -> int:
        return self.running - sum(self.troubles.values())
