"""Writes a changelog section for a range of commits, in which backports are credited to their original PRs."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

from tidegate_release import terminal
from tidegate_release.errors import ReleaseError, UsageError
from tidegate_release.github import Details, GitHub, release_note
from tidegate_release.repo import diffs, messages
from tidegate_release.repo.commit import Commit
from tidegate_release.repo.history import History
from tidegate_release.tracing.origins import Origins
from tidegate_release.tracing.presence import Presence, ReleaseBranch
from tidegate_release.upstream import Upstream

_URGENT = "Action required"
_OTHER = "Other changes"
_HEADINGS = {
    "api-change": "API changes",
    "feature": "Features",
    "bug": "Bug fixes",
    "regression": "Bug fixes",
    "documentation": "Documentation",
}


@dataclass(frozen=True)
class Entry:
    """One bullet of the notes."""

    heading: str
    text: str
    credit: str

    def __str__(self) -> str:
        indented = "\n".join(f"  {line}".rstrip() for line in f"{self.text} ({self.credit})".split("\n"))
        return f"-{indented[1:]}"


@dataclass(frozen=True)
class Change:
    """Something to announce: a whole PR or commit, or only a part of one."""

    commit: Commit
    title: str
    part_of: Commit | None = None

    def belongs_to(self, shas: set[str]) -> bool:
        """Whether it is one of these commits, or a part of one."""
        return self.commit.sha in shas or (self.part_of is not None and self.part_of.sha in shas)

    @property
    def credit(self) -> str:
        return f"part of {self.part_of.name}" if self.part_of else self.commit.name


def write_notes(
    upstream: Upstream,
    start: str | None,
    end: str,
    *,
    ask_github: bool,
    leave_out: Callable[[Commit, Change], bool] = lambda _, __: False,
) -> str:
    """Write the section, without its version heading. With no `start`, it covers all history.

    `leave_out` gets each commit of the range with each change that the commit brings, and says whether to omit it.
    """
    changes = _Range(upstream, start, end).changes(leave_out)
    numbers = [change.commit.pr for change in changes if change.commit.pr and not change.part_of]
    details = _ask(upstream.github, numbers) if ask_github else {}
    entries = [_entry(change, details.get(change.commit.pr or 0, Details())) for change in changes]
    return _render([entry for entry in entries if entry.text])


class _Range:
    """The commits from one release to the next, traced to their originals."""

    def __init__(self, upstream: Upstream, start: str | None, end: str) -> None:
        repo = upstream.repo
        main = upstream.main
        self._repo = repo
        self._main = main
        self._start = start
        self._end = end
        older = [f"^{start}"] if start else []
        main_tip = main.commits[-1].sha
        repo.check_complete(f"{start}...{end}" if start else end)
        repo.check_complete(main_tip, *older)
        self._span = History(repo.log(end, *older))
        if start and not self._span.commits and repo.require(start) != repo.require(end):
            raise UsageError("the range is the wrong way round: the older end goes first")
        self._paths = diffs.changed_paths(repo, self._span.changes)
        newer = set(repo.run("rev-list", main_tip, *older, "--").split())
        candidates = [commit for commit in main.commits if commit.sha in newer]
        copies = [commit for commit in self._span.commits if not main.is_original(commit)]
        self._origins = Origins(repo, main, candidates, copies, lambda _: None)

    def changes(self, leave_out: Callable[[Commit, Change], bool]) -> list[Change]:
        found: dict[str, Change] = {}
        for commit in self._span.changes:
            if commit.is_release or self._is_cancelled(commit):
                continue
            # A backported revert names the original, which is not itself in the range.
            reverted = self._reverted_on_main_by(commit)
            undone = [sha for sha, change in found.items() if change.belongs_to(reverted)]
            if undone:
                for sha in undone:
                    del found[sha]
                continue
            for change in self._brought_by(commit):
                if not leave_out(commit, change):
                    found[change.commit.sha] = change
        # A part needs no entry if its whole PR has one.
        return [change for change in found.values() if not (change.part_of and change.part_of.sha in found)]

    def _reverted_on_main_by(self, commit: Commit) -> set[str]:
        revert = messages.revert(commit.message)
        if not revert:
            return set()
        return {target.sha for target in self._main.named_by(revert)}

    def _is_cancelled(self, commit: Commit) -> bool:
        """Whether the commit changes nothing, or it and its revert are both in the range."""
        if not self._paths[commit.sha] or self._span.reverter(commit):
            return True
        revert = messages.revert(commit.message)
        return revert is not None and bool(self._span.named_by(revert, before=commit))

    def _brought_by(self, commit: Commit) -> Iterator[Change]:
        """What one change of the range brings: its originals if it is a backport, else itself."""
        pieces = [commit, *self._span.parts(commit)]
        originals = [original for piece in pieces for original in self._origins.originals(piece)]
        for original in originals:
            whole = self._main.change_of[original.sha]
            if original is whole or self._has(self._at_end, whole):
                yield from self._unless_released(whole, commit)
            else:
                yield Change(original, original.title, part_of=whole)
        if originals:
            return
        if partly := self._origins.partly_copied(commit):  # its title is the whole PR's, which would say too much
            yield Change(commit, f"Some of the changes, taken in {commit.name}", part_of=partly)
        else:
            yield from self._unless_released(commit, commit)

    def _unless_released(self, change: Commit, brought_by: Commit) -> Iterator[Change]:
        """Yield the change, unless it is on main and the older release already had it as a backport."""
        is_on_main = brought_by.sha in self._main.by_sha and self._main.is_original(change)
        if is_on_main and self._at_start and self._has(self._at_start, change):
            return
        history = self._main if change.sha in self._main.by_sha else self._span
        yield Change(change, history.title(change))

    @staticmethod
    def _has(branch: ReleaseBranch, commit: Commit) -> bool:
        return branch.verdict(commit).state is Presence.PRESENT

    @cached_property
    def _at_start(self) -> ReleaseBranch | None:
        return ReleaseBranch(self._repo, self._main, self._start) if self._start else None

    @cached_property
    def _at_end(self) -> ReleaseBranch:
        return ReleaseBranch(self._repo, self._main, self._end)


def _ask(github: GitHub, numbers: list[int]) -> dict[int, Details]:
    """Read the PRs from GitHub. One that cannot be read costs only its own note."""
    if not numbers:
        return {}
    try:
        github.check()
    except ReleaseError as error:
        terminal.warn(f"using commit messages alone: {error}")
        return {}

    def details(number: int) -> Details:
        try:
            return github.details(number)
        except ReleaseError as error:
            terminal.warn(f"using the title of #{number}: {error}")
            return Details()

    with ThreadPoolExecutor(4) as pool:
        read = terminal.progress(pool.map(details, numbers), len(numbers), "Reading PRs")
        return dict(zip(numbers, read, strict=True))


def _entry(change: Change, details: Details) -> Entry:
    """The change's line, with no text if its release note says NONE."""
    text = _text_of(change, details)
    return Entry(_heading_of(text, details), terminal.printable(text).removeprefix("- "), change.credit)


def _text_of(change: Change, details: Details) -> str:
    """The PR's release note, else that in the commit message, else the title."""
    if change.part_of:  # a release note would describe the whole PR
        return change.title
    for source in (details.body, change.commit.message):
        note = release_note(source)
        if note is not None:
            return note
    return change.title


def _heading_of(text: str, details: Details) -> str:
    if "action required" in text.lower():
        return _URGENT
    for kind, heading in _HEADINGS.items():
        if kind in details.kinds:
            return heading
    return _OTHER


def _render(entries: list[Entry]) -> str:
    groups = {
        heading: "\n".join(str(entry) for entry in entries if entry.heading == heading)
        for heading in (_URGENT, *_HEADINGS.values(), _OTHER)
    }
    if all(entry.heading == _OTHER for entry in entries):
        return groups[_OTHER]
    return "\n\n".join(f"### {heading}\n\n{lines}" for heading, lines in groups.items() if lines)
