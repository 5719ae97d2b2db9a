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
    """The originals of a branch's commits. All tracing is done when it is created."""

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
        oldest_by_title = {commit.title_key: commit for commit in reversed(oldest_first)}
        written_for_main = [commit for commit in found if self._main.is_original(commit)]
        return written_for_main or [commit for commit in found if oldest_by_title[commit.title_key] is commit]

    def partly_copied(self, copy: Commit) -> Commit | None:
        """An original that the copy names, but of which it has too little."""
        for sha, copies in self.refuted.items():
            original = self._main.by_sha.get(sha)
            if original and copy in copies and self.content.overlap(copy, original):
                return original
        return None

    def _trace(self, copies: list[Commit], announce: Callable[[str], None] = lambda _: None) -> None:
        """Try each signal in turn on the copies that lead to no original yet."""
        self._links |= {copy.sha: [] for copy in copies}
        signals = {
            "message": self._by_message,
            "patch": self._by_patch,
            "message alone": self._by_message_alone,
            "changed lines": self._by_lines,
            "title": self._by_title,
        }
        for name, signal in signals.items():
            unexplained = [copy for copy in copies if not self._leads_to_an_original(copy)]
            if not unexplained:
                return
            announce(f"Matching by {name}: {len(unexplained)} of the branch's {len(copies)} commits to go")
            backports = {}
            for copy, origin in signal(unexplained):
                self._links[copy.sha].append(origin)
                if origin.commit.sha not in self._links and not self._main.is_original(origin.commit):
                    backports[origin.commit.sha] = origin.commit
            self._trace(list(backports.values()))

    def _leads_to_an_original(self, copy: Commit) -> bool:
        return any(self._main.is_original(origin.commit) for origin in self.of(copy))

    def _by_message(self, copies: list[Commit]) -> _Matches:
        """Match the claims that the content confirms, and set aside those about which it says nothing."""
        claims = []
        to_read = []
        for copy in copies:
            claimed = self._claims(copy)
            if claimed:
                claims.append((copy, claimed))
                to_read += [copy, *(origin.commit for origin in claimed)]
        self.content.load(to_read)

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
        titled = []
        to_read = []
        for copy in copies:
            namesakes = self._namesakes_of(copy)
            if namesakes:
                titled.append((copy, namesakes))
                to_read += [copy, *namesakes]
        self.content.load(to_read)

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
        """The candidates with the copy's title. Other backports count only if no original has it."""
        if copy.is_untitled:
            return []
        titled = self._main.titled(copy.title_key)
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
        first_claims: dict[str, Origin] = {}
        for claim in claims:
            if claim.commit.sha != copy.sha:
                first_claims.setdefault(claim.commit.sha, claim)
        return list(first_claims.values())

    def _named_prs(self, copy: Commit) -> list[Commit]:
        """The PRs that the copy's message names as its originals."""
        numbers = messages.backported_numbers(copy.message, self._projects)
        for number, key in messages.quoted_subjects(copy.message):
            original = self._main.pull_request(number)
            if original and original.title_key == key and (original.sha in self._candidates or number == copy.pr):
                numbers.add(number)

        named = []
        for number in sorted(numbers):
            pull_request = self._main.pull_request(number) or self._elsewhere.pull_request(number)
            if pull_request:
                named.append(pull_request)

        # A number that already stands in the original's title is a mention that was copied along.
        mentioned: set[int] = set()
        for commit in (*named, *self._main.titled(copy.title_key)):
            if self._main.is_original(commit):
                mentioned.update(number for number in messages.numbers_in(commit.title) if number != commit.pr)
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
        """Yield each copy with each candidate that has the same patch."""
        # Equal patches touch equal paths, which spares reading most of main's diffs.
        paths = self._read_paths(copies)
        paths_of_copies = {paths[copy.sha] for copy in copies}
        candidates = [commit for commit in self._candidates.values() if paths[commit.sha] in paths_of_copies]
        if not candidates:
            return
        patch_ids = diffs.patch_ids(self._repo, [*candidates, *copies], *options)
        by_patch_id = defaultdict(list)
        for candidate in candidates:
            if candidate.sha in patch_ids:
                by_patch_id[patch_ids[candidate.sha]].append(candidate)
        for copy in copies:
            for candidate in by_patch_id[patch_ids.get(copy.sha, "")]:
                if candidate.sha != copy.sha:
                    yield copy, candidate

    def _read_paths(self, copies: list[Commit]) -> dict[str, frozenset[str]]:
        """The paths that each candidate and each of these copies changes."""
        needed = (*self._candidates.values(), *copies)
        unread = {commit.sha: commit for commit in needed if commit.sha not in self._paths}
        if unread:
            self._paths |= diffs.changed_paths(self._repo, unread.values())
        return self._paths
