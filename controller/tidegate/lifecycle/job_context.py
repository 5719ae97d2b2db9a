"""The JobContext that the rules of a kind get: the part of a ReconcileContext that is theirs to use."""

from collections.abc import Callable, Mapping, Set

from tidegate.api.meta import Condition
from tidegate.api.pod import PodTemplate
from tidegate.api.writes import Event, Step, Write, set_status
from tidegate.integrations.generic import JobContext, PodCounts
from tidegate.lifecycle import choosing, eviction
from tidegate.lifecycle.conditions import ConditionUpdate
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.counting import once_counted


class ContextForJob(JobContext):
    def __init__(self, context: ReconcileContext) -> None:
        self._context = context
        self.workload = context.workload
        self.now = context.now
        self.children = context.children

    def has(self, type_: str) -> Condition | None:
        return self._context.has(type_)

    def has_pods_to_stop(self) -> bool:
        return choosing.has_pods_to_stop(self._context)

    def pod_requests(self, template: PodTemplate) -> Mapping[str, int]:
        return self._context.cluster.pod_requests(self.workload.metadata.namespace, template)

    def past_flavor_labels(self) -> Set[str]:
        keys: set[str] = set()
        for flavor in self._context.past_flavors:
            keys.update(self._context.cluster.flavor(flavor).node_labels)
        return keys

    def check_timer(self, moment: float) -> bool:
        return self._context.check_timer(moment)

    def has_lasted(self, name: str, state: object, seconds: float) -> bool:
        return self._context.has_lasted(name, state, seconds)

    def once_counted(self, holds: Callable[[PodCounts], bool], step: Callable[[PodCounts], Step | None]) -> Step | None:
        return once_counted(self._context, holds, step)

    def event(self, reason: str, message: str, *, warning: bool = False, topic: str = "") -> Event:
        return self._context.event(reason, message, warning=warning, topic=topic)

    def set_condition(self, type_: str, holds: bool, reason: str, message: str) -> Write | None:
        return set_status(self.workload, self._context.with_conditions(ConditionUpdate(type_, holds, reason, message)))

    def evict(self, reason: str, message: str) -> Write | None:
        return eviction.evict(self._context, reason, message)
