"""A line of development, read once and indexed by PR number, title and commit."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TypeVar

from tidegate_release.repo import messages
from tidegate_release.repo.commit import Commit

K = TypeVar("K")


class History:
    """The commits of one branch. A *change* is a squashed or merged PR, or a commit that came without one."""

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
        return self._owners(self.mainline)

    @cached_property
    def changes(self) -> list[Commit]:
        """The mainline with each merge of a whole branch replaced by that branch's changes, oldest first."""
        return [commit for commit in self._spine if not commit.is_branch_merge]

    @cached_property
    def change_of(self) -> dict[str, Commit]:
        """For every commit, the change that it is, or is a part of."""
        return self._owners(self._spine)

    def parts(self, commit: Commit) -> list[Commit]:
        """The commits that a merge brought in."""
        if not commit.is_merge:
            return []
        return list(self._parts.get(commit.sha, {}).values())

    def title(self, commit: Commit) -> str:
        """The title of a change. A merge without one takes that of its first commit, unless it holds other PRs."""
        parts = self.parts(commit)
        if not commit.is_untitled or not parts:
            return commit.title
        if not commit.pr and any(part.pr for part in parts):
            return commit.title
        return parts[0].title

    def order(self, commit: Commit) -> int:
        """A sort key for merge order. Commits from elsewhere go last."""
        return self.position.get(commit.sha, len(self.commits))

    def is_original(self, commit: Commit) -> bool:
        """Whether the commit was written for this branch. One that came with another branch may be a backport."""
        merge = self.merged_by.get(commit.sha)
        if merge is None or merge.is_branch_merge:
            return False
        return merge.sha == commit.sha or not commit.pr

    def find(self, sha: str) -> Commit | None:
        """The commit with this id, which may be abbreviated to seven digits."""
        candidates = self.commits
        if len(sha) >= 7:
            candidates = self._by_prefix.get(sha[:7], [])
        return next((commit for commit in candidates if commit.sha.startswith(sha)), None)

    def numbered(self, number: int) -> list[Commit]:
        """The commits marked as this PR that change something. The first is the PR itself."""
        marked = self._by_number.get(number, [])
        on_mainline = [commit for commit in marked if self.merged_by.get(commit.sha) is commit]
        candidates = on_mainline or marked
        with_changes = [commit for commit in candidates if not self.is_empty(commit)]
        return with_changes or candidates[:1]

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

        def earlier(commits: Iterable[Commit | None]) -> list[Commit]:
            return [commit for commit in commits if commit and self.position[commit.sha] < limit]

        by_id = earlier(map(self.find, revert.shas))
        if by_id:
            return by_id
        if revert.numbers:
            return earlier(map(self.pull_request, revert.numbers))
        return earlier(self.titled(revert.title_key))[-1:]

    def reverter(self, commit: Commit) -> Commit | None:
        """The commit that took this one back, unless that was taken back in turn."""
        return next((revert for revert in self._reverts.get(commit.sha, []) if not self.reverter(revert)), None)

    def first_parent(self, commit: Commit) -> Commit | None:
        return self.by_sha.get(commit.parents[0]) if commit.parents else None

    @cached_property
    def _spine(self) -> list[Commit]:
        """The mainline, and the first-parent chain of each whole branch that was merged into it."""
        reached = {commit.sha for commit in self.commits[-1:]}
        for commit in reversed(self.commits):
            if commit.sha in reached:
                reached.update(commit.parents if commit.is_branch_merge else commit.parents[:1])
        return [commit for commit in self.commits if commit.sha in reached]

    def _owners(self, chain: list[Commit]) -> dict[str, Commit]:
        """For every commit, the oldest commit of the chain that has it in its history."""
        owners: dict[str, Commit] = {}
        for owner in chain:
            waiting = [owner.sha]
            while waiting:
                sha = waiting.pop()
                if sha in self.by_sha and sha not in owners:
                    owners[sha] = owner
                    waiting.extend(self.by_sha[sha].parents)
        return owners

    @cached_property
    def _parts(self) -> dict[str, dict[str, Commit]]:
        parts: dict[str, dict[str, Commit]] = defaultdict(dict)
        for commit in self.commits:
            if commit.is_merge:
                continue
            for owner in (self.merged_by[commit.sha], self.change_of[commit.sha]):
                parts[owner.sha][commit.sha] = commit
        return parts

    @cached_property
    def _by_prefix(self) -> dict[str, list[Commit]]:
        return self._index(lambda commit: commit.sha[:7])

    @cached_property
    def _by_number(self) -> dict[int | None, list[Commit]]:
        return self._index(lambda commit: commit.pr)

    @cached_property
    def _by_title(self) -> dict[str, list[Commit]]:
        return self._index(lambda commit: commit.title_key)

    def _index(self, key: Callable[[Commit], K]) -> dict[K, list[Commit]]:
        index = defaultdict(list)
        for commit in self.commits:
            index[key(commit)].append(commit)
        return index

    @cached_property
    def _reverts(self) -> dict[str, list[Commit]]:
        """For each reverted commit, the later mainline commits that brought a revert of it."""
        reverts = defaultdict(list)
        for commit in self.commits:
            revert = messages.revert(commit.message)
            if not revert:
                continue
            for target in self.named_by(revert, before=commit):
                arrival = self.merged_by[commit.sha]
                if self.position[arrival.sha] > self.position[target.sha]:
                    reverts[target.sha].append(arrival)
        return reverts
