"""A run of `pick` as data: what was asked, what was decided, and how far it has come."""

from enum import StrEnum

from pydantic import BaseModel

from tidegate_release.remotes import Project, Target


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

    @property
    def name(self) -> str:
        return f"#{self.pr}" if self.pr else self.sha[:10]

    @property
    def source(self) -> str:
        return self.earlier or self.sha

    @property
    def is_open(self) -> bool:
        return self.outcome in {Outcome.PENDING, Outcome.STOPPED}

    @property
    def is_applied(self) -> bool:
        return self.outcome in {Outcome.PICKED, Outcome.RESOLVED}

    @property
    def is_addition(self) -> bool:
        """A commit that the user added to an earlier run's branch."""
        return self.sha == self.earlier


class Backport(BaseModel):
    """The work for one release branch."""

    target: Target
    base: str
    branch: str
    steps: list[Step]
    tip: str | None = None  # the newest finished commit, from which a lost worktree is made again
    built: bool = False  # the result is on the local branch
    finished: bool = False

    @property
    def next_step(self) -> Step | None:
        open_steps = [step for step in self.steps if step.is_open]
        return min(open_steps, key=lambda step: step.outcome is not Outcome.STOPPED, default=None)

    @property
    def skipped_key(self) -> str:
        """Where git's configuration remembers what the user skipped. Deleting the branch deletes it too."""
        return f"branch.{self.branch}.tidegateSkipped"

    @property
    def applied(self) -> list[Step]:
        return [step for step in self.steps if step.is_applied]


class Options(BaseModel):
    dry_run: bool = False
    yes: bool = False
    title_style: TitleStyle = TitleStyle.BRANCH


class Destination(BaseModel):
    """Where branches are pushed and PRs are opened."""

    project: Project
    fork_remote: str
    fork_owner: str


class Plan(BaseModel):
    main: str
    options: Options
    destination: Destination | None  # a dry run has none
    backports: list[Backport]

    @property
    def current(self) -> Backport | None:
        return next((backport for backport in self.backports if not backport.finished), None)

    @property
    def branches(self) -> list[str]:
        return [backport.branch for backport in self.backports]
