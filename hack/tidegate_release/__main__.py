"""The entry point. It imports nothing from outside the standard library until it knows that all is there."""

import shutil
import sys
from collections.abc import Sequence

_PACKAGES = {"git": "GitPython", "typer": "typer", "rich": "rich", "pydantic": "pydantic"}


def main(args: Sequence[str] | None = None, program: str = "tidegate-release") -> None:
    if not shutil.which("git"):
        sys.exit(f"{program} needs git, which is not on PATH")
    try:
        from tidegate_release.cli.app import run
    except ModuleNotFoundError as error:
        if error.name not in _PACKAGES:
            raise
        sys.exit(f"{program} needs {_PACKAGES[error.name]}: run `pip install '.[release]'` in Tidegate's source folder")
    run(args, program)


if __name__ == "__main__":
    main()
