"""`tidegate status`"""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, replace
from typing import Annotated, get_args

import typer
from rich.live import Live

from tidegate.answers.folding import UNREADY, JobFilter
from tidegate.answers.snapshot import Model
from tidegate.answers.status import Status, status
from tidegate.answers.summary import State
from tidegate.api.codec import dump
from tidegate.cli.live import options
from tidegate.cli.live.board import Layout, board
from tidegate.cli.live.following import follow
from tidegate.cli.live.page import console
from tidegate.cli.live.reading import Reading, read_cluster
from tidegate.cli.output import print_data
from tidegate.errors import CommandError
from tidegate.kube.client import connect
from tidegate.kube.errors import KubeError

Look = tuple[Status, list[str]]
_STATE_WORDS = (*get_args(State), UNREADY)
_STATES = ", ".join(_STATE_WORDS)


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
        selector=options.label_selector(selector) if selector else None,
    )
    if unknown := [word for word in only.states if word not in _STATE_WORDS]:
        raise CommandError(f"--state: {unknown[0]!r} is none of {_STATES}")
    layout = Layout(wide=wide, unfold=unfold or bool(names), filtered=only != JobFilter())

    async def run() -> None:
        async with connect(kubeconfig, context) as client:
            home = namespace or client.namespace
            view = _View(None if everywhere else home, output, layout)

            def look(reading: Reading) -> Look:
                return status(Model(reading.snapshot), view.namespace, only), reading.notes

            if watch:
                async with contextlib.aclosing(follow(client, home, config)) as readings:
                    await view.keep_up(_looks(readings, look))
            else:
                view.print(look(await read_cluster(client, home, config)))

    with contextlib.suppress(*[KeyboardInterrupt] if watch else []):
        asyncio.run(run())


def _words(given: list[str] | None) -> tuple[str, ...]:
    return tuple(word for each in given or () for word in each.split(","))


async def _looks(readings: AsyncIterator[Reading | KubeError], look: Callable[[Reading], Look]) -> AsyncIterator[Look]:
    async for reading in readings:
        if isinstance(reading, Reading):
            yield (seen := look(reading))
        else:
            yield seen[0], [f"Out of date, and trying again: {reading}"]


@dataclass
class _View:
    namespace: str | None
    output: str | None
    layout: Layout

    def print(self, seen: Look) -> None:
        if self.output:
            print_data(dump(seen[0]) | {"notes": seen[1]}, self.output)
        else:
            board(seen[0], self.namespace, self.layout, seen[1]).show()

    async def keep_up(self, looks: AsyncIterator[Look]) -> None:
        """A terminal is redrawn. A pipe gets the whole answer again whenever it has changed."""
        if sys.stdout.isatty() and not self.output:
            with Live(console=console(), auto_refresh=False) as live:
                async for answer, notes in looks:
                    layout = replace(self.layout, height=live.console.height)
                    live.update(board(answer, self.namespace, layout, notes), refresh=True)
        printed = None
        async for seen in looks:
            if (news := _timeless(seen)) != printed:
                if printed and self.output != "json":
                    print("---")
                self.print(seen)
                printed = news


def _timeless(seen: Look) -> object:
    answer, notes = seen
    jobs = [replace(job, age_seconds=0, estimate=None) for job in (*answer.running, *answer.waiting)]
    return answer.queues, jobs, notes
