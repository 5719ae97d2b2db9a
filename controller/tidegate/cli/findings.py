"""Prints findings. One is wrapped and coloured on a terminal, and one line elsewhere."""

import os
import shutil
import textwrap
from collections.abc import Iterable
from typing import TextIO

import typer

from tidegate.manifests.documents import Finding
from tidegate.text import inert

_COLOURS = {"error": "red", "warning": "yellow"}


def print_findings(findings: Iterable[Finding], stream: TextIO) -> None:
    for finding in findings:
        text = _wrapped(finding) if stream.isatty() else _on_one_line(finding)
        encoding = stream.encoding or "utf-8"
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def _on_one_line(finding: Finding) -> str:
    return inert(f"{finding.place}: {finding.severity}: {finding.text}")


def _wrapped(finding: Finding) -> str:
    severity: str = finding.severity
    if not os.environ.get("NO_COLOR"):
        severity = typer.style(severity, fg=_COLOURS[severity], bold=True)
    heading = f"{inert(finding.place)}: {severity}"
    if finding.object:
        heading += f": {inert(finding.object)}"
    width = min(shutil.get_terminal_size().columns, 120) - 4
    lines = textwrap.wrap(inert(finding.message), max(width, 20), break_long_words=False, break_on_hyphens=False)
    return "\n    ".join([heading, *lines])
