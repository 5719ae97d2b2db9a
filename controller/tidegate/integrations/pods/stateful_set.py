"""The GenericJob for a StatefulSet."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from tidegate.api import kinds, names
from tidegate.api.meta import Condition, Object, ObjectMeta, OwnerReference, Unstructured
from tidegate.api.paths import value_at
from tidegate.api.pod import PodTemplate
from tidegate.api.workload import Workload
from tidegate.integrations.generic import GenericJob, read_flag
from tidegate.integrations.pods.group import PodGroup, Requests, members_of
from tidegate.integrations.pods.member import Member, template_pod

STATEFUL_SET = kinds.unstructured("apps/v1", "StatefulSet", "statefulsets")
FRAMEWORK = "statefulset"


class StatefulSetPods(PodGroup):
    """A StatefulSet with its pods: a fast and serving group, whose size, queue and priority are the set's."""

    kind = STATEFUL_SET
    source: Unstructured
    is_group = False

    def __init__(
        self, source: Object, pods: Sequence[Member], workload: Workload | None = None, requests: Requests | None = None
    ) -> None:
        super().__init__(source, pods, workload, requests)
        self.replicas = replicas(self.source) if self.source.spec else 0  # it has no spec if only its pods are left

    @cached_property
    def on_hold(self) -> bool:
        return bool(read_flag(self.metadata.annotations.get(names.HOLD_ANNOTATION)))

    @property
    def members(self) -> Sequence[ObjectMeta]:
        return (self.metadata,)

    @property
    def subject(self) -> ObjectMeta:
        return self.metadata

    @property
    def templates(self) -> dict[str, PodTemplate]:
        return {"spec.template": self.pod_sets[0].template}

    @property
    def surplus(self) -> list[Member]:
        return []  # the set would only make them again

    @cached_property
    def _candidates(self) -> Sequence[Member]:
        """Its newest gated pod, which has the defaults and sidecars that the template lacks; or else the template."""
        return self.gated[-1:] or [template_pod(self.source)]

    @cached_property
    def _roles(self) -> Mapping[str, list[Member]]:
        return {names.MAIN_POD_SET: [*self._candidates]}

    @property
    def _total(self) -> int:
        return self.replicas

    @property
    def _is_fast(self) -> bool:
        return True

    @cached_property
    def _incomplete(self) -> str:
        return "" if self.gated else "None of the StatefulSet's pods waits to be started"

    def _agrees(self, pod: Member, total: int) -> bool:
        return True

    def _outcome(self) -> Condition | None:
        return None

    @cached_property
    def is_gone(self) -> bool:
        return not self.replicas or self.metadata.deletion_timestamp is not None

    def work_left(self, size: int, pod_set: int = 0) -> int:
        return self.replicas

    def first_index(self, pod_set: str) -> int:
        return int(value_at(self.source.spec, ("ordinals", "start")) or 0)

    def pods_ready(self, needed: int) -> bool:
        given_back = sum(pods.count for pods in self._workload.status.reclaimable_pods) if self._workload else 0
        return self.ready_pods >= min(self.replicas, needed - given_back)


def replicas(source: Unstructured) -> int:
    return 1 if (given := source.spec.get("replicas")) is None else int(given)


def set_of(pod: ObjectMeta) -> OwnerReference | None:
    """The StatefulSet whose Workload the pod shares."""
    owner = pod.controller if pod.annotations.get(names.SUSPENDING_PARENT_ANNOTATION) == FRAMEWORK else None
    return owner if owner and (owner.group, owner.kind) == (STATEFUL_SET.group, STATEFUL_SET.kind) else None


def read_set(objects: Sequence[Unstructured], earlier: GenericJob | None) -> StatefulSetPods:
    """Read a set and the pods that name it. The set may be gone, or may be a new one with the name of their owner."""
    found = next((each for each in objects if type(each) is STATEFUL_SET.model), None)
    owned = [(pod, owner) for pod in objects if pod is not found and (owner := set_of(pod.metadata))]
    if found is None:
        pod, owner = owned[0]
        found = STATEFUL_SET.model(
            metadata=ObjectMeta(name=owner.name, namespace=pod.metadata.namespace, uid=owner.uid)
        )
    return StatefulSetPods(found, members_of([pod for pod, owner in owned if owner.uid == found.metadata.uid], earlier))
