"""Manifests as people save them, read into documents and models that remember their file and line."""

from collections.abc import Sequence
from pathlib import Path

from tidegate.api.meta import Object
from tidegate.api.validation import faults
from tidegate.cli.errors import CommandError
from tidegate.cli.manifests.documents import Document, Finding
from tidegate.cli.manifests.files import collector_paused, read_manifests
from tidegate.cli.manifests.objects import load

__all__ = ["Document", "Finding", "load", "read_manifests", "read_objects"]


@collector_paused()
def read_objects(paths: Sequence[Path | str], namespace: str = "default") -> list[tuple[Document, Object]]:
    """The objects of the kinds that Tidegate knows, for commands that cannot go on if any is faulty."""
    findings: list[Finding] = []
    objects = []
    for document in read_manifests(paths, findings.append):
        if obj := load(document, findings.append, namespace):
            findings += map(document.error, faults(obj))
            objects.append((document, obj))
    errors = [finding for finding in findings if finding.severity == "error"]
    if errors:
        more = f" (and {len(errors) - 1} more; `tidegate check` lists them)" if len(errors) > 1 else ""
        raise CommandError(f"{errors[0].place}: {errors[0].text}{more}")
    return objects
