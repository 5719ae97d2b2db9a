"""Output for people or for programs. What users wrote stays text: no markup is read, and no control character sent."""

import os
import sys
import textwrap
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from rich.cells import cell_len
from rich.console import Console, Group
from rich.text import Span, Text

from tidegate.text import inert

PIPE_WIDTH = 1000  # so that grep finds whole sentences


def console() -> Console:
    wraps = sys.stdout.isatty() or "COLUMNS" in os.environ
    is_plain = os.environ.get("NO_COLOR")
    return Console(width=None if wraps else PIPE_WIDTH, color_system=None if is_plain else "auto")


def text(words: object, style: str = "") -> Text:
    return Text(inert(str(words)), style=style, overflow="fold")


class _Cell(NamedTuple):
    """A cell of a table. Most have no style, and rich would take a second over those of a long table."""

    plain: str
    styled: Text | None = None

    @classmethod
    def of(cls, value: object) -> Self:
        return cls(value.plain, value) if isinstance(value, Text) else cls(inert(str(value)))


_EMPTY = _Cell("")


class Page:
    """Lines for the terminal's width. They break between words only, so that a name can always be copied."""

    def __init__(self) -> None:
        self._parts: list[Text] = []
        self._width = console().width

    def __rich__(self) -> Group:
        return Group(*self._parts)

    def add(self, part: Text) -> None:
        self._parts.append(part)

    def height(self) -> int:
        return len(self._parts)

    def say(self, words: str, style: str = "", indent: int = 0) -> None:
        self._wrap(words, style, " " * indent)

    def gap(self) -> None:
        if self._parts:
            self.add(Text())

    def bullets(self, heading: str, items: Sequence[str], *, with_commands: bool = False) -> None:
        """Add a list. With `with_commands`, for our own advice, a command that ends an item gets an unbroken line."""
        if not items:
            return
        self.gap()
        self.say(heading, "bold")
        for item in items:
            words, _, command = item.partition(": kubectl ")
            if with_commands and command:
                self._wrap(f"{words}:", "", "  - ")
                self.add(Text(f"    kubectl {inert(command)}"))
            else:
                self._wrap(item, "", "  - ")

    def columns(self, rows: Sequence[Mapping[str, object]], expendable: Sequence[str] = ()) -> None:
        """Add a table of the rows' cells, by heading. Leave out empty columns, and `expendable` ones until it fits."""
        text_rows = [{heading: _Cell.of(value) for heading, value in row.items()} for row in rows]
        widths = _column_widths(text_rows)

        def fits(gap: int) -> bool:
            return sum(widths.values()) + gap * (len(widths) - 1) <= self._width

        for heading in expendable:
            if not fits(gap=1):
                widths.pop(heading, None)
        gap = 2 if fits(gap=2) else 1
        headings = {heading: _Cell.of(text(heading, "dim")) for heading in widths}
        self.gap()
        for row in [headings, *text_rows]:
            self.add(_line_of(row, widths, gap))

    def notes(self, notes: Sequence[str]) -> None:
        if notes:
            self.gap()
        for note in notes:
            self.say(note, "dim")

    def show(self) -> None:
        screen = console()
        lines = "\n".join(_drawn(part, screen).rstrip() for part in self._parts)
        print(lines.encode(screen.encoding, "backslashreplace").decode(screen.encoding), flush=True)

    def _wrap(self, words: str, style: str, lead: str) -> None:
        wrapper = textwrap.TextWrapper(
            self._width, lead, " " * len(lead), break_long_words=False, break_on_hyphens=False
        )
        self._parts += (Text(line, style) for line in wrapper.wrap(inert(words)))


def _column_widths(rows: Sequence[Mapping[str, _Cell]]) -> dict[str, int]:
    """Measure each column that has something in it. The fullest row gives their order."""
    fullest = max(rows, key=len, default=())
    widths = dict.fromkeys(fullest, 0)
    for row in rows:
        for heading, cell in row.items():
            if cell.plain:
                widths[heading] = max(widths.get(heading, 0), len(heading), cell_len(cell.plain))
    return {heading: width for heading, width in widths.items() if width}


def _line_of(row: Mapping[str, _Cell], widths: Mapping[str, int], gap: int) -> Text:
    plain = ""
    spans = []
    for heading, width in widths.items():
        cell = row.get(heading, _EMPTY)
        if cell.styled:
            spans.append(Span(len(plain), len(plain) + len(cell.plain), cell.styled.style))
            spans += (span.move(len(plain)) for span in cell.styled.spans)
        plain += cell.plain + " " * (width - cell_len(cell.plain) + gap)
    return Text(plain.rstrip(), spans=spans)


def _drawn(line: Text, screen: Console) -> str:
    if not (line.spans or line.style):
        return line.plain
    with screen.capture() as captured:
        screen.print(line, soft_wrap=True)
    return captured.get()
