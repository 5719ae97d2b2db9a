"""kubectl's options."""

import asyncio
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tidegate.api.kinds import JOB
from tidegate.cli.errors import CommandError
from tidegate.kube.client import connect
from tidegate.kube.errors import KubeError
from tidegate.kube.watch import list_all

COMPLETION_TIMEOUT = 3.0
_JOB_PREFIXES = ("", "job", "jobs", "job.batch", "jobs.batch")


def job_name(given: str) -> str:
    """From NAME or job/NAME."""
    prefix, _, name = given.rpartition("/")
    if prefix.lower() not in _JOB_PREFIXES or not name.strip("."):
        raise CommandError(f"{given!r} names no Job: write NAME or job/NAME, and give the namespace with -n")
    return name


def _complete_job(ctx: typer.Context, incomplete: str) -> list[str]:
    try:
        return [name for name in asyncio.run(_job_names(ctx.params)) if name.startswith(incomplete)]
    except (KubeError, TimeoutError):
        return []


async def _job_names(given: dict[str, Any]) -> list[str]:
    kubeconfig = Path(given["kubeconfig"]) if given.get("kubeconfig") else None
    async with asyncio.timeout(COMPLETION_TIMEOUT), connect(kubeconfig, given.get("context")) as client:
        jobs = await list_all(client, JOB, namespace=given.get("namespace") or client.namespace)
    return [job.metadata.name for job in jobs]


JobName = Annotated[str, typer.Argument(metavar="JOB", help="NAME or job/NAME.", autocompletion=_complete_job)]
JobNames = Annotated[
    list[str], typer.Argument(metavar="JOB...", help="NAME or job/NAME.", autocompletion=_complete_job)
]
Namespace = Annotated[str | None, typer.Option("--namespace", "-n", help="By default that of the context.")]
Kubeconfig = Annotated[Path | None, typer.Option(help="Credentials. By default those of kubectl.")]
Context = Annotated[str | None, typer.Option(help="A context of the kubeconfig, if not its current one.")]
Config = Annotated[Path | None, typer.Option(help="The controller's Configuration. By default the chart's ConfigMap.")]
Output = Annotated[Literal["json", "yaml"] | None, typer.Option("--output", "-o", help="Print the answer as data.")]
