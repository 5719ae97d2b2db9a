"""Why: what `why` and `fit` answer about one job, as data."""

from dataclasses import dataclass, field

from tidegate.answers.estimates import Estimate
from tidegate.answers.nodes import NodeShortage
from tidegate.answers.readiness import NotReady
from tidegate.answers.shortage import Shortage
from tidegate.answers.summary import WITHOUT_QUOTA, JobSummary
from tidegate.integrations.generic import POD_GROUP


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
