"""Events that wait for their turn to be written."""

import itertools
from collections import OrderedDict

from tidegate.api.timestamps import from_seconds
from tidegate.lifecycle.conditions import LONGEST_MESSAGE
from tidegate.lifecycle.writes import Json, Notice

CAPACITY = 20_000  # beyond this the oldest are dropped
RETELL_AFTER = 1800.0  # the API server keeps an Event for an hour


class Notices:
    def __init__(self) -> None:
        self._waiting: OrderedDict[str, tuple[Notice, float]] = OrderedDict()
        self._serial = itertools.count()

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, notice: Notice, now: float) -> None:
        # Events of the same second are listed by name, so the name keeps them in order.
        ending = (
            f"0.{notice.about.uid[:8]}.{notice.topic}"
            if notice.topic
            else f"{int(now * 1e6):x}{next(self._serial) % 256:02x}"
        )
        self._waiting[f"{notice.about.name[:200].rstrip('.-')}.{ending}"] = notice, now
        if len(self._waiting) > CAPACITY:
            self._waiting.popitem(last=False)

    def pop(self) -> tuple[Notice, Json]:
        """The oldest, with its Event."""
        name, (notice, at) = self._waiting.popitem(last=False)
        kind, about, when = notice.kind, notice.about, from_seconds(at)
        involved = {"apiVersion": kind.api_version, "kind": kind.kind, "name": about.name, "uid": about.uid}
        return notice, {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": name, "namespace": about.namespace or "default"},
            "involvedObject": involved | {"namespace": about.namespace},
            "type": "Warning" if notice.warning else "Normal",
            "reason": notice.reason,
            "message": notice.message[:LONGEST_MESSAGE],
            "source": {"component": "tidegate"},
            "firstTimestamp": when,
            "lastTimestamp": when,
            "count": 1,
        }
