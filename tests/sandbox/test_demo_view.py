from itertools import starmap

import pytest
from rich.console import Console

from tidegate.sandbox.demo import DemoState, EventLine, Frame, JobRow
from tidegate.sandbox.demo_view import picture

HISTORY = list(starmap(Frame, [(0, 0, "waiting"), (10, 3, "running"), (20, 8, "running")]))
STORY = [EventLine(second, "train", "Grew", f"[red]step {second}[/red] " + "long " * 20) for second in range(30)]
SCENE = DemoState({"train": JobRow("train", "routine", 8, 8, "running", HISTORY)}, STORY, 30)


def drawn(width, height):
    console = Console(width=width, color_system=None)
    with console.capture() as capture:
        console.print(picture(SCENE, width, height))
    return capture.get()


def test_a_row_shows_the_pods_now_and_over_time():
    assert drawn(89, 24).splitlines()[5].split() == [
        "train",
        "routine",
        "running",
        "8/8",
        "·" * 10 + "▃" * 10 + "█" * 11,
    ]


@pytest.mark.parametrize("width", [30, 80, 200])
def test_the_picture_fits_the_terminal_and_keeps_the_newest_line(width):
    lines = drawn(width, 24).splitlines()
    assert len(lines) < 24
    assert any(line.startswith(" 29s") for line in lines)
    assert lines[-1].rstrip().endswith("long")


def test_an_events_text_is_not_read_as_markup():
    assert "[red]step 29[/red]" in drawn(80, 24)
