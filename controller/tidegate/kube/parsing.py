"""List pages and watch events, from bytes straight into models.

Each has a quick path of one pydantic call, and a slow one that singles out the object at fault.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from tidegate.api.codec import Adapter, adapter, describe_error, parse
from tidegate.api.meta import Object, ObjectMeta
from tidegate.api.nesting import load_json
from tidegate.kube.errors import Garbled, api_error

T = TypeVar("T")
M = TypeVar("M", bound=Object)


@dataclass(slots=True)
class Unreadable:
    metadata: ObjectMeta
    cause: str


@dataclass(slots=True)
class ListPage(Generic[T]):
    metadata: dict[str, Any]
    items: list[T] | None


@dataclass(slots=True)
class WatchEvent(Generic[T]):
    type: str
    object: T


class Parser(Generic[M]):
    """Its validators are built on first use, since most kinds are not installed, or never change."""

    def __init__(self, model: type[M]) -> None:
        self._model = model

    @cached_property
    def _pages(self) -> Adapter[ListPage[M | Unreadable]]:
        return adapter(ListPage[self._model])  # type: ignore[name-defined]

    @cached_property
    def _events(self) -> Adapter[WatchEvent[M | Unreadable]]:
        return adapter(WatchEvent[self._model])  # type: ignore[name-defined]

    def page(self, raw: bytes) -> ListPage[M | Unreadable]:
        try:
            return self._pages.validate_json(raw)
        except ValidationError:
            metadata, items = _fields(raw, "metadata", "items")
            return ListPage(metadata, [self._object(item) for item in items])

    def event(self, line: bytes) -> WatchEvent[M | Unreadable]:
        """Parse one line of a watch. An ERROR event is raised as the ApiError that it carries."""
        try:
            event = self._events.validate_json(line)
            if event.type != "ERROR":
                return event
        except ValidationError:
            pass
        change, data = _fields(line, "type", "object")
        if change == "ERROR":
            raise api_error(data.get("code", 500), data.get("reason", ""), data.get("message", ""))
        return WatchEvent(change, self._object(data))

    def _object(self, data: dict[str, Any]) -> M | Unreadable:
        try:
            return parse(self._model, data)
        except ValidationError as error:
            return Unreadable(_metadata(data["metadata"]), describe_error(error))


def _metadata(data: dict[str, Any]) -> ObjectMeta:
    try:
        return parse(ObjectMeta, data)
    except ValidationError:
        return parse(ObjectMeta, {key: data.get(key, "") for key in ("name", "namespace", "uid", "resourceVersion")})


def _fields(raw: bytes, *names: str) -> list[Any]:
    try:
        data = load_json(raw)
        return [data[name] for name in names]
    except (ValueError, KeyError, TypeError) as error:
        raise Garbled(f"the API server's answer is garbled: {raw[:80]!r}") from error
