"""`tidegate status`"""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, get_args

import typer
from rich.live import Live

from tidegate.answers.filters import JobFilter, label_selector
from tidegate.answers.snapshot import ClusterReading, Model
from tidegate.answers.status import status
from tidegate.api.codec import dump
from tidegate.api.visibility.jobs import UNREADY, State
from tidegate.api.visibility.status import Status
from tidegate.cli.live import options
from tidegate.cli.live.board import Layout, board
from tidegate.cli.live.following import follow
from tidegate.cli.live.page import console
from tidegate.cli.live.reading import read_cluster
from tidegate.cli.output import print_data
from tidegate.errors import CommandError
from tidegate.kube.client import connect
from tidegate.kube.errors import KubeError

_STATE_WORDS = (*get_args(State), UNREADY)
_STATES = ", ".join(_STATE_WORDS)


class _Look(NamedTuple):
    """The status at one moment, with the notes that go below it."""

    status: Status
    notes: list[str]


def command(
    namespace: options.Namespace = None,
    everywhere: Annotated[bool, typer.Option("--all-namespaces", "-A", help="Show every queue and Job.")] = False,
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Keep it up to date until Ctrl-C.")] = False,
    output: options.Output = None,
    config: options.Config = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="Only these Jobs, unfolded, such as 'sweep-*'.")
    ] = None,
    selector: Annotated[str | None, typer.Option("--selector", "-l", help="Only Jobs with these labels.")] = None,
    queue: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Only Jobs of these LocalQueues or ClusterQueues.")
    ] = None,
    flavor: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Only Jobs that have, or could get, these flavors.")
    ] = None,
    state: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help=f"Only Jobs in these states: {_STATES}.")
    ] = None,
    unfold: Annotated[bool, typer.Option("--unfold", help="Give each Job of a sweep its own row.")] = False,
    wide: Annotated[bool, typer.Option("--wide", help="Show every resource and every column.")] = False,
) -> None:
    """Show the queues and their quota, the Jobs that run, and the Jobs that wait, in order."""
    only = JobFilter(
        patterns=names or (),
        queues=_words(queue),
        flavors=_words(flavor),
        states=_words(state),
        selector=label_selector(selector) if selector else None,
    )
    for word in only.states:
        if word not in _STATE_WORDS:
            raise CommandError(f"--state: {word!r} is none of {_STATES}")
    layout = Layout(wide=wide, unfold=unfold or bool(names), filtered=only != JobFilter())

    async def run() -> None:
        async with connect(kubeconfig, context) as client:
            home = namespace or client.namespace
            printer = _Printer(None if everywhere else home, output, layout)

            def look(reading: ClusterReading) -> _Look:
                return _Look(status(Model(reading.snapshot), printer.namespace, only), reading.notes)

            if watch:
                async with contextlib.aclosing(follow(client, home, config)) as readings:
                    await printer.keep_up(_looks(readings, look))
            else:
                printer.print(look(await read_cluster(client, home, config)))

    try:
        asyncio.run(run())
    except KeyboardInterrupt:
        if not watch:  # Ctrl-C is how a watch ends
            raise


def _words(given: list[str] | None) -> tuple[str, ...]:
    """Split the values of an option that may be repeated, and may hold commas."""
    if not given:
        return ()
    return tuple(",".join(given).split(","))


async def _looks(
    readings: AsyncIterator[ClusterReading | KubeError], look: Callable[[ClusterReading], _Look]
) -> AsyncIterator[_Look]:
    """Yield a look at each reading. For an error, which never comes first, yield the last look with a warning."""
    async for reading in readings:
        if isinstance(reading, ClusterReading):
            latest = look(reading)
            yield latest
        else:
            yield _Look(latest.status, [f"Out of date, and trying again: {reading}"])


@dataclass
class _Printer:
    namespace: str | None
    output: str | None
    layout: Layout

    def print(self, look: _Look) -> None:
        if self.output:
            print_data(dump(look.status) | {"notes": look.notes}, self.output)
        else:
            board(look.status, self.namespace, self.layout, look.notes).show()

    async def keep_up(self, looks: AsyncIterator[_Look]) -> None:
        """Redraw a terminal, or send a pipe the whole answer again whenever it has changed."""
        if sys.stdout.isatty() and not self.output:
            await self._redraw(looks)
        else:
            await self._print_changes(looks)

    async def _redraw(self, looks: AsyncIterator[_Look]) -> None:
        with Live(console=console(), auto_refresh=False) as live:
            async for look in looks:
                layout = replace(self.layout, height=live.console.height)
                live.update(board(look.status, self.namespace, layout, look.notes), refresh=True)

    async def _print_changes(self, looks: AsyncIterator[_Look]) -> None:
        printed = None
        async for look in looks:
            content = _without_times(look)
            if content == printed:
                continue
            if printed and self.output != "json":
                print("---")
            self.print(look)
            printed = content


def _without_times(look: _Look) -> object:
    """Return a value that is equal for two looks that differ only because time has passed."""
    jobs = [replace(job, age_seconds=0, estimate=None) for job in (*look.status.running, *look.status.waiting)]
    return look.status.queues, jobs, look.notes
