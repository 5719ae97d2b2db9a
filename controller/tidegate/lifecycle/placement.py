"""What an admission adds to a Job's pod template, and how it is taken off again."""

from collections.abc import Iterator, Mapping
from typing import Any

from tidegate.api import names
from tidegate.api.codec import dump
from tidegate.api.pod import PodTemplate
from tidegate.api.workload import PodSetUpdate
from tidegate.lifecycle.case import Case
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.lifecycle.writes import Json, merge_patch

_OUR_LABELS = (names.POD_SET_LABEL, names.LOCAL_QUEUE_LABEL, names.CLUSTER_QUEUE_LABEL)
# The Job's selector depends on these.
_JOB_LABELS = ("controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name")
_LONGEST_LABEL = 63


def dressing(case: Case, job: ManagedJob) -> Json:
    """The merge patch of the template that sends the pods to their flavors."""
    workload = case.workload
    assert workload.status.admission
    ours = (workload.spec.pod_sets[0].name, workload.spec.queue_name, workload.status.admission.cluster_queue)
    labels = {key: name for key, name in zip(_OUR_LABELS, ours, strict=True) if len(name) <= _LONGEST_LABEL}
    parts = _parts(job.template)
    for update in (*_from_flavors(case), *_from_checks(case), PodSetUpdate(name="", labels=labels)):
        parts["metadata"]["labels"] |= update.labels
        parts["metadata"]["annotations"] |= update.annotations
        parts["spec"]["nodeSelector"] |= update.node_selector
        tolerations = parts["spec"]["tolerations"]
        tolerations += [added for added in map(dump, update.tolerations) if added not in tolerations]
    return merge_patch(_parts(job.template), parts)


def clash(case: Case) -> str:
    """A value that an admission check would overwrite: one of the owner's, a flavor's, or another check's."""
    if not case.status.admission_checks:
        return ""
    template = case.workload.spec.pod_sets[0].template
    labels, annotations = dict(template.metadata.labels), dict(template.metadata.annotations)
    selector = dict(template.spec.node_selector)
    for update in _from_flavors(case):
        selector |= update.node_selector
    for update in _from_checks(case):
        for what, present, added in (
            ("label", labels, update.labels),
            ("annotation", annotations, update.annotations),
            ("node selector", selector, update.node_selector),
        ):
            for key, value in added.items():
                if present.setdefault(key, value) != value:
                    return f"the pods' {what} {key} from {present[key]!r} to {value!r}"
    return ""


def _from_flavors(case: Case) -> Iterator[PodSetUpdate]:
    assert case.status.admission
    assigned = {name for pods in case.status.admission.pod_set_assignments for name in pods.flavors.values()}
    for flavor in map(case.world.flavor, sorted(assigned)):
        yield PodSetUpdate(name="", node_selector=flavor.node_labels, tolerations=flavor.tolerations)


def _from_checks(case: Case) -> Iterator[PodSetUpdate]:
    ours = case.workload.spec.pod_sets[0].name
    return (update for check in case.status.admission_checks for update in check.pod_set_updates if update.name == ours)


def undressing(job: ManagedJob, original: PodTemplate | None) -> Json:
    """The merge patch back to the Workload's copy of the template. Without a copy, only our labels can go."""
    parts = _parts(original or job.template)
    labels = parts["metadata"]["labels"]
    labels |= {key: value for key, value in job.template.metadata.labels.items() if key in _JOB_LABELS}
    parts["metadata"]["labels"] = {key: value for key, value in labels.items() if key not in _OUR_LABELS}
    return merge_patch(_parts(job.template), parts)


def same_metadata(first: PodTemplate, second: PodTemplate) -> bool:
    def own(labels: Mapping[str, str]) -> dict[str, str]:
        return {key: value for key, value in labels.items() if key not in _JOB_LABELS and key not in _OUR_LABELS}

    a, b = first.metadata, second.metadata
    return a == b or (a.annotations == b.annotations and own(a.labels) == own(b.labels))


def kept_placement(old: ManagedJob, new: ManagedJob) -> dict[tuple[str, ...], Any]:
    """The parts to put back where a write only leaves out what we added, as the original manifest does."""
    kept: dict[tuple[str, ...], Any] = {}
    if old.template is not new.template:
        before, after = _parts(old.template), _parts(new.template)
        for section, parts in before.items():
            for name, part in parts.items():
                if part != after[section][name] and _contains(part, after[section][name]):
                    kept["spec", "template", section, name] = part
    return kept


def _contains(whole: Any, part: Any) -> bool:
    return bool(part.items() <= whole.items()) if isinstance(whole, dict) else all(item in whole for item in part)


def _parts(template: PodTemplate) -> Json:
    return {
        "metadata": {"labels": dict(template.metadata.labels), "annotations": dict(template.metadata.annotations)},
        "spec": {
            "nodeSelector": dict(template.spec.node_selector),
            "tolerations": [dump(toleration) for toleration in template.spec.tolerations],
        },
    }
