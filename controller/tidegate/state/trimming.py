"""Drops what the controller no longer needs of a Job and its Workload, so that memory does not follow their size.

A Job's whole template is needed only to copy it. So a Job is whole from each event until its Workload has next been
reconciled, and the rare step that needs the template later reads the Job again. Of a Job that has ended, only a stub
of its Workload is kept. The commands read the cluster for themselves, and trim nothing.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from tidegate.api import names
from tidegate.api.kinds import JOB
from tidegate.api.meta import ObjectMeta, OwnerReference
from tidegate.api.pod import PodSpec, PodTemplate, TemplateMeta
from tidegate.api.workload import Admission, Workload, WorkloadSpec, WorkloadStatus
from tidegate.integrations.batch_job import BatchJob
from tidegate.lifecycle.conditions import true_condition

SHORT_TEXT = 64
SPECS_SHARED = 1024

_OUR_DOMAINS = (names.GROUP, names.HOLD_ANNOTATION.partition("/")[0])
_NOTHING: dict[str, str] = {}
_specs: dict[tuple[str, ...], PodSpec] = {}
_shared_text: Callable[[str], str] = lru_cache(4096)(lambda text: text)


def trimmed_job(job: BatchJob, workload: Workload | None) -> BatchJob:
    """The Job without its whole template and others' long annotations. It shares what equals its Workload's copy."""
    annotations = {
        key: value
        for key, value in job.metadata.annotations.items()
        if len(value) <= SHORT_TEXT or key.partition("/")[0].endswith(_OUR_DOMAINS)
    }
    copy = None
    if workload and workload.spec.pod_sets:
        copy = workload.spec.pod_sets[0].template
    metadata = replace(job.metadata, labels=_shared_pairs(job.metadata.labels), annotations=_shared_pairs(annotations))
    return job.trimmed(metadata, _shared(job.template, copy))


def share_templates(workload: Workload) -> None:
    """Replace the Workload's templates by equal ones that take less memory."""
    for pods in workload.spec.pod_sets:
        pods.template = _shared(pods.template, None)


def _shared(template: PodTemplate, copy: PodTemplate | None) -> PodTemplate:
    if copy and copy == template:
        return copy
    given = template.metadata
    if copy and copy.metadata.annotations == given.annotations:
        annotations = copy.metadata.annotations
    else:
        annotations = _shared_pairs(given.annotations)
    metadata = TemplateMeta(labels=_shared_pairs(given.labels), annotations=annotations)
    return PodTemplate(metadata=metadata, spec=_shared_spec(template.spec))


def _shared_spec(spec: PodSpec) -> PodSpec:
    """The last spec with the same requests and node selector, if it is equal, or else this one."""
    key = tuple(spec.node_selector.values())
    for container in spec.containers:
        key += tuple(container.resources.requests.values())
    if _specs.get(key) != spec:
        if len(_specs) >= SPECS_SHARED:
            _specs.clear()
        _specs[key] = spec
    return _specs[key]


def _shared_pairs(pairs: dict[str, str]) -> dict[str, str]:
    shared = {}
    for key, text in pairs.items():
        if len(text) <= SHORT_TEXT:
            text = _shared_text(text)
        shared[_shared_text(key)] = text
    return shared


class _StubSpec(WorkloadSpec):
    """The spec of a stub, which names only its LocalQueue."""

    __slots__ = ()


@lru_cache(4096)
def _stub_spec(queue_name: str) -> _StubSpec:
    return _StubSpec(queue_name=queue_name)


@lru_cache(4096)
def _stub_admission(cluster_queue: str) -> Admission:
    return Admission(cluster_queue=cluster_queue, pod_set_assignments=())


@lru_cache(4096)
def _stub_annotations(submitter: str) -> dict[str, str]:
    return {names.SUBMITTER_ANNOTATION: submitter}


def stub_of(workload: Workload) -> Workload | None:
    """What retention and `usage` need of the Workload of a Job that has ended, or None if more may be needed."""
    metadata = workload.metadata
    finished = true_condition(workload.status.conditions, "Finished")
    if not finished or finished.reason not in ("Succeeded", "Failed") or names.FINALIZER in metadata.finalizers:
        return None
    owner = metadata.controller
    if owner is None or (owner.api_version, owner.kind) != (JOB.api_version, JOB.kind):
        return None
    kept = ObjectMeta(
        name=metadata.name,
        namespace=_shared_text(metadata.namespace),
        uid=metadata.uid,
        resource_version=metadata.resource_version,
        deletion_timestamp=metadata.deletion_timestamp,
        labels=_NOTHING,
        annotations=_stub_annotations(metadata.annotations.get(names.SUBMITTER_ANNOTATION, "")),
        owner_references=(OwnerReference(api_version=JOB.api_version, kind=JOB.kind, name=owner.name, uid=owner.uid),),
    )
    admission = workload.status.admission
    status = WorkloadStatus(
        conditions=(replace(finished, message=_shared_text(finished.message)),),
        admission=_stub_admission(admission.cluster_queue) if admission else None,
        usage=workload.status.usage,
    )
    return Workload(metadata=kept, spec=_stub_spec(workload.spec.queue_name), status=status)


def is_stub(workload: Workload | None) -> bool:
    return workload is not None and type(workload.spec) is _StubSpec
