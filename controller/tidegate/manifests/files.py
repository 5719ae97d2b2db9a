"""Splits files, folders and standard input into documents."""

import gc
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

from tidegate.manifests.documents import NOT_AN_OBJECT, Document, Finding, Lines, Report, stop_at_errors
from tidegate.manifests.yaml_io import SyntaxFault, parse_document

MAX_FILE_MIB = 64
SUFFIXES = (".yaml", ".yml", ".json")

_STDIN = "-"
_YAML_DOCUMENT_START = re.compile(r"^(?:%.*\n){0,9}\ufeff?---(?=\s|\Z)", re.MULTILINE)
_NOT_SPACE = re.compile(r"\S")
_SURROGATE_PAIR = re.compile(r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.IGNORECASE)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the garbage collector, which only slows down reading: that makes millions of objects and no cycles."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@collector_paused()
def read_manifests(paths: Sequence[Path | str], report: Report = stop_at_errors) -> list[Document]:
    """Every object in the files, Lists unpacked. What cannot be read is reported, and the rest is still read."""
    return [document for file, text in read_texts(paths, report) for document in split_documents(file, text, report)]


def read_texts(paths: Sequence[Path | str], report: Report = stop_at_errors) -> Iterator[tuple[str, str]]:
    """The name and the text of each file that can be read."""
    for path in dict.fromkeys(file for given in paths for file in _files(Path(given), report)):
        name = "<stdin>" if str(path) == _STDIN else str(path)
        try:
            yield name, _text(path)
        except OSError as error:
            report(Finding(name, None, error.strerror or str(error)))
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            report(Finding(name, line, "is not UTF-8 or UTF-16 text; save it as UTF-8"))


def _files(path: Path, report: Report) -> list[Path]:
    if str(path) == _STDIN or not os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it never raises
        return [path]
    found = sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in SUFFIXES
        and not os.path.isdir(file)  # noqa: PTH112
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )
    if not found:
        report(Finding(str(path), None, f"the folder has no {', '.join(SUFFIXES)} files"))
    return found


def _text(path: Path) -> str:
    limit = MAX_FILE_MIB * 2**20
    if str(path) == _STDIN:
        raw = sys.stdin.buffer.read(limit + 1)
    else:
        with path.open("rb") as file:
            raw = file.read(limit + 1)
    if len(raw) > limit:
        raise OSError(f"is too large: the limit is {MAX_FILE_MIB} MiB")
    return as_text(raw)


def as_text(raw: bytes) -> str:
    return raw.decode(json.detect_encoding(raw)).replace("\r\n", "\n").replace("\r", "\n")


def split_documents(file: str, text: str, report: Report) -> Iterator[Document]:
    # Each piece is parsed by itself, so that a fault in one does not hide the others.
    for piece, first_line in pieces(text):
        try:
            yield from _objects(file, *parse_document(piece, first_line), report)
        except SyntaxFault as fault:
            report(Finding(file, fault.line, str(fault)))


def pieces(text: str) -> Iterator[tuple[str, int]]:
    """The text of each YAML document or JSON value, and the line on which it starts."""
    first_line = 1
    for piece in _json_pieces(text) or _yaml_pieces(text):
        yield piece, first_line
        first_line += piece.count("\n")


def _yaml_pieces(text: str) -> list[str]:
    starts = [match.start() for match in _YAML_DOCUMENT_START.finditer(text)]
    return [text[start:end] for start, end in pairwise([0, *starts, len(text)])]


def _json_pieces(text: str) -> list[str]:
    """JSON values that follow each other, as jq writes them, or nothing if the text is anything else."""
    decoder = json.JSONDecoder()
    ends = [0]
    try:
        while start := _NOT_SPACE.search(text, ends[-1]):
            _value, end = decoder.raw_decode(text, start.start())
            ends.append(end)
    except (ValueError, RecursionError):
        return []
    return [_as_yaml(text[start:end]) for start, end in pairwise(ends)]


def _as_yaml(json_text: str) -> str:
    """Rewrite the two things that JSON allows and YAML does not: escaped surrogate pairs, and tabs that indent."""
    return _SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), json_text).replace("\t", " ")


def _objects(file: str, value: Any, line: int, lines: Lines, report: Report) -> Iterator[Document]:
    if isinstance(value, dict) and str(value.get("kind")).endswith("List") and "spec" not in value:
        value = _items(value, value.get("items", []))
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _objects(file, item, lines.get(id(value), {}).get(index, line), lines, report)
    elif isinstance(value, dict) and value:
        yield Document(file, line, value, lines)
    elif value not in (None, {}):
        report(Finding(file, line, NOT_AN_OBJECT))


def _items(container: dict[str, Any], items: Any) -> Any:
    """The items of a list, each with its kind, which the API server leaves out in a JobList and the like."""
    if container["kind"] != "List" and isinstance(items, list):
        for item in items:
            if isinstance(item, dict):
                item.setdefault("apiVersion", container.get("apiVersion", ""))
                item.setdefault("kind", str(container["kind"]).removesuffix("List"))
    return items
