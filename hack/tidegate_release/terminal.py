"""Prints all output, so that no title or path can carry control characters to the terminal."""

import re
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

import typer
from rich.console import Console
from rich.progress import track

T = TypeVar("T")

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def say(text: str = "", colour: str | None = None) -> None:
    typer.secho(printable(text), fg=colour)


def note(text: str) -> None:
    """Print progress or a hint. It goes to stderr, which leaves stdout to the result."""
    typer.echo(printable(text), err=True)


def warn(text: str) -> None:
    note(f"warning: {text}")


def confirm(question: str) -> bool:
    """Ask the user. Anything but a yes, the end of the input included, is a no."""
    typer.echo(printable(f"{question} [y/N] "), nl=False)
    answer = sys.stdin.readline()
    if not (answer and sys.stdin.isatty()):
        say()
    return answer.strip().lower() in {"y", "yes"}


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def progress(items: Iterable[T], total: int, activity: str) -> Iterator[T]:
    """Yield the items and show progress: a bar on a terminal; in a log, a line for every tenth of a long job."""
    if sys.stderr.isatty():
        yield from track(items, activity, total=total, console=Console(stderr=True), transient=True)
        return
    for done, item in enumerate(items, 1):
        if done % max(total // 10, 25) == 0:
            note(f"{activity}: {done}/{total}")
        yield item
