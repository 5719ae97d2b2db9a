"""Draws the demo as a picture for a terminal, or as plain lines."""

import bisect
import textwrap
from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from tidegate.sandbox.demo import DemoState, EventLine, JobRow

TITLE = "Five Jobs share a queue of 8 cpu; each pod takes 1."
EXPECTED_SECONDS = 52

_BARS = " ▁▂▃▄▅▆▇█"
_STATE_STYLES = {"running": "green", "waiting": "yellow", "preempted": "red", "finished": "dim"}
_REASON_STYLES = {"Started": "", "Grew": "cyan", "Shrunk": "magenta", "Stopped": "red", "Pending": "yellow"}
_COLUMNS = {"JOB": 8, "PRIORITY": 8, "STATE": 9, "PODS": 4}
_GAP = 2
_LEGEND = Text.assemble(
    ("█ all its pods   ", "green"),
    ("▄ fewer   ", "cyan"),
    ("· waiting   ", "yellow"),
    ("· preempted", "red"),
    no_wrap=True,
)


def plain(line: EventLine) -> str:
    return f"{line.seconds:3.0f}s  {line.job:<8}  {line.reason:<9}  {line.message}"


def picture(demo: DemoState, width: int, height: int | None = None) -> RenderableType:
    """The Jobs, and as much of their latest Events as fits below."""
    head: list[RenderableType] = [Text(TITLE, "bold", no_wrap=True), _LEGEND, "", _jobs(demo, width), ""]
    events = list(_event_lines(demo.events, width))
    if height:
        room = max(1, height - len(head) - 2 * len(demo.rows) - 1)  # each Job takes two lines
        events = events[-room:]
    return Group(*head, *events)


def _jobs(demo: DemoState, width: int) -> Table:
    cells = max(1, width - sum(_COLUMNS.values()) - _GAP * len(_COLUMNS))
    step = max(demo.seconds, EXPECTED_SECONDS) / cells
    moments = [step * cell for cell in range(cells) if step * cell <= demo.seconds]
    table = Table(box=None, padding=(0, _GAP, 0, 0), pad_edge=False, header_style="dim")
    for header, column_width in _COLUMNS.items():
        table.add_column(header, width=column_width, no_wrap=True)
    table.add_column(f"PODS OVER TIME, 0 TO {demo.seconds:.0f} s", no_wrap=True)
    for row in demo.rows.values():
        table.add_row()
        table.add_row(
            Text(row.name, "bold" if row.state else "dim"),
            Text(row.priority, "" if row.state else "dim"),
            Text(row.state, _STATE_STYLES.get(row.state, "")),
            f"{row.pods}/{row.wanted}" if row.state not in ("", "finished") else "",
            Text.assemble(*(_mark(row, moment) for moment in moments)),
        )
    return table


def _mark(row: JobRow, moment: float) -> tuple[str, str]:
    """The character and the style that show a Job at one moment."""
    later = bisect.bisect_right(row.history, moment, key=lambda frame: frame.seconds)
    frame = row.history[max(0, later - 1)]
    if frame.pods:
        bar = _BARS[min(frame.pods, len(_BARS) - 1)]
        style = "green" if frame.pods >= row.wanted else "cyan"
        return bar, style
    if frame.state in ("waiting", "preempted"):
        return "·", _STATE_STYLES[frame.state]
    return " ", ""


def _event_lines(lines: list[EventLine], width: int) -> Iterator[Text]:
    for line in lines:
        margin = Text.assemble((f"{line.seconds:3.0f}s  ", "dim"), (f"{line.job:<10}", "bold"))
        for part in textwrap.wrap(line.message, max(10, width - len(margin)), break_on_hyphens=False):
            yield Text.assemble(margin, (part, _REASON_STYLES.get(line.reason, "dim")), no_wrap=True)
            margin = Text(" " * len(margin))
