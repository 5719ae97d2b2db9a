"""A line of development, read once and indexed by PR number, title and commit."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from tidegate_release import messages
from tidegate_release.commit import Commit


class History:
    def __init__(self, commits: list[Commit]) -> None:
        """`commits` are in topological order, oldest first."""
        self.commits = commits
        self.by_sha = {commit.sha: commit for commit in commits}
        self.position = {commit.sha: index for index, commit in enumerate(commits)}

    @cached_property
    def mainline(self) -> list[Commit]:
        """The first-parent chain, oldest first: one commit for each squashed or merged PR."""
        chain = []
        commit = self.commits[-1] if self.commits else None
        while commit:
            chain.append(commit)
            commit = self.first_parent(commit)
        return chain[::-1]

    @cached_property
    def merged_by(self) -> dict[str, Commit]:
        """For every commit, the mainline commit with which it arrived."""
        owners: dict[str, Commit] = {}
        for owner in self.mainline:
            waiting = [owner.sha]
            while waiting:
                sha = waiting.pop()
                if sha in self.by_sha and sha not in owners:
                    owners[sha] = owner
                    waiting.extend(self.by_sha[sha].parents)
        return owners

    def parts(self, commit: Commit) -> list[Commit]:
        """The commits that a merge brought in."""
        return self._parts.get(commit.sha, []) if commit.is_merge else []

    def find(self, sha: str) -> Commit | None:
        """The commit with this id, which may be abbreviated."""
        if sha in self.by_sha or len(sha) >= 40:
            return self.by_sha.get(sha)
        return next((commit for commit in self.commits if commit.sha.startswith(sha)), None)

    def numbered(self, number: int) -> list[Commit]:
        """The commits marked as this PR that change something. The first is the PR itself."""
        marked = self._by_number.get(number, [])
        on_mainline = [commit for commit in marked if self.merged_by[commit.sha] is commit] or marked
        return [commit for commit in on_mainline if not self.is_empty(commit)] or on_mainline[:1]

    def pull_request(self, number: int) -> Commit | None:
        return next(iter(self.numbered(number)), None)

    def is_pull_request(self, commit: Commit) -> bool:
        return commit.pr is not None and self.pull_request(commit.pr) is commit

    def titled(self, key: str) -> list[Commit]:
        return self._by_title.get(key, []) if key else []

    def is_empty(self, commit: Commit) -> bool:
        parent = self.first_parent(commit)
        return parent is not None and parent.tree == commit.tree

    def named_by(self, revert: messages.Revert, before: Commit | None = None) -> list[Commit]:
        """The commits here that a revert takes back: by id, else by number, else the latest with that title."""
        limit = self.position[before.sha] if before else len(self.commits)

        def earlier(commits: Iterator[Commit | None]) -> list[Commit]:
            return [commit for commit in commits if commit and self.position[commit.sha] < limit]

        exact = earlier(map(self.find, revert.shas)) or earlier(map(self.pull_request, revert.numbers))
        return exact or ([] if revert.numbers else earlier(iter(self.titled(revert.title_key)))[-1:])

    def reverter(self, commit: Commit) -> Commit | None:
        """The commit that took this one back, unless that was taken back in turn."""
        return next((revert for revert in self._reverts.get(commit.sha, []) if not self.reverter(revert)), None)

    def first_parent(self, commit: Commit) -> Commit | None:
        return self.by_sha.get(commit.parents[0]) if commit.parents else None

    @cached_property
    def _parts(self) -> dict[str, list[Commit]]:
        parts = defaultdict(list)
        for commit in self.commits:
            if not commit.is_merge:
                parts[self.merged_by[commit.sha].sha].append(commit)
        return parts

    @cached_property
    def _by_number(self) -> dict[int | None, list[Commit]]:
        index = defaultdict(list)
        for commit in self.commits:
            index[commit.pr].append(commit)
        return index

    @cached_property
    def _by_title(self) -> dict[str, list[Commit]]:
        index = defaultdict(list)
        for commit in self.commits:
            index[commit.title_key].append(commit)
        return index

    @cached_property
    def _reverts(self) -> dict[str, list[Commit]]:
        index = defaultdict(list)
        for commit in self.commits:
            if revert := messages.revert(commit.message):
                for target in self.named_by(revert, before=commit):
                    index[target.sha].append(self.merged_by[commit.sha])
        return {sha: [r for r in found if self.position[r.sha] > self.position[sha]] for sha, found in index.items()}
