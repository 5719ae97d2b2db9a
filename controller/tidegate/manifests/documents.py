"""A manifest with its place in a file, and what is found wrong with it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, Literal

from tidegate.api import v1beta1
from tidegate.api.fields import Json
from tidegate.errors import CommandError

Severity = Literal["error", "warning"]

# For each mapping and list of a document, by its id(): the line of each key or index.
Lines = dict[int, dict[str | int, int]]

NOT_AN_OBJECT = "is not a Kubernetes object, which has an apiVersion and a kind"

_STEP = re.compile(r"\[([^\]]*)\]|([^.\[]+)")


@dataclass(frozen=True, slots=True)
class Finding:
    file: str
    line: int | None
    message: str
    severity: Severity = "error"
    object: str = ""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    @property
    def text(self) -> str:
        return f"{self.object}: {self.message}" if self.object else self.message


Report = Callable[[Finding], None]


def in_file_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (finding.file, finding.line or 0))


def stop_at_errors(finding: Finding) -> None:
    if finding.severity == "error":
        raise CommandError(f"{finding.place}: {finding.text}")


@dataclass(frozen=True, slots=True)
class Document:
    file: str
    line: int
    data: Json
    lines: Lines

    @property
    def api_version(self) -> str:
        return str(self.data.get("apiVersion", ""))

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def kind(self) -> str:
        return str(self.data.get("kind", ""))

    @property
    def name(self) -> str:
        return str(self.get("metadata", "name") or self.get("metadata", "generateName") or "")

    @property
    def title(self) -> str:
        namespace = self.get("metadata", "namespace")
        return f"{self.kind} {namespace}/{self.name}" if namespace else f"{self.kind} {self.name}".strip()

    def get(self, *keys: str) -> Any:
        """The value under these keys, or None, whatever the shape of the data."""
        value: Any = self.data
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def line_of(self, path: str) -> int:
        """The line of a field such as spec.podSets[0].count or, if it is not there, of the nearest one around it."""
        line = self.line
        value: Any = self.data
        for bracketed, dotted in _STEP.findall(path):
            step = bracketed or dotted
            if isinstance(value, list) and bracketed.isdecimal():
                step = int(bracketed)
            try:
                step_line = self.lines[id(value)][step]
                value = value[step]
                line = step_line
            except (LookupError, TypeError):
                break
        return line

    def error(self, message: str) -> Finding:
        """An error about this document, on the line of the field if the message starts with "field.path: "."""
        return self.finding(message, "error")

    def warning(self, message: str) -> Finding:
        return self.finding(message, "warning")

    def finding(self, message: str, severity: Severity, field: str = "") -> Finding:
        if self.api_version == v1beta1.API_VERSION:
            message = v1beta1.in_old_terms(message, self.data)
        return Finding(self.file, self.line_of(field or message.partition(": ")[0]), message, severity, self.title)

    @property
    def is_kustomization(self) -> bool:
        """Whether it is for kustomize, in whose own file the apiVersion is optional."""
        return self.group == "kustomize.config.k8s.io" or (
            not self.kind and PurePath(self.file).stem == "kustomization"
        )
