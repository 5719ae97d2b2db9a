"""Member: one version of one gated pod, and the writes that start it, stop it and let it go."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

from tidegate.api import kinds, names
from tidegate.api.fields import Json, read_count
from tidegate.api.meta import Condition, Object, ObjectMeta, OwnerReference, Unstructured
from tidegate.api.paths import value_at
from tidegate.api.pod import Container, PodTemplate
from tidegate.api.topology import REQUEST_ANNOTATIONS
from tidegate.api.workload import PodSetUpdate
from tidegate.api.writes import Write, delete, patch
from tidegate.integrations.generic import read_flag
from tidegate.integrations.pod_templates import TopologyGate, inject_pod_set_info, parse_template

QUEUED_POD = kinds.unstructured("v1", "Pod", "pods")  # all of it, where `kinds.POD` has just enough to count it
OUR_GATES = (names.ADMISSION_GATE, names.TOPOLOGY_GATE)
DEPLOYMENT_FRAMEWORK = "deployment"

# A retired pod no longer bears on its group: it was deleted while it waited, or has ended and lost our finalizer.
MemberState = Literal["gated", "running", "stopping", "succeeded", "failed", "retired"]

_KEPT = {*REQUEST_ANNOTATIONS, names.RUN_SECONDS_ANNOTATION, names.STOP_SECONDS_ANNOTATION}  # in its template
_SET_ON_START = ("nodeName", "nodeSelector", "tolerations")
_EVICTED = "TerminationTarget"


class Member:
    """One version of a pod that we have gated."""

    def __init__(self, pod: Unstructured) -> None:
        self.pod = pod
        self.metadata = pod.metadata
        self.gates: list[str] = [gate["name"] for gate in pod.spec.get("schedulingGates") or ()]
        self.phase: str = pod.status.get("phase", "")
        self.deleted = pod.metadata.deletion_timestamp is not None
        self.has_finalizer = names.POD_FINALIZER in pod.metadata.finalizers
        self.has_ended = self.phase in ("Succeeded", "Failed")
        self.group = group_name(pod)
        self.total: int | None = 1
        if self.group:
            self.total = read_count(pod.metadata.annotations.get(names.GROUP_TOTAL_ANNOTATION))
        self.queue = pod.metadata.labels.get(names.QUEUE_LABEL, "")
        # The length of the name comes before the name, so that x-9 is before x-10.
        self.age = pod.metadata.creation_timestamp, len(pod.metadata.name), pod.metadata.name
        self.state = self._state()

    def _state(self) -> MemberState:
        if self.has_ended:
            if not self.has_finalizer:
                return "retired"
            cut_short = self.deleted and self.has_condition(_EVICTED)  # it may well exit with 0 when told to stop
            done = self.phase == "Succeeded" and not cut_short and not self.flag(names.GROUP_SERVING_ANNOTATION)
            if done:
                return "succeeded"
            return "failed"
        if names.ADMISSION_GATE in self.gates:
            return "retired" if self.deleted else "gated"
        return "stopping" if self.deleted else "running"

    def flag(self, annotation: str) -> bool | None:
        return read_flag(self.metadata.annotations.get(annotation))

    def has_condition(self, type_: str) -> bool:
        return any(c["type"] == type_ and c["status"] == "True" for c in self.pod.status.get("conditions") or ())

    @property
    def ends_its_group(self) -> bool:
        """Whether no replacement is to be waited for after it."""
        serving = self.flag(names.GROUP_SERVING_ANNOTATION)
        return not serving and self.flag(names.RETRIABLE_ANNOTATION) is False

    @cached_property
    def raw_template(self) -> Json:
        """What its Workload keeps of it."""
        spec = {key: value for key, value in self.pod.spec.items() if key not in ("schedulingGates", "nodeName")}
        metadata = {"annotations": {key: value for key, value in self.metadata.annotations.items() if key in _KEPT}}
        labels = _labels_in_anti_affinity(spec, self.metadata.labels)
        if labels:
            metadata["labels"] = labels
        return {"metadata": metadata, "spec": spec}

    def filling_in(self, template: Json) -> Json:
        """That template, with the fields that it lacks taken from this pod."""
        own = {key: value for key, value in self.raw_template["spec"].items() if key not in _SET_ON_START}
        given = template.get("spec", {})
        spec = own | given
        for key in ("initContainers", "containers"):
            if key in given:
                by_name = {each.get("name"): each for each in own.get(key) or ()}
                spec[key] = [by_name.get(each.get("name"), {}) | each for each in given[key]]
        if "affinity" in own:
            spec["affinity"] = own["affinity"]
        return template | {"spec": spec}

    @cached_property
    def _parsed(self) -> tuple[PodTemplate, str]:
        return parse_template(self.raw_template)

    @property
    def template(self) -> PodTemplate:
        template, _ = self._parsed
        return template

    @property
    def template_fault(self) -> str:
        """Why its spec cannot be read, or ""."""
        _, fault = self._parsed
        return fault

    @cached_property
    def shape(self) -> str:
        """A digest of what it is charged and where it may run. Starting it changes that."""
        spec = self.template.spec
        asked = [self.metadata.annotations.get(key) for key in REQUEST_ANNOTATIONS]
        containers = [_charged_parts(spec.init_containers), _charged_parts(spec.containers)]
        rest = replace(spec, containers=(), init_containers=(), termination_grace_period_seconds=None)
        return hashlib.sha256(repr((containers, rest, asked)).encode()).hexdigest()[:8]

    @cached_property
    def role(self) -> str:
        """The name of the pod set that it belongs to."""
        started_as = self.metadata.labels.get(names.POD_SET_LABEL)
        if self.state != "gated" and started_as:
            return started_as
        if not self.group:
            return names.MAIN_POD_SET
        return self.metadata.annotations.get(names.ROLE_ANNOTATION) or self.shape

    def ungate(self, updates: Sequence[PodSetUpdate]) -> Write:
        body = inject_pod_set_info(self.template, updates)
        placed_later = any(isinstance(update, TopologyGate) for update in updates)
        body["spec"] = body.get("spec", {}) | self._without_our_gates(keep_topology_gate=placed_later)
        return patch(QUEUED_POD, self.metadata, body)._replace(adds_pods=True)

    def stop(self, eviction: Condition | None) -> Write:
        """Say on the pod why it must go, or delete it once that is said."""
        if self.has_condition(_EVICTED):
            return delete(QUEUED_POD, self.metadata)
        condition = {"type": _EVICTED, "status": "True", "reason": "WorkloadDeleted"}
        if eviction:
            condition |= {"reason": f"WorkloadEvictedDueTo{eviction.reason}", "message": eviction.message}
            condition |= {"lastTransitionTime": eviction.last_transition_time}
        others = [each for each in self.pod.status.get("conditions") or () if each["type"] != _EVICTED]
        return patch(QUEUED_POD, self.metadata, {"status": {"conditions": [*others, condition]}}, status=True)

    def count_under(self, job_uid: str) -> Write:
        return patch(QUEUED_POD, self.metadata, {"metadata": {"labels": {names.JOB_UID_LABEL: job_uid}}})

    def drop_finalizer(self) -> Write:
        return patch(QUEUED_POD, self.metadata, {"metadata": self._without_finalizer()})

    def disown(self) -> Write:
        """Undo what the webhook did to a pod whose parent turned out to be queued. The topology gate may be its."""
        metadata = self._without_finalizer() | {"labels": {names.MANAGED_LABEL: None}}
        has_place = names.WORKLOAD_ANNOTATION in self.metadata.annotations
        spec = self._without_our_gates(keep_topology_gate=has_place)
        return patch(QUEUED_POD, self.metadata, {"metadata": metadata, "spec": spec})

    def _without_finalizer(self) -> Json:
        return {"finalizers": [name for name in self.metadata.finalizers if name != names.POD_FINALIZER]}

    def _without_our_gates(self, *, keep_topology_gate: bool) -> Json:
        removed = (names.ADMISSION_GATE,) if keep_topology_gate else OUR_GATES
        return {"schedulingGates": [{"name": gate} for gate in self.gates if gate not in removed] or None}


def _charged_parts(containers: Sequence[Container]) -> list[object]:
    """What of these containers goes into a pod's shape. Shapes are stored on pods, so this must not change."""
    return [
        (sorted((each.resources.limits | each.resources.requests).items()), each.restart_policy) for each in containers
    ]


