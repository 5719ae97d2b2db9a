"""Keeps Events until there is time to write them, and gives each its name and body."""

import itertools
from collections import OrderedDict

from tidegate.api.fields import Json
from tidegate.api.names import EVENT_PODS_ANNOTATION
from tidegate.api.timestamps import from_seconds
from tidegate.api.writes import Event
from tidegate.lifecycle.conditions import LONGEST_MESSAGE

CAPACITY = 20_000  # beyond this the oldest are dropped
REPEAT_AFTER = 1800.0  # the API server keeps an Event for an hour


class EventRecorder:
    def __init__(self) -> None:
        self._waiting: OrderedDict[str, tuple[Event, float]] = OrderedDict()
        self._serial = itertools.count()

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, event: Event, now: float) -> None:
        # Events of the same second are listed by name, so the name keeps them in order.
        in_order = f"{int(now * 1e6):x}{next(self._serial) % 256:02x}"
        ending = in_order
        if event.topic:  # one name for the topic, so that the Event replaces the last
            ending = f"0.{event.about.uid[:8]}.{event.topic}"
        self._waiting[f"{event.about.name[:200].rstrip('.-')}.{ending}"] = event, now
        if len(self._waiting) > CAPACITY:
            self._waiting.popitem(last=False)

    def pop(self) -> tuple[Event, Json]:
        """Take the oldest Event, and return it with the body to send."""
        name, (event, at) = self._waiting.popitem(last=False)
        kind = event.kind
        about = event.about
        when = from_seconds(at)
        involved = {"apiVersion": kind.api_version, "kind": kind.kind, "name": about.name, "uid": about.uid}
        metadata: Json = {"name": name, "namespace": about.namespace or "default"}
        if event.pods is not None:
            metadata["annotations"] = {EVENT_PODS_ANNOTATION: str(event.pods)}
        return event, {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": metadata,
            "involvedObject": involved | {"namespace": about.namespace},
            "type": "Warning" if event.warning else "Normal",
            "reason": event.reason,
            "message": event.message[:LONGEST_MESSAGE],
            "source": {"component": "tidegate"},
            "firstTimestamp": when,
            "lastTimestamp": when,
            "count": 1,
        }
