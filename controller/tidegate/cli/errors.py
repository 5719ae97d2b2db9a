"""How a command fails: one line on stderr and exit status 1, with no traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class CommandError(Exception):
    """A failure that the user can mend. Its message names the cause."""


@contextmanager
def reported() -> Iterator[None]:
    """Turn the failures that users are meant to read into an exit."""
    try:
        yield
    except Exception as error:
        from tidegate.kube.errors import KubeError  # late, to keep `--help` quick

        if not isinstance(error, CommandError | KubeError):
            raise
        sys.exit(f"error: {_one_line(str(error))}")


def _one_line(text: str) -> str:
    """Messages quote what users and servers wrote, which must not drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in " ".join(text.split()))
