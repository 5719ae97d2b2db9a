"""A changelog section for a range of commits, in which backports are credited to their original PRs."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tidegate_release import messages, terminal
from tidegate_release.commit import Commit
from tidegate_release.errors import ReleaseError
from tidegate_release.github import Details, GitHub, release_note
from tidegate_release.history import History
from tidegate_release.presence import ReleaseBranch
from tidegate_release.upstream import Upstream

_URGENT, _OTHER = "Action required", "Other changes"
_HEADINGS = {
    "api-change": "API changes",
    "feature": "Features",
    "bug": "Bug fixes",
    "regression": "Bug fixes",
    "documentation": "Documentation",
}
_CHORE = re.compile(r"Prepare (release )?v?\d+\.\d+\.\d+")


@dataclass(frozen=True)
class Entry:
    heading: str
    text: str
    credit: str

    def __str__(self) -> str:
        indented = "\n".join(f"  {line}".rstrip() for line in f"{self.text} ({self.credit})".split("\n"))
        return f"-{indented[1:]}"


def write_notes(upstream: Upstream, start: str | None, end: str, *, ask_github: bool) -> str:
    """The section without its version heading. With no `start`, it covers all history."""
    commits = _originals(upstream, History(upstream.repo.log(f"{start}..{end}" if start else end)), end)
    details = _ask(upstream.github, [commit.pr for commit in commits if commit.pr]) if ask_github else {}
    entries = [entry for commit in commits if (entry := _entry(commit, details.get(commit.pr or 0, Details())))]
    return _render(entries)


def _originals(upstream: Upstream, span: History, end: str) -> list[Commit]:
    main = upstream.main
    release = ReleaseBranch(upstream.repo, main, end)
    originals: dict[str, Commit] = {}
    for commit in _surviving(span):
        origins = [origin.commit for part in (commit, *span.parts(commit)) for origin in release.origins.of(part)]
        revert = messages.revert(commit.message)
        # A backported revert names the original, which is not itself in the range.
        undone = [target for target in main.named_by(revert) if target.sha in originals] if revert else []
        for target in undone:
            originals.pop(target.sha, None)
        if not undone:
            sources = [main.merged_by[origin.sha] for origin in origins] or [commit]
            originals |= {source.sha: source for source in sources}
    return [commit for commit in originals.values() if not _CHORE.match(commit.title)]


def _surviving(span: History) -> list[Commit]:
    """Without the commits that change nothing, and those that cancel each other within the range."""
    reverted = {commit.sha for commit in span.mainline if span.reverter(commit)}

    def is_cancelled(commit: Commit) -> bool:
        revert = messages.revert(commit.message)
        return commit.sha in reverted or bool(revert and span.named_by(revert, before=commit))

    return [commit for commit in span.mainline if not span.is_empty(commit) and not is_cancelled(commit)]


def _ask(github: GitHub, numbers: list[int]) -> dict[int, Details]:
    """One PR that cannot be read costs only its own note."""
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


def _entry(commit: Commit, details: Details) -> Entry | None:
    notes = (release_note(text) for text in (details.body, commit.message))
    text = next((note for note in notes if note is not None), commit.title)
    if not text:
        return None
    headings = [heading for kind, heading in _HEADINGS.items() if kind in details.kinds]
    heading = _URGENT if "action required" in text.lower() else next(iter(headings), _OTHER)
    return Entry(heading, terminal.printable(text).removeprefix("- "), commit.name)


def _render(entries: list[Entry]) -> str:
    groups = {
        heading: "\n".join(str(entry) for entry in entries if entry.heading == heading)
        for heading in (_URGENT, *_HEADINGS.values(), _OTHER)
    }
    if all(entry.heading == _OTHER for entry in entries):
        return groups[_OTHER]
    return "\n\n".join(f"### {heading}\n\n{lines}" for heading, lines in groups.items() if lines)
