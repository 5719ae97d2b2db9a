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
    """What a copy's content says to the claim that it is the backport of some original."""

    CONFIRMED = auto()
    UNKNOWN = auto()  # the copy resembles nothing that it names, so it may be a rewrite
    REFUTED = auto()


class Content:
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
        """Judge the claim that the copy holds these originals, for each of them."""
        ours = self.lines(copy)
        theirs = Counter(line for original in named for line in self.lines(original))
        unexplained_files = {line.file for line in ours if line not in theirs}
        named_files = {line.file for line in theirs}

        def support(original: Commit) -> Support:
            if self._share_held(ours, original, theirs) > _HALF:
                return Support.CONFIRMED
            if ours and ours.isdisjoint(theirs):
                return Support.UNKNOWN
            # Much of the original is not there. Was it adapted, or left out?
            files, has_some = self._files(original), not ours.isdisjoint(self.lines(original))
            if has_some and files <= self._files(copy) and files & unexplained_files:
                return Support.CONFIRMED
            was_worked_on = has_some or unexplained_files - (named_files - files)
            accepted = ("empty", "conflict") if was_worked_on else ("empty",)
            return Support.CONFIRMED if try_pick(self._repo, original, copy).result in accepted else Support.REFUTED

        return [support(original) for original in named]

    def covers(self, copies: list[Commit], original: Commit) -> bool:
        """Whether the copies together have every changed line of the original."""
        self.load([*copies, original])
        return self.lines(original) <= frozenset().union(*map(self.lines, copies))

    def describe_lack(self, copy: Commit, original: Commit) -> str:
        """Why a claim is refuted, as the end of a sentence about the copy."""
        if not self.lines(copy):
            return "is empty"
        held = len(self.lines(copy) & self.lines(original))
        return f"has only {held} of its {len(self.lines(original))} changed lines"

    def overlap(self, copy: Commit, original: Commit) -> float:
        """The share of changed lines that the two have in common, in whichever file."""
        ours, theirs = ({line.text for line in self.lines(commit)} for commit in (copy, original))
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

    def _share_held(self, ours: frozenset[diffs.Line], original: Commit, theirs: Counter[diffs.Line]) -> float:
        """The share of the original's changed lines that are among ours. Of a merged PR, the worst commit's counts."""
        whole = self.lines(original)

        def is_cancelled(line: diffs.Line) -> bool:
            """A line that one named PR adds and another removes is rightly not in their squash."""
            return line.inverse not in ours and theirs[line.inverse] > (line.inverse in whole)

        lacking = {line for line in whole - ours if not is_cancelled(line)}
        parts = self._main.parts(original) if lacking else []
        self.load(parts)
        pieces = [whole, *(self.lines(part) & whole for part in parts)]
        return min((1 - len(piece & lacking) / len(piece) for piece in pieces if piece), default=1)

    def _files(self, commit: Commit) -> set[str]:
        return {line.file for line in self.lines(commit)}

    def _share_a_file(self, copy: Commit, original: Commit) -> bool:
        return not self._files(copy).isdisjoint(self._files(original))
