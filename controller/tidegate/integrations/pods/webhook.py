"""The integration for Pods. Its review gates a new pod, and lets nobody but the controller take the gate off."""

from collections.abc import Iterator, Sequence
from typing import Any

from tidegate.api import names
from tidegate.api.meta import OwnerReference, Unstructured
from tidegate.api.paths import Path
from tidegate.api.pod import PodTemplate
from tidegate.api.validation.syntax import name_faults
from tidegate.api.workload import Workload
from tidegate.integrations.generic import GenericJob, annotation, job_key, label, minimum_key, read_flag
from tidegate.integrations.integration import Integration, ReviewContext, Verdict
from tidegate.integrations.pod_templates import queued_template_faults, requesting_parts
from tidegate.integrations.pods.group import PlainPod, PodGroup, members_of
from tidegate.integrations.pods.member import OUR_GATES, QUEUED_POD, Member, group_name, group_uid
from tidegate.integrations.pods.stateful_set import STATEFUL_SET, read_set, set_of

_PARENT = names.SUSPENDING_PARENT_ANNOTATION
_GROUP_FLAGS = (names.FAST_ADMISSION_ANNOTATION, names.GROUP_SERVING_ANNOTATION)
_COUNTED_BY = (names.POD_SET_LABEL, names.JOB_UID_LABEL)
# What says whose quota a pod uses. Of these, the second kind can change for as long as it waits.
_FIXED = (
    *(("labels", key) for key in (names.MANAGED_LABEL, names.POD_GROUP_LABEL, *_COUNTED_BY)),
    *(("annotations", key) for key in (names.POD_GROUP_LABEL, names.GROUP_TOTAL_ANNOTATION, names.ROLE_ANNOTATION)),
    *(("annotations", key) for key in (_PARENT, names.WORKLOAD_ANNOTATION, *_GROUP_FLAGS)),
)
_FIXED_ONCE_STARTED = (
    *(("labels", key) for key in (names.QUEUE_LABEL, names.MAX_EXEC_TIME_LABEL, names.PREBUILT_WORKLOAD_LABEL)),
    ("annotations", names.PREBUILT_WORKLOAD_LABEL),
)


class Pods(Integration):
    framework = "pod"
    kind = QUEUED_POD
    short_name = "po"
    label_selector = f"{names.MANAGED_LABEL}=true"
    outline = PodTemplate
    patches_status = True
    makes_pods = False

    def read(self, source: Unstructured, earlier: GenericJob | None = None) -> GenericJob:
        return PlainPod.of([Member(source)])

    def group_of(self, source: Unstructured) -> str:
        namespace = source.metadata.namespace
        owner = set_of(source.metadata)
        if owner:
            return job_key(STATEFUL_SET, f"{namespace}/{owner.name}")
        name = group_name(source)
        if name:
            return job_key(self.kind, f"{namespace}/{name}", is_group=True)
        return ""

    def read_group(self, members: Sequence[Unstructured], earlier: GenericJob | None = None) -> GenericJob:
        if type(members[0]) is STATEFUL_SET.model or set_of(members[0].metadata):
            return read_set(members, earlier)
        return PodGroup.of(members_of(members, earlier))

    def job_uid(self, workload: Workload, owner: OwnerReference) -> str:
        metadata = workload.metadata
        if read_flag(metadata.annotations.get(names.GROUP_WORKLOAD_ANNOTATION)):
            return group_uid(metadata.namespace, metadata.name)
        return owner.uid

    def review(self, old: Unstructured | None, new: Unstructured, cluster: ReviewContext) -> Verdict:
        if old is None:
            return self._review_new(new, cluster)
        is_child = cluster.is_child(self.kind, new.metadata)
        if old.metadata.labels.get(names.MANAGED_LABEL) != "true":
            if is_child:
                return Verdict()
            return Verdict(faults=[*_joining_faults(old, new)])
        before = Member(old)
        after = Member(new)
        known = [*self._faults(before)]
        faults = [*_update_faults(before, after), *(fault for fault in self._faults(after) if fault not in known)]
        if cluster.is_child(self.kind, old.metadata) is False and is_child is not False:
            faults.append("metadata.ownerReferences: a queued pod cannot join a job, whose quota does not cover it")
        return Verdict(faults=faults)

    def _review_new(self, pod: Unstructured, cluster: ReviewContext) -> Verdict:
        metadata = pod.metadata
        is_child = cluster.is_child(self.kind, metadata)
        if is_child or (metadata.controller and metadata.controller.kind == "Node"):  # a kubelet runs it regardless
            return Verdict()
        changes: dict[Path, Any] = {}
        if set_of(metadata) and not cluster.configuration.integrations.enables(names.STATEFUL_SET_FRAMEWORK):
            changes["metadata", "annotations", _PARENT] = None
            del metadata.annotations[_PARENT]
        # Kueue leaves the queue label off a StatefulSet's template, and to add it would restart the pods.
        if not set_of(metadata):
            if not pod.spec.get("nodeName"):
                defaults = cluster.default_labels(metadata, self.kind)
                metadata.labels.update(defaults)
                changes |= {("metadata", "labels", key): value for key, value in defaults.items()}
            if not cluster.queues(self.kind, metadata):
                return Verdict()
        member = Member(pod)
        changes |= _gating(member)
        if is_child is False:  # a copy of a pod that ran would be counted as that one
            stale = [("labels", key) for key in _COUNTED_BY] + [("annotations", names.WORKLOAD_ANNOTATION)]
            changes |= {("metadata", *path): None for path in stale if _at(pod, *path) is not None}
        verdict = Verdict(changes, [*self._faults(member)])
        if metadata.controller is None:  # a controller reads no warnings
            verdict.waiting = self.read(pod)
        return verdict

    def _faults(self, pod: Member) -> Iterator[str]:
        job = self.read(pod.pod)
        given = pod.metadata.annotations
        yield from job.faults()
        yield from pod_faults(pod)
        if set_of(pod.metadata):
            return
        total = annotation(names.GROUP_TOTAL_ANNOTATION)
        if not pod.group and names.GROUP_TOTAL_ANNOTATION in given:
            yield f"{label(names.POD_GROUP_LABEL)}: must name the group whose size {names.GROUP_TOTAL_ANNOTATION} gives"
        if pod.group and not pod.total:
            yield f"{total}: must be the number of pods in the group, at least 1"
        if pod.group:
            yield from name_faults(label(names.POD_GROUP_LABEL), pod.group)
            yield from name_faults(annotation(names.ROLE_ANNOTATION), pod.role)
            if job.prebuilt_name not in ("", pod.group):
                yield f"{label(names.PREBUILT_WORKLOAD_LABEL)}: must be the name of the pod group, {pod.group}"
        for key in (*_GROUP_FLAGS, names.RETRIABLE_ANNOTATION):
            if key in given and pod.flag(key) is None:
                yield f'{annotation(key)}: must be "true" or "false", not {given[key][:64]!r}'


