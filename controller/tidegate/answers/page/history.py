"""Merges a Job's Events into its view."""

from tidegate.api.fields import Json
from tidegate.lifecycle.conditions import seconds_of


def with_history(job: Json, events: list[Json] | None) -> Json:
    """Return the job view with its `history`. `events` is None if they cannot be read."""
    if events is None:
        return job | {"history": None}
    turns = [event | {"ago": max(0, job["now"] - seconds_of(event["time"]))} for event in events]
    if job["row"] and job["row"]["state"] == "stalled":
        _undo_last_size(turns)
    return job | {"history": turns}


def _undo_last_size(events: list[Json]) -> None:
    """Keep a stop that has not happened out of the chart."""
    sized = [event for event in events if event["pods"] is not None]
    if sized:
        sized[-1]["pods"] = None
