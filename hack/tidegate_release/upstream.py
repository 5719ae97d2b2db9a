"""The project that PRs are merged into: its main branch, and its side on GitHub."""

from dataclasses import dataclass
from typing import Self

from tidegate_release.github import GitHub
from tidegate_release.repo.history import History
from tidegate_release.repo.remotes import Remotes
from tidegate_release.repo.repository import Repository


@dataclass(frozen=True)
class Upstream:
    repo: Repository
    main_ref: str
    main: History
    github: GitHub

    @classmethod
    def read(cls, repo: Repository, remote: str, main_branch: str | None) -> Self:
        remotes = Remotes(repo)
        ref = remotes.main_branch(remote, main_branch)
        return cls(repo, ref, History(repo.log(ref)), GitHub(remotes.main_project(remote), repo.folder))

    @property
    def main_name(self) -> str:
        return self.main_ref.split("/", 2)[2]
