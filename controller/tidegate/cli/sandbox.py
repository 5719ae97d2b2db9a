"""`tidegate sandbox`: a local control plane with the controller on it."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from tidegate.cli.errors import CommandError
from tidegate.sandbox.controller import Controller
from tidegate.sandbox.errors import SandboxError
from tidegate.sandbox.examples import EXAMPLES
from tidegate.sandbox.launch import in_sandbox
from tidegate.sandbox.node import RUN_SECONDS
from tidegate.sandbox.plane import Plane

R = TypeVar("R")

_INSTRUCTIONS = """\
The sandbox is ready. In another terminal:

  export KUBECONFIG={kubeconfig}
  export PATH={bin}:"$PATH"
  kubectl apply -f {queue} -f {job}
  kubectl get workloads

No container really runs: a pod is Running until it is deleted, or until the seconds in
its {run_seconds} annotation have passed.
The controller's log is {log}
Ctrl-C stops everything, and deletes the sandbox's data."""


def command(
    config: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="The controller's Configuration file.")
    ] = None,
) -> None:
    """Start a local control plane with the controller on it.

    etcd, the API server, the Job controller and the scheduler are real, and are downloaded on first use.
    The nodes are simulated, so no container runs.
    """
    with_sandbox(_serve, config)


def with_sandbox(action: Callable[[Plane], Awaitable[R]], config: Path | None = None) -> R | None:
    typer.echo("Starting etcd, Kubernetes and Tidegate on 127.0.0.1...", err=True)
    try:
        return in_sandbox(action, config)
    except SandboxError as error:
        if error.log:
            typer.echo(error.log, err=True)
        raise CommandError(error.problem) from error


async def _serve(plane: Plane) -> None:
    paths = {
        "kubeconfig": plane.kubeconfig,
        "bin": plane.bin,
        "queue": EXAMPLES / "queue.yaml",
        "job": EXAMPLES / "elastic-job.yaml",
        "log": Controller(plane).log,
    }
    quoted = {name: shlex.quote(str(path)) for name, path in paths.items()}
    typer.echo(_INSTRUCTIONS.format(run_seconds=RUN_SECONDS, **quoted))
    await asyncio.Event().wait()
