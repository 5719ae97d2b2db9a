"""`tidegate status`"""

import asyncio
import sys
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from typing import Annotated

import typer
from rich.live import Live

from tidegate.answers.filters import STATE_WORDS, JobFilter
from tidegate.answers.query import Query
from tidegate.api.codec import parse
from tidegate.api.fields import Json
from tidegate.api.visibility.questions import RECENT, STATUS, Question
from tidegate.api.visibility.status import Status
from tidegate.cli.live import options
from tidegate.cli.live.asking import Asker, ask, asking
from tidegate.cli.live.board import Layout, board
from tidegate.cli.live.page import console
from tidegate.cli.output import print_data
from tidegate.kube.client import connect
from tidegate.kube.errors import KubeError

LEAST_PAUSE = 1.0  # between two questions of a watch

_STATES = ", ".join(STATE_WORDS)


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
    lists = {"names": names, "queues": queue, "flavors": flavor, "states": state}
    query = {key: ",".join(values) for key, values in lists.items() if values}
    query |= {"labelSelector": selector or "", "allNamespaces": "true" if everywhere else "false"}
    only = JobFilter.from_query(Query(query))
    layout = Layout(wide=wide, unfold=unfold or bool(names), filtered=only != JobFilter())

    async def run() -> None:
        async with connect(kubeconfig, context) as client:
            question = Question(STATUS, namespace or client.namespace, "jobs", query)
            printer = _Printer(None if everywhere else question.namespace, output, layout)
            if watch:
                async with asking(client, config) as asker:
                    await printer.keep_up(_looks(asker, question))
            else:
                printer.print((await ask(client, question, config))["status"])

    try:
        asyncio.run(run())
    except KeyboardInterrupt:
        if not watch:  # Ctrl-C is how a watch ends
            raise


async def _looks(asker: Asker, question: Question) -> AsyncIterator[Json]:
    """Yield the status again and again. After an error, unless that comes first, yield the last one with a warning."""
    latest = (await asker.ask(question))["status"]
    yield latest
    question = question._replace(query={**question.query, **RECENT})
    took = 0.0
    while True:
        await asyncio.sleep(max(LEAST_PAUSE, took))
        began = time.monotonic()
        try:
            latest = (await asker.ask(question))["status"]
        except KubeError as error:
            yield latest | {"notes": [f"Out of date, and trying again: {error}"]}
        else:
            yield latest
            took = time.monotonic() - began


@dataclass
class _Printer:
    namespace: str | None
    output: str | None
    layout: Layout

    def print(self, look: Json) -> None:
        if self.output:
            print_data(look, self.output)
        else:
            board(parse(Status, look), self.namespace, self.layout, look["notes"]).show()

    async def keep_up(self, looks: AsyncIterator[Json]) -> None:
        """Redraw a terminal, or send a pipe the whole answer again whenever it has changed."""
        if sys.stdout.isatty() and not self.output:
            await self._redraw(looks)
        else:
            await self._print_changes(looks)

    async def _redraw(self, looks: AsyncIterator[Json]) -> None:
        with Live(console=console(), auto_refresh=False) as live:
            async for look in looks:
                layout = replace(self.layout, height=live.console.height)
                live.update(board(parse(Status, look), self.namespace, layout, look["notes"]), refresh=True)

    async def _print_changes(self, looks: AsyncIterator[Json]) -> None:
        printed = None
        async for look in looks:
            content = _without_times(look)
            if content == printed:
                continue
            if printed and self.output != "json":
                print("---")
            self.print(look)
            printed = content


def _without_times(look: Json) -> object:
    """Return a value that is equal for two looks that differ only because time has passed."""
    jobs = [job | {"ageSeconds": 0, "estimate": None} for job in (*look["running"], *look["waiting"])]
    return look["queues"], jobs, look.get("others"), look["notes"]
