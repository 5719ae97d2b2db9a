"""The command tree, and the one place where errors become exit statuses."""

import sys
from collections.abc import Sequence

import typer

from tidegate_release import terminal
from tidegate_release.cli import auditing, picking, releasing
from tidegate_release.errors import ConflictError, ReleaseError

app = typer.Typer(
    help="Backports, audits, release notes and version bumps for a repository with release branches.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(picking.pick)
app.command("continue")(picking.resume)
app.command()(picking.skip)
app.command()(picking.abort)
app.command()(picking.status)
app.command()(auditing.audit)
app.command()(releasing.notes)
app.command()(releasing.prepare)


def run(args: Sequence[str] | None, program: str) -> None:
    try:
        app(args, prog_name=program)
    except ReleaseError as error:
        terminal.note(str(error) if isinstance(error, ConflictError) else f"error: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        terminal.note(f"error: {error}")
        sys.exit(1)
