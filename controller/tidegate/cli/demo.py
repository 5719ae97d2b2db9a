"""`tidegate demo`."""

import typer
from rich.console import Console
from rich.live import Live

from tidegate.cli.sandbox import with_sandbox
from tidegate.sandbox.demo import DemoState, play
from tidegate.sandbox.demo_view import TITLE, picture, plain
from tidegate.sandbox.plane import Plane

INTERRUPTED = 130


def command() -> None:
    """Watch Jobs queue, start small, grow, shrink, get preempted and come back, in about a minute.

    They run on a real local control plane, downloaded on first use. Its nodes are simulated, so no container runs.
    """
    console = Console()
    if with_sandbox(_draw if console.is_interactive else _print_events) is None:
        raise typer.Exit(INTERRUPTED)
    typer.echo("\nKubernetes was real; the nodes were simulated. Try your own Jobs with `tidegate sandbox`.")


async def _draw(plane: Plane) -> DemoState:
    with Live(auto_refresh=False) as live:
        console = live.console
        demo = await play(plane.client, lambda now: live.update(picture(now, *console.size), refresh=True))
        live.update(picture(demo, console.width))
    return demo


async def _print_events(plane: Plane) -> DemoState:
    printed = 0

    def print_new(demo: DemoState) -> None:
        nonlocal printed
        for line in demo.events[printed:]:
            typer.echo(plain(line))
        printed = len(demo.events)

    typer.echo(TITLE)
    return await play(plane.client, print_new)
