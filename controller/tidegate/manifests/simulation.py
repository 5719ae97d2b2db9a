"""Reads the queues and Jobs of a simulation, and the history that it replays."""

from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

from tidegate.answers.simulation.past_job import PastJob
from tidegate.answers.simulation.queueing import empty_cluster
from tidegate.answers.simulation.replay import Assumptions, Replay, ReplayError
from tidegate.answers.simulation.submission import Submission, TimingError, annotations_of, submission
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

_Jobs = list[tuple[Document, Job]]
_YEAR_2000 = 946_684_800  # an earlier arrival counts from an origin of the table's own


def read_simulation(
    files: Sequence[Path],
    namespace: str,
    tables: TableOptions = TableOptions(),  # noqa: B008 (a tuple)
    assumptions: Assumptions = Assumptions(),  # noqa: B008
    frameworks: Frameworks | None = None,
) -> tuple[list[Object], list[Submission], list[str]]:
    """What operators set up, the Jobs, and notes on what was supposed or left out."""
    frameworks = frameworks or Frameworks()
    loaded, past, notes = _read(files, namespace, tables, frameworks)
    others = _other_kinds(loaded, frameworks)
    loaded = [each for each in loaded if not isinstance(each[1], Unstructured)]
    timed = [
        each for each in others if any(names.RUN_SECONDS_ANNOTATION in a for a in annotations_of(each[1]).values())
    ]
    if untimed := len(others) - len(timed):
        notes.append(f"Left out {untimed} of other kinds than Job, for want of {names.RUN_SECONDS_ANNOTATION}.")
    objects = [obj for _, obj in loaded if not isinstance(obj, Job | Workload)]
    jobs = [(document, obj) for document, obj in loaded if isinstance(obj, Job)]
    if workloads := len(loaded) - len(objects) - len(jobs):
        notes.append(f"Left out {workloads} Workload{'s' * (workloads > 1)}: only Jobs are played.")
    if exported := [each for each in jobs if is_exported(each[0])]:
        if assumptions.as_recorded or not all(_has_run_time(document) for document, _ in exported):
            jobs = [each for each in jobs if not is_exported(each[0])]
            past += _exported(exported, objects, notes)
        else:
            notes.append("The exported Jobs are played by their annotations; --as-recorded plays them as they ran.")
    submissions = _submissions([*jobs, *timed])
    if not submissions and not past:
        raise CommandError(" ".join(["the files have no Jobs to play" + "." * bool(notes), *notes]))
    if not any(isinstance(obj, ClusterQueue) for obj in objects):
        raise CommandError("the files have no ClusterQueue; give the queues' manifests along with the Jobs")
    if any(isinstance(obj, Topology) for obj in objects) and not any(isinstance(obj, Node) for obj in objects):
        notes.append("The files have no Nodes, so topology is left out, and only quota limits the Jobs.")
    try:
        replay = Replay(past, objects, namespace, assumptions, taken=[job.key for job in submissions])
    except ReplayError as error:
        raise CommandError(str(error)) from None
    if replay.origin > _YEAR_2000:
        notes.append(f"Time 0 is {from_seconds(replay.origin)}.")
    return objects + replay.added, replay.submissions + submissions, notes + replay.notes


def read_queues(path: Path, namespace: str) -> list[Object]:
    objects = [obj for _, obj in read_objects([path], namespace) if not isinstance(obj, Job | Workload)]
    if not objects:
        raise CommandError(f"{path}: there are no queues in it to compare with")
    return objects


def _read(
    files: Sequence[Path], namespace: str, tables: TableOptions, frameworks: Frameworks
) -> tuple[list[tuple[Document, Object]], list[PastJob], list[str]]:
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


def _other_kinds(
    loaded: Iterable[tuple[Document, Object]], frameworks: Frameworks
) -> list[tuple[Document, GenericJob]]:
    """The jobs that are no Jobs. A pod group has the document of its first pod."""
    others = [
        (doc, gated(obj) if type(obj) is QUEUED_POD.model else obj)
        for doc, obj in loaded
        if isinstance(obj, Unstructured)
    ]
    documents = {id(obj): document for document, obj in others}
    return [(documents[id(each[0])], frameworks.read(each)) for each in frameworks.grouped(obj for _, obj in others)]


def _has_run_time(job: Document) -> bool:
    annotation = ("metadata", "annotations", names.RUN_SECONDS_ANNOTATION)
    return bool(job.get(*annotation) or job.get("spec", "template", *annotation))


def _exported(jobs: _Jobs, objects: Sequence[Object], notes: list[str]) -> list[PastJob]:
    catalog = empty_cluster(objects, Configuration()).catalog
    queued = [(document, job) for document, job in jobs if job.metadata.labels.get(names.QUEUE_LABEL)]
    require_priority_classes((job for _, job in queued), catalog)
    past = [found for document, job in queued if (found := past_job(document, job, catalog))]
    if left_out := len(jobs) - len(past):
        notes.append(f"Left out {left_out} of {len(jobs)} exported Jobs, which name no queue, never ran or still run.")
    return past


def _submissions(jobs: Iterable[tuple[Document, Job | GenericJob]]) -> list[Submission]:
    found: list[Submission] = []
    first: dict[str, Document] = {}
    for number, (document, job) in enumerate(jobs, start=1):
        metadata = job.metadata
        key = metadata.key if metadata.name else f"{metadata.namespace}/{metadata.generate_name}#{number}"
        key = job_key(job.kind, key, job.is_group) if isinstance(job, GenericJob) else key
        if (earlier := first.setdefault(key, document)) is not document:
            stop_at_errors(document.error(f"metadata.name: is taken by the Job at {earlier.file}:{earlier.line}"))
        try:
            found.append(submission(key, job))
        except TimingError as error:
            stop_at_errors(document.error(str(error)))
    return found
