"""Reads the queues and Jobs of a simulation, and the history that it replays."""

from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from tidegate.api import names
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.configuration import Configuration
from tidegate.api.job import Job
from tidegate.api.meta import Object, Unstructured
from tidegate.api.node import Node
from tidegate.api.timestamps import from_seconds
from tidegate.api.topology import Topology
from tidegate.api.usage import UsageRecord
from tidegate.api.workload import Workload
from tidegate.errors import CommandError
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.frameworks import Frameworks
from tidegate.integrations.generic import GenericJob, job_key
from tidegate.integrations.pods.member import QUEUED_POD, gated
from tidegate.manifests.documents import Document, Finding, stop_at_errors
from tidegate.manifests.files import SUFFIXES, read_texts, split_documents
from tidegate.manifests.history.columns import TableOptions
from tidegate.manifests.history.exports import is_exported, past_job, require_priority_classes
from tidegate.manifests.history.records import has_records, past_jobs, read_records
from tidegate.manifests.history.rows import too_many_jobs
from tidegate.manifests.history.tables import read_table
from tidegate.manifests.objects import load_all, read_objects
from tidegate.playback.simulation.past_job import PastJob, ReplayError
from tidegate.playback.simulation.queueing import empty_cluster
from tidegate.playback.simulation.replay import Assumptions, Replay
from tidegate.playback.simulation.submission import Submission, TimingError, annotations_of, submission

_Jobs = list[tuple[Document, Job]]
_YEAR_2000 = 946_684_800  # an earlier arrival counts from an origin of the table's own


class _WrittenJob(NamedTuple):
    """A job of any kind in the manifests."""

    document: Document  # for a pod group, that of its first pod
    job: GenericJob
    sources: Sequence[Object]


def read_simulation(
    files: Sequence[Path], namespace: str, tables: TableOptions, assumptions: Assumptions, frameworks: Frameworks
) -> tuple[list[Object], list[Submission], list[str]]:
    """Return what operators set up, the jobs, and notes on what was supposed or left out."""
    loaded, past, notes = _read(files, namespace, tables, frameworks)
    objects = [obj for _, obj in loaded if _is_setup(obj)]
    jobs = [(document, obj) for document, obj in loaded if isinstance(obj, Job)]
    others = _other_kinds(loaded, frameworks)
    timed_others = [each for each in others if _is_timed(each.job)]
    if untimed := len(others) - len(timed_others):
        notes.append(f"Left out {untimed} of other kinds than Job, for want of {names.RUN_SECONDS_ANNOTATION}.")
    if workloads := sum(isinstance(obj, Workload) for _, obj in loaded):
        noun = "Workload" if workloads == 1 else "Workloads"
        notes.append(f"Left out {workloads} {noun}: only Jobs are played.")

    if exported := [(document, job) for document, job in jobs if is_exported(document)]:
        if assumptions.as_recorded or not all(_has_run_time(document) for document, _ in exported):
            jobs = [(document, job) for document, job in jobs if not is_exported(document)]
            past += _as_they_ran(exported, objects, notes)
        else:
            notes.append("The exported Jobs are played by their annotations; --as-recorded plays them as they ran.")
    written = [_WrittenJob(document, BatchJob(job), (job,)) for document, job in jobs]
    submissions = _submissions(written + timed_others)
    if not submissions and not past:
        message = "the files have no Jobs to play"
        if notes:
            message += f". {' '.join(notes)}"
        raise CommandError(message)

    models = {type(obj) for obj in objects}
    if ClusterQueue not in models:
        raise CommandError("the files have no ClusterQueue; give the queues' manifests along with the Jobs")
    if Topology in models and Node not in models:
        notes.append("The files have no Nodes, so topology is left out, and only quota limits the Jobs.")
    try:
        replay = Replay(past, objects, namespace, assumptions, taken=[job.key for job in submissions])
    except ReplayError as error:
        raise CommandError(str(error)) from None
    if replay.origin > _YEAR_2000:
        notes.append(f"Time 0 is {from_seconds(replay.origin)}.")
    return objects + replay.added, replay.submissions + submissions, notes + replay.notes


