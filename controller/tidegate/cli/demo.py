"""`tidegate demo`: a minute in the life of a queue."""

import typer
from rich.console import Console
from rich.live import Live

from tidegate.cli.sandbox import with_sandbox
from tidegate.sandbox.demo import Scene, play
from tidegate.sandbox.demo_view import TITLE, picture, plain
from tidegate.sandbox.plane import Plane

INTERRUPTED = 130


def command() -> None:
    """Watch Jobs queue, start small, grow, shrink, get preempted and come back, in about a minute.

    They run on a real local control plane, downloaded on first use. Its nodes are simulated, so no container runs.
    """
    console = Console()
    if with_sandbox(_draw if console.is_interactive else _narrate) is None:
        raise typer.Exit(INTERRUPTED)
    typer.echo("\nKubernetes was real; the nodes were simulated. Try your own Jobs with `tidegate sandbox`.")


async def _draw(plane: Plane) -> Scene:
    with Live(auto_refresh=False) as live:
        console = live.console
        scene = await play(plane.client, lambda now: live.update(picture(now, *console.size), refresh=True))
        live.update(picture(scene, console.width))
    return scene


async def _narrate(plane: Plane) -> Scene:
    told = 0

    def tell(scene: Scene) -> None:
        nonlocal told
        for line in scene.story[told:]:
            typer.echo(plain(line))
        told = len(scene.story)

    typer.echo(TITLE)
    return await play(plane.client, tell)