def pod_faults(pod: Member, path: str = "") -> Iterator[str]:
    """What no gated pod may have. `path` leads to its template."""
    yield from (path + fault.removeprefix(".") for fault in queued_template_faults("", pod.template, pod.raw_template))
    if pod.pod.spec.get("nodeName"):
        yield f"{path}spec.nodeName: a pod that is bound to a node cannot wait in a queue; use a nodeSelector"
    key = minimum_key(pod.metadata)
    if key:
        yield f"{path}{annotation(key)}: a pod cannot have a minimum"


def _gating(pod: Member) -> dict[Path, Any]:
    """The changes that hold a new pod. No gate can be added later, and a Topology may come while it waits."""
    metadata = pod.metadata
    changes: dict[Path, Any] = {}
    if not set(OUR_GATES) <= set(pod.gates):
        changes["spec", "schedulingGates"] = [{"name": name} for name in dict.fromkeys((*pod.gates, *OUR_GATES))]
    if metadata.labels.get(names.MANAGED_LABEL) != "true":
        changes["metadata", "labels", names.MANAGED_LABEL] = "true"
    if names.ROLE_ANNOTATION not in metadata.annotations:
        changes["metadata", "annotations", names.ROLE_ANNOTATION] = pod.role
    # The finalizer keeps the record of how a pod ended. A Deployment or a StatefulSet just makes another.
    in_plain_group = pod.group and not set_of(metadata)
    if not pod.has_finalizer and (in_plain_group or _PARENT not in metadata.annotations):
        changes["metadata", "finalizers"] = [*metadata.finalizers, names.POD_FINALIZER]
    return changes


def _joining_faults(old: Unstructured, new: Unstructured) -> Iterator[str]:
    for key in (names.QUEUE_LABEL, names.MANAGED_LABEL):
        if new.metadata.labels.get(key) and not old.metadata.labels.get(key):
            yield f"{label(key)}: a pod can join a queue only as it is created"


def _update_faults(old: Member, new: Member) -> Iterator[str]:
    for gate in OUR_GATES:
        if gate in old.gates and gate not in new.gates:
            yield f"spec.schedulingGates: only Tidegate removes {gate}, once the pod is admitted"
    waits = old.state == "gated"
    for part, key in _FIXED:
        if _at(old.pod, part, key) != _at(new.pod, part, key):
            yield f"metadata.{part}[{key}]: cannot change on a queued pod"
    if not waits and not old.has_ended:
        for part, key in _FIXED_ONCE_STARTED:
            if _at(old.pod, part, key) != _at(new.pod, part, key):
                yield f"metadata.{part}[{key}]: cannot change on a running pod"
    if waits and old.queue and not new.queue:
        yield f"{label(names.QUEUE_LABEL)}: cannot be removed from a pod that waits; create the pod again without it"
    if old.ends_its_group and not new.ends_its_group:
        yield f'{annotation(names.RETRIABLE_ANNOTATION)}: cannot change once it is "false"'
    if requesting_parts(old.template.spec) != requesting_parts(new.template.spec):
        yield "spec.containers: a queued pod cannot be resized, since its quota is for the size that it has"


def _at(pod: Unstructured, part: str, key: str) -> str | None:
    """One of the pod's labels or annotations."""
    value: str | None = getattr(pod.metadata, part).get(key)
    return value
