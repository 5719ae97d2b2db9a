"""PodGroup: the GenericJob for gated pods that share a Workload. A plain Pod is a group of one.

Members come and go, so they say what the Workload is to ask for only while none of them has started. From then on the
Workload's pod sets are the group's, and each gated member is matched to one of them: see `served_by`.

A group that lacks pods is in one of three states. `lacking` has the reason, unless gated pods can start all the same:

    no pod runs or has succeeded  `_incomplete` says why it gets no Workload, or no quota
    still starting                a fast or prebuilt group is admitted before all its pods exist
    after its pods have run       it `awaits_replacements` for those that failed or were deleted
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import Self

from tidegate.api import names
from tidegate.api.codec import dump
from tidegate.api.fields import Json
from tidegate.api.meta import Condition, Object, ObjectMeta, Unstructured, find_condition, is_true
from tidegate.api.pod import PodTemplate
from tidegate.api.workload import MAX_POD_SETS, PodSet, Workload
from tidegate.api.writes import Step, Write, delete
from tidegate.integrations.generic import (
    GenericJob,
    JobContext,
    JobPodSet,
    PodSetInfo,
    Replacement,
    earlier_job_uids,
    index_of,
)
from tidegate.integrations.pod_templates import requesting_parts
from tidegate.integrations.pods import group_rules
from tidegate.integrations.pods.ending import last_end
from tidegate.integrations.pods.member import DEPLOYMENT_FRAMEWORK, QUEUED_POD, Member, MemberState, group_uid

RequestsOf = Callable[[PodTemplate], Mapping[str, int]]

_INDEX_LABEL = f"{names.GROUP}/pod-group-pod-index"
_OTHER_INDEX_ANNOTATION = f"{_INDEX_LABEL}-label"
_SERVING_PARENTS = (DEPLOYMENT_FRAMEWORK, names.STATEFUL_SET_FRAMEWORK)


class PodGroup(GenericJob):
    kind = QUEUED_POD
    is_group = True

    def __init__(
        self,
        source: Object,
        pods: Sequence[Member],
        workload: Workload | None = None,
        requests: RequestsOf | None = None,
    ) -> None:
        """`pods` has the oldest first."""
        super().__init__(source)
        self.minimum = None
        self.pods = pods
        self._workload = workload
        self._requests = requests
        self._served: Self | None = None
        self.by_state: dict[MemberState, list[Member]] = defaultdict(list)
        for pod in pods:
            self.by_state[pod.state].append(pod)
        self.gated = self.by_state["gated"]
        self.running = self.by_state["running"]
        self.suspended = not self.running
        self.active_pods = len(self.running)
        self.has_run = len(self.gated) + len(self.by_state["retired"]) < len(pods)
        self.outcome = self._outcome()
        self.succeeded = self.outcome is not None and self.outcome.type == "Complete"

    @classmethod
    def of(cls, pods: Sequence[Member]) -> Self:
        """A named group. It has the labels, annotations and owners of its oldest pod that has not ended."""
        first = next((pod for pod in pods if pod.state in ("gated", "running")), pods[-1])
        uid = group_uid(first.metadata.namespace, first.group)
        return cls(Object(metadata=replace(first.metadata, name=first.group, uid=uid, deletion_timestamp=None)), pods)

    def served_by(self, workload: Workload, requests: RequestsOf) -> Self:
        """The reading in the light of its Workload. `requests` says what a pod is charged."""
        if self._served is None or self._served._workload is not workload:
            self._served = type(self)(self.source, self.pods, workload, requests)
        return self._served

    # What it asks for

    @cached_property
    def pod_sets(self) -> tuple[JobPodSet, ...]:  # type: ignore[override]
        if self._workload and self._follows_workload:
            return tuple(copied_pod_set(copy, copy.count) for copy in self._workload.spec.pod_sets)
        return tuple(self._pod_set(name, pods) for name, pods in sorted(self._roles.items()))

    @property
    def _has_begun(self) -> bool:
        return bool(self.running or self.by_state["succeeded"])

    @property
    def _is_prebuilt(self) -> bool:
        """Whether somebody else has said what its roles are. Its pods then start one by one, as they come."""
        return self.is_group and bool(self.prebuilt_name)

    @property
    def _follows_workload(self) -> bool:
        """Whether its pod sets are those of its Workload, if it has one."""
        return self._has_begun or self._is_prebuilt or bool(self._incomplete)

    def whole_template(self, pods: JobPodSet) -> Json:
        """The template with a pod's images, volumes and so on, of which our reading of a Workload has none."""
        if self._workload and self._follows_workload:
            example = self._example_of(pods)
            if example:
                return example.filling_in(pods.raw_template)
        return pods.raw_template

    def _example_of(self, pods: JobPodSet) -> Member | None:
        started = (pod for pod in self.pods if pod.state != "gated" and self.pod_set_of(pod) == pods.name)
        return next(chain(self._waiting.get(pods.name, ()), started), None)

    @cached_property
    def _candidates(self) -> Sequence[Member]:
        """The pods that a new Workload would be for."""
        pods = self.gated or self.pods
        if self._is_fast:
            return pods[:1]
        return pods[: self._total]

    @cached_property
    def _roles(self) -> Mapping[str, list[Member]]:
        roles = defaultdict(list)
        for pod in self._candidates:
            roles[pod.role].append(pod)
        return roles

    @property
    def _total(self) -> int:
        """How many pods it is to have."""
        return self._spokesman.total or 1

    @property
    def _spokesman(self) -> Member:
        """The pod whose annotations say what a new Workload is to be like."""
        return (self.gated or self.pods)[0]

    @property
    def _is_fast(self) -> bool:
        """Whether its first pod stands for all."""
        return bool(self._spokesman.flag(names.FAST_ADMISSION_ANNOTATION))

    def _pod_set(self, name: str, pods: Sequence[Member]) -> JobPodSet:
        count = self._total if self._is_fast else len(pods)
        first = pods[0]
        # With the uid, a recount lists no other pods.
        labels = first.template.metadata.labels | {names.JOB_UID_LABEL: self.metadata.uid}
        raw = first.raw_template | {"metadata": first.raw_template["metadata"] | {"labels": labels}}
        return JobPodSet(name, count, count, first.template, raw, is_from_pod=True)

    @cached_property
    def _incomplete(self) -> str:
        """Why its gated pods are not all that a new Workload needs, or ""."""
        if not self.gated or (len(self.gated) < self._total and not self._is_fast):
            return self._missing_pods_text(len(self.gated), self._total)
        for role, pods in self._roles.items():
            for pod in pods:
                mismatch = self._mismatch(pod, role)
                if mismatch:
                    return f"In pod group {self.metadata.name}, {mismatch}"
        if len(self._roles) > MAX_POD_SETS:
            shapes = len(self._roles)
            return f"The pod group {self.metadata.name} has pods of {shapes} shapes, and the most is {MAX_POD_SETS}"
        return ""

    def _mismatch(self, pod: Member, role: str) -> str:
        """How the pod differs from the first of the group or the first of its role, or "" if it does not."""
        first = self.gated[0]
        if pod.total != first.total:
            return f"{first.metadata.name} and {pod.metadata.name} differ in {names.GROUP_TOTAL_ANNOTATION}"
        if pod.queue != first.queue:
            return f"{first.metadata.name} and {pod.metadata.name} differ in {names.QUEUE_LABEL}"
        first = self._roles[role][0]
        if pod is not first and pod.shape != first.shape and not self._fits(pod, first.template):
            pair = f"{first.metadata.name} and {pod.metadata.name}"
            return f"{pair} have the role {role}, but other requests or node selectors"
        return ""

    def _missing_pods_text(self, present: int, total: int) -> str:
        return f"The pod group {self.metadata.name} has {present} of its {total} pods, and waits for the rest"

    @cached_property
    def lacking(self) -> str:
        """Why it does not have all the pods that it needs, or ""."""
        if self._is_prebuilt and self.gated and not self._has_begun:
            if self._workload is None or self._waiting:
                return ""
            return f"No pod of the group {self.metadata.name} matches its prebuilt Workload"
        if self._workload is None or not self._has_begun:
            return self._incomplete
        present = len(self.running) + len(self.by_state["succeeded"]) + sum(map(len, self._waiting.values()))
        if present >= self.total or (self._starts_in_parts and self.gated):
            return ""
        return self._missing_pods_text(present, self.total)

    @property
    def _starts_in_parts(self) -> bool:
        return self._is_fast or self._is_prebuilt

    @property
    def awaits_replacements(self) -> bool:
        """Whether pods that it once had are missing. The rest of a fast group may only be slow to come."""
        return bool(self.lacking and self.has_run and (self.by_state["failed"] or not self._starts_in_parts))

    # Which pod belongs where

    def pod_set_of(self, pod: Member) -> str:
        """The pod set that a started pod is counted in."""
        if len(self.pod_sets) == 1:
            return self.pod_sets[0].name
        return pod.role

    def count(self, *states: MemberState) -> Counter[str]:
        """By pod set, how many pods are in one of these states."""
        counts: Counter[str] = Counter()
        for state in states:
            counts.update(map(self.pod_set_of, self.by_state[state]))
        return counts

    def _fits(self, pod: Member, template: PodTemplate) -> bool:
        """Whether the quota and the flavors of a pod set with that template will do for the pod."""
        if pod.template_fault or pod.template.spec.node_selector != template.spec.node_selector:
            return False
        if requesting_parts(pod.template.spec) == requesting_parts(template.spec):
            return True
        if self._requests is None:
            return False
        charged = self._requests(template)
        return all(amount <= charged.get(name, 0) for name, amount in self._requests(pod.template).items())

    def _pod_sets_for(self, pod: Member) -> Sequence[JobPodSet]:
        """The pod sets that a gated pod may join. Kueue names roles otherwise, so an unknown role may join any."""
        if pod.total != self.total or pod.queue != self.queue_name:
            return ()
        if len(self.pod_sets) == 1:
            return self.pod_sets
        return [pods for pods in self.pod_sets if pods.name == pod.role] or self.pod_sets

    @cached_property
    def _waiting(self) -> Mapping[str, list[Member]]:
        """The gated pods that fill a vacancy, by pod set."""
        free = Counter({pods.name: pods.wanted for pods in self.pod_sets}) - self.count("running", "succeeded")
        matched = defaultdict(list)
        for pod in self.gated:
            for pods in self._pod_sets_for(pod):
                if free[pods.name] and self._fits(pod, pods.template):
                    free[pods.name] -= 1
                    matched[pods.name].append(pod)
                    break
        return matched

    @property
    def unmatched(self) -> list[Member]:
        """The gated pods for which its Workload has no vacancy."""
        matched = set(chain.from_iterable(self._waiting.values()))
        return [pod for pod in self.gated if pod not in matched]

    @property
    def surplus(self) -> list[Member]:
        """The pods to delete. One that has a controller waits instead, as that would only make it again."""
        if not self._has_begun and (self._incomplete or self._is_prebuilt):
            return []  # pods that do not fit may be the first of a changed group
        return [pod for pod in self.unmatched if pod.metadata.controller is None]

    @property
    def replaced(self) -> Iterator[Member]:
        """The failed pods that others have replaced."""
        taken = self.count("running", "succeeded") + Counter({name: len(p) for name, p in self._waiting.items()})
        vacant = Counter({pods.name: pods.wanted for pods in self.pod_sets}) - taken
        for pod in reversed(self.by_state["failed"]):
            name = self.pod_set_of(pod)
            if vacant[name]:
                vacant[name] -= 1
            else:
                yield pod

    # How it stands

    def _outcome(self) -> Condition | None:
        if self.running:
            return None
        if self._workload and not self.gated:
            finished = find_condition(self._workload.status.conditions, "Finished")
            if finished and finished.status == "True":
                return _ended(finished.reason == "Succeeded", finished.message)
        succeeded = self.by_state["succeeded"]
        if succeeded and len(succeeded) >= (succeeded[0].total or 1):
            return _ended(True, "All its pods have succeeded")
        if len(self.by_state["retired"]) == len(self.pods):
            return _ended(sum(pod.phase == "Succeeded" for pod in self.pods) >= self._total, "Its pods have ended")
        if self.gated:
            return None
        for pod in (*succeeded, *self.by_state["failed"]):
            if pod.ends_its_group:
                return _ended(False, f"No pod runs, and {pod.metadata.name} is not retriable in its group")
        return None

    @cached_property
    def is_gone(self) -> bool:
        return all(pod.deleted or pod.state == "retired" for pod in self.pods)

    @property
    def ended_at(self) -> float:
        return last_end(pod.pod for pod in self.pods)

    @cached_property
    def on_hold(self) -> bool:
        return any(pod.flag(names.HOLD_ANNOTATION) for pod in self.pods if pod.state != "retired")

    @cached_property
    def ready_pods(self) -> int:  # type: ignore[override]
        return sum(pod.has_condition("Ready") for pod in self.running)

    @property
    def members(self) -> Sequence[ObjectMeta]:
        return [pod.metadata for pod in self.pods if not pod.deleted and pod.state != "retired"]

    @property
    def subject(self) -> ObjectMeta:
        return next(iter(self.members), self.pods[0].metadata)

    @property
    def is_service(self) -> bool:
        is_serving = bool(self._spokesman.flag(names.GROUP_SERVING_ANNOTATION))
        return is_serving or self.metadata.annotations.get(names.SUSPENDING_PARENT_ANNOTATION) in _SERVING_PARENTS

    @property
    def templates(self) -> dict[str, PodTemplate]:
        return {"": self.pod_sets[0].template}

    def rank_labels(self, pod_set: int) -> Json:
        if any(_OTHER_INDEX_ANNOTATION in pod.metadata.annotations for pod in self.pods):
            return {}  # each pod names its own label
        return {"podIndexLabel": _INDEX_LABEL}

    def first_index(self, pods: PodSet) -> int:
        """Count back from the role's highest index, since a group has one run of indexes for all its roles."""
        if not self.is_group:
            return 0
        own = (pod for pod in self.pods if self.pod_set_of(pod) == pods.name)
        highest = max((index_of(pod.metadata, pods.topology_request) or 0 for pod in own), default=0)
        return max(0, highest + 1 - pods.count)

    def work_left(self, size: int, pod_set: int) -> int:
        pods = self.pod_sets[pod_set]
        return max(0, pods.wanted - self.count("succeeded")[pods.name])

    def pods_ready(self, needed: int) -> bool:
        return self.ready_pods >= sum(self.work_left(0, index) for index in range(len(self.pod_sets)))

    @property
    def awaits_start(self) -> bool:
        return bool(self.gated)

    def faults(self) -> list[str]:
        return [*super().faults(), *(f"spec: {pod.template_fault}" for pod in self._candidates if pod.template_fault)]

    # Writes

    def start(self, context: JobContext, infos: Sequence[PodSetInfo]) -> Step | None:
        """Ungate as many pods as there is quota for, beyond those that run or are still stopping."""
        has_outgrown = any(self.work_left(0, index) > info.charged for index, info in enumerate(infos))
        if self.suspended and has_outgrown:
            return context.evict("OutOfSync", group_rules.OUTGROWN)
        if self.lacking and not self.has_run:
            return None
        write = group_rules.add_owners(context, self)
        if write:
            return write
        writes = []
        for pods, info in zip(self.pod_sets, infos, strict=True):
            waiting = self._waiting.get(pods.name, [])
            writes += [pod.ungate(info.updates) for pod in waiting[: info.room]]
        return writes

    def stop(self, cause: str) -> list[Write]:
        """Delete the pods that were started for it. Gated ones are spared, unless their Workload is being deleted."""
        conditions = self._workload.status.conditions if self._workload else ()
        eviction = find_condition(conditions, "Evicted") if is_true(conditions, "Evicted") else None
        writes = [pod.stop(eviction) for pod in self.running if self._was_started_for_it(pod)]
        if self._workload and self._workload.metadata.deletion_timestamp and not is_true(conditions, "Finished"):
            owners = {owner.uid for owner in self._workload.metadata.owner_references}  # later pods get a new Workload
            writes += [delete(QUEUED_POD, pod.metadata) for pod in self.gated if pod.metadata.uid in owners]
        return writes

    def _was_started_for_it(self, pod: Member) -> bool:
        started_for = pod.metadata.labels.get(names.JOB_UID_LABEL)
        if started_for is None:  # as on Kueue's pods. Only a Workload shows that such a pod was ever admitted.
            return self._workload is not None
        return started_for in (self.metadata.uid, *earlier_job_uids(self._workload))

    def own_step(self, context: JobContext) -> Step | None:
        return group_rules.follow_members(context, self)

    def tidy(
        self, workload: Workload | None, is_child: bool | None, workloads_of: Callable[[str], Iterable[Workload]]
    ) -> list[Write]:
        if is_child:  # its parent was too new for the webhook to know
            return [pod.disown() for pod in self.pods]
        return group_rules.drop_spent_finalizers(self, workload)


