"""Reads and checks the query of a question."""

from collections.abc import Mapping

from tidegate.errors import CommandError

ROWS = 50
MOST_ROWS = 2000
LONGEST_TEXT = 4000


class Query:
    """The choices that come with a question. One that is left out is "", 0, empty or false."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self._given = given

    def text(self, name: str) -> str:
        text = self._given.get(name, "")
        if len(text) > LONGEST_TEXT:
            raise CommandError(f"{name}: must have at most {LONGEST_TEXT} characters")
        return text

    def words(self, name: str) -> tuple[str, ...]:
        text = self.text(name)
        return tuple(text.split(",")) if text else ()

    def number(self, name: str) -> int:
        text = self.text(name) or "0"
        if not (text.isascii() and text.isdecimal()):
            raise CommandError(f"{name}: must be a whole number")
        return int(text)

    def flag(self, name: str) -> bool:
        text = self.text(name)
        if text not in ("", "true", "false"):
            raise CommandError(f"{name}: must be true or false")
        return text == "true"

    @property
    def limit(self) -> int:
        """The most rows that one list of the page may have."""
        return min(self.number("limit") or ROWS, MOST_ROWS)
