"""Ties each commit of a release branch to the commits of the main branch that it is a copy of.

The signals are tried from the strongest to the weakest, and a copy stops at the first that leads to an original. So a
title that repeats cannot make one backport stand for two PRs. A signal may also lead to another backport, which is
then traced in turn.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from tidegate_release.repo import diffs, messages
from tidegate_release.repo.commit import Commit
from tidegate_release.repo.history import History
from tidegate_release.repo.remotes import Remotes
from tidegate_release.repo.repository import Repository
from tidegate_release.tracing.content import Content, Support


@dataclass(frozen=True)
class Origin:
    """A commit that a copy was made from, with what shows it."""

    commit: Commit
    signal: str  # the end of a sentence about the copy, such as "has the same patch"


_Matches = Iterator[tuple[Commit, Origin]]  # each copy with one of its origins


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
        self._projects = Remotes(repo).project_names()
        self._links: dict[str, list[Origin]] = {}
        self._rewrites: dict[str, list[Origin]] = defaultdict(list)
        self._paths: dict[str, frozenset[str]] = {}
        self.content = Content(repo, main)
        self.namesakes: dict[str, Commit] = {}  # original -> a copy that shares only its title
        self.refuted: dict[str, list[Commit]] = defaultdict(list)  # original -> the copies that name it but lack it
        self._trace(copies, announce)

    def of(self, copy: Commit) -> list[Origin]:
        """The commits in main's history that this is a copy of, directly or through other backports."""
        found = {origin.commit.sha: origin for origin in reversed(self._links.get(copy.sha, []))}
        waiting = list(reversed(found.values()))
        for nearer in waiting:  # the list grows on the way
            for further in self._links.get(nearer.commit.sha, []):
                if further.commit.sha not in found and further.commit.sha != copy.sha:
                    signal = f"is a copy of {nearer.commit.citation}, which {further.signal}"
                    found[further.commit.sha] = Origin(further.commit, signal)
                    waiting.append(found[further.commit.sha])
        return [origin for origin in waiting if origin.commit.sha in self._main.by_sha]

    def originals(self, copy: Commit) -> list[Commit]:
        """The commits that deserve the credit for a copy. Another backport does only if it leads to no original."""
        found = [origin.commit for origin in self.of(copy) if not origin.commit.is_branch_merge]
        oldest_first = sorted([*found, copy], key=lambda commit: commit.time)
        by_title = {commit.title_key: commit for commit in reversed(oldest_first)}
        return [c for c in found if self._main.is_original(c)] or [c for c in found if by_title[c.title_key] is c]

    def partly_held(self, copy: Commit) -> Commit | None:
        """An original that the copy names, but of which it has too little."""
        named = (self._main.by_sha.get(sha) for sha, copies in self.refuted.items() if copy in copies)
        return next((original for original in named if original and self.content.overlap(copy, original)), None)

    @property
    def paths(self) -> dict[str, frozenset[str]]:
        """The paths that each candidate and each copy changes."""
        return self._read_paths(self._copies)

    def _trace(self, copies: list[Commit], announce: Callable[[str], None] = lambda _: None) -> None:
        self._links |= {copy.sha: [] for copy in copies}
        signals = {
            "message": self._by_message,
            "patch": self._by_patch,
            "message alone": self._by_message_alone,
            "changed lines": self._by_lines,
            "title": self._by_title,
        }
        for name, signal in signals.items():
            unexplained = [c for c in copies if not any(self._main.is_original(o.commit) for o in self.of(c))]
            if not unexplained:
                return
            announce(f"Matching by {name}: {len(unexplained)} of the branch's {len(copies)} commits to go")
            backports = {}
            for copy, origin in signal(unexplained):
                self._links[copy.sha].append(origin)
                if origin.commit.sha not in self._links and not self._main.is_original(origin.commit):
                    backports[origin.commit.sha] = origin.commit
            self._trace(list(backports.values()))

    def _by_message(self, copies: list[Commit]) -> _Matches:
        """Match the claims that the content confirms, and set aside those about which it says nothing."""
        claims = [(copy, claimed) for copy in copies if (claimed := self._claims(copy))]
        self.content.load(c for copy, claimed in claims for c in (copy, *(origin.commit for origin in claimed)))
        for copy, claimed in claims:
            supports = self.content.weigh(copy, [origin.commit for origin in claimed])
            for origin, support in zip(claimed, supports, strict=True):
                match support:
                    case Support.CONFIRMED:
                        yield copy, origin
                    case Support.UNKNOWN:
                        self._rewrites[copy.sha].append(origin)
                    case Support.REFUTED:
                        self.refuted[origin.commit.sha].append(copy)

    def _by_message_alone(self, copies: list[Commit]) -> _Matches:
        """Believe a rewritten backport, now that its patch has turned out to be no other change's."""
        for copy in copies:
            for origin in self._rewrites[copy.sha]:
                is_inherited = self._main.is_original(origin.commit) and origin.commit.sha not in self._candidates
                # A revert quotes the title of what it takes back, with the claims in it.
                is_quoted = messages.revert(copy.message) and not messages.revert(origin.commit.message)
                if not (is_inherited or is_quoted):
                    yield copy, origin

    def _by_patch(self, copies: list[Commit]) -> _Matches:
        for copy, original in self._equal_patches(copies):
            yield copy, Origin(original, "has the same patch")

    def _by_lines(self, copies: list[Commit]) -> _Matches:
        # Without context, the same line added in another place of the file looks equal too.
        for copy, original in self._equal_patches(copies, "--unified=0"):
            if copy.title_key == original.title_key or self.content.takes_its_place(copy, original):
                yield copy, Origin(original, "changes the same lines")

    def _by_title(self, copies: list[Commit]) -> _Matches:
        titled = [(copy, namesakes) for copy in copies if (namesakes := self._namesakes_of(copy))]
        self.content.load(commit for copy, namesakes in titled for commit in (copy, *namesakes))
        for copy, namesakes in titled:
            best = max(namesakes, key=partial(self.content.resemblance, copy))
            if not self.content.is_adaptation(copy, best):
                self.namesakes[best.sha] = copy
            elif Support.REFUTED in self.content.weigh(copy, [best]):
                self.refuted[best.sha].append(copy)
            else:
                overlap = self.content.overlap(copy, best)
                yield copy, Origin(best, f"has the same title and {overlap:.0%} of the changed lines")

    def _namesakes_of(self, copy: Commit) -> list[Commit]:
        titled = [] if copy.is_untitled else self._main.titled(copy.title_key)
        found = [commit for commit in titled if commit.sha in self._candidates and commit.sha != copy.sha]
        return [commit for commit in found if self._main.is_original(commit)] or found

    def _claims(self, copy: Commit) -> list[Origin]:
        """The commits that messages tie to the copy outright. One squashed backport can name several."""
        picked = map(self._commit, messages.picked_from(copy.message))
        named = [*self._named_prs(copy), *map(self._commit, messages.backported_commits(copy.message))]
        claims = [
            *(Origin(commit, "was cherry picked from it") for commit in picked if commit),
            *(Origin(commit, "is what it was cherry picked from") for commit in self._forward_ports[copy.sha]),
            *(Origin(commit, f"names {commit.name}") for commit in named if commit),
        ]
        first = {claim.commit.sha: claim for claim in reversed(claims)}
        return [claim for claim in claims if first[claim.commit.sha] is claim and claim.commit.sha != copy.sha]

    def _named_prs(self, copy: Commit) -> list[Commit]:
        numbers = messages.backported_numbers(copy.message, self._projects)
        for number, key in messages.quoted_subjects(copy.message):
            original = self._main.pull_request(number)
            if original and original.title_key == key and (original.sha in self._candidates or number == copy.pr):
                numbers.add(number)
        named = [c for n in sorted(numbers) if (c := self._main.pull_request(n) or self._elsewhere.pull_request(n))]
        # A number that already stands in the original's title is a mention that was copied along.
        originals = filter(self._main.is_original, [*named, *self._main.titled(copy.title_key)])
        mentioned = {n for commit in originals for n in messages.numbers_in(commit.title) if n != commit.pr}
        return [commit for commit in named if commit.pr not in mentioned]

    def _commit(self, sha: str) -> Commit | None:
        return self._main.find(sha) or self._elsewhere.find(sha)

    @cached_property
    def _elsewhere(self) -> History:
        """The commits of all other branches, among which a backport of a backport has its source."""
        return History(self._repo.log("--remotes", "--branches", "--tags", f"^{self._main.commits[-1].sha}"))

    @cached_property
    def _forward_ports(self) -> dict[str, list[Commit]]:
        """For a fix that was made on the branch first, the commits of main that were picked from it."""
        ports = defaultdict(list)
        for commit in self._candidates.values():
            for sha in messages.picked_from(commit.message):
                ports[sha].append(commit)
        return ports

    def _equal_patches(self, copies: list[Commit], *options: str) -> Iterator[tuple[Commit, Commit]]:
        # Equal patches touch equal paths, which spares reading most of main's diffs.
        paths = self._read_paths(copies)
        shapes = {paths[copy.sha] for copy in copies}
        rivals = [commit for commit in self._candidates.values() if paths[commit.sha] in shapes]
        ids = diffs.patch_ids(self._repo, [*rivals, *copies] if rivals else [], *options)
        by_id = defaultdict(list)
        for rival in rivals:
            if rival.sha in ids:
                by_id[ids[rival.sha]].append(rival)
        return ((copy, rival) for copy in copies for rival in by_id[ids.get(copy.sha, "")] if rival.sha != copy.sha)

    def _read_paths(self, copies: list[Commit]) -> dict[str, frozenset[str]]:
        if unread := {c.sha: c for c in (*self._candidates.values(), *copies) if c.sha not in self._paths}:
            self._paths |= diffs.changed_paths(self._repo, unread.values())
        return self._paths
