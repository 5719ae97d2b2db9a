"""The GenericJob for a StatefulSet.

Its grant covers ordinals: the lowest ones, for as many replicas as it has quota. A pod's index is its ordinal counted
from `spec.ordinals.start`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from tidegate.api import kinds, names
from tidegate.api.fields import Json, read_count
from tidegate.api.meta import Condition, Object, ObjectMeta, OwnerReference, Unstructured, find_condition, is_true
from tidegate.api.paths import value_at
from tidegate.api.pod import PodTemplate
from tidegate.api.workload import PodSet, Workload
from tidegate.api.writes import Step, Write, delete, patch
from tidegate.integrations.generic import (
    GenericJob,
    JobContext,
    JobPodSet,
    PodSetInfo,
    Replacement,
    SizeChange,
    earlier_job_uids,
    owner_references,
    read_flag,
)
from tidegate.integrations.pods import group_rules
from tidegate.integrations.pods.group import PodGroup, RequestsOf, copied_pod_set, members_of
from tidegate.integrations.pods.member import QUEUED_POD, Member, template_pod

STATEFUL_SET = kinds.unstructured("apps/v1", "StatefulSet", "statefulsets")

_REVISION_LABEL = "controller-revision-hash"


class StatefulSetPods(PodGroup):
    """A StatefulSet with its pods: a fast and serving group, whose size, queue and priority are the set's."""

    kind = STATEFUL_SET
    source: Unstructured
    is_group = False
    is_service = True

    def __init__(
        self,
        source: Object,
        pods: Sequence[Member],
        workload: Workload | None = None,
        requests: RequestsOf | None = None,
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

    # What it asks for

    @cached_property
    def pod_sets(self) -> tuple[JobPodSet, ...]:  # type: ignore[override]
        """One pod set. While pods run it has the Workload's template, and otherwise that of the pods that wait."""
        if self._workload and self._workload.spec.pod_sets and self._follows_workload:
            return (copied_pod_set(self._workload.spec.pod_sets[0], self._total),)
        return (self._pod_set(names.MAIN_POD_SET, self._candidates),)

    def _example_of(self, pods: JobPodSet) -> Member:
        if self.running:
            return self.running[-1]
        return self._candidates[0]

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
        if self._wanted_gated:
            return ""
        return "None of the StatefulSet's pods waits to be started"

    @cached_property
    def lacking(self) -> str:
        if self.running and self._workload:
            return ""
        return self._incomplete

    @property
    def size_change(self) -> SizeChange:
        return SizeChange.SCALES

    @property
    def replacement(self) -> Replacement:
        return Replacement(others_go_on=True)

    # Which pod belongs where

    def first_index(self, pods: PodSet) -> int:
        return self._first_ordinal

    @property
    def _first_ordinal(self) -> int:
        return int(value_at(self.source.spec, ("ordinals", "start")) or 0)

    def rank_labels(self, pod_set: int) -> Json:
        return {"podIndexLabel": "apps.kubernetes.io/pod-index"}

    def index_of(self, pod: Member) -> int:
        ordinal = read_count(pod.metadata.name.rpartition("-")[2]) or 0
        return ordinal - self._first_ordinal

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

    @property
    def unmatched(self) -> list[Member]:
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

    def work_left(self, size: int, pod_set: int) -> int:
        return size  # there is work for every replica, and fewer replicas are a shrink

    @property
    def has_been_ready(self) -> bool:
        """Whether all its pods were ready at some time since its admission."""
        if self._workload is None:
            return False
        ready = find_condition(self._workload.status.conditions, "PodsReady")
        return ready is not None and (ready.status == "True" or ready.reason == "WaitForRecovery")

    def pods_ready(self, needed: int) -> bool:
        """Once true this stays so, since each replica is of use without the others."""
        return self.has_been_ready or self.ready_pods >= min(self.replicas, needed)

    @property
    def awaits_start(self) -> bool:
        return bool(self._wanted_gated)

    # Writes

    def start(self, context: JobContext, infos: Sequence[PodSetInfo]) -> Step | None:
        """Ungate the pods whose ordinals the grant covers."""
        (info,) = infos
        if self.suspended and info.charged < min(info.granted, self.size):  # it gave quota back while scaled to 0
            return context.evict("OutOfSync", group_rules.OUTGROWN)
        if self.unmatched and self.has_been_ready and not self.ready_pods:  # no timeout ends this, and nothing is lost
            return context.evict("OutOfSync", "Its pod template has changed, so it queues again")
        indexes_covered = min(info.granted, info.charged)
        covered = [pod for pod in self._waiting[self.pod_sets[0].name] if self.index_of(pod) < indexes_covered]
        return [pod.ungate(info.updates) for pod in covered[: info.room]]

    def own_step(self, context: JobContext) -> Step | None:
        return (
            self._delete_outdated(context)
            or self._count_adopted(context)
            or group_rules.report_unmatched(context, self)
        )

    def _delete_outdated(self, context: JobContext) -> list[Write]:
        """Delete the gated pods of an older template. The set would not replace them until they were ready."""
        writes = []
        for pod in self.outdated:
            told = context.event("PodDeleted", f"Deleted the waiting pod {pod.metadata.name}: its template has changed")
            writes.append(delete(QUEUED_POD, pod.metadata, told, if_unchanged=True))
        return writes

    def _count_adopted(self, context: JobContext) -> list[Write]:
        """Label the adopted pods as its own, once it has quota for them."""
        if context.workload.status.admission is None:
            return []
        return [pod.count_under(self.metadata.uid) for pod in self.adopted]

    def tidy(
        self, workload: Workload | None, is_child: bool | None, workloads_of: Callable[[str], Iterable[Workload]]
    ) -> list[Write]:
        writes = super().tidy(workload, is_child, workloads_of)
        if writes or self.is_gone or (workload and workload.status.admission):
            return writes
        return self._take_over(workloads_of)

    def _take_over(self, workloads_of: Callable[[str], Iterable[Workload]]) -> list[Write]:
        """Become the owner of the Workload of the orphans that it has adopted, with its grant and its places."""
        earlier_uids = dict.fromkeys(pod.metadata.labels[names.JOB_UID_LABEL] for pod in self.adopted)
        for uid in earlier_uids:
            for workload in workloads_of(uid):
                if _is_orphan_for(self.metadata, workload):
                    # A pod that we have yet to see as adopted may have the label of any set that the Workload served.
                    last_uid = workload.metadata.labels.get(names.JOB_UID_LABEL, uid)
                    all_earlier = dict.fromkeys((*earlier_job_uids(workload), last_uid, *earlier_uids))
                    metadata = {
                        "ownerReferences": owner_references(self, self.members),
                        "labels": {names.JOB_UID_LABEL: self.metadata.uid},
                        "annotations": {names.EARLIER_JOBS_ANNOTATION: " ".join(all_earlier)},
                    }
                    return [patch(kinds.WORKLOAD, workload.metadata, {"metadata": metadata})]
        return []


def _is_orphan_for(heir: ObjectMeta, workload: Workload) -> bool:
    """Whether it was another set's, and still holds quota. Our copy may not yet show that its owner is gone."""
    metadata = workload.metadata
    if metadata.namespace != heir.namespace or metadata.labels.get(names.JOB_UID_LABEL) == heir.uid:
        return False
    if metadata.deletion_timestamp or any(owner.kind != STATEFUL_SET.kind for owner in metadata.owner_references):
        return False
    return workload.status.admission is not None and not is_true(workload.status.conditions, "Finished")


def replicas(source: Unstructured) -> int:
    given = source.spec.get("replicas")
    return 1 if given is None else int(given)


def set_of(pod: ObjectMeta) -> OwnerReference | None:
    """The StatefulSet whose Workload the pod shares."""
    if pod.annotations.get(names.SUSPENDING_PARENT_ANNOTATION) != names.STATEFUL_SET_FRAMEWORK:
        return None
    owner = pod.controller
    if owner and (owner.group, owner.kind) == (STATEFUL_SET.group, STATEFUL_SET.kind):
        return owner
    return None


def read_set(objects: Sequence[Unstructured], earlier: GenericJob | None) -> StatefulSetPods:
    """Read a set and the pods that name it. The set may be gone, or may be a new one with the name of their owner."""
    found = None
    pods = []
    for obj in objects:
        owner = set_of(obj.metadata)
        if type(obj) is STATEFUL_SET.model:
            found = obj
        elif owner:
            pods.append((obj, owner))
    if found is None:
        pod, owner = pods[0]
        metadata = ObjectMeta(name=owner.name, namespace=pod.metadata.namespace, uid=owner.uid)
        found = STATEFUL_SET.model(metadata=metadata)
    own = [pod for pod, owner in pods if owner.uid == found.metadata.uid]
    return StatefulSetPods(found, members_of(own, earlier))
