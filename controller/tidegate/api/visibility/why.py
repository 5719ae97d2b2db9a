"""What `why` and `fit` answer about one job."""

from dataclasses import dataclass, field
from typing import Literal

from tidegate.api.names import POD_GROUP
from tidegate.api.visibility.jobs import WITHOUT_QUOTA, Estimate, JobSummary, NotReady


@dataclass(slots=True, kw_only=True)
class Holder:
    job: str
    cluster_queue: str
    holds: str
    verdict: str  # whether it may be preempted, or which policy forbids that
    outlook: str = ""  # why it is not preempted, in few words that fit several Jobs as well as one
    series: str = ""


@dataclass(slots=True, kw_only=True)
class Shortage:
    flavor: str
    resource: str
    needed: str
    free: str
    short: str
    capability: str
    holders: tuple[Holder, ...]  # the largest first
    main: bool = True  # it is the real cause, and not one that comes with it


@dataclass(slots=True, kw_only=True)
class NodeShortage:
    """What a Workload needs in one domain, and what the domain that comes closest has."""

    flavor: str
    message: str
    level: str  # "node" if not one pod fits, and empty if any nodes would do
    domain: str
    pods: int
    room: int  # in pods
    resource: str
    needed: str
    free: str
    holders: dict[str, str]  # by Job, the largest first
    other_pods: str  # what pods outside the queues have


@dataclass(slots=True, kw_only=True)
class Why:
    job: str
    summary: str
    standing: JobSummary | None = None
    causes: tuple[str, ...] = ()
    ahead: tuple[str, ...] = ()
    shortages: tuple[Shortage, ...] = ()
    remedies: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    estimate: Estimate | None = None
    line: str = ""  # its place and `ahead`, in a sentence
    kind: str = "Job"
    nodes: tuple[NodeShortage, ...] = ()
    places: dict[str, int] = field(default_factory=dict)  # its pods by node, where a Topology gives them places
    ready: int | None = None  # as in its standing; for a Deployment, over all of its pods
    not_ready: tuple[NotReady, ...] = ()

    @property
    def waits(self) -> bool:
        """Whether its remedies are about getting quota."""
        return self.standing is not None and self.standing.state in WITHOUT_QUOTA

    @property
    def subject(self) -> str:
        """The job's kind and name, with which a sentence about it begins."""
        namespace, *kind_word, name = self.job.split("/")
        kind = "Pod group" if kind_word == [POD_GROUP] else self.kind
        return f"{kind} {namespace}/{name}"


@dataclass(slots=True, kw_only=True)
class Cost:
    job: str
    pods_before: int
    pods_after: int
    reason: str  # of the victim's condition Preempted, or Loan
    series: str = ""


@dataclass(slots=True, kw_only=True)
class FitResult(Why):
    starts: Literal["yes", "no", "unknown"] = "no"
    pods: int = 0
    flavors: tuple[str, ...] = ()
    costs: tuple[Cost, ...] = ()

    @property
    def waits(self) -> bool:
        return True


@dataclass(slots=True, kw_only=True)
class Fit:
    jobs: tuple[FitResult, ...]  # in the order of the manifests
