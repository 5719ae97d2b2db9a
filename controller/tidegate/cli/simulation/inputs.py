"""Files to the objects, Jobs and settings of a simulation."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from tidegate.answers.simulation.submission import Submission, TimingError, submission
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.configuration import Configuration
from tidegate.api.job import Job
from tidegate.api.meta import Object
from tidegate.api.workload import Workload
from tidegate.cli.errors import CommandError
from tidegate.cli.manifests import Document, read_objects
from tidegate.cli.manifests.documents import stop_at_errors
from tidegate.cli.manifests.printing import counted
from tidegate.runtime.configuration import ConfigurationError, read_configuration


def configuration(path: Path | None) -> Configuration:
    try:
        return read_configuration(path)
    except ConfigurationError as error:
        raise CommandError(str(error)) from None


def read(files: Sequence[Path], namespace: str) -> tuple[list[Object], list[Submission], list[str]]:
    """What operators set up, the Jobs, and notes on what was left out."""
    loaded = read_objects(files, namespace)
    objects = [obj for _, obj in loaded if not isinstance(obj, Job | Workload)]
    jobs = _submissions((document, obj) for document, obj in loaded if isinstance(obj, Job))
    if not jobs:
        raise CommandError("the files have no Jobs to play")
    if not any(isinstance(obj, ClusterQueue) for obj in objects):
        raise CommandError("the files have no ClusterQueue; give the queues' manifests along with the Jobs")
    workloads = len(loaded) - len(objects) - len(jobs)
    return objects, jobs, [f"Left out {counted(workloads, 'Workload')}: only Jobs are played."] if workloads else []


def other_queues(path: Path, namespace: str) -> list[Object]:
    objects = [obj for _, obj in read_objects([path], namespace) if not isinstance(obj, Job | Workload)]
    if not objects:
        raise CommandError(f"{path}: there are no queues in it to compare with")
    return objects


def _submissions(jobs: Iterable[tuple[Document, Job]]) -> list[Submission]:
    found: list[Submission] = []
    first: dict[str, Document] = {}
    for number, (document, job) in enumerate(jobs, start=1):
        metadata = job.metadata
        key = metadata.key if metadata.name else f"{metadata.namespace}/{metadata.generate_name}#{number}"
        if (earlier := first.setdefault(key, document)) is not document:
            stop_at_errors(document.error(f"metadata.name: is taken by the Job at {earlier.file}:{earlier.line}"))
        try:
            found.append(submission(key, job))
        except TimingError as error:
            stop_at_errors(document.error(str(error)))
    return found