class PlainPod(PodGroup):
    """A pod that is in no group. Nothing replaces it, so it ends as its pod does."""

    is_group = False

    @property
    def replacement(self) -> Replacement:
        """Only a ReplicaSet is known to make another pod. Any other owner may take the loss for a failure."""
        owner = self.metadata.controller
        maker = owner.uid if owner and owner.kind == "ReplicaSet" else ""
        return Replacement(in_workload=False, maker=maker)

    @classmethod
    def of(cls, pods: Sequence[Member]) -> Self:
        return cls(pods[0].pod, pods)

    def _outcome(self) -> Condition | None:
        pod = self.pods[0]
        if not pod.has_ended:
            return None
        message = pod.pod.status.get("message") or f"The pod has {pod.phase.lower()}"
        return _ended(pod.phase == "Succeeded", message)

    @cached_property
    def is_gone(self) -> bool:
        return self.pods[0].deleted

    @cached_property
    def lacking(self) -> str:
        """Why it cannot be queued. A replica that started by itself would be outside the grant of the next set."""
        is_replica = self.metadata.annotations.get(names.SUSPENDING_PARENT_ANNOTATION) == names.STATEFUL_SET_FRAMEWORK
        if is_replica and self.gated and self.metadata.controller is None:
            return "Its StatefulSet is gone, so it waits for a new one to adopt it"
        return super().lacking

    def _missing_pods_text(self, present: int, total: int) -> str:
        return "The pod was not created with Tidegate's scheduling gate"


def copied_pod_set(copy: PodSet, count: int) -> JobPodSet:
    """A pod set of the Workload, as one of the job."""
    return JobPodSet(copy.name, count, count, copy.template, dump(copy.template))


def members_of(pods: Sequence[Unstructured], earlier: GenericJob | None) -> list[Member]:
    """Read the pods, oldest first. One that has not changed since the earlier reading is not read again."""
    known: dict[int, Member] = {}
    if isinstance(earlier, PodGroup):
        known = {id(member.pod): member for member in earlier.pods}
    return sorted((known.get(id(pod)) or Member(pod) for pod in pods), key=attrgetter("age"))


def _ended(succeeded: bool, message: str) -> Condition:
    return Condition(type="Complete" if succeeded else "Failed", status="True", message=message)
