"""Field types and markers that the models share. Their limits hold when parsing and in the CRDs alike."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

Json = dict[str, Any]

INT32_MIN = -(2**31)
INT32_MAX = 2**31 - 1

Int32 = Annotated[int, Field(ge=INT32_MIN, le=INT32_MAX)]
Count = Annotated[int, Field(ge=0, le=INT32_MAX)]
Positive = Annotated[int, Field(ge=1, le=INT32_MAX)]

Name = Annotated[str, Field(max_length=253)]
ShortName = Annotated[str, Field(max_length=63)]
LongName = Annotated[str, Field(max_length=316)]
Message = Annotated[str, Field(max_length=32768)]

# Kept as typed, so that messages can quote it. `quantity.parse_quantity` gives its value.
Quantity = Annotated[
    str,
    Field(coerce_numbers_to_str=True, strict=False),
    WithJsonSchema({"anyOf": [{"type": "integer"}, {"type": "string"}], "x-kubernetes-int-or-string": True}),
]
Resources = dict[str, Quantity]

# RFC 3339. Kubernetes writes null for a time that is not set yet, which is read as "".
Timestamp = Annotated[
    str, BeforeValidator(lambda text: text or ""), WithJsonSchema({"type": "string", "format": "date-time"})
]

# The API server fills in an empty object, and then the defaults inside it.
DEFAULTED = Field(json_schema_extra={"default": {}})
# The API server stores the whole value, although the model reads only a part of it.
KEPT_WHOLE = WithJsonSchema({"type": "object", "x-kubernetes-preserve-unknown-fields": True})
# The field is written even when it is empty, because Kubernetes requires it.
ALWAYS_WRITTEN = object()


def keyed(*keys: str, least: int | None = None, most: int | None = None) -> Any:
    """Marks a list whose items are told apart by `keys`, so that server-side apply merges it item by item."""
    merging: dict[str, Any] = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": list(keys)}
    return Field(min_length=least, max_length=most, json_schema_extra=merging)


def read_count(text: str | None) -> int | None:
    """The whole number from 0 to INT32_MAX that the text is, or None."""
    if not text or not text.isascii() or not text.isdecimal() or len(text) > len(str(INT32_MAX)):
        return None
    count = int(text)
    return count if count <= INT32_MAX else None
