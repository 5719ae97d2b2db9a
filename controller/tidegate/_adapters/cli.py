"""Released names of `cli` that have no one-line equivalent."""

from collections.abc import Iterable, Sequence

from tidegate.cli.live.page import Page


def table(self: Page, headings: Sequence[str], rows: Iterable[Sequence[object]], folding: Sequence[str]) -> None:
    self.columns([dict(zip(headings, row, strict=False)) for row in rows])
