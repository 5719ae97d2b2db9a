"""`tidegate uninstall`"""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from tidegate.api.configuration import Integrations
from tidegate.cli.live import options
from tidegate.errors import CommandError
from tidegate.integrations.frameworks import Frameworks
from tidegate.kube.client import Client, connect
from tidegate.kube.errors import ApiError
from tidegate.manifests.configuration import read_configuration
from tidegate.runtime.uninstall import Cleanup, makes_gated_pods, plan, pods_without_place
from tidegate.text import counted

ATTEMPTS = 3  # an object may change meanwhile, and the API server calls a deleted webhook for a moment more
POLL_INTERVAL = 2.0


def command(
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    start_waiting: Annotated[
        bool, typer.Option("--start-waiting", help="Also start the Jobs that waited for quota, all at once.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the changes and make none.")] = False,
    config: Annotated[Path | None, typer.Option(help="The Configuration, if it describes kinds of your own.")] = None,
    wait: Annotated[
        bool, typer.Option(help="Stay to start the new pods of Jobs that run on a Topology, until those have ended.")
    ] = True,
) -> None:
    """Release finalizers and gated pods, and give Jobs back the size that they asked for.

    Run it after `helm uninstall`, or after stopping `tidegate run --install`, whose webhooks it also removes.
    It deletes no queue, Workload or CRD, and is safe to repeat.
    """
    # Every kind that Tidegate knows, since any of them may have been listed once.
    frameworks = Frameworks(Integrations(descriptions=read_configuration(config).integrations.descriptions))
    asyncio.run(_uninstall(kubeconfig, context, frameworks, start_waiting=start_waiting, dry_run=dry_run, wait=wait))


async def _uninstall(
    kubeconfig: Path | None,
    context: str | None,
    frameworks: Frameworks,
    *,
    start_waiting: bool,
    dry_run: bool,
    wait: bool,
) -> None:
    async with connect(kubeconfig, context) as client:
        made = 0
        for attempts_left in reversed(range(ATTEMPTS)):
            planned = await plan(client, start_waiting=start_waiting, frameworks=frameworks)
            steps = [step for step in planned if step.path]
            failures = await _carry_out(client, steps, dry_run=dry_run)
            made += len(steps) - len(failures)
            if not failures or not attempts_left:
                break
            await asyncio.sleep(POLL_INTERVAL)
        warnings = [step for step in planned if not step.path]
        awaited = []
        if wait and not dry_run and not failures:
            awaited = await _still_gating(client, warnings, frameworks)
        for warning in warnings:
            if warning not in awaited:
                typer.echo(f"warning: {warning.subject}: {warning.change}", err=True)
        if failures:
            shown = "; ".join(failures[:5])
            count = f"{len(failures)} of {made + len(failures)}"
            raise CommandError(f"{count} changes failed, and running this again retries them: {shown}")
        if made:
            typer.echo(f"{'Would make' if dry_run else 'Made'} {counted(made, 'change')}.")
        if awaited:
            await _start_new_pods(client, awaited, frameworks)
        if awaited or not made:
            typer.echo("Nothing is left to undo.")


async def _carry_out(client: Client, steps: list[Cleanup], *, dry_run: bool = False) -> list[str]:
    """Print and make each change. Returns those that failed."""
    failures = []
    for step in steps:
        typer.echo(f"{step.subject}: {step.change}")
        try:
            if not dry_run:
                await step.carry_out(client)
        except ApiError as error:
            failures.append(f"{step.subject}: {error}")
    return failures


async def _still_gating(client: Client, warnings: list[Cleanup], frameworks: Frameworks) -> list[Cleanup]:
    return [each for each in warnings if each.gating and await makes_gated_pods(client, each.gating, frameworks)]


async def _start_new_pods(client: Client, awaited: list[Cleanup], frameworks: Frameworks) -> None:
    """Remove the gate from each new pod, until the jobs that make such pods have ended."""
    for each in awaited:
        typer.echo(f"{each.subject}: its new pods are gated, so they are started from here until it has ended")
    while awaited:
        await asyncio.sleep(POLL_INTERVAL)
        for failure in await _carry_out(client, await pods_without_place(client)):
            typer.echo(f"warning: {failure}", err=True)
        awaited = await _still_gating(client, awaited, frameworks)
