"""Merges a Job's Events into its view.

No Event tells of a Job's end, or of the pods that it gives back as its completions run out. Those come from the view.
"""

from tidegate.api.fields import Json
from tidegate.api.timestamps import seconds_of
from tidegate.scheduling import pods_text


def with_history(job: Json, events: list[Json] | None) -> Json:
    """Return the job view with its `history`: each turn, oldest first, with the size after it as `pods`.

    `events` are as `kube.events` reads them. If they are None, since they cannot be read, so is the history.
    """
    if events is None:
        return job | {"history": None}
    turns = [dict(event) for event in events]
    if job["row"] and job["row"]["state"] == "stalled":
        _undo_last_size(turns)
    if job["end"]:
        _add_end(turns, job["end"])
    elif job["charge"]:
        _add_charge(turns, job["charge"])
    turns.sort(key=_seconds)
    for turn in turns:
        turn["ago"] = max(0, job["now"] - _seconds(turn))
    return job | {"history": turns}


def _seconds(turn: Json) -> float:
    return seconds_of(turn["time"])


def _last_sized(turns: list[Json]) -> Json | None:
    return next((turn for turn in reversed(turns) if turn["pods"] is not None), None)


def _undo_last_size(turns: list[Json]) -> None:
    """Keep a stop that has not happened out of the chart."""
    last = _last_sized(turns)
    if last:
        last["pods"] = None


def _add_end(turns: list[Json], end: Json) -> None:
    last = _last_sized(turns) or end
    time = max(end["time"], last["time"], key=seconds_of)  # two clocks wrote these
    turns.append({"time": time, "reason": "Ended", "message": end["message"], "pods": 0})


def _add_charge(turns: list[Json], charge: Json) -> None:
    """Add the present size, if it fell after the last Event, or if Kubernetes has dropped the Events."""
    pods = charge["pods"]
    last = _last_sized(turns)
    if last is None:
        if not pods:
            return
        message = f"Has had {pods_text(pods)} since then"
    elif pods < last["pods"] and seconds_of(charge["since"]) >= _seconds(last):
        message = f"Down to {pods_text(pods)}" if pods else "Gave its quota back"
    else:
        return
    turns.append({"time": charge["since"], "reason": "Resized", "message": message, "pods": pods})