def _labels_in_anti_affinity(spec: Json, labels: dict[str, str]) -> dict[str, str]:
    """The labels that tell whether the pod's anti-affinity is about its own kind."""
    if not spec.get("affinity"):
        return {}
    template, _ = parse_template({"spec": {"affinity": spec["affinity"]}})
    keys: set[str] = set()
    for term in template.spec.anti_affinity_terms:
        selector = term.label_selector
        if selector:
            keys.update(selector.match_labels, term.match_label_keys, (test.key for test in selector.match_expressions))
    return {key: value for key, value in labels.items() if key in keys and not key.startswith(names.GROUP)}


def group_uid(namespace: str, name: str) -> str:
    """What stands for the uid of a group, which is no object."""
    return "group-" + hashlib.sha256(f"{namespace}/{name}".encode()).hexdigest()[:32]


def group_name(pod: Object) -> str:
    key = names.POD_GROUP_LABEL
    return pod.metadata.labels.get(key) or pod.metadata.annotations.get(key, "")


def gated(pod: Unstructured) -> Unstructured:
    """A pod from a file, as it would wait."""
    return replace(pod, spec=pod.spec | {"schedulingGates": [{"name": names.ADMISSION_GATE}]})


def template_pod(owner: Unstructured) -> Member:
    """The first pod that a Deployment or a StatefulSet would make."""
    template = owner.spec.get("template") or {}
    kind = kinds.BY_MODEL[type(owner)]
    given = owner.metadata
    reference = OwnerReference(
        api_version=kind.api_version, kind=kind.kind, name=given.name, uid=given.uid, controller=True
    )
    metadata = ObjectMeta(
        name=f"{given.name}-0", namespace=given.namespace, uid=f"{given.uid}-0", owner_references=(reference,)
    )
    metadata.labels = (value_at(template, ("metadata", "labels")) or {}) | {names.MANAGED_LABEL: "true"}
    metadata.annotations = value_at(template, ("metadata", "annotations")) or {}
    return Member(gated(QUEUED_POD.model(metadata=metadata, spec=template.get("spec") or {})))
