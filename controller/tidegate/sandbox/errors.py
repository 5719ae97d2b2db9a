"""How the sandbox fails."""


class SandboxError(Exception):
    """The sandbox could not be set up. Its text says why, and what to do."""