def read_queues(path: Path, namespace: str) -> list[Object]:
    """Read a file of `--compare-queues`."""
    objects = [obj for _, obj in read_objects([path], namespace) if _is_setup(obj)]
    if not objects:
        raise CommandError(f"{path}: there are no queues in it to compare with")
    return objects


def _is_setup(obj: Object) -> bool:
    """Whether it is what operators set up, as a queue or a flavor is, and no job."""
    return not isinstance(obj, Job | Workload | Unstructured)


def _read(
    files: Sequence[Path], namespace: str, tables: TableOptions, frameworks: Frameworks
) -> tuple[list[tuple[Document, Object]], list[PastJob], list[str]]:
    """Tell each file's format by its content. Return the manifests' objects, the histories' jobs, and notes."""
    findings: list[Finding] = []
    documents: list[Document] = []
    past: list[PastJob] = []
    notes: list[str] = []
    records: list[UsageRecord] = []
    table_texts: list[tuple[str, str]] = []
    for file, text in read_texts(files, findings.append):
        if has_records(text):
            records += read_records(file, text)
        elif PurePath(file).suffix.lower() in SUFFIXES or "apiVersion" in text or not text.strip():
            documents += split_documents(file, text, findings.append)
        else:
            table_texts.append((file, text))
    queues = {document.name for document in documents if document.kind in ("LocalQueue", "ClusterQueue")}
    for file, text in table_texts:
        jobs, remarks = read_table(file, text, tables, queues)
        past += jobs
        notes += remarks
        if len(past) > tables.max_jobs:
            raise too_many_jobs(file, tables.max_jobs)
    past += past_jobs(records, frameworks)
    if len(past) > tables.max_jobs:
        raise too_many_jobs("the usage records", tables.max_jobs)
    return load_all(documents, findings, namespace, frameworks), past, notes


def _other_kinds(loaded: Iterable[tuple[Document, Object]], frameworks: Frameworks) -> list[_WrittenJob]:
    """The jobs of other kinds than Job."""
    objects = []
    documents = {}  # by the id of the object
    for document, obj in loaded:
        if isinstance(obj, Unstructured):
            waiting = gated(obj) if type(obj) is QUEUED_POD.model else obj
            objects.append(waiting)
            documents[id(waiting)] = document
    jobs = []
    for members in frameworks.grouped(objects):
        jobs.append(_WrittenJob(documents[id(members[0])], frameworks.read(members), members))
    return jobs


def _is_timed(job: GenericJob) -> bool:
    return any(names.RUN_SECONDS_ANNOTATION in annotations for annotations in annotations_of(job).values())


def _has_run_time(job: Document) -> bool:
    annotation = ("metadata", "annotations", names.RUN_SECONDS_ANNOTATION)
    return bool(job.get(*annotation) or job.get("spec", "template", *annotation))


def _as_they_ran(exported: _Jobs, objects: Sequence[Object], notes: list[str]) -> list[PastJob]:
    """Make past jobs of the Jobs that kubectl exported, and add a note about those that cannot be replayed."""
    catalog = empty_cluster(objects, Configuration()).catalog
    queued = [(document, job) for document, job in exported if job.metadata.labels.get(names.QUEUE_LABEL)]
    require_priority_classes((job for _, job in queued), catalog)
    past = []
    for document, job in queued:
        if found := past_job(document, job, catalog):
            past.append(found)
    if left_out := len(exported) - len(past):
        cause = "which name no queue, never ran or still run"
        notes.append(f"Left out {left_out} of {len(exported)} exported Jobs, {cause}.")
    return past


def _submissions(jobs: Iterable[_WrittenJob]) -> list[Submission]:
    found: list[Submission] = []
    first_with_key: dict[str, Document] = {}
    for number, (document, job, sources) in enumerate(jobs, start=1):
        name = job.metadata.name or f"{job.metadata.generate_name}#{number}"
        key = job_key(job.kind, f"{job.metadata.namespace}/{name}", job.is_group)
        first = first_with_key.setdefault(key, document)
        if first is not document:
            stop_at_errors(document.error(f"metadata.name: is taken by the Job at {first.file}:{first.line}"))
        try:
            found.append(submission(key, job, sources))
        except TimingError as error:
            stop_at_errors(document.error(str(error)))
    return found
