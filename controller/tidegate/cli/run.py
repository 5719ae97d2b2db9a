"""`tidegate run`"""

import sys
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import structlog
import typer

from tidegate.api.configuration import Configuration
from tidegate.errors import CommandError
from tidegate.integrations.frameworks import Frameworks
from tidegate.kube.client import connect
from tidegate.kube.errors import KubeError
from tidegate.manifests.configuration import ConfigurationError, read_configuration
from tidegate.runtime.process import configure_logging, run_until_signalled
from tidegate.runtime.replica import run_in_cluster, run_installed
from tidegate.runtime.serving import CannotListen

log = structlog.get_logger()


class Level(StrEnum):
    DEBUG = auto()
    INFO = auto()
    WARNING = auto()
    ERROR = auto()


class Format(StrEnum):
    TEXT = auto()
    JSON = auto()


def command(
    kubeconfig: Annotated[
        Path | None, typer.Option(help="Credentials. By default those of kubectl, or else the pod's.")
    ] = None,
    context: Annotated[str | None, typer.Option(help="A context of the kubeconfig, if not its current one.")] = None,
    config: Annotated[Path | None, typer.Option(help="A Configuration file, in Kueue's format.")] = None,
    install: Annotated[
        bool,
        typer.Option(
            "--install",
            help="For an API server on this machine: apply the CRDs, act as a ServiceAccount with the least rights, "
            "serve webhooks on a free loopback port, and elect no leader.",
        ),
    ] = False,
    log_level: Annotated[Level, typer.Option(help="The least that is worth a line.")] = Level.INFO,
    log_format: Annotated[Format, typer.Option(help="How lines are written to stderr.")] = Format.TEXT,
) -> None:
    """Run the controller until SIGTERM or Ctrl-C. It logs "ready" once it admits Jobs."""
    configure_logging(log_level, as_json=log_format is Format.JSON)
    try:
        configuration = read_configuration(config, lambda note: log.warning("a setting has no effect", setting=note))
        lacking = Frameworks(configuration.integrations).lacking
        if lacking:
            log.warning("Tidegate does not know these integrations, so they will not be queued", integrations=lacking)
        run_until_signalled(lambda: _run(kubeconfig, context, configuration, install))
    except (ConfigurationError, CannotListen, KubeError) as error:
        raise CommandError(str(error)) from None
    except Exception:
        log.critical("the controller has failed", exc_info=True)
        sys.exit(1)


async def _run(kubeconfig: Path | None, context: str | None, configuration: Configuration, install: bool) -> None:
    limits = configuration.client_connection
    async with connect(kubeconfig, context, qps=limits.qps, burst=limits.burst) as client:
        if install:
            await run_installed(client, configuration)
        else:
            await run_in_cluster(client, configuration)
