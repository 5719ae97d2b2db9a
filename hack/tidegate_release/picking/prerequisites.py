"""Finds the missing changes without which a pick would conflict, by trying the picks before any is made."""

from dataclasses import dataclass
from typing import NamedTuple

from tidegate_release.picking.causes import ConflictAnalyzer
from tidegate_release.repo.commit import Commit
from tidegate_release.repo.trial import Trial, TrialPicker
from tidegate_release.tracing.presence import ReleaseBranch

LONGEST_CHAIN = 20


class Need(NamedTuple):
    """A missing change, and the change that builds on it."""

    commit: Commit
    needed_by: Commit


@dataclass(frozen=True)
class Chain:
    """The prerequisites of some picks."""

    needs: list[Need]  # in merge order
    conflicts: list[Commit]  # those that conflict even so
    is_cut_short: bool  # there are more than LONGEST_CHAIN

    def advice(self, *, is_added: bool) -> str:
        """What the user can expect, in a sentence or two. Nothing if all picks cleanly as it is."""
        if self.is_cut_short:
            return f"These are the nearest {LONGEST_CHAIN}, and there are more."
        names = ", ".join(commit.name for commit in self.conflicts)
        if not self.needs and not self.conflicts:
            return ""
        if not self.needs:
            return f"Expect a conflict in {names}. No missing change was found that would end it."
        if self.conflicts:
            outlook = f"Even with them, expect a conflict in {names}."
        else:
            outlook = "With them, everything picks cleanly."
        if not is_added:
            outlook += " --with-prerequisites adds them."
        return outlook


class ChainFinder:
    """Picks in a simulation, adds what the conflicts point to, and starts again until they point to nothing new."""

    def __init__(self, simulation: TrialPicker, release: ReleaseBranch, wanted: list[Commit]) -> None:
        self._simulation = simulation
        self._release = release
        self._wanted = wanted
        self._trials: dict[tuple[str, str], Trial] = {}

    def find(self) -> Chain:
        needed_by: dict[Commit, Commit] = {}
        while True:
            conflicts = self._conflicts(list(needed_by))
            more = self._causes(conflicts, list(needed_by))
            if not more:
                break
            needed_by |= more
            if len(needed_by) > LONGEST_CHAIN:
                nearest = self._in_order(list(needed_by)[:LONGEST_CHAIN])
                return Chain([Need(commit, needed_by[commit]) for commit in nearest], [], is_cut_short=True)
        found = self._in_order(list(needed_by))
        if not conflicts:
            found = self._without_needless(found)
        return Chain([Need(commit, needed_by[commit]) for commit in found], list(conflicts), is_cut_short=False)

    def _without_needless(self, added: list[Commit]) -> list[Commit]:
        """Drop each change without which all still picks cleanly. The analyzer only names suspects."""
        for commit in reversed(added):
            rest = [other for other in added if other is not commit]
            if not self._conflicts(rest):
                added = rest
        return added

    def _conflicts(self, added: list[Commit]) -> dict[Commit, Trial]:
        """Try the wanted and the added commits in order. Those that conflict are passed over, and returned."""
        tree = self._release.tip.tree
        conflicts = {}
        for commit in self._in_order([*added, *self._wanted]):
            if (commit.sha, tree) not in self._trials:
                self._trials[commit.sha, tree] = self._simulation.pick(commit, tree)
            trial = self._trials[commit.sha, tree]
            if trial.result == "conflict":
                conflicts[commit] = trial
            else:
                tree = trial.tree
        return conflicts

    def _causes(self, conflicts: dict[Commit, Trial], added: list[Commit]) -> dict[Commit, Commit]:
        """Find the first conflict with causes that are not picked yet. Map those, newest first, to its commit."""
        picked = {commit.sha for commit in (*added, *self._wanted)}
        for commit, trial in conflicts.items():
            analyzer = ConflictAnalyzer(self._simulation, self._release, commit, picked)
            causes: set[Commit] = set()
            for conflict in trial.unmerged:
                causes.update(cause.commit for cause in analyzer.prerequisites(conflict))
            if causes:
                return dict.fromkeys(reversed(self._in_order(list(causes))), commit)
        return {}

    def _in_order(self, commits: list[Commit]) -> list[Commit]:
        return sorted(commits, key=self._release.main.order)
