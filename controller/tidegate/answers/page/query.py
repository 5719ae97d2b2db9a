"""Reads and checks what the page asks for."""

from collections.abc import Mapping

from tidegate.errors import CommandError
from tidegate.integrations.generic import read_count

ROWS = 50
MOST_ROWS = 2000
LONGEST_TEXT = 1000


class NotFoundError(CommandError):
    """What was asked for does not exist."""


class HiddenError(CommandError):
    """The viewer may not see what was asked for, so whether it exists is not known."""


class Query:
    """The choices in a view's address. One that is left out is "" or 0."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self._given = given

    def text(self, name: str) -> str:
        text = self._given.get(name, "")
        if len(text) > LONGEST_TEXT:
            raise CommandError(f"{name}: must have at most {LONGEST_TEXT} characters")
        return text

    def number(self, name: str) -> int:
        number = read_count(self.text(name) or "0")
        if number is None:
            raise CommandError(f"{name}: must be a whole number")
        return number

    @property
    def limit(self) -> int:
        """The most rows that one list may have."""
        return min(self.number("limit") or ROWS, MOST_ROWS)
