"""Compares what a copy changes with what an original changes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Enum, auto

from tidegate_release.repo import diffs
from tidegate_release.repo.commit import Commit
from tidegate_release.repo.history import History
from tidegate_release.repo.repository import Repository
from tidegate_release.repo.trial import try_pick

_HALF = 0.5


class Support(Enum):
    """Whether a copy's content supports the claim that it is the backport of some original."""

    CONFIRMED = auto()
    UNKNOWN = auto()  # the copy resembles nothing that it names, so it may be a rewrite
    REFUTED = auto()


class Content:
    """Reads the changed lines of commits, once each, and compares them."""

    def __init__(self, repo: Repository, main: History) -> None:
        self._repo = repo
        self._main = main
        self._lines: dict[str, frozenset[diffs.Line]] = {}

    def load(self, commits: Iterable[Commit]) -> None:
        """Read the diffs of many commits with one call of git, ahead of the questions about them."""
        unread = {commit.sha: commit for commit in commits if commit.sha not in self._lines}
        self._lines |= diffs.lines_by_commit(self._repo, unread.values())

    def lines(self, commit: Commit) -> frozenset[diffs.Line]:
        if commit.sha not in self._lines:
            self.load([commit])
        return self._lines[commit.sha]

    def weigh(self, copy: Commit, named: Sequence[Commit]) -> list[Support]:
        """For each original that the copy names, judge whether the copy really has its changes."""
        copy_lines = self.lines(copy)
        named_lines = Counter(line for original in named for line in self.lines(original))
        named_files = {line.file for line in named_lines}
        files_with_own_lines = {line.file for line in copy_lines if line not in named_lines}

        def support(original: Commit) -> Support:
            if self._share_copied(copy_lines, original, named_lines) > _HALF:
                return Support.CONFIRMED
            if copy_lines and copy_lines.isdisjoint(named_lines):
                return Support.UNKNOWN

            # Much of the original is not there. Was it adapted, or left out?
            files = self._files(original)
            has_some_lines = not copy_lines.isdisjoint(self.lines(original))
            if has_some_lines and files <= self._files(copy) and files & files_with_own_lines:
                return Support.CONFIRMED
            files_of_other_originals = named_files - files
            was_worked_on = has_some_lines or bool(files_with_own_lines - files_of_other_originals)
            on_top_of_copy = try_pick(self._repo, original, copy).result
            if on_top_of_copy == "empty" or (on_top_of_copy == "conflict" and was_worked_on):
                return Support.CONFIRMED
            return Support.REFUTED

        return [support(original) for original in named]

    def covers(self, copies: list[Commit], original: Commit) -> bool:
        """Whether the copies together have every changed line of the original."""
        self.load([*copies, original])
        return self.lines(original) <= frozenset().union(*map(self.lines, copies))

    def describe_lack(self, copy: Commit, original: Commit) -> str:
        """Why a claim is refuted, as the end of a sentence about the copy."""
        if not self.lines(copy):
            return "is empty"
        copied = len(self.lines(copy) & self.lines(original))
        return f"has only {copied} of its {len(self.lines(original))} changed lines"

    def overlap(self, copy: Commit, original: Commit) -> float:
        """The share of changed lines that the two have in common, in whichever file."""
        ours = {line.text for line in self.lines(copy)}
        theirs = {line.text for line in self.lines(original)}
        return len(ours & theirs) / max(len(ours), len(theirs), 1)

    def resemblance(self, copy: Commit, original: Commit) -> tuple[float, bool, bool, int]:
        """A sort key for originals with the same title: the likeliest is the greatest."""
        age = copy.time - original.time
        return self.overlap(copy, original), self._share_a_file(copy, original), age >= 0, -abs(age)

    def is_adaptation(self, copy: Commit, original: Commit) -> bool:
        """Whether a copy with the original's title is the same change."""
        overlap = self.overlap(copy, original)
        if overlap >= _HALF:
            return True
        # A fix may be rewritten for the branch, but hardly before it was written at all.
        related = overlap > 0 or self._share_a_file(copy, original)
        return related and copy.time >= original.author.time and self.takes_its_place(copy, original)

    def takes_its_place(self, copy: Commit, original: Commit) -> bool:
        """Whether the two changed the same places. If not, the original still applies on top of the copy."""
        return try_pick(self._repo, original, onto=copy).result != "clean"

    def _share_copied(
        self, copy_lines: frozenset[diffs.Line], original: Commit, named_lines: Counter[diffs.Line]
    ) -> float:
        """The share of the original's changed lines that the copy has. A merged PR is judged by its worst commit."""
        whole = self.lines(original)

        def is_cancelled(line: diffs.Line) -> bool:
            """Whether another named PR undoes the line, so that a squash of the two rightly lacks it."""
            undone_by_others = named_lines[line.inverse]
            if line.inverse in whole:
                undone_by_others -= 1
            return undone_by_others > 0 and line.inverse not in copy_lines

        lacking = {line for line in whole - copy_lines if not is_cancelled(line)}
        if not lacking:
            return 1
        parts = self._main.parts(original)
        self.load(parts)
        pieces = [whole, *(self.lines(part) & whole for part in parts)]
        return min(1 - len(piece & lacking) / len(piece) for piece in pieces if piece)

    def _files(self, commit: Commit) -> set[str]:
        return {line.file for line in self.lines(commit)}

    def _share_a_file(self, copy: Commit, original: Commit) -> bool:
        return not self._files(copy).isdisjoint(self._files(original))
