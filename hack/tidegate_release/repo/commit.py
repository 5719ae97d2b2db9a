"""One commit, as read from `git log`."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from tidegate_release.repo import messages

LOG_FORMAT = "%H%n%T%n%P%n%ct%n%an%n%ae%n%ad%n%B"


@dataclass(frozen=True)
class Author:
    name: str
    email: str
    date: str  # seconds and zone, as git stores it

    @property
    def time(self) -> int:
        return int(self.date.partition(" ")[0] or 0)


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    time: int
    author: Author
    message: str

    @classmethod
    def parse(cls, record: str) -> Self:
        sha, tree, parents, time, name, email, date, message = record.split("\n", 7)
        return cls(sha, tree, tuple(parents.split()), int(time), Author(name, email, date), message)

    @property
    def short(self) -> str:
        return self.sha[:10]

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1

    @property
    def is_untitled(self) -> bool:
        """Whether this is a merge with only the subject that git or GitHub gave it."""
        return self.is_merge and self.title.startswith("Merge ") and self.title == messages.subject(self.message)

    @property
    def is_branch_merge(self) -> bool:
        """Whether this merges a whole branch, as when a release branch is merged back, rather than one PR."""
        return self.is_untitled and not self.pr

    @property
    def is_release(self) -> bool:
        """Whether this only sets a new version, as `prepare` does."""
        return bool(re.match(r"Prepare (release )?v?\d+\.\d+\.\d+", self.title))

    @cached_property
    def pr(self) -> int | None:
        return messages.own_number(self.message)

    @cached_property
    def title(self) -> str:
        return messages.title(self.message)

    @cached_property
    def title_key(self) -> str:
        return messages.title_key(self.title)

    @property
    def name(self) -> str:
        return f"#{self.pr}" if self.pr else self.short

    @property
    def citation(self) -> str:
        return f"{self.short} (#{self.pr})" if self.pr else self.short
