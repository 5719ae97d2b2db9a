"""What surrounds every view: the namespaces to choose from, and the notes."""

from collections.abc import Sequence
from functools import cached_property

from tidegate.answers.query import Query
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
        """The namespaces in sight that have a LocalQueue or a Job."""
        model = self._model
        with_queues = {queue.metadata.namespace for queue in model.catalog.local_queues.values()}
        return sorted(filter(model.shows, with_queues.union(model.unfinished.by_namespace)))
