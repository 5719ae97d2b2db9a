"""The `tidegate` command. A subcommand is imported only once it is chosen, so that `--help` is quick."""

import gc
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup
from typer.main import get_command

from tidegate.errors import CommandError

YOUNG_OBJECTS = 100_000  # before a collection. With Python's 700, those take a quarter of a command's start

# Each name is a module of this package, with a function `command`.
COMMANDS = {
    "status": "Show the queues, their quota and who is waiting.",
    "why": "Explain why a Job waits, or runs with fewer pods than it wants.",
    "fit": "Tell whether a Job would start now, without sending it.",
    "usage": "Show who used what, in GPU-hours and the like.",
    "web": "Show the queues and Jobs on a live page in your browser.",
    "hold": "Stop a Job and keep it out of its queue.",
    "resume": "Put a held Job back in its queue.",
    "check": "Find the faults in manifests before applying them.",
    "convert": "Turn Volcano's Queues and Kueue's v1beta1 objects into Tidegate's.",
    "simulate": "Play Jobs against queues, with no cluster.",
    "demo": "Watch Jobs queue, shrink and grow on a local control plane.",
    "sandbox": "Start a local control plane with the controller on it.",
    "run": "Run the controller.",
    "crds": "Print the CustomResourceDefinitions.",
    "uninstall": "Release finalizers and restore Jobs' sizes, once the controller is gone.",
}


class _LazyGroup(TyperGroup):
    """Lists every command by its summary, and loads the one that is run or completed."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name, summary in COMMANDS.items():
            self.add_command(TyperCommand(name, short_help=summary, rich_markup_mode=None))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in COMMANDS:
            single = typer.Typer(add_completion=False, rich_markup_mode=None)
            single.command(args[0])(import_module(f"tidegate.cli.{args[0]}").command)
            self.add_command(get_command(single))
        return super().resolve_command(ctx, [word for arg in args for word in _as_in_kubectl(arg)])


def _as_in_kubectl(arg: str) -> list[str]:
    """Split `-o=json` into `-o json`, as kubectl does."""
    return arg.split("=", 1) if re.match(r"-[A-Za-z]=", arg) else [arg]


app = typer.Typer(
    cls=_LazyGroup,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"tidegate {version('tidegate')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Queue Kubernetes Jobs under quota. They start small, grow back, and shrink instead of being evicted."""


@contextmanager
def reported() -> Iterator[None]:
    """Exit with one line and no traceback on the errors that users are meant to read."""
    try:
        yield
    except MemoryError:
        sys.exit("error: out of memory; give the command less input, or more memory")
    except Exception as error:
        from tidegate.kube.errors import KubeError
        from tidegate.text import inert  # late, to keep `--help` quick

        if not isinstance(error, CommandError | KubeError):
            raise
        sys.exit(f"error: {inert(' '.join(str(error).split()))}")


def main() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    try:
        with reported():
            app()
    finally:
        gc.freeze()  # or Python's exit would take a fifth of a second to collect what the system frees anyway
