"""Prints findings and data. A finding is wrapped and coloured on a terminal, and one line elsewhere."""

import json
import os
import shutil
import textwrap
from collections.abc import Iterable
from typing import Any, TextIO

import typer
import yaml

from tidegate.manifests.documents import Finding

_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_COLOURS = {"error": "red", "warning": "yellow"}


def print_findings(findings: Iterable[Finding], stream: TextIO) -> None:
    for finding in findings:
        text = _wrapped(finding) if stream.isatty() else inert(f"{finding.place}: {finding.severity}: {finding.text}")
        encoding = stream.encoding or "utf-8"
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def _wrapped(finding: Finding) -> str:
    coloured = not os.environ.get("NO_COLOR")
    severity = typer.style(finding.severity, fg=_COLOURS[finding.severity], bold=True) if coloured else finding.severity
    heading = f"{inert(finding.place)}: {severity}" + (f": {inert(finding.object)}" if finding.object else "")
    width = min(shutil.get_terminal_size().columns, 120) - 4
    lines = textwrap.wrap(inert(finding.message), max(width, 20), break_long_words=False, break_on_hyphens=False)
    return "\n    ".join([heading, *lines])


def print_data(data: dict[str, Any], output: str) -> None:
    text = json.dumps(data, indent=2) if output == "json" else yaml.dump(data, Dumper=_DUMPER, sort_keys=False).rstrip()
    print(text, flush=True)


def inert(text: str) -> str:
    """Escape control characters, so that what users wrote cannot drive the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"
