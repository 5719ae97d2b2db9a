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
from tidegate_release.tracing.presence import ReleaseBranch, State
from tidegate_release.upstream import Upstream

_URGENT, _OTHER = "Action required", "Other changes"
_HEADINGS = {
    "api-change": "API changes",
    "feature": "Features",
    "bug": "Bug fixes",
    "regression": "Bug fixes",
    "documentation": "Documentation",
}


@dataclass(frozen=True)
class Entry:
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
    """The section without its version heading. With no `start`, it covers all history.

    `leave_out` is asked about each commit of the range, with each change that it brings.
    """
    changes = _Range(upstream, start, end).changes(leave_out)
    numbers = [change.commit.pr for change in changes if change.commit.pr and not change.part_of]
    details = _ask(upstream.github, numbers) if ask_github else {}
    entries = [_entry(change, details.get(change.commit.pr or 0, Details())) for change in changes]
    return _render([entry for entry in entries if entry.text])


class _Range:
    """The commits from one release to the next, traced to their originals."""

    def __init__(self, upstream: Upstream, start: str | None, end: str) -> None:
        self._repo, self._main = repo, main = upstream.repo, upstream.main
        self._start, self._end = start, end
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
            revert = messages.revert(commit.message)
            undone = {target.sha for target in self._main.named_by(revert)} if revert else set()
            left = {sha: c for sha, c in found.items() if undone.isdisjoint([sha, c.part_of and c.part_of.sha])}
            if len(left) < len(found):
                found = left
            else:
                found |= {c.commit.sha: c for c in self._brought_by(commit) if not leave_out(commit, c)}
        return [change for change in found.values() if not (change.part_of and change.part_of.sha in found)]

    def _is_cancelled(self, commit: Commit) -> bool:
        """Whether the commit changes nothing, or it and its revert are both in the range."""
        revert = messages.revert(commit.message)
        is_paired = self._span.reverter(commit) or (revert and self._span.named_by(revert, before=commit))
        return bool(is_paired) or not self._paths[commit.sha]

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
        if partly := self._origins.partly_held(commit):  # its title is the whole PR's, which would say too much
            yield Change(commit, f"Some of the changes, taken in {commit.name}", part_of=partly)
        else:
            yield from self._unless_released(commit, commit)

    def _unless_released(self, change: Commit, brought_by: Commit) -> Iterator[Change]:
        """A range of main leaves out what the older release already had as a backport."""
        is_on_main = brought_by.sha in self._main.by_sha and self._main.is_original(change)
        if not (is_on_main and self._at_start and self._has(self._at_start, change)):
            history = self._main if change.sha in self._main.by_sha else self._span
            yield Change(change, history.title(change))

    @staticmethod
    def _has(branch: ReleaseBranch, commit: Commit) -> bool:
        return branch.verdict(commit).state is State.PRESENT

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
        return dict(
            zip(numbers, terminal.progress(pool.map(details, numbers), len(numbers), "Reading PRs"), strict=True)
        )


def _entry(change: Change, details: Details) -> Entry:
    """The change's line, with no text if its release note says NONE."""
    notes = [] if change.part_of else map(release_note, (details.body, change.commit.message))
    text = next((note for note in notes if note is not None), change.title)
    headings = [heading for kind, heading in _HEADINGS.items() if kind in details.kinds]
    heading = _URGENT if "action required" in text.lower() else next(iter(headings), _OTHER)
    return Entry(heading, terminal.printable(text).removeprefix("- "), change.credit)


def _render(entries: list[Entry]) -> str:
    groups = {
        heading: "\n".join(str(entry) for entry in entries if entry.heading == heading)
        for heading in (_URGENT, *_HEADINGS.values(), _OTHER)
    }
    if all(entry.heading == _OTHER for entry in entries):
        return groups[_OTHER]
    return "\n\n".join(f"### {heading}\n\n{lines}" for heading, lines in groups.items() if lines)
