"""Builds one backport in the worktree.

Where git and the saved plan disagree on what has been picked, git is right. So the work goes on from wherever a kill
or the user's own git commands left it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn

from tidegate_release import terminal
from tidegate_release.errors import ConflictError, ReleaseError
from tidegate_release.picking import report
from tidegate_release.picking.causes import ConflictAnalyzer
from tidegate_release.picking.markers import leftover_markers
from tidegate_release.picking.merges import credited
from tidegate_release.picking.plan import Backport, Outcome, Step
from tidegate_release.picking.worktree import Worktree
from tidegate_release.repo import messages
from tidegate_release.repo.commit import Commit
from tidegate_release.repo.history import History
from tidegate_release.repo.repository import Repository
from tidegate_release.tracing.presence import ReleaseBranch


class Picker:
    """Makes the commits of one backport, and calls `save` whenever the plan has changed."""

    def __init__(
        self, repo: Repository, main: str, backport: Backport, save: Callable[[], None], *, signoff: bool
    ) -> None:
        self._repo = repo
        self._main = main
        self._backport = backport
        self._save = save
        self._tree = Worktree(repo)
        self._trailers = [f"Signed-off-by: {repo.committer}"] if signoff else []

    def build(self) -> str:
        """Pick every open step, and return the resulting commit."""
        self._open_worktree()
        self._adopt_commits()
        step = self._backport.next_step
        if step and self._is_being_resolved(step):
            self._conclude(step)
        elif step:
            self._tree.reset(self._tree.head)  # whatever an interrupted pick left half done
            step.outcome = Outcome.PENDING
        elif not self._tree.is_clean():
            raise ConflictError("The worktree has changes that are in no commit: commit or discard them.")
        while step := self._backport.next_step:
            self._pick(step)
        return self._tree.head

    def skip(self) -> None:
        """Leave out the step at which the run stands, along with any commit that the user made for it."""
        step = self._backport.next_step
        if not step:
            raise ReleaseError("no commit is left to skip: use `continue` or `abort`")
        self._open_worktree()
        made = [commit for commit in self._commits() if self._step_of(commit) is step]
        if made:
            self._tree.reset(made[0].parents[0])
        else:
            self._tree.reset(self._tree.head)
        self._record(step, Outcome.SKIPPED)

    def explain(self, step: Step) -> None:
        """Print the open conflicts with their causes."""
        conflicts = self._tree.conflicts()
        if not conflicts:
            return
        applied = set()
        for other in self._backport.steps:
            if other.is_applied or other.outcome is Outcome.EMPTY:
                applied |= {other.sha, other.source}
                if other.part_of:
                    applied.add(other.part_of)
        release = ReleaseBranch(self._repo, History(self._repo.log(self._main)), self._backport.base)
        analyzer = ConflictAnalyzer(self._tree, release, self._repo.commit(step.source), applied)
        report.show_conflicts(self._backport, conflicts, analyzer)

    def _open_worktree(self) -> None:
        if self._backport.tip and self._tree.exists:
            self._tree.drop_stale_locks()
            return
        # Reopen the stopped step first. After a kill, a half-made checkout would otherwise pass for its resolution.
        tip = self._backport.tip or self._backport.base
        for step in self._backport.steps:
            if step.outcome is Outcome.STOPPED:
                step.outcome = Outcome.PENDING
        self._save()
        self._tree.create(tip)
        self._backport.tip = tip
        self._save()

    def _commits(self) -> list[Commit]:
        """The commits that the worktree has on top of the release branch."""
        base = self._backport.base
        head = self._tree.head
        if head == base:
            return []
        if not self._repo.is_ancestor(base, head) or self._merge_base(head) != self._merge_base(base):
            raise ReleaseError(
                f"the worktree has left the backport: run `git checkout --detach {self._backport.tip}` "
                f"in {self._tree.folder}, or `abort`"
            )
        return self._tree.log("--first-parent", f"{base}..{head}")

    def _merge_base(self, sha: str) -> str:
        return self._repo.run("merge-base", self._main, sha)

    def _adopt_commits(self) -> None:
        """Bring the plan in line with the worktree's commits, and restore messages that git's commands cut."""
        commits = self._commits()
        steps = [self._step_of(commit) for commit in commits]
        self._refuse_committed_markers(commits, steps)
        parent = self._backport.base
        for commit, step in zip(commits, steps, strict=True):
            if step and step.is_open:
                parent = self._rewrite(commit, parent, self._model(step))
            else:
                parent = self._rewrite(commit, parent, self._signed(commit))
        if commits:
            self._tree.move_head(parent)
        for step in self._backport.steps:
            if step in steps and step.is_open:
                self._record(step, Outcome.RESOLVED if step.outcome is Outcome.STOPPED else Outcome.PICKED)
            elif step not in steps and step.is_applied:
                step.outcome = Outcome.PENDING

    def _refuse_committed_markers(self, commits: list[Commit], steps: list[Step | None]) -> None:
        current = self._backport.next_step
        for commit, step in zip(commits, steps, strict=True):
            if current and (step is None or step.is_open):
                remedy = f"mend them and amend the commit {commit.short}"
                self._refuse_markers(commit.parents[0], commit.tree, step or current, remedy)

    def _step_of(self, commit: Commit) -> Step | None:
        """The step that a commit was made for: by its -x line, else by author and date, which survive any message."""
        origins = messages.picked_from(commit.message)
        candidates = [step for step in self._backport.steps if step.is_open or step.is_applied]
        for step in candidates:
            if origins and step.sha == origins[-1]:
                return step
        for step in candidates:
            if step.outcome is not Outcome.STOPPED and not step.is_addition:
                continue
            source = self._repo.commit(step.source)
            if commit.author != source.author:
                continue
            if commit.message == source.message or commit.title == source.title:
                return step
            names_another_change = bool(origins or commit.pr)
            if not names_another_change and not step.is_addition:  # the user wrote a new message for the resolution
                return step
        return None

    def _rewrite(self, commit: Commit, parent: str, model: Commit) -> str:
        """Give a commit this parent, and the model's author and message. Returns its new id."""
        if (commit.parents[0], commit.message) == (parent, model.message):
            return commit.sha
        return self._tree.write_commit(commit.tree, parent, model, model.message)

    def _is_being_resolved(self, step: Step) -> bool:
        picking = self._tree.picking
        if any(done.source == picking for done in self._backport.applied):
            return False  # a kill came between the commit and the tidying up
        if picking and picking != step.source:
            raise ConflictError(f"Your own cherry-pick of {picking[:10]} is in progress: finish or abort it first.")
        return bool(picking) or (step.outcome is Outcome.STOPPED and not self._tree.is_clean())

    def _conclude(self, step: Step) -> None:
        """Commit the user's resolution, if it is complete."""
        if self._tree.conflicts():
            self._stop(step)
        if unstaged := self._tree.unstaged():
            raise ConflictError(_listing("These changes are not staged; stage or discard them:", unstaged))
        self._refuse_markers(self._tree.head, self._tree.run("write-tree"), step, "mend them and stage the files")
        self._commit(step, Outcome.RESOLVED)

    def _refuse_markers(self, before: str, after: str, step: Step, remedy: str) -> None:
        if places := leftover_markers(self._tree, before, after, self._repo.commit(step.source)):
            raise ConflictError(_listing(f"Conflict markers are left in {step.name}; {remedy}:", places))

    def _pick(self, step: Step) -> None:
        source = self._repo.commit(step.source)
        if step.earlier and source.parents == (self._tree.head,) and source == self._signed(source):
            self._tree.reset(source.sha)  # the very same commit, so a rerun has nothing to push
            self._record(step, Outcome.PICKED)
        elif self._tree.apply(source):
            self._commit(step, Outcome.PICKED)
        else:
            self._stop(step)

    def _commit(self, step: Step, outcome: Outcome) -> None:
        """Commit what is staged for the step, or leave the step out if that changes nothing."""
        head = self._tree.commit("HEAD")
        tree = self._tree.run("write-tree")
        if tree == head.tree:
            self._tree.reset(head.sha)
            self._record(step, Outcome.SKIPPED if outcome is Outcome.RESOLVED else Outcome.EMPTY)
            terminal.say(f"{'':12}it changes nothing on this branch, so it is left out")
        else:
            model = self._model(step)
            self._tree.move_head(self._tree.write_commit(tree, head.sha, model, model.message))
            self._tree.run("reset", "--quiet")  # ends git's own record of the pick
            self._record(step, outcome)

    def _model(self, step: Step) -> Commit:
        """A commit with the author and the message that the step's commit is to have."""
        source = credited(self._repo, self._repo.commit(step.source))
        if not step.earlier:  # an earlier run's commit has that line already
            source = replace(source, message=messages.with_origin(source.message, step.sha))
        return self._signed(source)

    def _signed(self, commit: Commit) -> Commit:
        return replace(commit, message=messages.with_trailers(commit.message, *self._trailers))

    def _stop(self, step: Step) -> NoReturn:
        self._record(step, Outcome.STOPPED)
        self.explain(step)
        raise ConflictError(f"Stopped at {step.name}, which conflicts with {self._backport.target}.")

    def _record(self, step: Step, outcome: Outcome) -> None:
        step.outcome = outcome
        self._backport.tip = self._tree.head
        self._save()
        report.show_step(step)


def _listing(heading: str, items: list[str]) -> str:
    return "\n  ".join([heading, *items])
