"""Findings as text: wrapped and coloured on a terminal, one line each for editors and grep elsewhere."""

import json
import os
import shutil
import textwrap
from collections.abc import Iterable
from typing import Any, TextIO

import typer
import yaml

from tidegate.cli.manifests.documents import Finding

_COLOURS = {"error": "red", "warning": "yellow"}


def in_file_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (finding.file, finding.line or 0))


def print_findings(findings: Iterable[Finding], stream: TextIO) -> None:
    for finding in findings:
        text = _for_people(finding) if stream.isatty() else _for_tools(finding)
        encoding = stream.encoding or "utf-8"
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def _for_tools(finding: Finding) -> str:
    return inert(f"{finding.place}: {finding.severity}: {finding.text}")


def _for_people(finding: Finding) -> str:
    coloured = not os.environ.get("NO_COLOR")
    severity = typer.style(finding.severity, fg=_COLOURS[finding.severity], bold=True) if coloured else finding.severity
    heading = f"{inert(finding.place)}: {severity}" + (f": {inert(finding.object)}" if finding.object else "")
    width = min(shutil.get_terminal_size().columns, 120) - 4
    lines = textwrap.wrap(inert(finding.message), max(width, 20), break_long_words=False, break_on_hyphens=False)
    return "\n    ".join([heading, *lines])


def print_data(data: dict[str, Any], output: str) -> None:
    text = json.dumps(data, indent=2) if output == "json" else yaml.safe_dump(data, sort_keys=False).rstrip()
    print(text, flush=True)


def inert(text: str) -> str:
    """What users wrote must not drive the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"
