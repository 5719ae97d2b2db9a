"""`tidegate check`."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from tidegate.api import names
from tidegate.api.advice import Known, warnings
from tidegate.api.job import Job
from tidegate.api.meta import Object
from tidegate.api.validation import faults
from tidegate.cli.cross_checks import Collection, cross_findings
from tidegate.cli.errors import CommandError
from tidegate.cli.manifests import Document, Finding, load, read_manifests
from tidegate.cli.manifests.printing import counted, in_file_order, print_data, print_findings
from tidegate.lifecycle.job_rules import creation_faults
from tidegate.state.advice import never_fits
from tidegate.state.cluster import ClusterState


def command(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE", readable=False, help="Files, folders, or - for standard input.")
    ],
    namespace: Annotated[
        str, typer.Option("--namespace", "-n", help="The namespace of objects that name none.")
    ] = "default",
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    output: Annotated[
        Literal["json", "yaml"] | None, typer.Option("--output", "-o", help="Print the findings as data.")
    ] = None,
) -> None:
    """Find the faults in manifests before applying them, with no cluster.

    Errors would be refused, or would stop a queue. Warnings are likely mistakes. The exit status is 1 if there are
    errors.
    """
    findings, checked, skipped = check(files, namespace)
    errors = sum(finding.severity == "error" for finding in findings)
    if output:
        data = {"checked": checked, "skipped": skipped, "findings": [asdict(finding) for finding in findings]}
        print_data(data, output)
    else:
        print_findings(findings, sys.stdout)
        others = f", skipped {skipped}" if skipped else ""
        tally = f"{counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')}"
        print(f"Checked {counted(checked, 'object')}{others}: {tally}.")
    if errors or (strict and findings):
        raise typer.Exit(1)


def check(files: Sequence[Path | str], namespace: str = "default") -> tuple[list[Finding], int, int]:
    """The findings, the number of objects that were checked, and the number of other kinds."""
    findings: list[Finding] = []
    documents = [_job_of_cron_job(document) for document in read_manifests(files, findings.append)]
    if not documents and not findings:
        raise CommandError(f"there are no objects in {', '.join(map(str, files))}")
    loaded, skipped = [], 0
    for document in documents:
        before = len(findings)
        if obj := load(document, findings.append, namespace):
            loaded.append((document, obj))
        elif len(findings) == before:
            skipped += 1
            findings += _unqueued_kind_findings(document)
    objects = Collection(loaded, documents)
    known, state = objects.known(namespace), objects.empty_cluster()
    for document, obj in loaded:
        findings += _object_findings(document, obj, known, state)
    findings += cross_findings(objects)
    return in_file_order(findings), len(documents) - skipped, skipped


def _object_findings(document: Document, obj: Object, known: Known, state: ClusterState) -> Iterator[Finding]:
    yield from map(document.error, faults(obj))
    if isinstance(obj, Job) and names.QUEUE_LABEL in obj.metadata.labels:
        refusals = creation_faults(obj)
        yield from map(document.error, refusals) if refusals else map(document.warning, never_fits(obj, state))
    yield from map(document.warning, warnings(obj, known))


def _job_of_cron_job(document: Document) -> Document:
    """A CronJob is checked as the Job that it makes."""
    template = document.get("spec", "jobTemplate")
    if (document.api_version, document.kind) != ("batch/v1", "CronJob") or not isinstance(template, dict):
        return document
    own = template.get("metadata", {})
    identity = {"generateName": f"{document.name}-", "namespace": document.get("metadata", "namespace") or ""}
    metadata = own | identity if isinstance(own, dict) else own
    data = template | {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata}
    lines = document.lines | {id(data): document.lines[id(template)], id(metadata): document.lines.get(id(own), {})}
    return Document(document.file, document.line_of("spec.jobTemplate"), data, lines)


def _unqueued_kind_findings(document: Document) -> Iterator[Finding]:
    if document.get("metadata", "labels", names.QUEUE_LABEL):
        cause = f"Tidegate queues only batch/v1 Jobs, so this {document.kind} can run outside every quota"
        yield document.warning(f"metadata.labels[{names.QUEUE_LABEL}]: {cause}")
