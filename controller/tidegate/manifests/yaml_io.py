"""Parses a YAML or JSON document as kubectl does, and writes YAML that kubectl reads back unchanged.

The data is built from libyaml's events, not by PyYAML's loader. That gives every field a line, bounds nesting and
aliases before they cost anything, and is several times quicker.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from tidegate.api.fields import Json
from tidegate.manifests.documents import Lines

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 100_000

_TOO_DEEP = f"nested too deeply: the limit is {MAX_DEPTH} levels"
_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# YAML 1.1, which kubectl speaks.
_WORDS = (
    dict.fromkeys(("", "~", "null", "Null", "NULL"))
    | dict.fromkeys(("true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON"), True)
    | dict.fromkeys(("false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF"), False)
)
_INTEGER = re.compile(r"[-+]?(?:0x[0-9a-fA-F]{1,16}|0o?[0-7]{1,22}|0|[1-9](?:_?[0-9]){0,30})")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,2})?")


class _Quoted(str):
    """Text that was in quotes and has a `$`. It is written in quotes, so that it stays text after envsubst."""


class SyntaxFault(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class Parsed(NamedTuple):
    value: Any  # None for an empty document
    line: int  # on which it starts
    lines: Lines  # of its parts


class _Anchor(NamedTuple):
    value: Any
    size: int  # the number of values in it
    height: int


def parse_document(text: str, first_line: int) -> Parsed:
    """Parse one document, whose text starts on `first_line` of its file."""
    try:
        return _Builder(iter(_PARSER(text).get_event, None), first_line).document()
    except yaml.MarkedYAMLError as error:
        line = min(error.problem_mark.line if error.problem_mark else 0, text.rstrip().count("\n"))
        if "nesting" in str(error.problem):  # libyaml reads ahead, and can meet its own, higher limit first
            raise SyntaxFault(first_line + line, _TOO_DEEP) from None
        tabbed = text.split("\n")[line].lstrip(" ").startswith("\t")
        cause = "a tab is used to indent, and only spaces may be" if tabbed else error.problem
        raise SyntaxFault(first_line + line, f"not valid YAML or JSON: {cause}") from None
    except yaml.reader.ReaderError as error:
        line = first_line + text[: text.find(chr(error.character))].count("\n")
        raise SyntaxFault(line, f"not valid YAML or JSON: it holds the character {chr(error.character)!r}") from None


class _Builder:
    def __init__(self, events: Iterator[Any], first_line: int) -> None:
        self._events = events
        self._first_line = first_line
        self._lines: Lines = {}
        self._anchors: dict[str, _Anchor] = {}
        self._values = 0
        self._aliased_values = 0
        self._deepest = 0

    def document(self) -> Parsed:
        roots = []
        for event in self._events:  # to the end, so that a fault after the value is found too
            if isinstance(event, yaml.NodeEvent):
                roots.append(Parsed(self._value(event, 0), self._line(event), self._lines))
        if not roots:
            return Parsed(None, self._first_line, self._lines)
        return roots[0]

    def _line(self, event: Any) -> int:
        return self._first_line + int(event.start_mark.line)

    def _value(self, event: Any, depth: int) -> Any:
        if event.anchor is None:
            return self._build(event, depth)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        # Measure the anchored value, so that each alias of it can be counted against the limits.
        values_before = self._values
        deepest_before = self._deepest
        self._deepest = depth
        value = self._build(event, depth)
        self._anchors[event.anchor] = _Anchor(value, self._values - values_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _build(self, event: Any, depth: int) -> Any:
        self._values += 1
        if isinstance(event, yaml.ScalarEvent):
            typed, _ = event.implicit  # true if it has no quotes
            if event.tag:
                typed = event.tag.endswith(("int", "float", "bool", "null"))
            return _typed(event.value) if typed else _text(event)
        self._descend(event, depth + 1)
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(depth + 1)
        return self._sequence(depth + 1)

    def _descend(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise SyntaxFault(self._line(event), _TOO_DEEP)
        self._deepest = max(self._deepest, depth)

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise SyntaxFault(self._line(event), f"the alias *{event.anchor} has no complete anchor before it")
        value, count, height = self._anchors[event.anchor]
        self._descend(event, depth + height)
        self._values += count
        self._aliased_values += count
        if self._aliased_values > MAX_ALIASED_VALUES:
            raise SyntaxFault(self._line(event), f"aliases expand too far: the limit is {MAX_ALIASED_VALUES:,} values")
        return value

    def _sequence(self, depth: int) -> list[Any]:
        items: list[Any] = []
        lines: dict[str | int, int] = {}
        for event in self._events:
            if isinstance(event, yaml.SequenceEndEvent):
                break
            lines[len(items)] = self._line(event)
            items.append(self._value(event, depth))
        self._lines[id(items)] = lines
        return items

    def _mapping(self, depth: int) -> Json:
        fields: Json = {}
        lines: dict[str | int, int] = {}
        events = self._events
        first_line = self._first_line
        # Most of the time of a large file is spent in this loop, so plain scalars are dealt with in place.
        for event in events:
            kind = type(event)
            if kind is yaml.MappingEndEvent:
                break
            if kind is yaml.ScalarEvent and event.anchor is None:
                key = sys.intern(event.value)  # the same few keys are much of a large file
            else:
                key = self._key(event, depth)
            line = first_line + event.start_mark.line
            if key in lines:
                hint = "; is a '---' missing between two objects?" if depth == 1 else ""
                raise SyntaxFault(line, f"{key!r} is given twice, first on line {lines[key]}{hint}")
            lines[key] = line
            inner = next(events)
            if type(inner) is yaml.ScalarEvent and inner.anchor is None and inner.tag is None:
                self._values += 1
                fields[key] = _typed(inner.value) if inner.implicit[0] else _text(inner)
            else:
                fields[key] = self._value(inner, depth)
        if "<<" in fields:
            fields = _merged(fields.pop("<<"), lines["<<"]) | fields
        # To Kubernetes, a null is a field left out.
        if None in fields.values():
            fields = {key: value for key, value in fields.items() if value is not None}
        self._lines[id(fields)] = lines
        return fields

    def _key(self, event: Any, depth: int) -> str:
        key = self._value(event, depth)
        if not isinstance(key, str):
            raise SyntaxFault(self._line(event), "a key must be text; is this a {{ template }} that was not rendered?")
        return key


def _merged(sources: Any, line: int) -> Json:
    sources = sources if isinstance(sources, list) else [sources]
    if not all(isinstance(source, dict) for source in sources):
        raise SyntaxFault(line, "only mappings can be merged with '<<'")
    return {key: value for source in reversed(sources) for key, value in source.items()}


def _text(event: Any) -> str:
    if "$" in event.value and event.style in ("'", '"'):
        return _Quoted(event.value)
    return str(event.value)


@lru_cache(maxsize=4096)
def _typed(text: str) -> Any:
    """The value of a scalar without quotes. Dates stay text, as do numbers too long for any field."""
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        digits = text.lstrip("+-")
        return int(text, 8 if digits.startswith("0") and digits.isdecimal() else 0)
    if _DECIMAL.fullmatch(text):
        number = float(text)
        return int(number) if number.is_integer() else number
    return text


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None
        if isinstance(text, _Quoted):
            style = '"'
        elif "\n" in text:
            style = "|"
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), style)


for _type in (str, _Quoted):
    _Dumper.add_representer(_type, _Dumper.represent_text)

# Strings that PyYAML would leave bare, although kubectl takes them for numbers or booleans.
_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"([-+]?[0-9.]+([eE][-+]?[0-9]+)?|0o[0-7]+|[yYnN])$"), None
)


def to_yaml(manifests: Iterable[Json]) -> str:
    return yaml.dump_all(manifests, Dumper=_Dumper, sort_keys=False, width=120)


def quote_fractions(value: Any) -> Any:
    """A copy with each fraction as text, which is how the API server takes a quantity. No part of it is shared."""
    if isinstance(value, dict):
        return {key: quote_fractions(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(quote_fractions, value))
    return str(value) if isinstance(value, float) else value
