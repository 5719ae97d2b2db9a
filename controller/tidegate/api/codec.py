"""JSON to models and back. Validators are built on first use, so that importing a model stays cheap."""

import dataclasses
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, Generic, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from tidegate.api.fields import ALWAYS_WRITTEN
from tidegate.api.nesting import trimmed

T = TypeVar("T")

MAX_ERRORS_SHOWN = 10


class Adapter(Generic[T]):
    """Parses one type: a model, or any type made of models. Raises pydantic's ValidationError."""

    def __init__(self, model: Any, *, strict: bool = False) -> None:
        config = ConfigDict(alias_generator=to_camel, extra="ignore", strict=strict)
        # pydantic takes no config for a bare dataclass, but hands one down from a type around it.
        self._adapter: TypeAdapter[T | None] = TypeAdapter(model | None, config=config)

    def validate_python(self, data: Any) -> T:
        return _present(self._adapter.validate_python(data))

    def validate_json(self, raw: bytes | bytearray | str) -> T:
        try:
            return _present(self._adapter.validate_json(raw))
        except ValidationError as error:
            if isinstance(raw, str) or error.errors()[0]["type"] != "json_invalid":
                raise
        return _present(self._adapter.validate_json(trimmed(bytes(raw))))


_adapter: Callable[..., Adapter[Any]] = cache(Adapter)


def _present(parsed: T | None) -> T:
    if parsed is None:
        raise ValidationError.from_exception_data("object", [{"type": "dict_type", "input": None}])
    return parsed


def adapter(model: type[T], *, strict: bool = False) -> Adapter[T]:
    """The cached parser of a model. A strict one reads JSON as the API server does, to which "3" is no integer."""
    return _adapter(model, strict=strict)


def parse(model: type[T], data: dict[str, Any]) -> T:
    return adapter(model).validate_python(data)


def parse_json(model: type[T], raw: bytes | str) -> T:
    return adapter(model).validate_json(raw)


@cache
def _fields(model: Any) -> list[tuple[str, str, bool]]:
    return [(field.name, to_camel(field.name), _kept_if_empty(field)) for field in dataclasses.fields(model)]


def _kept_if_empty(field: dataclasses.Field[Any]) -> bool:
    required = field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
    # Where None means "not set", an empty value means something else: `namespaceSelector: {}` selects everything.
    return required or field.default is None or ALWAYS_WRITTEN in getattr(field.type, "__metadata__", ())


def dump(obj: Any) -> dict[str, Any]:
    """A model as JSON data. Zero and false are written; None is not, nor is an empty value that means "not set"."""
    data = {}
    for attribute, key, kept_if_empty in _fields(obj.__class__):
        value = _plain(getattr(obj, attribute))
        if value is not None and (value or kept_if_empty or value == 0):
            data[key] = value
    return data


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (tuple, list)):
        return [_plain(item) for item in value]
    return dict(value) if isinstance(value, dict) else dump(value)


def field_path(steps: Iterable[str | int]) -> str:
    """Join keys and indexes, as in spec.podSets[0].count or metadata.labels[example.com/team]."""
    return "".join(f".{step}" if str(step).isidentifier() else f"[{step}]" for step in steps).removeprefix(".")


def error_lines(error: ValidationError, under: Iterable[str | int] = ()) -> list[str]:
    """Each fault as "field.path: cause"."""
    faults = error.errors(include_url=False)
    # A list is counted without its faulty items, so "too short" beside one of those would be untrue.
    parents: set[tuple[str | int, ...]] = set()
    for fault in faults:
        parents.update(fault["loc"][:length] for length in range(len(fault["loc"])))
    return [
        f"{field_path([*under, *fault['loc']]) or 'object'}: {_cause(fault)}"
        for fault in faults
        if fault["loc"] not in parents
    ]


def describe_error(error: ValidationError) -> str:
    """The faults on one line."""
    lines = error_lines(error)
    shown = lines[:MAX_ERRORS_SHOWN]
    if len(lines) > MAX_ERRORS_SHOWN:
        shown.append(f"and {len(lines) - MAX_ERRORS_SHOWN} more")
    return "; ".join(shown)


# pydantic's own wording for these speaks of Python's types.
_CAUSES = {
    "missing": "is required",
    "dataclass_type": "must be an object",
    "dict_type": "must be an object",
    "model_type": "must be an object",
    "list_type": "must be a list",
    "tuple_type": "must be a list",
    "string_type": "must be a string",
    "int_type": "must be an integer",
    "bool_type": "must be true or false",
    "too_short": "must have at least {min_length} item(s)",
    "too_long": "must have at most {max_length} items",
    "string_too_long": "must have at most {max_length} characters",
}


def _cause(fault: Any) -> str:
    if fault["type"] in _CAUSES:
        cause = _CAUSES[fault["type"]].format(**fault.get("ctx", {}))
    else:
        cause = fault["msg"].replace("Input should", "must")
    quotable = isinstance(fault["input"], (str, int, float)) and len(repr(fault["input"])) <= 64
    if quotable and cause.startswith("must"):
        cause += f", not {fault['input']!r}"
        if fault["type"] == "string_type":
            cause += "; put it in quotes"
    return cause
