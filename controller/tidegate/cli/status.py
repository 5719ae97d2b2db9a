"""`tidegate status`"""

import asyncio
import contextlib
import sys
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Annotated

import typer
from rich.live import Live

from tidegate.answers.snapshot import Model
from tidegate.answers.status import Status, status
from tidegate.api.codec import dump
from tidegate.cli.live import options
from tidegate.cli.live.board import board
from tidegate.cli.live.page import Page, console
from tidegate.cli.live.reading import read_cluster
from tidegate.cli.manifests.printing import print_data
from tidegate.kube.client import connect
from tidegate.kube.errors import KubeError

LEAST_PAUSE = 2.0
PAUSE_PER_SECOND_READ = 5  # a large cluster is asked less often

Look = tuple[Status, list[str]]


def command(
    namespace: options.Namespace = None,
    everywhere: Annotated[bool, typer.Option("--all-namespaces", "-A", help="Show every queue and Job.")] = False,
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Keep it up to date until Ctrl-C.")] = False,
    output: options.Output = None,
    config: options.Config = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Show the queues and their quota, the Jobs that run, and the Jobs that wait, in order."""

    async def run() -> None:
        async with connect(kubeconfig, context) as client:
            home = namespace or client.namespace
            view = _View(None if everywhere else home, output)

            async def look() -> Look:
                snapshot, notes = await read_cluster(client, home, config)
                return status(Model(snapshot), view.namespace), notes

            first = await look()
            if watch:
                await _follow(first, look, view)
            else:
                view.print(first)

    with contextlib.suppress(*[KeyboardInterrupt] if watch else []):
        asyncio.run(run())


class _View:
    def __init__(self, namespace: str | None, output: str | None) -> None:
        self.namespace, self.output = namespace, output

    def page(self, seen: Look) -> Page:
        page = board(seen[0], self.namespace)
        page.notes(seen[1])
        return page

    def print(self, seen: Look) -> None:
        if self.output:
            print_data(dump(seen[0]) | {"notes": seen[1]}, self.output)
        else:
            self.page(seen).show()


async def _follow(seen: Look, look: Callable[[], Awaitable[Look]], view: _View) -> None:
    """A terminal is redrawn. A pipe gets the whole answer again whenever it has changed."""
    in_place = sys.stdout.isatty() and not view.output
    printed, pause = None, LEAST_PAUSE
    with Live(console=console(), auto_refresh=False) if in_place else contextlib.nullcontext() as live:
        while True:
            if live:
                live.update(view.page(seen), refresh=True)
            elif (news := _ageless(seen)) != printed:
                if printed and view.output != "json":
                    print("---")
                view.print(seen)
                printed = news
            await asyncio.sleep(pause)
            began = time.monotonic()
            try:
                seen = await look()
                pause = max(LEAST_PAUSE, PAUSE_PER_SECOND_READ * (time.monotonic() - began))
            except KubeError as error:
                seen = seen[0], [f"Out of date, and trying again: {error}"]


def _ageless(seen: Look) -> object:
    answer, notes = seen
    return answer.queues, [replace(job, age_seconds=0) for job in (*answer.running, *answer.waiting)], notes
