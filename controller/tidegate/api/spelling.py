"""Finds what a mistyped name was meant to be."""

from collections.abc import Iterable
from difflib import get_close_matches


def nearest(word: str, choices: Iterable[str], *, likeness: float = 0.6) -> str | None:
    """The choice that is most like the word, whatever the case, if any is alike enough."""
    by_lower = {choice.lower(): choice for choice in choices if choice != word}
    matches = get_close_matches(word[:253].lower(), by_lower, n=1, cutoff=likeness)
    return by_lower[matches[0]] if matches else None


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a sentence that offers the nearest choice, or nothing."""
    match = nearest(word, choices)
    return f"; did you mean {match!r}?" if match else ""
