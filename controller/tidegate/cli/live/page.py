"""Output for people or for programs. What users wrote stays text: no markup is read, and no control character sent."""

import os
import sys
from collections.abc import Iterable, Sequence

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from tidegate.cli.manifests.printing import inert

PIPE_WIDTH = 1000  # so that grep finds whole sentences


def console() -> Console:
    wraps = sys.stdout.isatty() or "COLUMNS" in os.environ
    return Console(width=None if wraps else PIPE_WIDTH, color_system=None if os.environ.get("NO_COLOR") else "auto")


def text(words: object, style: str = "") -> Text:
    return Text(inert(str(words)), style=style, overflow="fold")


class Page:
    def __init__(self) -> None:
        self._parts: list[RenderableType] = []

    def __rich__(self) -> Group:
        return Group(*self._parts)

    def add(self, part: RenderableType) -> None:
        self._parts.append(part)

    def say(self, words: str, style: str = "", indent: int = 0) -> None:
        self.add(Padding.indent(text(words, style), indent))

    def gap(self) -> None:
        if self._parts:
            self.add(Text())

    def bullets(self, heading: str, items: Sequence[str]) -> None:
        if items:
            self.gap()
            self.say(heading, "bold")
            grid = Table.grid(padding=(0, 1))
            grid.add_column(no_wrap=True)
            grid.add_column(overflow="fold")
            for item in items:
                grid.add_row("  -", text(item))
            self.add(grid)

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[object]], folding: Sequence[str]) -> None:
        table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0) if len(headings) > 7 else (0, 1))
        for heading in headings:
            table.add_column(heading, overflow="fold", no_wrap=heading not in folding)
        for row in rows:
            table.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
        self.gap()
        self.add(table)

    def notes(self, notes: Sequence[str]) -> None:
        if notes:
            self.gap()
        for note in notes:
            self.say(note, "dim")

    def show(self) -> None:
        screen = console()
        with screen.capture() as captured:
            screen.print(self)
        lines = "\n".join(line.rstrip() for line in captured.get().splitlines())
        print(lines.encode(screen.encoding, "backslashreplace").decode(screen.encoding), flush=True)


def age(seconds: float) -> str:
    unit, size = next(((u, s) for u, s in (("d", 86400), ("h", 3600), ("m", 60)) if seconds >= 2 * s), ("s", 1))
    return f"{max(0, int(seconds // size))}{unit}"
