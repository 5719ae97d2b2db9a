"""Where one Workload stands: running or waiting, with how many pods, for what reason, and until when."""

from dataclasses import dataclass, field
from typing import Literal

State = Literal[
    "running", "starting", "checking", "shrinking", "stopping", "stalled", "lingering", "waiting", "held", "blocked"
]
WITHOUT_QUOTA = ("waiting", "held", "blocked")
HOPELESS = ("ExceedsMaxQuota", "NoMatchingFlavor")  # the reasons for which no wait is long enough
UNREADY = "unready"  # it can be asked for like a state
Basis = Literal["progress", "run-seconds", "earlier-jobs", "limit"]

NO_POD = "NoPod"  # the one reason that is not Kubernetes' own
# A healthy pod passes through these.
_ON_THE_WAY = ("Pending", "ContainerCreating", "PodInitializing", "NotReady", NO_POD)


@dataclass(slots=True, kw_only=True)
class NotReady:
    """The pods that are not ready for one reason."""

    reason: str  # as `kubectl get pods` has it, such as ImagePullBackOff
    pods: int
    message: str = ""  # what Kubernetes says of most of them

    @property
    def is_fault(self) -> bool:
        return self.reason not in _ON_THE_WAY


@dataclass(slots=True, kw_only=True)
class Estimate:
    """A time that cannot be told is None. So is the start of a Job that already has quota."""

    start: str | None = None
    start_in_seconds: int | None = None
    end: str | None = None
    end_in_seconds: int | None = None
    rests_on: tuple[Basis, ...] = ()  # where the durations behind these times come from
    message: str = ""  # all of it in words, or why there is no time


@dataclass(slots=True, kw_only=True)
class JobSummary:
    job: str
    workload: str
    local_queue: str
    cluster_queue: str
    state: State
    granted: int
    wanted: int
    minimum: int
    priority: int
    age_seconds: int
    flavors: tuple[str, ...] = ()
    place: int | None = None
    reason: str = ""
    message: str = ""
    estimate: Estimate | None = None
    series: str = ""  # a pattern for the Jobs that are named like it
    requests: dict[str, str] = field(default_factory=dict)  # what it is charged for or, without quota, what it wants
    possible_flavors: tuple[str, ...] = ()  # while it waits
    ready: int | None = None  # of its pods, once it has started, if that is known
    not_ready: tuple[NotReady, ...] = ()  # why the others are not, the main reason first
    user: str = ""  # who sent it, if that is known

    @property
    def lacks_ready_pods(self) -> bool:
        return self.ready is not None and self.ready < self.granted
