"""Tells a field that an object's writer has set from one that the API server has filled in."""

import json
from contextlib import suppress

from tidegate.api.fields import Json
from tidegate.api.paths import EVERY, Path, value_at, values_at

_LAST_APPLIED: Path = ("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")


def is_applied(obj: Json, path: Path) -> bool:
    """Whether the field is in a manifest that was applied, by kubectl or on the server. No other write shows that."""
    managed = ("fieldsV1", *(f"f:{key}" for key in path))
    for entry in values_at(obj, ("metadata", "managedFields", EVERY)):
        if value_at(entry, ("operation",)) == "Apply" and value_at(entry, managed) is not None:
            return True
    with suppress(ValueError, RecursionError):
        return value_at(json.loads(value_at(obj, _LAST_APPLIED) or "{}"), path) is not None
    return False
