"""Output for people or for programs. What users wrote stays text: no markup is read, and no control character sent."""

import os
import sys
import textwrap
from collections.abc import Mapping, Sequence

from rich.console import Console, Group, RenderableType
from rich.text import Text

from tidegate.cli.output import inert

PIPE_WIDTH = 1000  # so that grep finds whole sentences


def console() -> Console:
    wraps = sys.stdout.isatty() or "COLUMNS" in os.environ
    return Console(width=None if wraps else PIPE_WIDTH, color_system=None if os.environ.get("NO_COLOR") else "auto")


def text(words: object, style: str = "") -> Text:
    return Text(inert(str(words)), style=style, overflow="fold")


class Page:
    """Lines for the terminal's width. They break between words only, so that a name can always be copied."""

    def __init__(self) -> None:
        self._parts: list[RenderableType] = []
        self._width = console().width

    def __rich__(self) -> Group:
        return Group(*self._parts)

    def add(self, part: RenderableType) -> None:
        self._parts.append(part)

    def height(self) -> int:
        return len(self._parts)

    def say(self, words: str, style: str = "", indent: int = 0) -> None:
        self._wrap(words, style, " " * indent)

    def gap(self) -> None:
        if self._parts:
            self.add(Text())

    def bullets(self, heading: str, items: Sequence[str], *, with_commands: bool = False) -> None:
        """A list. `with_commands` is for our own advice: a command that ends an item gets a line, and is not broken."""
        if not items:
            return
        self.gap()
        self.say(heading, "bold")
        for item in items:
            words, colon, command = item.partition(": kubectl ") if with_commands else (item, "", "")
            self._wrap(words + colon[:1], "", "  - ")
            if command:
                self.add(Text(f"    kubectl {inert(command)}"))

    def columns(self, rows: Sequence[Mapping[str, object]], expendable: Sequence[str] = ()) -> None:
        """A table of the rows' cells, by heading. Empty columns are left out, and `expendable` ones until it fits."""
        cells = [{key: cell if isinstance(cell, Text) else text(cell) for key, cell in row.items()} for row in rows]
        widths = dict.fromkeys(max(rows, key=len, default=()), 0)
        for row in cells:
            widths |= {key: max(widths.get(key, 0), len(key), cell.cell_len) for key, cell in row.items() if cell}
        widths = {key: width for key, width in widths.items() if width}
        for key in expendable:
            if sum(widths.values()) + len(widths) - 1 > self._width:
                widths.pop(key, None)
        space = Text("  " if sum(widths.values()) + 2 * (len(widths) - 1) <= self._width else " ")
        self.gap()
        for row in [{key: text(key, "dim") for key in widths}, *cells]:
            parts = ((row.get(key, Text()), width) for key, width in widths.items())
            line = space.join(Text.assemble(cell, " " * (width - cell.cell_len)) for cell, width in parts)
            line.rstrip()
            self.add(line)

    def notes(self, notes: Sequence[str]) -> None:
        if notes:
            self.gap()
        for note in notes:
            self.say(note, "dim")

    def show(self) -> None:
        screen = console()
        with screen.capture() as captured:
            for part in self._parts:
                screen.print(part, soft_wrap=True)
        lines = "\n".join(line.rstrip() for line in captured.get().splitlines())
        print(lines.encode(screen.encoding, "backslashreplace").decode(screen.encoding), flush=True)

    def _wrap(self, words: str, style: str, lead: str) -> None:
        wrapper = textwrap.TextWrapper(
            self._width, lead, " " * len(lead), break_long_words=False, break_on_hyphens=False
        )
        self._parts += (Text(line, style) for line in wrapper.wrap(inert(words)))
