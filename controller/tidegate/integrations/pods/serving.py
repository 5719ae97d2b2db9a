"""The integrations for Deployments and StatefulSets, whose reviews mark the pod template so that its pods are gated.

A change of the template restarts the pods. So the marks change only along with the template, or with their labels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tidegate.api import kinds, names
from tidegate.api.fields import Count, Json
from tidegate.api.meta import Unstructured
from tidegate.api.paths import value_at
from tidegate.api.pod import PodTemplate
from tidegate.api.topology import PREFERRED_ANNOTATION, REQUIRED_ANNOTATION
from tidegate.integrations.generic import GenericJob, annotation, job_key, label, read_count
from tidegate.integrations.integration import Integration, ReviewContext, Verdict
from tidegate.integrations.pod_templates import requesting_parts
from tidegate.integrations.pods.member import template_pod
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
        names_own_queue = ("labels", names.QUEUE_LABEL) in self._marks(new) and _PARENT not in self._marks(new)
        may_default = (was_queued or not old) and not names_own_queue
        defaults = cluster.default_labels(new.metadata, self.kind) if may_default else {}
        new.metadata.labels.update(defaults)
        if not (is_queued := cluster.queues(self.kind, new.metadata)) and not was_queued:
            return Verdict()
        verdict = Verdict({("metadata", "labels", key): value for key, value in defaults.items()})
        present, wanted = self._marks(new), self._wanted_marks(old, new, is_queued)
        for key in present.keys() | wanted.keys():
            if present.get(key) != wanted.get(key):
                verdict.changes["spec", "template", "metadata", *key] = wanted.get(key)
        if old and (ready := old.status.get("readyReplicas")) and _queue(old) != _queue(new):
            cause = f"cannot change while any replica is ready, and there are {ready}; scale to 0 first"
            verdict.faults.append(f"{label(names.QUEUE_LABEL)}: {cause}")
        elif old and not is_queued and _PARENT in self._marks(old) and replicas(old) and replicas(new):
            cause = "cannot be removed while there are replicas, which would leave their quota; scale to 0 first"
            verdict.faults.append(f"{label(names.QUEUE_LABEL)}: {cause}")
        if is_queued:
            known = [*self._faults(old)] if old and was_queued else []
            verdict.faults += [fault for fault in self._faults(new) if fault not in known]
            verdict.waiting = None if old and old.spec == new.spec else self.read(new)
            if _PARENT not in wanted:
                verdict.warnings.append(f"the pods of this {self.kind.kind} run outside quota until its next rollout")
        self.review_size(old if was_queued else None, new, is_queued, verdict)
        return verdict

    def review_size(self, old: Unstructured | None, new: Unstructured, is_queued: bool, verdict: Verdict) -> None:
        """Add to the verdict what the kind has to say about `replicas`. `old` is None unless it was queued."""

    def _faults(self, source: Unstructured) -> Iterator[str]:
        yield from self.read(source).faults()
        yield from pod_faults(template_pod(source), "spec.template.")
        if names.MIN_PARALLELISM_ANNOTATION in source.metadata.annotations:
            yield f"{annotation(names.MIN_PARALLELISM_ANNOTATION)}: a {self.kind.kind} cannot have a minimum"

    def _marks(self, source: Unstructured) -> Marks:
        metadata = (source.spec.get("template") or {}).get("metadata") or {}
        keys = (_PARENT, ("labels", names.MANAGED_LABEL), *self.copied)
        return {(part, key): metadata[part][key] for part, key in keys if key in (metadata.get(part) or ())}

    def _wanted_marks(self, old: Unstructured | None, new: Unstructured, is_queued: bool) -> Marks:
        if not is_queued:
            return {} if _PARENT in self._marks(new) else self._marks(new)
        if old and self._copied(old) == self._copied(new) and self._unmarked(old) == self._unmarked(new):
            return self._marks(old)
        # A label that only the template has stays, unless it was copied there.
        own = {key: value for key, value in self._marks(new).items() if not old or key not in self._copied(old)}
        return own | self._copied(new) | {_PARENT: self.framework, ("labels", names.MANAGED_LABEL): "true"}

    def _copied(self, source: Unstructured) -> Marks:
        given = {"labels": source.metadata.labels, "annotations": source.metadata.annotations}
        return {(part, key): given[part][key] for part, key in self.copied if given[part].get(key)}

    def _unmarked(self, source: Unstructured) -> tuple[Json, Marks]:
        template, marks = source.spec.get("template") or {}, self._marks(source)
        metadata = template.get("metadata") or {}
        pairs = {(part, key): v for part in ("labels", "annotations") for key, v in (metadata.get(part) or {}).items()}
        return template.get("spec") or {}, {key: value for key, value in pairs.items() if key not in marks}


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


class Deployment(StatefulSetPods):
    """A Deployment as the commands see it. The controller sees only its pods, each of which waits by itself."""

    kind = DEPLOYMENT
    resizable = True

    def __init__(self, source: Unstructured) -> None:
        pod = template_pod(source)  # placed by itself, so that no domain binds the next
        pod.metadata.annotations = {
            PREFERRED_ANNOTATION if key == REQUIRED_ANNOTATION else key: value
            for key, value in pod.metadata.annotations.items()
        }
        super().__init__(source, [pod])
        self.minimum = 1


class Deployments(Serving):
    framework = "deployment"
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
        noted = read_count(new.metadata.annotations.get(_WANTED[2]))
        kept = read_count(old.metadata.annotations.get(_WANTED[2])) if old and noted is None else noted
        wanted = replicas(new) or kept or 0
        held = is_queued and self.read(new).on_hold
        if (size := 0 if held else wanted) != replicas(new):
            verdict.changes["spec", "replicas"] = size
        if noted != (wanted if held else None):
            verdict.changes[_WANTED] = str(wanted) if held else None


def _needs_other_quota(old: Unstructured, new: Unstructured) -> bool:
    before = template_pod(old).template.spec
    after = template_pod(new).template.spec
    return requesting_parts(before) != requesting_parts(after) or before.node_selector != after.node_selector


def _let_group_roll(old: Unstructured, deployment: Unstructured, verdict: Verdict) -> None:
    """Make a rollout stop an old pod first, if the pods form a group that has no place for one more."""
    metadata = value_at(deployment.spec, ("template", "metadata")) or {}
    total = read_count(value_at(metadata, ("annotations", names.GROUP_TOTAL_ANNOTATION)))
    given = value_at(deployment.spec, _UNAVAILABLE[1:])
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
