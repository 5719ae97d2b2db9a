"""How the sandbox fails."""


class SandboxError(Exception):
    """The sandbox could not be set up. Its text says why, and what to do."""

    def __init__(self, problem: str, log: str = "") -> None:
        super().__init__(f"{problem}\n{log}".rstrip())
        self.problem = problem
        self.log = log  # the last lines of the program at fault
