"""The error that ends a command with one line on stderr and exit status 1."""


class CommandError(Exception):
    """A failure that the user can mend. Its message names the cause."""
