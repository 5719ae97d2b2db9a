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
from tidegate.api.meta import Condition, ObjectMeta, OwnerReference
from tidegate.api.pod import PodSpec, PodTemplate, TemplateMeta
from tidegate.api.workload import Workload, WorkloadSpec, WorkloadStatus
from tidegate.integrations.batch_job import BatchJob
from tidegate.lifecycle.conditions import true_condition

SHORT_TEXT = 64
SPECS_SHARED = 1024

_OUR_DOMAINS = (names.GROUP, names.HOLD_ANNOTATION.partition("/")[0])
_NO_SPEC = WorkloadSpec()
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


def stub_of(workload: Workload) -> Workload | None:
    """What retention needs of the Workload of a Job that has ended, or None if more may be needed."""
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
        annotations=_NOTHING,
        owner_references=(OwnerReference(api_version=JOB.api_version, kind=JOB.kind, name=owner.name, uid=owner.uid),),
    )
    ending = Condition(type="Finished", status="True", last_transition_time=finished.last_transition_time)
    return Workload(metadata=kept, spec=_NO_SPEC, status=WorkloadStatus(conditions=(ending,)))


def is_stub(workload: Workload | None) -> bool:
    return workload is not None and workload.spec is _NO_SPEC
