"""Options that several commands share. Those of the commands that ask a cluster are in `live.options`."""

from pathlib import Path
from typing import Annotated

import typer

Files = Annotated[list[Path], typer.Argument(metavar="FILE", readable=False, help="Files, folders, or - for stdin.")]
Namespace = Annotated[str, typer.Option("--namespace", "-n", help="The namespace of objects that name none.")]
