"""`tidegate sandbox`: a local control plane with the controller on it."""

import asyncio
import shlex
import sysconfig
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from tidegate.api.node import Node
from tidegate.cli.web import serve
from tidegate.errors import CommandError
from tidegate.kube.client import connect
from tidegate.manifests import read_objects
from tidegate.sandbox.controller import ControllerProcess, in_sandbox
from tidegate.sandbox.demo import EXAMPLES
from tidegate.sandbox.node import RUN_SECONDS
from tidegate.sandbox.plane import Plane
from tidegate.sandbox.processes import SandboxError

R = TypeVar("R")

_INSTRUCTIONS = """\
The sandbox is ready. In another terminal:

  export KUBECONFIG={kubeconfig}
  export PATH={bin}:"$PATH":{scripts}
  kubectl apply -f {queue} -f {job}
  kubectl get workloads
  tidegate web

No container really runs: a pod is Running until it is deleted, or until the seconds in
its {run_seconds} annotation have passed.
The controller's log is {log}
Ctrl-C stops everything, and deletes the sandbox's data."""


def command(
    config: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="The controller's Configuration file.")
    ] = None,
    nodes: Annotated[
        Path | None, typer.Option(readable=False, help="A file or a folder of Nodes, in place of nodes without limits.")
    ] = None,
    web: Annotated[bool, typer.Option("--web", help="Also serve the page of `tidegate web`, and open it.")] = False,
) -> None:
    """Start a local control plane with the controller on it.

    etcd, the API server, the Job controller and the scheduler are real, and are downloaded on first use.
    The nodes are simulated, so no container runs.
    """
    given = _read_nodes(nodes) if nodes else []
    with_sandbox(lambda plane: _serve(plane, config, web), config, given)


def _read_nodes(path: Path) -> list[Node]:
    by_name = {obj.metadata.name: obj for _, obj in read_objects([path]) if isinstance(obj, Node)}
    if not by_name:
        raise CommandError(f"{path}: there are no Nodes in it; {EXAMPLES / 'racks' / 'nodes.yaml'} has some")
    return list(by_name.values())


def with_sandbox(
    action: Callable[[Plane], Awaitable[R]], config: Path | None = None, nodes: Sequence[Node] = ()
) -> R | None:
    typer.echo("Starting etcd, Kubernetes and Tidegate on 127.0.0.1...", err=True)
    try:
        return in_sandbox(action, config, nodes)
    except SandboxError as error:
        if error.log:
            typer.echo(error.log, err=True)
        raise CommandError(error.problem) from error


async def _serve(plane: Plane, config: Path | None, web: bool) -> None:
    paths = {
        "kubeconfig": plane.kubeconfig,
        "bin": plane.bin,
        "scripts": sysconfig.get_path("scripts"),  # the other terminal has not activated our virtual environment
        "queue": EXAMPLES / "queue.yaml",
        "job": EXAMPLES / "elastic-job.yaml",
        "log": ControllerProcess(plane).log,
    }
    quoted = {name: shlex.quote(str(path)) for name, path in paths.items()}
    typer.echo(_INSTRUCTIONS.format(run_seconds=RUN_SECONDS, **quoted))
    if web:
        async with connect(plane.kubeconfig, None) as client:
            await serve(client, client.namespace, config, port=None, browser=True)
    await asyncio.Event().wait()
