"""Paths into JSON data, such as `spec.runPolicy.suspend` or `metadata.annotations[ray.io/ft-enabled]`."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

Path = tuple[str | int, ...]

EVERY = "*"
_STEP = re.compile(r"([-\w]+|\*)|\[([^\[\]]+)\]")
_PATH = re.compile(r"[-\w]+(\.([-\w]+|\*)|\[[^\[\]]+\])*")


@cache
def parse_path(text: str) -> Path:
    """The steps of a path. A number in brackets is an index, and the empty path has no step."""
    if text and not _PATH.fullmatch(text):
        raise ValueError(f"{text!r} is not a path such as spec.runPolicy.suspend or metadata.labels[example.com/team]")
    steps: list[str | int] = []
    for dotted, bracketed in _STEP.findall(text):
        if bracketed.isdecimal():
            steps.append(int(bracketed))
        else:
            steps.append(dotted or bracketed)
    return tuple(steps)


def values_at(data: Any, path: Path) -> Iterator[Any]:
    """The values that the path leads to. The step `*` leads to every item of a list or map."""
    if data is None:
        return
    if not path:
        yield data
        return
    for child in _children(data, path[0]):
        yield from values_at(child, path[1:])


def _children(data: Any, step: str | int) -> list[Any]:
    """The values that one step leads to."""
    if isinstance(data, dict):
        return list(data.values()) if step == EVERY else [data.get(step)]
    if isinstance(data, list) and step == EVERY:
        return data
    if isinstance(data, list) and isinstance(step, int):
        return data[step : step + 1]
    return []


def value_at(data: Any, path: Path) -> Any:
    """The first value that the path leads to, or None."""
    return next(values_at(data, path), None)


def with_value(data: Any, path: Path, value: Any) -> Any:
    """A copy of the data with this value at the path. Missing maps are made, and what is not changed is shared."""
    if not path:
        return value
    step = path[0]
    if isinstance(data, list) and isinstance(step, int):
        return [with_value(item, path[1:], value) if n == step else item for n, item in enumerate(data)]
    if not isinstance(data, dict):
        data = {}
    return data | {step: with_value(data.get(step), path[1:], value)}


def pointer(path: Path) -> str:
    """The path as a JSON patch writes it."""
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in path)
