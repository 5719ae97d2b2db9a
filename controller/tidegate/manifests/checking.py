"""Finds the faults of manifests: those of each object, and with `cross_checks` those between objects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tidegate.api import names
from tidegate.api.advice import JOB_KEYS, Known, consequence, warnings
from tidegate.api.configuration import Configuration
from tidegate.api.cron_job import passed_on
from tidegate.api.fields import Json
from tidegate.api.job import Job
from tidegate.api.meta import Object, Unstructured
from tidegate.api.paths import value_at, with_value
from tidegate.api.unqueued import unqueued_kind_warning
from tidegate.api.validation import faults
from tidegate.errors import CommandError
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.batch_job_webhook import review_creation
from tidegate.integrations.frameworks import Frameworks
from tidegate.integrations.pods.member import QUEUED_POD, gated
from tidegate.manifests.collection import Collection
from tidegate.manifests.configuration import in_manifest
from tidegate.manifests.cross_checks import capacity_findings, cross_findings
from tidegate.manifests.documents import Document, Finding, in_file_order
from tidegate.manifests.files import read_manifests
from tidegate.manifests.objects import load
from tidegate.state.advice import advice_for, size_warnings, start_warnings
from tidegate.state.cluster import ClusterState


def check(files: Sequence[Path | str], namespace: str = "default") -> tuple[list[Finding], int, int]:
    """The findings, the number of objects that were checked, and the number of other kinds."""
    findings: list[Finding] = []
    given = read_manifests(files, findings.append)
    if not given and not findings:
        raise CommandError(f"there are no objects in {', '.join(map(str, files))}")
    configuration = None
    others = []
    for document in given:
        configurations = list(in_manifest(document))
        if not configurations:
            others.append(document)
        for found in configurations:
            findings += found.findings
            if found.settings:
                findings += _configuration_findings(document, found.settings)
                configuration = found.settings

    frameworks = Frameworks(configuration.integrations if configuration else None)
    documents = [_job_of_cron_job(source) for source in others]
    loaded = []
    skipped = 0
    for source, document in zip(others, documents, strict=True):
        findings_before = len(findings)
        obj = load(document, findings.append, namespace, frameworks)
        if obj:
            loaded.append((document, obj))
            if source is not document:
                findings += _cron_job_findings(source, obj)
        elif len(findings) == findings_before:  # not faulty, but of a kind that we do not read
            skipped += 1
            findings += _unqueued_kind_findings(document, frameworks)

    objects = Collection(loaded, documents)
    state = objects.empty_cluster(configuration)
    known = objects.known(namespace)
    if configuration:
        known = replace(known, counts_usage=configuration.admission_fair_sharing is not None)
    for document, obj in loaded:
        findings += _object_findings(document, obj, known, state)
    findings += [*cross_findings(objects), *_group_findings(loaded, state)]
    findings += capacity_findings(objects, state.configuration)
    return in_file_order(findings), len(given) - skipped, skipped


def _object_findings(document: Document, obj: Object, known: Known, state: ClusterState) -> Iterator[Finding]:
    if isinstance(obj, Unstructured):
        integration = state.catalog.frameworks.by_model[type(obj)]
        verdict = integration.review(None, obj, state.catalog)
        yield from map(document.error, verdict.faults)
        if not verdict.faults:
            yield from map(document.warning, verdict.warnings + advice_for(verdict.waiting, known, state))
        return
    if isinstance(obj, Job) and not state.catalog.frameworks.queues_jobs:
        yield from _unqueued_kind_findings(document, state.catalog.frameworks)
        return
    yield from map(document.error, faults(obj))
    if isinstance(obj, Job) and obj.metadata.labels.get(names.QUEUE_LABEL):
        job = BatchJob(obj)
        verdict = review_creation(job, state.configuration.resize.enabled)
        yield from map(document.error, verdict.faults)
        if not verdict.faults:
            yield from map(document.warning, verdict.warnings + start_warnings(job, state))
    yield from map(document.warning, warnings(obj, known))


def _group_findings(loaded: Sequence[tuple[Document, Object]], state: ClusterState) -> Iterator[Finding]:
    """What keeps each pod group from starting, at its first pod."""
    pods = [(document, gated(obj)) for document, obj in loaded if isinstance(obj, QUEUED_POD.model)]
    documents = {id(pod): document for document, pod in pods}
    frameworks = state.catalog.frameworks
    for members in frameworks.grouped(pod for _, pod in pods):
        job = frameworks.read(members)
        if job.is_group:
            found = [job.lacking] if job.lacking else size_warnings(job, state)
            yield from map(documents[id(members[0])].warning, found)


def _job_of_cron_job(document: Document) -> Document:
    """The Job that a CronJob makes. Any other document is returned as it is."""
    template = document.get("spec", "jobTemplate")
    if (document.api_version, document.kind) != ("batch/v1", "CronJob") or not isinstance(template, dict):
        return document
    own = template.get("metadata", {})
    amended = _as_reviewed(document.data)["spec"]["jobTemplate"].get("metadata", {})
    identity = {"generateName": f"{document.name}-", "namespace": document.get("metadata", "namespace") or ""}
    metadata = amended | identity if isinstance(own, dict) else own
    data = template | {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata}
    lines = document.lines | {id(data): document.lines[id(template)], id(metadata): document.lines.get(id(own), {})}
    return Document(document.file, document.line_of("spec.jobTemplate"), data, lines)


def _as_reviewed(cron_job: Json) -> Json:
    """The CronJob as the webhook leaves it: if it names a queue, its Job template gets our labels and annotations."""
    job = cron_job["spec"]["jobTemplate"]
    maps = [value_at(job, ("metadata", "labels")), value_at(job, ("metadata", "annotations"))]
    maps.append(value_at(job, ("spec", "template", "metadata", "labels")))
    is_well_formed = all(isinstance(each, dict | None) for each in maps)  # if not, that is reported of the Job
    if is_well_formed and value_at(cron_job, ("metadata", "labels", names.QUEUE_LABEL)):
        for path, value in passed_on(None, cron_job).items():
            if value is not None:
                cron_job = with_value(cron_job, path, value)
    return cron_job


def _cron_job_findings(cron_job: Document, job: Object) -> Iterator[Finding]:
    """Warn of our labels and annotations that are on a CronJob, and not on the Job that it makes."""
    for key, place in JOB_KEYS.items():
        for given in ("labels", "annotations"):
            if cron_job.get("metadata", given, key) and key not in getattr(job.metadata, place):
                cure = f"it belongs in spec.jobTemplate.metadata.{place}"
                yield cron_job.warning(f"metadata.{given}[{key}]: {consequence(key)}; {cure}")


def _configuration_findings(document: Document, configuration: Configuration) -> Iterator[Finding]:
    """The warnings that the controller would log at its start."""
    system = " and ".join(configuration.selected_system_namespaces)
    if system:
        yield document.warning(f"managedJobsNamespaceSelector: it matches {system}, where Jobs are left alone anyway")
    lacking = ", ".join(Frameworks(configuration.integrations).lacking)
    if lacking:
        yield document.warning(f"integrations: Tidegate does not know these, so they will not be queued: {lacking}")


def _unqueued_kind_findings(document: Document, frameworks: Frameworks) -> Iterator[Finding]:
    cause = frameworks.why_not_queued(document.api_version, document.kind)
    if not cause:
        return
    warning = unqueued_kind_warning(document.data, cause)
    if warning:
        yield document.warning(warning)
