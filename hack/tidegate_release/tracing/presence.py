"""Says whether a change of the main branch is on a release branch, and what shows it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from tidegate_release.errors import ReleaseError
from tidegate_release.repo import diffs, messages
from tidegate_release.repo.commit import Commit
from tidegate_release.repo.history import History
from tidegate_release.repo.repository import Repository
from tidegate_release.tracing.content import Support
from tidegate_release.tracing.origins import Origins


class Presence(StrEnum):
    PRESENT = "present"
    MISSING = "missing"
    REVERTED = "reverted"
    SKIPPED = "skipped"  # not on the branch, and the skip file says that it need not be


@dataclass(frozen=True)
class BranchVerdict:
    """The state of one change on the branch, with what shows it."""

    state: Presence
    evidence: str
    by: Commit | None = None  # the commit of the release branch that decided it


class ReleaseBranch:
    """A release branch, compared with the main branch."""

    def __init__(
        self, repo: Repository, main: History, tip: str, announce: Callable[[str], None] = lambda _: None
    ) -> None:
        self._repo = repo
        self._announce = announce
        self.main = main
        self.tip = repo.commit(tip)
        self._unshared = set(repo.run("rev-list", main.commits[-1].sha, f"^{tip}", "--").split())
        self.branch_point = self._find_branch_point()
        repo.check_complete(tip, main.commits[-1].sha, f"^{self.branch_point.sha}")
        self.own = History(repo.log(f"{self.branch_point.sha}..{tip}"))

    @property
    def merged_since(self) -> list[Commit]:
        """What came to main's first-parent chain after the branch point."""
        return [commit for commit in self.main.mainline if commit.sha in self._unshared]

    @cached_property
    def origins(self) -> Origins:
        candidates = [commit for commit in self.main.commits if commit.sha in self._unshared]
        return Origins(self._repo, self.main, candidates, self.own.commits, self._announce)

    def verdict(self, commit: Commit) -> BranchVerdict:
        """The state of a commit on this branch. A merged PR is present as a whole, or through all its commits."""
        traced = self._traced(commit)
        if traced:
            return traced
        if self._is_shared(commit):
            return self._inherited(commit)
        if commit.is_merge and commit.sha in self._unshared and self._unshared.isdisjoint(commit.parents[1:]):
            return BranchVerdict(Presence.PRESENT, f"{commit.short} merged commits that are in the branch's history")
        return self._absent(commit)

    def _traced(self, commit: Commit) -> BranchVerdict | None:
        """The verdict that the branch's backports and reverts give, or None if none of them concerns the commit."""
        parts = [part for part in self.main.parts(commit) if not (self.main.is_empty(part) or self._is_shared(part))]
        of_parts = [self._verdicts[part.sha] for part in parts if part.sha in self._verdicts]
        of_whole = self._verdicts.get(commit.sha)
        known = [*of_parts, of_whole] if of_whole else of_parts
        if not known:
            return None
        latest = max(known, key=self._decided_at)
        if latest.state is Presence.REVERTED or of_whole or len(of_parts) == len(parts):
            return latest
        copies = [verdict.by for verdict in of_parts if verdict.by]
        if not commit.is_branch_merge and self.origins.content.covers(copies, commit):
            return latest  # the other commits left no trace in the PR's result
        return BranchVerdict(Presence.MISSING, f"only {len(of_parts)} of its {len(parts)} commits are on the branch")

    def _decided_at(self, verdict: BranchVerdict) -> int:
        return self.own.position[verdict.by.sha] if verdict.by else 0

    def backport_naming(self, number: int) -> Commit | None:
        """The latest backport that names this PR and was not reverted. A rebased PR can be found only in this way."""
        for commit in reversed(self.own.commits):
            if number in messages.backported_numbers(commit.message) and not self.own.reverter(commit):
                return commit
        return None

    def may_be_backport(self, copy: Commit, original: Commit) -> bool:
        """Whether the content of a commit of this branch allows its claim to be the original's backport."""
        others = [origin.commit for origin in self.origins.of(copy)]
        return self.origins.content.weigh(copy, [original, *others])[0] is not Support.REFUTED

    def _is_shared(self, commit: Commit) -> bool:
        """Whether the commit itself, and not a copy, is in the branch's history."""
        if commit.sha in self.main.by_sha:
            return commit.sha not in self._unshared
        return self._repo.is_ancestor(commit.sha, self.tip.sha)

    def _inherited(self, commit: Commit) -> BranchVerdict:
        revert = self.main.reverter(commit)
        if revert and self._is_shared(revert):
            return BranchVerdict(Presence.REVERTED, f"{revert.citation} reverted it before the branch point")
        return BranchVerdict(Presence.PRESENT, f"{commit.short} itself is in the branch's history")

    def _absent(self, commit: Commit) -> BranchVerdict:
        """The verdict on a commit that was traced to nothing on the branch, with the best explanation there is."""
        if commit.sha not in self.main.by_sha:
            copy = self._copy_of_outsider(commit)
            if copy:
                return BranchVerdict(Presence.PRESENT, f"{copy.citation} was cherry picked from it", copy)
        if revert := self.main.reverter(commit):
            return BranchVerdict(Presence.MISSING, f"reverted on the main branch by {revert.name}")
        if copies := self.origins.refuted.get(commit.sha):
            lack = self.origins.content.describe_lack(copies[-1], commit)
            return BranchVerdict(Presence.MISSING, f"{copies[-1].citation} passes for its backport but {lack}")
        if namesake := self.origins.namesakes.get(commit.sha):
            return BranchVerdict(Presence.MISSING, f"{namesake.citation} has the same title but is another change")
        return BranchVerdict(Presence.MISSING, "")

    def _copy_of_outsider(self, commit: Commit) -> Commit | None:
        """The branch's cherry-pick of a commit that is not on main."""
        for copy in self.own.commits:
            is_picked = commit.sha in messages.picked_from(copy.message)
            if is_picked and not self.own.reverter(copy) and self.may_be_backport(copy, commit):
                return copy
        return None

    def _find_branch_point(self) -> Commit:
        for commit in reversed(self.main.mainline):
            if commit.sha not in self._unshared:
                return commit
        shallow = self._repo.run("rev-parse", "--is-shallow-repository") == "true"
        hint = "; the clone is shallow, so run `git fetch --unshallow`" if shallow else ""
        raise ReleaseError(f"the branch shares no history with the main branch{hint}")

    @cached_property
    def _verdicts(self) -> dict[str, BranchVerdict]:
        """The verdict on each original that the branch touched.

        It replays the branch. A backport brings its originals; a revert undoes whatever its target did.
        """
        effects: dict[str, dict[str, BranchVerdict]] = {}
        verdicts: dict[str, BranchVerdict] = {}
        for commit in self.own.commits:
            effect = self._undone_by(commit, effects)
            for origin in self.origins.of(commit):
                evidence = f"{commit.citation} {origin.signal}"
                effect[origin.commit.sha] = BranchVerdict(Presence.PRESENT, evidence, commit)
            effects[commit.sha] = effect
            verdicts |= effect
        return verdicts

    def _undone_by(self, commit: Commit, effects: dict[str, dict[str, BranchVerdict]]) -> dict[str, BranchVerdict]:
        """The verdicts that a commit changes by taking back an earlier one."""
        reverted = BranchVerdict(Presence.REVERTED, f"{commit.citation} reverted it", commit)
        restored = BranchVerdict(Presence.PRESENT, f"{commit.citation} restored it after a revert", commit)
        revert = messages.revert(commit.message)
        targets = []
        if revert:
            targets = self.own.named_by(revert, before=commit)
        if revert and not targets:  # a backported revert names the commit on main
            backported = {sha for effect in effects.values() for sha in effect}
            named = [original for original in self.main.named_by(revert) if self._was_there(original, backported)]
            if named:
                return {original.sha: reverted for original in named}
        if not targets:
            targets = self._mirrored.get(commit.sha, [])

        changed = {}
        for target in targets:
            for undone in (target, *self.own.parts(target)):
                for sha, verdict in effects.get(undone.sha, {}).items():
                    changed[sha] = reverted if verdict.state is Presence.PRESENT else restored
        return changed

    def _was_there(self, commit: Commit, backported: set[str]) -> bool:
        return self._is_shared(commit) or any(c.sha in backported for c in (commit, *self.main.parts(commit)))

    @cached_property
    def _mirrored(self) -> dict[str, list[Commit]]:
        """Reverts that do not say so: for each, the latest earlier commit whose patch it reverses."""
        self._announce("Looking for reverts")
        paths = diffs.changed_paths(self._repo, self.own.commits)
        shapes = Counter(paths.values())
        suspects = [commit for commit in self.own.commits if shapes[paths[commit.sha]] > 1]
        forward = diffs.patch_ids(self._repo, suspects)
        backward = diffs.patch_ids(self._repo, suspects, "-R")
        latest: dict[str, Commit] = {}
        mirrored = {}
        for commit in suspects:
            if commit.sha not in forward:
                continue
            # Patch ids ignore white space, so a change of indentation alone is its own mirror image.
            if backward[commit.sha] in latest and backward[commit.sha] != forward[commit.sha]:
                mirrored[commit.sha] = [latest[backward[commit.sha]]]
            latest[forward[commit.sha]] = commit
        return mirrored
