"""Prints findings and data. A finding is wrapped and coloured on a terminal, and one line elsewhere."""

import json
import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, TextIO

import typer
import yaml

from tidegate.manifests.documents import Finding

_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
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


def print_data(data: dict[str, Any], output: str) -> None:
    """Print it piece by piece, since the whole text of a long simulation would take more memory than its data."""
    if output == "json":
        json.dump(data, sys.stdout, indent=2)
        print()
    else:
        start = yaml.StreamStartEvent(), yaml.DocumentStartEvent()
        end = yaml.DocumentEndEvent(), yaml.StreamEndEvent()
        yaml.emit(chain(start, _yaml_events(data, yaml.SafeDumper(sys.stdout)), end), sys.stdout, _DUMPER)
    sys.stdout.flush()


def _yaml_events(value: Any, dumper: Any) -> Iterator[yaml.Event]:
    """What `yaml.dump` would emit, without first making a node of every value."""
    if isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, implicit=True)
        for part in chain.from_iterable(value.items()):
            yield from _yaml_events(part, dumper)
        yield yaml.MappingEndEvent()
    elif isinstance(value, list | tuple):
        yield yaml.SequenceStartEvent(None, None, implicit=True)
        for item in value:
            yield from _yaml_events(item, dumper)
        yield yaml.SequenceEndEvent()
    else:
        node = dumper.represent_data(value)
        reads_back_unquoted = dumper.resolve(yaml.ScalarNode, node.value, (True, False)) == node.tag
        yield yaml.ScalarEvent(None, node.tag, (reads_back_unquoted, isinstance(value, str)), node.value)


def inert(text: str) -> str:
    """Escape control characters, so that what users wrote cannot drive the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"
