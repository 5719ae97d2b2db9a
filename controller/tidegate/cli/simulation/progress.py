"""Shows on standard error how far a long simulation is."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from tidegate.answers.spans import in_two_units
from tidegate.text import inert

QUIET_FOR = 1.0  # seconds before a progress bar appears
REDRAW_EVERY = 0.1  # seconds between updates of the bar
LOG_EVERY = 10.0  # seconds between lines of progress, where there is no terminal


@contextmanager
def progress(name: str, jobs: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call as each Job ends. A run that is over quickly shows nothing."""
    console = Console(stderr=True, markup=False, highlight=False)
    label = TextColumn("{task.description}", markup=False)
    bar = Progress(label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), console=console, transient=True)
    task = bar.add_task(inert(name), total=jobs)
    ended = 0
    began = time.monotonic()
    due = began + (QUIET_FOR if console.is_terminal else LOG_EVERY)

    def count_one() -> None:
        nonlocal ended, due
        ended += 1
        now = time.monotonic()
        if now < due:
            return
        if console.is_terminal:
            bar.update(task, completed=ended)
            bar.start()
            due = now + REDRAW_EVERY
        else:
            console.print(f"{inert(name)}: {ended} of {jobs} Jobs played in {in_two_units(now - began)}")
            due = now + LOG_EVERY

    try:
        yield count_one
    finally:
        if bar.live.is_started:
            bar.stop()
