"""JobContext: what the rules of a kind may know of a job's Workload, and may do to it."""

from collections.abc import Callable, Collection, Mapping, Set
from typing import TYPE_CHECKING, Protocol

from tidegate.api.meta import Condition
from tidegate.api.pod import PodTemplate
from tidegate.api.workload import Workload
from tidegate.api.writes import Event, Step, Write
from tidegate.integrations.generic.pod_counts import PodCounts

if TYPE_CHECKING:
    from tidegate.integrations.generic.job import GenericJob


class JobContext(Protocol):
    """The lifecycle provides it. A kind cannot give quota through it, or free any: it can only begin an eviction."""

    workload: Workload
    now: float
    children: Collection["GenericJob"]  # the objects that the job's operator has made

    def has(self, type_: str) -> Condition | None:
        """The Workload's condition of that type, if it is true."""

    def has_pods_to_stop(self) -> bool:
        """Whether the job is in a shrink, and some of its pods have yet to be told to stop."""

    def pod_requests(self, template: PodTemplate) -> Mapping[str, int]:
        """What a pod from that template is charged."""

    def past_flavor_labels(self) -> Set[str]:
        """The keys of the node labels of the flavors that the Workload has had."""

    def check_timer(self, moment: float) -> bool:
        """Return whether the moment has come. If not, the rule is run again when it has."""

    def has_lasted(self, name: str, state: object, seconds: float) -> bool:
        """Return whether the state has been the same, and true, for that long. If not yet, the rule is run then."""

    def once_counted(self, holds: Callable[[PodCounts], bool], step: Callable[[PodCounts], Step | None]) -> Step | None:
        """Return the step once a fresh count of the job's pods passes the test. Until then, ask for one or wait."""

    def event(self, reason: str, message: str, *, warning: bool = False, topic: str = "") -> Event:
        """An Event on the job."""

    def set_condition(self, type_: str, holds: bool, reason: str, message: str) -> Write | None:
        """The write that sets a condition of the Workload, unless it says so already."""

    def evict(self, reason: str, message: str) -> Write | None:
        """The write that begins an eviction."""
