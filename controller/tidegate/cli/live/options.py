"""kubectl's options."""

import asyncio
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tidegate.kube.client import connect
from tidegate.kube.errors import KubeError

COMPLETION_TIMEOUT = 3.0
_JOB_HELP = "A Job's name, or KIND/NAME such as jobset/train."


def _complete_job(ctx: typer.Context, incomplete: str) -> list[str]:
    try:
        return [name for name in asyncio.run(_job_names(ctx.params)) if name.startswith(incomplete)]
    except (KubeError, TimeoutError):
        return []


async def _job_names(given: dict[str, Any]) -> list[str]:
    kubeconfig = Path(given["kubeconfig"]) if given.get("kubeconfig") else None
    async with asyncio.timeout(COMPLETION_TIMEOUT), connect(kubeconfig, given.get("context")) as client:
        jobs = await client.get(f"/apis/batch/v1/namespaces/{given.get('namespace') or client.namespace}/jobs")
    return [job["metadata"]["name"] for job in jobs["items"]]


JobName = Annotated[str, typer.Argument(metavar="JOB", help=_JOB_HELP, autocompletion=_complete_job)]
JobNames = Annotated[list[str] | None, typer.Argument(metavar="JOB", help=_JOB_HELP, autocompletion=_complete_job)]
Selector = Annotated[str | None, typer.Option("--selector", "-l", help="In place of names: labels, such as sweep=lr.")]
Namespace = Annotated[str | None, typer.Option("--namespace", "-n", help="By default that of the context.")]
Kubeconfig = Annotated[Path | None, typer.Option(help="Credentials. By default those of kubectl.")]
Context = Annotated[str | None, typer.Option(help="A context of the kubeconfig, if not its current one.")]
Config = Annotated[
    Path | None, typer.Option(help="The controller's Configuration, if that cannot be asked. By default the chart's.")
]
WideAnswer = Annotated[
    bool, typer.Option("--wide", help="List every resource that is short, and every Job that has it.")
]
Output = Annotated[Literal["json", "yaml"] | None, typer.Option("--output", "-o", help="Print the answer as data.")]
