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
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

import typer

from tidegate.api.visibility.questions import PAGE, PAGE_FORMAT, Question
from tidegate.cli.live import options
from tidegate.cli.live.asking import asking
from tidegate.errors import CommandError
from tidegate.kube.client import Client, connect, connect_anonymously
from tidegate.kube.events import history_of
from tidegate.runtime.process import configure_logging, run_until_signalled
from tidegate.web.feed import Feed
from tidegate.web.server import HOST, serving
from tidegate.web.shared import serving_shared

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
    shared: Annotated[
        bool, typer.Option("--shared", help="Serve a team: ask with each viewer's Kubernetes token, never with yours.")
    ] = False,
    address: Annotated[
        str | None, typer.Option(help=f"With --shared: the IP address to listen on, or * for all. By default {HOST}.")
    ] = None,
    tls_dir: Annotated[
        Path | None, typer.Option(help="With --shared: a folder with tls.crt and tls.key, which may change.")
    ] = None,
    plain_http: Annotated[
        bool, typer.Option("--plain-http", help="With --shared: use no TLS, though tokens cross the network.")
    ] = False,
    config: options.Config = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Show the queues, Jobs, usage and racks on a live page in your browser.

    It is read-only. Without --shared, it is served on this machine alone, and shows what you may see.
    """
    if shared:
        if namespace or config:
            raise CommandError("--namespace and --config do not go with --shared, where only the controller answers")
        if tls_dir and plain_http:
            raise CommandError("give either --tls-dir or --plain-http")
        with _listen(address or HOST, USUAL_PORT if port is None else port) as listener:
            _share(listener, tls_dir, plain_http, kubeconfig, context)
        return
    if address or tls_dir or plain_http:
        raise CommandError("--address, --tls-dir and --plain-http need --shared")

    async def run() -> None:
        async with connect(kubeconfig, context) as client:
            await serve(client, namespace or client.namespace, config, port, browser)

    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(run())


async def serve(client: Client, namespace: str, config: Path | None, port: int | None, browser: bool) -> None:
    """Serve the page until cancelled."""
    with _listen_on_loopback(port) as listener, tempfile.TemporaryDirectory(prefix="tidegate-web-") as private:
        async with asking(client, config) as asker:
            await asker.ask(Question(PAGE, namespace, "frame", {"format": PAGE_FORMAT}))  # an error ends the command
            async with serving(Feed(asker.ask, partial(history_of, client), namespace), listener) as link:
                typer.echo(f"The page is at {link}")
                typer.echo("That link is your key to it, so keep it to yourself. Ctrl-C stops the page.")
                if browser and _has_screen():
                    _open(link, Path(private))
                await asyncio.Event().wait()


def _share(
    listener: socket.socket, tls_dir: Path | None, plain_http: bool, kubeconfig: Path | None, context: str | None
) -> None:
    """Serve the shared page until SIGTERM or Ctrl-C."""
    from tidegate.web.tls import tls_for  # late, because it loads the controller's certificates and webhooks

    host, port = listener.getsockname()[:2]
    shown_host = f"[{host}]" if ":" in host else host

    async def run() -> None:
        async with (
            connect_anonymously(kubeconfig, context) as pool,
            tls_for(host, tls_dir, plain_http) as tls,
            serving_shared(pool, listener, tls),
        ):
            scheme = "https" if tls else "http"
            typer.echo(f"The shared page is at {scheme}://{shown_host}:{port}/")
            await asyncio.Event().wait()

    configure_logging("info", as_json=not sys.stderr.isatty())
    run_until_signalled(run)


def _listen_on_loopback(port: int | None) -> socket.socket:
    if port is not None:
        return _listen(HOST, port)
    try:
        return _listen(HOST, USUAL_PORT)
    except CommandError:
        return _listen(HOST, 0)


def _listen(address: str, port: int) -> socket.socket:
    try:
        return _bind(address, port)
    except ValueError:
        raise CommandError(f"--address: {address!r} is no IP address") from None
    except OSError as error:
        raise CommandError(f"cannot listen on port {port} of {address}: {os.strerror(error.errno or 0)}") from None


def _bind(address: str, port: int) -> socket.socket:
    if address != "*":
        family = socket.AF_INET6 if ip_address(address).version == 6 else socket.AF_INET
        return socket.create_server((address, port), family=family)
    if socket.has_dualstack_ipv6():
        return socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True)
    return socket.create_server(("", port))


def _has_screen() -> bool:
    """Whether a graphical browser can open. If not, Python would start a text browser in this terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


def _open(link: str, private: Path) -> None:
    """Go by way of a file that only this user can read, since all users can see a browser's command line."""
    file = private / "open.html"
    file.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={link}"><a href="{link}">Tidegate</a>')
    threading.Thread(target=webbrowser.open, args=(file.as_uri(),), daemon=True).start()
