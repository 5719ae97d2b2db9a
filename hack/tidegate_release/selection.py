"""From what the user typed (numbers, URLs, commits, ranges) to commits in merge order."""

import re
from dataclasses import dataclass

from tidegate_release import messages, terminal
from tidegate_release.commit import Commit
from tidegate_release.errors import ReleaseError, UsageError
from tidegate_release.github import Merge
from tidegate_release.upstream import Upstream

_NUMBER = re.compile(r"#([0-9]+)|([0-9]{1,6})")  # seven digits could be an abbreviated commit
_PR_URL = re.compile(r"(?:https?://)?[^/]+/(?P<project>[^/]+/[^/]+)/pull/(?P<number>[0-9]+)(?:[/?#].*)?")


@dataclass(frozen=True)
class Wanted:
    """A commit to pick. A PR that was rebased onto the main branch has several."""

    commit: Commit
    pr: int | None
    title: str


def select(upstream: Upstream, requests: list[str]) -> list[Wanted]:
    wanted: dict[str, Wanted] = {}
    for request in requests:
        for item in _resolve(upstream, request):
            if item.pr or item.commit.sha not in wanted:
                wanted[item.commit.sha] = item
    # Commits from elsewhere than the main branch go last, in the order given.
    position = upstream.main.position
    return sorted(wanted.values(), key=lambda item: position.get(item.commit.sha, len(position)))


def _resolve(upstream: Upstream, request: str) -> list[Wanted]:
    if url := _PR_URL.fullmatch(request):
        project = upstream.github.project
        if project and url["project"].lower() != f"{project.owner}/{project.name}".lower():
            raise UsageError(f"{request} is not a PR of {project}")
        return _pull_request(upstream, int(url["number"]))
    if number := _NUMBER.fullmatch(request):
        return _pull_request(upstream, int(number[1] or number[2]))
    if ".." in request:
        return [_plain(upstream, commit) for commit in _range(upstream, request)]
    if sha := upstream.repo.resolve(request):
        return [_plain(upstream, upstream.repo.commit(sha))]
    raise UsageError(f"{request!r} is not a PR number, a PR's URL, a commit or a range")


def _plain(upstream: Upstream, commit: Commit) -> Wanted:
    on_main = upstream.main.by_sha.get(commit.sha)
    return Wanted(commit, commit.pr if on_main and upstream.main.is_pull_request(on_main) else None, commit.title)


def split_range(text: str) -> tuple[str, str]:
    start, dots, end = text.partition("..")
    if not (start and dots) or end.startswith("."):
        raise UsageError(f"{text!r} is not a range: write FROM..TO")
    return start, end or "HEAD"


def _range(upstream: Upstream, request: str) -> list[Commit]:
    start, end = map(upstream.repo.require, split_range(request))
    if commits := upstream.repo.log("--first-parent", f"{start}..{end}"):
        return commits
    raise UsageError(f"the range {request} is empty: the older end goes first, and is left out")


def _pull_request(upstream: Upstream, number: int) -> list[Wanted]:
    if marked := upstream.main.numbered(number):
        for other in marked[1:]:
            terminal.warn(f"the later commit {other.short} is marked #{number} too; to pick it, give its id")
        return [Wanted(marked[0], number, marked[0].title)]
    try:
        merge = upstream.github.merge(number)
    except ReleaseError as error:
        raise ReleaseError(
            f"no commit on {upstream.main_name} is marked as #{number}, and GitHub could not be asked: {error}\n"
            "If the PR was rebased, give its commits as a range, FIRST^..LAST."
        ) from None
    return [Wanted(commit, number, merge.title) for commit in _unmarked(upstream, number, merge)]


def _unmarked(upstream: Upstream, number: int, merge: Merge) -> list[Commit]:
    if merge.state != "MERGED" or not merge.merge_commit:
        raise ReleaseError(f"#{number} is {merge.state.lower()}, not merged")
    last = upstream.main.find(merge.merge_commit.oid)
    if not last:
        raise ReleaseError(f"#{number} was merged into {merge.base_ref_name}, but is not on {upstream.main_name}")
    # GitHub names only the last commit. A rebase keeps the subjects of those before it, though it may drop some.
    headlines = [commit.message_headline for commit in merge.commits]
    commits: list[Commit] = []
    commit: Commit | None = last
    for headline in reversed(headlines):
        if commit and not commit.is_merge and _has_headline(commit, headline):
            commits.insert(0, commit)
            commit = upstream.main.first_parent(commit)
    return commits or [last]


def _has_headline(commit: Commit, headline: str) -> bool:
    subject = messages.subject(commit.message)
    return subject.startswith(headline[:-1]) if headline.endswith("…") else subject == headline
