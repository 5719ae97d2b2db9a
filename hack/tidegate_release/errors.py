"""The ways in which a command ends early, each with its exit status."""


class ReleaseError(Exception):
    """Something that the user can mend. The message names the cause."""

    exit_status = 1


class UsageError(ReleaseError):
    exit_status = 2


class IncompleteError(ReleaseError):
    """`audit --check` found that the branch lacks something."""

    exit_status = 4


class ConflictError(ReleaseError):
    """A pick waits for the user, at a conflict or a failed --exec command."""

    exit_status = 3
