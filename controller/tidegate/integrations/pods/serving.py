"""The integrations for Deployments and StatefulSets, whose reviews mark the pod template so that its pods are gated.

A change of the template restarts the pods. So the marks change only along with the template, or with their labels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tidegate.api import kinds, names
from tidegate.api.fields import Count, Json, read_count
from tidegate.api.meta import Unstructured
from tidegate.api.paths import value_at
from tidegate.api.pod import PodTemplate
from tidegate.api.topology import PREFERRED_ANNOTATION, REQUIRED_ANNOTATION
from tidegate.api.writes import Write
from tidegate.integrations.generic import (
    GenericJob,
    JobContext,
    JobPodSet,
    PodSetInfo,
    annotation,
    job_key,
    label,
    minimum_key,
)
from tidegate.integrations.integration import Integration, ReviewContext, Verdict
from tidegate.integrations.pod_templates import requesting_parts
from tidegate.integrations.pods.member import DEPLOYMENT_FRAMEWORK, template_pod
from tidegate.integrations.pods.stateful_set import STATEFUL_SET, StatefulSetPods, read_set, replicas
from tidegate.integrations.pods.webhook import pod_faults

DEPLOYMENT = kinds.unstructured("apps/v1", "Deployment", "deployments")

Marks = dict[tuple[str, str], str]  # by section of the template's metadata, and key

_PARENT = ("annotations", names.SUSPENDING_PARENT_ANNOTATION)
_WANTED = ("metadata", "annotations", names.WANTED_PARALLELISM_ANNOTATION)
_UNAVAILABLE = ("spec", "strategy", "rollingUpdate", "maxUnavailable")
_WHOLE = 100  # percent


@dataclass(kw_only=True)
class _Spec:
    replicas: Count | None = None
    template: PodTemplate


@dataclass(kw_only=True)
class _Outline:
    spec: _Spec


class Serving(Integration):
    outline = _Outline
    needs = ("pod",)
    makes_pods = False  # they are held one by one, so none is a child that may run freely
    copied: tuple[tuple[str, str], ...] = (("labels", names.QUEUE_LABEL),)  # the marks that its pods get from it

    def review(self, old: Unstructured | None, new: Unstructured, cluster: ReviewContext) -> Verdict:
        was_queued = old is not None and cluster.queues(self.kind, old.metadata)
        defaults = {}
        marks = self._marks(new)
        names_own_queue = ("labels", names.QUEUE_LABEL) in marks and _PARENT not in marks
        if (was_queued or not old) and not names_own_queue:
            defaults = cluster.default_labels(new.metadata, self.kind)
        new.metadata.labels.update(defaults)
        is_queued = cluster.queues(self.kind, new.metadata)
        if not is_queued and not was_queued:
            return Verdict()

        verdict = Verdict({("metadata", "labels", key): value for key, value in defaults.items()})
        wanted = self._wanted_marks(old, new, is_queued)
        for key in marks.keys() | wanted.keys():
            if marks.get(key) != wanted.get(key):
                verdict.changes["spec", "template", "metadata", *key] = wanted.get(key)
        if old:
            verdict.faults += self._queue_change_faults(old, new, is_queued)
        if is_queued:
            known = [*self._faults(old)] if old and was_queued else []
            verdict.faults += [fault for fault in self._faults(new) if fault not in known]
            if old is None or old.spec != new.spec:
                verdict.waiting = self.read(new)
            if _PARENT not in wanted:
                verdict.warnings.append(f"the pods of this {self.kind.kind} run outside quota until its next rollout")
        self.review_size(old if was_queued else None, new, is_queued, verdict)
        return verdict

    def review_size(self, old: Unstructured | None, new: Unstructured, is_queued: bool, verdict: Verdict) -> None:
        """Add to the verdict what the kind has to say about `replicas`. `old` is None unless it was queued."""

    def _queue_change_faults(self, old: Unstructured, new: Unstructured, is_queued: bool) -> Iterator[str]:
        ready = old.status.get("readyReplicas")
        if ready and _queue(old) != _queue(new):
            cause = f"cannot change while any replica is ready, and there are {ready}; scale to 0 first"
            yield f"{label(names.QUEUE_LABEL)}: {cause}"
        elif not is_queued and _PARENT in self._marks(old) and replicas(old) and replicas(new):
            cause = "cannot be removed while there are replicas, which would leave their quota; scale to 0 first"
            yield f"{label(names.QUEUE_LABEL)}: {cause}"

    def _faults(self, source: Unstructured) -> Iterator[str]:
        yield from self.read(source).faults()
        yield from pod_faults(template_pod(source), "spec.template.")
        key = minimum_key(source.metadata)
        if key:
            yield f"{annotation(key)}: a {self.kind.kind} cannot have a minimum"

    def _marks(self, source: Unstructured) -> Marks:
        """The marks that its pod template has."""
        metadata = (source.spec.get("template") or {}).get("metadata") or {}
        keys = (_PARENT, ("labels", names.MANAGED_LABEL), *self.copied)
        return {(part, key): metadata[part][key] for part, key in keys if key in (metadata.get(part) or ())}

    def _wanted_marks(self, old: Unstructured | None, new: Unstructured, is_queued: bool) -> Marks:
        if not is_queued:
            if _PARENT in self._marks(new):
                return {}
            return self._marks(new)
        if old and self._copied(old) == self._copied(new) and self._unmarked(old) == self._unmarked(new):
            return self._marks(old)
        # A label that only the template has stays, unless it was copied there.
        own = {key: value for key, value in self._marks(new).items() if not old or key not in self._copied(old)}
        return own | self._copied(new) | {_PARENT: self.framework, ("labels", names.MANAGED_LABEL): "true"}

    def _copied(self, source: Unstructured) -> Marks:
        """The marks that its pod template is to get from its own labels and annotations."""
        given = {"labels": source.metadata.labels, "annotations": source.metadata.annotations}
        return {(part, key): given[part][key] for part, key in self.copied if given[part].get(key)}

    def _unmarked(self, source: Unstructured) -> tuple[Json, Marks]:
        """What its owner wrote of the pod template: the spec, and the labels and annotations that are no marks."""
        template = source.spec.get("template") or {}
        metadata = template.get("metadata") or {}
        marks = self._marks(source)
        others: Marks = {}
        for part in ("labels", "annotations"):
            for key, value in (metadata.get(part) or {}).items():
                if (part, key) not in marks:
                    others[part, key] = value
        return template.get("spec") or {}, others


class StatefulSets(Serving):
    framework = names.STATEFUL_SET_FRAMEWORK
    kind = STATEFUL_SET
    short_name = "sts"

    def read(self, source: Unstructured, earlier: GenericJob | None = None) -> GenericJob:
        return StatefulSetPods(source, [template_pod(source)])

    def group_of(self, source: Unstructured) -> str:
        return job_key(self.kind, source.metadata.key)

    def read_group(self, members: Sequence[Unstructured], earlier: GenericJob | None = None) -> GenericJob:
        return read_set(members, earlier)

    def review_size(self, old: Unstructured | None, new: Unstructured, is_queued: bool, verdict: Verdict) -> None:
        if old is None or _PARENT not in self._marks(old) or not replicas(old) or not replicas(new):
            return
        if old.status.get("readyReplicas"):
            cause = "while the StatefulSet runs, since its quota is for the pods that it has; scale to 0 first"
            if _needs_other_quota(old, new):
                verdict.faults.append(f"spec.template.spec: the requests and the nodeSelector cannot change {cause}")
        elif new.spec.get("updateStrategy") == {"type": "RollingUpdate"} and self._unmarked(old) != self._unmarked(new):
            # Without a partition, Kubernetes makes a pod that we delete as outdated from the old template again.
            verdict.changes["spec", "updateStrategy", "rollingUpdate"] = {"partition": 0}


class Deployment(GenericJob):
    """A Deployment as the commands and the webhook see it: one pod set, which runs with as many pods as fit.

    The controller sees only its pods, each of which is a job by itself. So nothing starts or stops the Deployment.
    """

    kind = DEPLOYMENT
    resizable = True
    suspended = True
    has_run = False
    awaits_start = False
    is_service = True

    def __init__(self, source: Unstructured) -> None:
        super().__init__(source)
        self.minimum = 1
        self.replicas = replicas(source)
        pod = self._pod = template_pod(source)
        # Each pod is placed by itself, so no domain binds the next.
        pod.metadata.annotations = {
            PREFERRED_ANNOTATION if key == REQUIRED_ANNOTATION else key: value
            for key, value in pod.metadata.annotations.items()
        }
        self.pod_sets = (JobPodSet(names.MAIN_POD_SET, self.replicas, self.replicas, pod.template, pod.raw_template),)

    @property
    def is_gone(self) -> bool:
        return not self.replicas or super().is_gone

    def faults(self) -> list[str]:
        faults = super().faults()
        if self._pod.template_fault:
            faults.append(f"spec: {self._pod.template_fault}")
        return faults

    def work_left(self, size: int, pod_set: int) -> int:
        return size

    def pods_ready(self, needed: int) -> bool:
        return False

    def start(self, context: JobContext, infos: Sequence[PodSetInfo]) -> list[Write]:
        return []

    def stop(self, cause: str) -> list[Write]:
        return []


class Deployments(Serving):
    framework = DEPLOYMENT_FRAMEWORK
    kind = DEPLOYMENT
    short_name = "deploy"
    watched = False
    label_selector = names.QUEUE_LABEL  # for the commands, which do read them
    copied = (
        ("labels", names.QUEUE_LABEL),
        ("labels", names.PRIORITY_CLASS_LABEL),
        ("labels", names.MAX_EXEC_TIME_LABEL),
        ("annotations", names.BACKFILL_ANNOTATION),
    )

    def read(self, source: Unstructured, earlier: GenericJob | None = None) -> GenericJob:
        return Deployment(source)

    def review(self, old: Unstructured | None, new: Unstructured, cluster: ReviewContext) -> Verdict:
        verdict = super().review(old, new, cluster)
        if verdict.waiting and REQUIRED_ANNOTATION in template_pod(new).metadata.annotations:
            cause = "a Deployment's pods are placed one by one, so they are not kept together; a StatefulSet's are"
            verdict.warnings.append(f"spec.template.{annotation(REQUIRED_ANNOTATION)}: {cause}")
        if old and verdict.waiting and self._unmarked(old) != self._unmarked(new):
            _let_group_roll(old, new, verdict)
        return verdict

    def review_size(self, old: Unstructured | None, new: Unstructured, is_queued: bool, verdict: Verdict) -> None:
        """Carry out a hold by scaling to 0, since it would replace every pod that was stopped."""
        noted = _noted_replicas(new)
        remembered = noted
        if old and noted is None:  # the write leaves our annotation out
            remembered = _noted_replicas(old)
        wanted = replicas(new) or remembered or 0
        if is_queued and self.read(new).on_hold:
            if replicas(new):
                verdict.changes["spec", "replicas"] = 0
            if noted != wanted:
                verdict.changes[_WANTED] = str(wanted)
            return
        if replicas(new) != wanted:
            verdict.changes["spec", "replicas"] = wanted
        if noted is not None:
            verdict.changes[_WANTED] = None


def _noted_replicas(deployment: Unstructured) -> int | None:
    """The replicas that it is to have again after a hold."""
    return read_count(deployment.metadata.annotations.get(names.WANTED_PARALLELISM_ANNOTATION))


def _needs_other_quota(old: Unstructured, new: Unstructured) -> bool:
    before = template_pod(old).template.spec
    after = template_pod(new).template.spec
    return requesting_parts(before) != requesting_parts(after) or before.node_selector != after.node_selector


def _let_group_roll(old: Unstructured, deployment: Unstructured, verdict: Verdict) -> None:
    """Make a rollout stop an old pod first, if the pods form a group that has no place for one more."""
    metadata = value_at(deployment.spec, ("template", "metadata")) or {}
    total = read_count(value_at(metadata, ("annotations", names.GROUP_TOTAL_ANNOTATION)))
    given = value_at({"spec": deployment.spec}, _UNAVAILABLE)
    if not total or replicas(deployment) < total or given is None:
        return
    if old.status.get("readyReplicas") and _needs_other_quota(old, deployment):
        cause = "in a rolling update of a pod group; use the strategy Recreate"
        verdict.faults.append(f"spec.template.spec: the requests and the nodeSelector cannot change {cause}")
    cause = "its pods form a group, in which a new pod starts only once an old one has stopped"
    percent = read_count(given.removesuffix("%")) if isinstance(given, str) else None
    if given in (0, "0%"):
        verdict.faults.append(f"{'.'.join(_UNAVAILABLE)}: must be at least 1, as {cause}")
    elif percent and percent * replicas(deployment) < _WHOLE:  # Kubernetes rounds down
        verdict.changes[_UNAVAILABLE] = 1
        verdict.warnings.append(f"{'.'.join(_UNAVAILABLE)}: raised from {given} to 1, as {cause}")


def _queue(source: Unstructured) -> str:
    return source.metadata.labels.get(names.QUEUE_LABEL, "")
