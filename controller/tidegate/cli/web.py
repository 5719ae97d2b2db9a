"""`tidegate web`"""

import asyncio
import contextlib
import os
import socket
import sys
import tempfile
import threading
import webbrowser
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tidegate.api.visibility.questions import PAGE, PAGE_FORMAT, Question
from tidegate.cli.live import options
from tidegate.cli.live.asking import asking
from tidegate.errors import CommandError
from tidegate.kube.client import Client, connect
from tidegate.kube.events import history_of
from tidegate.web.feed import Feed
from tidegate.web.server import HOST, serving

USUAL_PORT = 8433  # the same for everyone, so that a link to a Job works for a colleague too


def command(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help=f"By default {USUAL_PORT}, or any that is free.")
    ] = None,
    browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the page in a browser.")] = True,
    namespace: Annotated[
        str | None,
        typer.Option("--namespace", "-n", help="One in which you have rights. By default that of the context."),
    ] = None,
    config: options.Config = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Show the queues, Jobs, usage and racks on a live page in your browser.

    It is read-only, is served on this machine alone, and shows what your kubeconfig lets you read.
    """

    async def run() -> None:
        async with connect(kubeconfig, context) as client:
            await serve(client, namespace or client.namespace, config, port, browser)

    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(run())


async def serve(client: Client, namespace: str, config: Path | None, port: int | None, browser: bool) -> None:
    """Serve the page until cancelled."""
    with _listen(port) as listener, tempfile.TemporaryDirectory(prefix="tidegate-web-") as private:
        async with asking(client, config) as asker:
            await asker.ask(Question(PAGE, namespace, "frame", {"format": PAGE_FORMAT}))  # an error ends the command
            async with serving(Feed(asker.ask, partial(history_of, client), namespace), listener) as link:
                typer.echo(f"The page is at {link}")
                typer.echo("That link is your key to it, so keep it to yourself. Ctrl-C stops the page.")
                if browser and _has_screen():
                    _open(link, Path(private))
                await asyncio.Event().wait()


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise CommandError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from None


def _has_screen() -> bool:
    """Whether a graphical browser can open. If not, Python would start a text browser in this terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


def _open(link: str, private: Path) -> None:
    """Go by way of a file that only this user can read, since all users can see a browser's command line."""
    file = private / "open.html"
    file.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={link}"><a href="{link}">Tidegate</a>')
    threading.Thread(target=webbrowser.open, args=(file.as_uri(),), daemon=True).start()
