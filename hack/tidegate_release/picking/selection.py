"""Turns what the user asked for (numbers, URLs, commits, ranges, lists of PRs) into commits in merge order."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from tidegate_release import terminal
from tidegate_release.errors import ReleaseError, UsageError
from tidegate_release.github import Merge, NotAPullRequestError
from tidegate_release.repo import messages
from tidegate_release.repo.commit import Commit
from tidegate_release.upstream import Upstream

_NUMBER = re.compile(r"#([0-9]+)|([0-9]{1,6})")  # seven digits could be an abbreviated commit
_PR_URL = re.compile(r"(?:https?://)?[^/]+/(?P<project>[^/]+/[^/]+)/pull/(?P<number>[0-9]+)(?:[/?#].*)?")


@dataclass(frozen=True)
class Wanted:
    """A commit to pick. A PR that was rebased onto the main branch has several."""

    commit: Commit
    pr: int | None
    title: str


class _NotOnMainError(ReleaseError):
    """GitHub knows that this number is no PR that was merged into the main branch."""


def select(upstream: Upstream, requests: list[str], listed: Iterable[int] = ()) -> list[Wanted]:
    """The commits for what the user typed, and for the PRs that a checklist or a label `listed`.

    A list may well hold PRs that are still open, so those are left out with a warning.
    """
    items = [item for request in requests for item in _resolve(upstream, request)]
    for number in listed:
        try:
            items += _pull_request(upstream, number)
        except _NotOnMainError as error:
            terminal.warn(f"left out: {error}")
    for item in items:
        if not item.commit.parents:  # at the edge of a shallow clone, a commit seems to add every file
            upstream.repo.check_complete(item.commit.sha)
    return in_merge_order(upstream, items)


def in_merge_order(upstream: Upstream, items: list[Wanted]) -> list[Wanted]:
    """The items in the order of the main branch, each commit once."""
    wanted: dict[str, Wanted] = {}
    for item in items:
        if item.pr or item.commit.sha not in wanted:
            wanted[item.commit.sha] = item
    return sorted(wanted.values(), key=lambda item: upstream.main.order(item.commit))


def _resolve(upstream: Upstream, request: str) -> list[Wanted]:
    if url := _PR_URL.fullmatch(request):
        project = upstream.github.project
        if project and url["project"].lower() != f"{project.owner}/{project.name}".lower():
            raise UsageError(f"{request} is not a PR of {project}")
        return _pull_request(upstream, int(url["number"]))
    if number := _NUMBER.fullmatch(request):
        return _pull_request(upstream, int(number[1] or number[2]))
    if ".." in request:
        return [want(upstream, commit) for commit in _range(upstream, request)]
    if sha := upstream.repo.resolve(request):
        return [want(upstream, upstream.repo.commit(sha))]
    raise UsageError(f"{request!r} is not a PR number, a PR's URL, a commit or a range")


def want(upstream: Upstream, commit: Commit) -> Wanted:
    """The request for one commit, which is the request for a PR if the commit is marked as one."""
    main = upstream.main
    is_pull_request = commit.sha in main.by_sha and main.is_pull_request(main.by_sha[commit.sha])
    return Wanted(commit, commit.pr if is_pull_request else None, main.title(commit))


def split_range(text: str) -> tuple[str, str]:
    start, dots, end = text.partition("..")
    if not (start and dots) or end.startswith("."):
        raise UsageError(f"{text!r} is not a range: write FROM..TO")
    return start, end or "HEAD"


def _range(upstream: Upstream, request: str) -> list[Commit]:
    start, end = map(upstream.repo.require, split_range(request))
    upstream.repo.check_complete(f"{start}...{end}")
    if commits := upstream.repo.log("--first-parent", f"{start}..{end}"):
        return commits
    raise UsageError(f"the range {request} is empty: the older end goes first, and is left out")


def _pull_request(upstream: Upstream, number: int) -> list[Wanted]:
    if marked := upstream.main.numbered(number):
        for other in marked[1:]:
            terminal.warn(f"the later commit {other.short} is marked #{number} too; to pick it, give its id")
        return [Wanted(marked[0], number, upstream.main.title(marked[0]))]
    try:
        merge = upstream.github.merge(number)
    except NotAPullRequestError:
        raise _NotOnMainError(f"no commit on {upstream.main_name} is marked as #{number}, and it is no PR") from None
    except ReleaseError as error:
        raise ReleaseError(
            f"no commit on {upstream.main_name} is marked as #{number}, and GitHub could not be asked: {error}\n"
            "If the PR was rebased, give its commits as a range, FIRST^..LAST."
        ) from None
    return [Wanted(commit, number, merge.title) for commit in _unmarked(upstream, number, merge)]


def _unmarked(upstream: Upstream, number: int, merge: Merge) -> list[Commit]:
    """The commits of a PR that was rebased onto the main branch, and so left no mark."""
    if merge.state != "MERGED" or not merge.merge_commit:
        raise _NotOnMainError(f"#{number} is {merge.state.lower()}, not merged")
    last = upstream.main.find(merge.merge_commit.oid)
    if not last:
        raise _NotOnMainError(f"#{number} was merged into {merge.base_ref_name}, but is not on {upstream.main_name}")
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
    if headline.endswith("…"):  # GitHub cuts a long subject
        return subject.startswith(headline.removesuffix("…"))
    return subject == headline
