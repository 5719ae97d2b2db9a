"""RFC 3339 timestamps, as Kubernetes writes them, to and from seconds since the epoch."""

import contextlib
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache


def to_seconds(text: str) -> float:
    moment = datetime.fromisoformat(text.upper())
    if moment.tzinfo is None:
        raise ValueError(f"the timestamp {text!r} has no time zone")
    return moment.timestamp()


def seconds_of(timestamp: str | None) -> float:
    """The timestamp in seconds. One that is missing or unreadable is long ago."""
    try:
        return to_seconds(timestamp) if timestamp else 0.0
    except ValueError:
        return 0.0


def from_seconds(seconds: float) -> str:
    """The timestamp, rounded down to a whole second as in Kubernetes."""
    return _from_whole_seconds(seconds // 1)


@lru_cache(64)  # a busy controller writes the same second hundreds of times
def _from_whole_seconds(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def latest(values: Iterable[object]) -> float:
    """The latest of the values that are timestamps, in seconds, or 0."""
    found = 0.0
    for value in values:
        with contextlib.suppress(ValueError):
            found = max(found, to_seconds(str(value)))
    return found
