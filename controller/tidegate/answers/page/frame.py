"""What surrounds every view: the namespaces to choose from, and the notes."""

from collections.abc import Sequence
from functools import cached_property

from tidegate.answers.page.query import Query
from tidegate.answers.page.rows import is_named
from tidegate.answers.snapshot import Model
from tidegate.api.fields import Json


class Frame:
    def __init__(self, model: Model, notes: Sequence[str]) -> None:
        self._model = model
        self._notes = list(notes)

    def show(self, _: Query) -> Json:
        return {"namespaces": self._namespaces, "notes": self._notes}

    @cached_property
    def _namespaces(self) -> list[str]:
        """The namespaces that have a LocalQueue, or a Job in sight."""
        model = self._model
        found = {queue.metadata.namespace for queue in model.catalog.local_queues.values()}
        for key, record in model.records.items():
            namespace, _, _ = key.partition("/")
            if namespace not in found and record.contribution and is_named(model.name(key)):
                found.add(namespace)
        return sorted(found)
