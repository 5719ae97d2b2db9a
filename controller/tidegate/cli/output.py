"""Prints data as JSON or YAML."""

import json
import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any

import yaml

_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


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
