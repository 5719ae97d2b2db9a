"""The GenericJob for a StatefulSet.

Its grant covers ordinals: the lowest ones, for as many replicas as it has quota. A pod's index is its ordinal counted
from `spec.ordinals.start`.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

from tidegate.api import kinds, names
from tidegate.api.codec import dump
from tidegate.api.fields import Json
from tidegate.api.meta import Condition, Object, ObjectMeta, OwnerReference, Unstructured, find_condition
from tidegate.api.paths import value_at
from tidegate.api.pod import PodTemplate
from tidegate.api.workload import Workload
from tidegate.integrations.generic import GenericJob, JobPodSet, read_count, read_flag
from tidegate.integrations.pods.group import PodGroup, Requests, members_of
from tidegate.integrations.pods.member import Member, template_pod

STATEFUL_SET = kinds.unstructured("apps/v1", "StatefulSet", "statefulsets")

_REVISION_LABEL = "controller-revision-hash"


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
        self.wanted_parallelism = self.replicas  # we never write `replicas`, so there is no size to remember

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

    # What it asks for

    @cached_property
    def pod_sets(self) -> tuple[JobPodSet, ...]:  # type: ignore[override]
        """One pod set. While pods run it has the Workload's template, and otherwise that of the pods that wait."""
        if self._workload and self._workload.spec.pod_sets and self._follows_workload:
            copy = self._workload.spec.pod_sets[0]
            return (JobPodSet(copy.name, self._total, self._total, copy.template, dump(copy.template)),)
        return (self._pod_set(names.MAIN_POD_SET, self._candidates),)

    def _example_of(self, pods: JobPodSet) -> Member:
        return self.running[-1] if self.running else self._candidates[0]

    @cached_property
    def _candidates(self) -> Sequence[Member]:
        """Its newest gated pod, which has the defaults and sidecars that the template lacks; or else the template."""
        return self._wanted_gated[-1:] or [template_pod(self.source)]

    @cached_property
    def _total(self) -> int:
        """Its replicas, and the pods that it is yet to stop. It may stop those only once the others are ready."""
        return self.replicas + sum(not self._is_replica(pod) for pod in self.running)

    @property
    def _is_fast(self) -> bool:
        return True

    @cached_property
    def _incomplete(self) -> str:
        return "" if self._wanted_gated else "None of the StatefulSet's pods waits to be started"

    @cached_property
    def lacking(self) -> str:
        return "" if self.running and self._workload else self._incomplete

    # Which pod belongs where

    def first_index(self, pod_set: str) -> int:
        return int(value_at(self.source.spec, ("ordinals", "start")) or 0)

    def rank_labels(self, pod_set: int) -> Json:
        return {"podIndexLabel": "apps.kubernetes.io/pod-index"}

    def index_of(self, pod: Member) -> int:
        ordinal = read_count(pod.metadata.name.rpartition("-")[2]) or 0
        return ordinal - self.first_index(names.MAIN_POD_SET)

    def _is_replica(self, pod: Member) -> bool:
        return 0 <= self.index_of(pod) < self.replicas

    @cached_property
    def outdated(self) -> list[Member]:
        """The gated pods that the set would make from a newer template, if they were deleted."""
        status = self.source.status
        newest = status.get("updateRevision")
        if not newest or status.get("observedGeneration") != self.metadata.generation:
            return []
        older = (pod for pod in self.gated if pod.metadata.labels.get(_REVISION_LABEL, newest) != newest)
        return [pod for pod in older if self.index_of(pod) >= self._held_back]

    @property
    def _held_back(self) -> int:
        """How many of the lowest ordinals the set still makes from its old template."""
        strategy = self.source.spec.get("updateStrategy") or {}
        if strategy.get("type") != "RollingUpdate":
            return 0
        if strategy.get("rollingUpdate") is None:
            return int(self.source.status.get("currentReplicas") or 0)
        return int(strategy["rollingUpdate"].get("partition") or 0)

    @cached_property
    def _wanted_gated(self) -> list[Member]:
        outdated = set(self.outdated)
        return [pod for pod in self.gated if self._is_replica(pod) and pod not in outdated]

    @cached_property
    def _waiting(self) -> Mapping[str, list[Member]]:
        """The gated pods that are like those that were admitted, by ordinal."""
        pods = self.pod_sets[0]
        alike = (pod for pod in self._wanted_gated if self._fits(pod, pods.template))
        return {pods.name: sorted(alike, key=self.index_of)}

    def waiting_below(self, index: int) -> int:
        """How many gated pods a grant for that many replicas would start."""
        return sum(self.index_of(pod) < index for pod in self._waiting[self.pod_sets[0].name])

    @property
    def unplaced(self) -> list[Member]:
        alike = set(self._waiting[self.pod_sets[0].name])
        return [pod for pod in self._wanted_gated if pod not in alike]

    @property
    def adopted(self) -> list[Member]:
        """The pods that were started for another job, such as an earlier set of this name."""
        uid = self.metadata.uid
        live = (*self.running, *self.by_state["stopping"])
        return [pod for pod in live if pod.metadata.labels.get(names.JOB_UID_LABEL, uid) != uid]

    # How it stands

    def _outcome(self) -> Condition | None:
        return None

    @cached_property
    def is_gone(self) -> bool:
        return not self.replicas or self.metadata.deletion_timestamp is not None

    def work_left(self, size: int, pod_set: int = 0) -> int:
        return size  # there is work for every replica, and fewer replicas are a shrink

    @property
    def has_been_ready(self) -> bool:
        """Whether all its pods were ready at some time since its admission."""
        ready = find_condition(self._workload.status.conditions, "PodsReady") if self._workload else None
        return ready is not None and (ready.status == "True" or ready.reason == "WaitForRecovery")

    def pods_ready(self, needed: int) -> bool:
        """Once true this stays so, since each replica is of use without the others."""
        return self.has_been_ready or self.ready_pods >= min(self.replicas, needed)


def replicas(source: Unstructured) -> int:
    return 1 if (given := source.spec.get("replicas")) is None else int(given)


def set_of(pod: ObjectMeta) -> OwnerReference | None:
    """The StatefulSet whose Workload the pod shares."""
    owner = (
        pod.controller
        if pod.annotations.get(names.SUSPENDING_PARENT_ANNOTATION) == names.STATEFUL_SET_FRAMEWORK
        else None
    )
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
