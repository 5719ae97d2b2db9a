"""`tidegate uninstall`"""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from tidegate.cli.errors import CommandError
from tidegate.kube.client import connect
from tidegate.kube.errors import ApiError
from tidegate.runtime.uninstall import plan


def command(
    kubeconfig: Annotated[Path | None, typer.Option(help="Credentials. By default those of kubectl.")] = None,
    context: Annotated[str | None, typer.Option(help="A context of the kubeconfig, if not its current one.")] = None,
    start_waiting: Annotated[
        bool, typer.Option("--start-waiting", help="Also start the Jobs that waited for quota, all at once.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the changes and make none.")] = False,
) -> None:
    """Release finalizers and give Jobs back the size that they asked for.

    Run it after `helm uninstall`, or after stopping `tidegate run --install`, whose webhooks it also removes.
    It deletes no queue, Workload or CRD, and is safe to repeat.
    """
    asyncio.run(_uninstall(kubeconfig, context, start_waiting, dry_run))


async def _uninstall(kubeconfig: Path | None, context: str | None, start_waiting: bool, dry_run: bool) -> None:
    async with connect(kubeconfig, context) as client:
        steps, failures = await plan(client, start_waiting=start_waiting), []
        for step in steps:
            typer.echo(f"{step.subject}: {step.change}")
            try:
                if not dry_run:
                    await step.take(client)
            except ApiError as error:
                failures.append(f"{step.subject}: {error}")
    if failures:
        shown = "; ".join(failures[:5])
        raise CommandError(
            f"{len(failures)} of {len(steps)} changes failed, and running this again retries them: {shown}"
        )
    if not steps:
        typer.echo("Nothing is left to undo.")
    else:
        typer.echo(f"{'Would make' if dry_run else 'Made'} {len(steps)} change{'s' * (len(steps) > 1)}.")
