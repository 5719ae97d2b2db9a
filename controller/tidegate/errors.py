"""The error that ends a command with one line on stderr and exit status 1."""


class CommandError(Exception):
    """A failure that the user can mend. Its message names the cause."""


class NotFoundError(CommandError):
    """What was asked for does not exist."""


class HiddenError(CommandError):
    """The asker may not see what was asked for, so whether it exists is not told."""
