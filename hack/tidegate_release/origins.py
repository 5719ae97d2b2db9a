"""Which commit of the main branch is each commit of a release branch a copy of?

Each copy is explained by its strongest signal alone. So a title that repeats cannot make one backport stand for
two PRs.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import PurePosixPath

from tidegate_release import diffs, messages
from tidegate_release.commit import Commit
from tidegate_release.history import History
from tidegate_release.repository import Repository
from tidegate_release.trial import try_pick

_MOSTLY_ALIKE = 0.5  # the share of changed lines in common from which an equal title needs no more proof


@dataclass(frozen=True)
class Origin:
    commit: Commit
    signal: str


class Origins:
    def __init__(
        self,
        repo: Repository,
        main: History,
        candidates: list[Commit],
        copies: list[Commit],
        announce: Callable[[str], None],
    ) -> None:
        """`candidates` are the commits of main that the branch does not share; `copies` are the branch's own."""
        self._repo = repo
        self._main = main
        self._candidates = {commit.sha: commit for commit in candidates}
        self._copies = copies
        self._lines = cache(partial(diffs.changed_lines, repo))
        self.namesakes: dict[str, Commit] = {}  # main commit -> a branch commit that shares only its title
        self._origins = {copy.sha: list(self._declared(copy)) for copy in copies}
        for what, signal in (("patch", self._by_patch), ("changed lines", self._by_lines), ("title", self._by_title)):
            if unexplained := [copy for copy in copies if not self.of(copy)]:
                announce(f"Matching by {what}: {len(unexplained)} of the branch's {len(copies)} commits to go")
                for copy, origin in signal(unexplained):
                    self._origins[copy.sha].append(origin)

    def of(self, copy: Commit) -> list[Origin]:
        return self._origins.get(copy.sha, [])

    @cached_property
    def paths(self) -> dict[str, frozenset[str]]:
        return diffs.changed_paths(self._repo, [*self._candidates.values(), *self._copies])

    def _declared(self, copy: Commit) -> Iterator[Origin]:
        """What messages say outright. One squashed backport can name several originals."""
        picked = [commit for sha in messages.picked_from(copy.message) if (commit := self._main.find(sha))]
        yield from (Origin(commit, "was cherry picked from it") for commit in picked)
        yield from (Origin(commit, "is what it was cherry picked from") for commit in self._forward_ports[copy.sha])
        for commit in self._claimed(copy):
            if commit not in picked and commit.sha != copy.sha:  # the branch may have been merged back into main
                yield Origin(commit, f"names {commit.name}")

    @cached_property
    def _forward_ports(self) -> dict[str, list[Commit]]:
        ports = defaultdict(list)
        for commit in self._candidates.values():
            for sha in messages.picked_from(commit.message):
                ports[sha].append(commit)
        return ports

    def _claimed(self, copy: Commit) -> list[Commit]:
        numbers = messages.backported_numbers(copy.message)
        for number, key in messages.quoted_subjects(copy.message):
            if (original := self._main.pull_request(number)) and original.title_key == key:
                numbers.add(number)
        claimed = [commit for number in sorted(numbers) if (commit := self._main.pull_request(number))]
        # A number that already stands in the original's title is a mention that was copied along.
        originals = [*claimed, *self._main.titled(copy.title_key)]
        mentioned = {n for commit in originals for n in messages.numbers_in(commit.title) if n != commit.pr}
        return [commit for commit in claimed if commit.pr not in mentioned]

    def _by_patch(self, copies: list[Commit]) -> Iterator[tuple[Commit, Origin]]:
        for copy, original in self._equal_patches(copies):
            yield copy, Origin(original, "has the same patch")

    def _by_lines(self, copies: list[Commit]) -> Iterator[tuple[Commit, Origin]]:
        # Without context, the same line added in another place of the file looks equal too.
        for copy, original in self._equal_patches(copies, "--unified=0"):
            if copy.title_key == original.title_key or self._occupies_its_place(copy, original):
                yield copy, Origin(original, "changes the same lines")

    def _equal_patches(self, copies: list[Commit], *options: str) -> Iterator[tuple[Commit, Commit]]:
        # Equal patches touch equal paths, which spares reading most of main's diffs.
        shapes = {self.paths[copy.sha] for copy in copies}
        rivals = [commit for commit in self._candidates.values() if self.paths[commit.sha] in shapes]
        ids = diffs.patch_ids(self._repo, [*rivals, *copies] if rivals else [], *options)
        by_id = defaultdict(list)
        for rival in rivals:
            if rival.sha in ids:
                by_id[ids[rival.sha]].append(rival)
        return ((copy, original) for copy in copies for original in by_id[ids.get(copy.sha, "")])

    def _by_title(self, copies: list[Commit]) -> Iterator[tuple[Commit, Origin]]:
        for copy in copies:
            namesakes = [commit for commit in self._main.titled(copy.title_key) if commit.sha in self._candidates]
            if not namesakes:
                continue
            best = max(namesakes, key=partial(self._resemblance, copy))
            if self._is_adaptation(copy, best):
                yield copy, Origin(best, f"has the same title and {self._overlap(copy, best):.0%} of the changed lines")
            else:
                self.namesakes[best.sha] = copy

    def _resemblance(self, copy: Commit, original: Commit) -> tuple[float, bool, bool, int]:
        age = copy.time - original.time
        return self._overlap(copy, original), self._share_a_file(copy, original), age >= 0, -abs(age)

    def _is_adaptation(self, copy: Commit, original: Commit) -> bool:
        overlap = self._overlap(copy, original)
        if overlap >= _MOSTLY_ALIKE:
            return True
        # A fix may be rewritten for the branch, but hardly before it was written at all.
        related = overlap > 0 or self._share_a_file(copy, original)
        return related and copy.time >= original.author.time and self._occupies_its_place(copy, original)

    def _overlap(self, copy: Commit, original: Commit) -> float:
        ours, theirs = self._lines(copy), self._lines(original)
        return len(ours & theirs) / max(len(ours), len(theirs), 1)

    def _share_a_file(self, copy: Commit, original: Commit) -> bool:
        ours, theirs = ({PurePosixPath(path).name for path in self.paths[c.sha]} for c in (copy, original))
        return not ours.isdisjoint(theirs)

    def _occupies_its_place(self, copy: Commit, original: Commit) -> bool:
        """If the original still applies on top of the copy, the two changed different places."""
        return try_pick(self._repo, original, onto=copy).result != "clean"
