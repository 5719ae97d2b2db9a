"""Reads any JSON that the API server can store, which is more than a JSON parser takes.

A template's `managedFields` are stored as they were sent: 10,000 levels deep, with numbers of any length, with broken
Unicode. No decision rests on such parts, so they are cut off, and the object is read like any other.
"""

import json
import re
from typing import Any

from pydantic_core import from_json

MAX_DEPTH = 100
MAX_DIGITS = 100

_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[][{}]')


def load_json(raw: bytes) -> dict[str, Any]:
    """Parse a JSON object into plain data. Raises ValueError only for what is not JSON."""
    try:
        data: dict[str, Any] = from_json(raw)
    except ValueError:
        data = from_json(trimmed(raw))
    return data


def trimmed(raw: bytes) -> bytes:
    """Cut out of a JSON text the parts that the parser refuses. What is not JSON is returned as it is."""
    try:
        data = json.loads(_shallow(raw.decode(errors="replace")), parse_int=lambda digits: int(digits[:MAX_DIGITS]))
    except ValueError:
        return raw
    return json.dumps(data, ensure_ascii=False).encode(errors="replace")


def _shallow(text: str) -> str:
    """Empty each list and object at `MAX_DEPTH`."""
    kept = []
    start = 0  # of the text that is yet to be kept
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if token[0] in "[{":
            depth += 1
            if depth == MAX_DEPTH:
                kept.append(text[start : token.end()])
                start = len(text)
        elif token[0] in "]}":
            if depth == MAX_DEPTH:
                start = token.start()
            depth -= 1
    return "".join([*kept, text[start:]])
