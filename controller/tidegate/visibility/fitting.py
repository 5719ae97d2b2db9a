"""Reads the manifests that are the body of a `fit`, and sends them to a dry run."""

from collections.abc import Iterator

from tidegate.answers.fit import DryRun
from tidegate.answers.snapshot import Snapshot
from tidegate.api.kinds import BY_MODEL
from tidegate.api.visibility.questions import FIT, GROUP
from tidegate.api.visibility.why import Fit
from tidegate.errors import CommandError, HiddenError
from tidegate.integrations.frameworks import Frameworks
from tidegate.manifests.documents import Document, Finding
from tidegate.manifests.files import as_text, split_documents
from tidegate.manifests.objects import load_all
from tidegate.state.rehearsal import Rehearsal

MOST_JOBS = 500


class TooLargeError(Exception):
    """The question is too much work for the controller. A command can still work it out alone."""


def try_manifests(body: bytes, snapshot: Snapshot, rehearsal: Rehearsal | None) -> tuple[Fit, list[str]]:
    """Return what would become of each job, and notes. The rehearsal, if there is one, keeps the jobs."""
    frameworks = Frameworks(snapshot.configuration.integrations)
    findings: list[Finding] = []
    documents = list(_documents(body, findings))
    objects = [obj for _, obj in load_all(documents, findings, snapshot.namespace, frameworks)]
    jobs = [obj for obj in objects if type(obj) in frameworks.by_model]
    if not jobs:
        raise CommandError("there is no batch/v1 Job among the manifests, nor any other queued kind")
    _check_namespaces(sorted({job.metadata.namespace for job in jobs}), snapshot)

    if rehearsal and len(jobs) > MOST_JOBS:
        raise TooLargeError(f"the controller tries at most {MOST_JOBS} Jobs at once")

    dry_run = DryRun(snapshot, rehearsal)
    stored = {(type(obj), obj.metadata.key) for obj in snapshot.objects}
    notes = []
    for job in jobs:
        key = job.metadata.key
        if (type(job), key) in stored or dry_run.rehearsal.has(BY_MODEL[type(job)], key):
            notes.append(f"{type(job).__name__} {key} exists already; the answer is for a second one beside it.")
    return Fit(jobs=tuple(dry_run.send(objects))), notes


def _documents(body: bytes, findings: list[Finding]) -> Iterator[Document]:
    """Yield the manifests. They may come as they are, or as the `spec.objects` of a Fit."""
    try:
        text = as_text(body)
    except UnicodeDecodeError:
        raise CommandError("the manifests are not UTF-8 or UTF-16 text") from None
    for document in split_documents("the request", text, findings.append):
        if (document.group, document.kind) != (GROUP, FIT.kind):
            yield document
            continue
        objects = document.get("spec", "objects")
        if not isinstance(objects, list) or not all(isinstance(each, dict) for each in objects):
            raise CommandError("spec.objects: must be a list of manifests")
        yield from (Document(document.file, document.line, each, document.lines) for each in objects)


def _check_namespaces(homes: list[str], snapshot: Snapshot) -> None:
    if homes == [snapshot.namespace]:
        return
    if snapshot.visibility != "cluster" or not all(map(snapshot.shows, homes)):
        raise HiddenError(f"you may not read the whole cluster, so ask in each of {', '.join(homes)} about its own")
