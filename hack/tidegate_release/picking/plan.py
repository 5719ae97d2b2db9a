"""A run of `pick` as data: what was asked, what was decided, and how far it has come."""

from enum import StrEnum

from pydantic import BaseModel

from tidegate_release.repo.remotes import Project, RemoteBranch


class TitleStyle(StrEnum):
    BRANCH = "branch"
    AUTOMATED = "automated"


class Outcome(StrEnum):
    PENDING = "to pick"
    STOPPED = "conflict"
    PICKED = "picked"
    RESOLVED = "resolved"
    PRESENT = "present"
    EMPTY = "empty"
    SKIPPED = "skipped"


class Step(BaseModel):
    """One commit to bring to one branch."""

    sha: str
    pr: int | None
    title: str
    outcome: Outcome = Outcome.PENDING
    remark: str = ""
    earlier: str | None = None  # an earlier run's version, replayed so that no conflict is resolved twice
    was_reverted: bool = False
    was_resolved: bool = False  # by hand, in the earlier run
    part_of: str | None = None  # the merge commit, if its commits are picked one by one

    @property
    def name(self) -> str:
        if self.pr:
            return f"#{self.pr}"
        return (self.part_of or self.sha)[:10]

    @property
    def source(self) -> str:
        """The commit to pick."""
        return self.earlier or self.sha

    @property
    def is_open(self) -> bool:
        return self.outcome in {Outcome.PENDING, Outcome.STOPPED}

    @property
    def is_applied(self) -> bool:
        return self.outcome in {Outcome.PICKED, Outcome.RESOLVED}

    @property
    def is_addition(self) -> bool:
        """Whether this is a commit that the user added to an earlier run's branch."""
        return self.sha == self.earlier


class Prerequisite(BaseModel):
    """A missing change that a step builds on."""

    name: str
    title: str
    size: str
    needed_by: str


class Backport(BaseModel):
    """The work for one release branch."""

    target: RemoteBranch
    base: str
    branch: str
    steps: list[Step]
    tip: str | None = None  # the newest finished commit, from which a lost worktree is made again
    built: bool = False  # the result is on the local branch
    finished: bool = False
    failed_command: str | None = None  # the --exec command at which the run waits
    prerequisites: list[Prerequisite] = []
    advice: str = ""  # whether conflicts are to be expected, with the prerequisites or without

    @property
    def next_step(self) -> Step | None:
        """The step that is stopped at a conflict, or else the first that is still to be picked."""
        for outcome in (Outcome.STOPPED, Outcome.PENDING):
            for step in self.steps:
                if step.outcome is outcome:
                    return step
        return None

    @property
    def skipped_key(self) -> str:
        """Where git's configuration remembers what the user skipped. Deleting the branch deletes it too."""
        return f"branch.{self.branch}.tidegateSkipped"

    @property
    def applied(self) -> list[Step]:
        return [step for step in self.steps if step.is_applied]


class PickOptions(BaseModel):
    """What the user chose. It applies to `continue` too."""

    dry_run: bool = False
    yes: bool = False
    title_style: TitleStyle = TitleStyle.BRANCH
    signoff: bool = False
    commands: list[str] = []  # from --exec


class Destination(BaseModel):
    """Where branches are pushed and PRs are opened."""

    project: Project
    fork_remote: str
    fork_owner: str
    fork_name: str | None = None


class Plan(BaseModel):
    """A whole run. Fields may be added, with defaults: a plan that an older version saved must still load."""

    main: str  # the tip of the main branch
    options: PickOptions
    destination: Destination | None  # a dry run has none
    backports: list[Backport]

    @property
    def current(self) -> Backport | None:
        return next((backport for backport in self.backports if not backport.finished), None)

    @property
    def branches(self) -> list[str]:
        return [backport.branch for backport in self.backports]
