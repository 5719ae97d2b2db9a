"""`tidegate uninstall`"""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from tidegate.api.configuration import Integrations
from tidegate.cli.live import options
from tidegate.cli.output import counted
from tidegate.errors import CommandError
from tidegate.integrations.frameworks import Frameworks
from tidegate.kube.client import connect
from tidegate.kube.errors import ApiError
from tidegate.manifests.configuration import read_configuration
from tidegate.runtime.uninstall import plan


def command(
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    start_waiting: Annotated[
        bool, typer.Option("--start-waiting", help="Also start the Jobs that waited for quota, all at once.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the changes and make none.")] = False,
    config: Annotated[Path | None, typer.Option(help="The Configuration, if it describes kinds of your own.")] = None,
) -> None:
    """Release finalizers and gated pods, and give Jobs back the size that they asked for.

    Run it after `helm uninstall`, or after stopping `tidegate run --install`, whose webhooks it also removes.
    It deletes no queue, Workload or CRD, and is safe to repeat.
    """
    asyncio.run(_uninstall(kubeconfig, context, start_waiting, dry_run, config))


async def _uninstall(
    kubeconfig: Path | None, context: str | None, start_waiting: bool, dry_run: bool, config: Path | None
) -> None:
    # Every kind that Tidegate knows, since any of them may have been listed once.
    frameworks = Frameworks(Integrations(descriptions=read_configuration(config).integrations.descriptions))
    async with connect(kubeconfig, context) as client:
        planned, failures = await plan(client, start_waiting=start_waiting, frameworks=frameworks), []
        steps = [step for step in planned if step.path]
        for step in steps:
            typer.echo(f"{step.subject}: {step.change}")
            try:
                if not dry_run:
                    await step.carry_out(client)
            except ApiError as error:
                failures.append(f"{step.subject}: {error}")
    for warning in (step for step in planned if not step.path):
        typer.echo(f"warning: {warning.subject}: {warning.change}", err=True)
    if failures:
        shown = "; ".join(failures[:5])
        raise CommandError(
            f"{len(failures)} of {len(steps)} changes failed, and running this again retries them: {shown}"
        )
    if not steps:
        typer.echo("Nothing is left to undo.")
    else:
        typer.echo(f"{'Would make' if dry_run else 'Made'} {counted(len(steps), 'change')}.")
