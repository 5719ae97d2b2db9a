"""Runs git, through GitPython, with settings that keep the user's configuration from changing the answers."""

import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import git

from tidegate_release.errors import ReleaseError
from tidegate_release.repo.commit import LOG_FORMAT, Commit

OLDEST_GIT = (2, 38)  # the first with `merge-tree --write-tree`
_SETTINGS = ("i18n.commitEncoding=UTF-8", "i18n.logOutputEncoding=UTF-8", "log.showSignature=false", "log.follow=false")
_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


@dataclass(frozen=True)
class Result:
    status: int
    output: str
    errors: str

    @property
    def ok(self) -> bool:
        return self.status == 0


class Git:
    """Git, run in one folder."""

    def __init__(self, folder: Path, *settings: str, env: Mapping[str, str] | None = None) -> None:
        self.folder = folder
        self._git = git.Git(folder)
        self._git.update_environment(**(env or {}))
        self._options: list[str] = []
        for setting in (*_SETTINGS, *settings):
            self._options += ["-c", setting]

    def attempt(self, *args: str, stdin: str = "", env: Mapping[str, str] | None = None) -> Result:
        """Run a command that may fail."""
        # With -C, a folder that has vanished is an error. GitPython alone would fall back to the user's.
        command = [git.Git.GIT_PYTHON_GIT_EXECUTABLE, "-C", str(self.folder), *self._options, *args]
        with tempfile.TemporaryFile() as stream:
            stream.write(stdin.encode(errors="surrogateescape"))
            stream.seek(0)
            status, output, errors = self._git.execute(
                command, istream=stream, env=env, with_extended_output=True, with_exceptions=False
            )
        return Result(status, output, errors.strip())

    def run(self, *args: str, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
        """Run a command that must succeed, and return its output."""
        result = self.attempt(*args, stdin=stdin, env=env)
        if not result.ok:
            raise ReleaseError(f"git {args[0]} failed: {result.errors or result.output}")
        return result.output

    def fields(self, command: str, *args: str, stdin: str = "") -> list[str]:
        """The NUL-separated output of a command, in which paths are not quoted."""
        return [field for field in self.run(command, "-z", *args, stdin=stdin).split("\0") if field]

    def resolve(self, revision: str) -> str | None:
        """The id of the commit that a revision names, or None."""
        result = self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        return result.output if result.ok else None

    def require(self, revision: str) -> str:
        if sha := self.resolve(revision):
            return sha
        raise ReleaseError(f"there is no commit, branch or tag {revision!r}")

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        return self.attempt("merge-base", "--is-ancestor", ancestor, descendant).ok

    def log(self, *revisions: str) -> list[Commit]:
        """The commits that `git log` lists for these arguments, oldest first."""
        records = self.fields(
            "log", "--topo-order", "--reverse", "--date=raw", f"--format={LOG_FORMAT}", *revisions, "--"
        )
        return [Commit.parse(record) for record in records]

    def commit(self, sha: str) -> Commit:
        return self.log("--max-count=1", sha)[0]

    def config(self, *query: str) -> str:
        return self.attempt("config", *query).output


class Repository(Git):
    """The repository that the user is in. All its worktrees share one `home`, which holds the toolkit's files."""

    def __init__(self, folder: Path, git_folder: Path) -> None:
        super().__init__(folder)
        self.home = git_folder / "tidegate-release"
        self.objects = git_folder / "objects"

    @classmethod
    def discover(cls) -> Self:
        here = Git(_current_folder())
        if git.Git().version_info < OLDEST_GIT:
            raise ReleaseError("git {}.{} or later is needed".format(*OLDEST_GIT))
        found = here.attempt("rev-parse", "--path-format=absolute", "--git-common-dir")
        if not found.ok:
            raise ReleaseError(f"run this in a git repository ({found.errors})")
        git_folder = Path(found.output)
        top = Path(here.attempt("rev-parse", "--show-toplevel").output or git_folder)
        if top.is_relative_to(git_folder):  # the toolkit's own worktree, which may be removed under us
            top = git_folder.parent if git_folder.name == ".git" else git_folder
        # Hooks and aliases set these. They would aim the commands meant for our worktree at the user's checkout.
        for name in _LOCATION_VARIABLES:
            os.environ.pop(name, None)
        return cls(top, git_folder)

    @cached_property
    def has_merge_drivers(self) -> bool:
        return bool(self.config("--get-regexp", r"^merge\..*\.driver$"))

    @property
    def committer(self) -> str:
        """The user, as `Name <address>`."""
        return self.run("var", "GIT_COMMITTER_IDENT").rsplit(" ", 2)[0]

    def check_complete(self, *revisions: str) -> None:
        """Refuse if a shallow clone has cut off some of the commits that `git rev-list` would list for these."""
        shallow = self.objects.with_name("shallow")
        if not shallow.exists():
            return
        edge = set(shallow.read_text().split()) & set(self.run("rev-list", *revisions, "--").split())
        for sha in edge:
            line_after_tree = self.run("cat-file", "commit", sha).split("\n")[1]
            if line_after_tree.startswith("parent "):  # a true root commit has none
                raise ReleaseError("the clone is shallow and lacks some of these commits: run `git fetch --unshallow`")

    def check_identity(self) -> None:
        if not self.attempt("var", "GIT_COMMITTER_IDENT").ok:
            raise ReleaseError("git does not know who you are: set user.name and user.email with `git config`")


def _current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise ReleaseError("the current folder no longer exists: go back to your checkout") from None


def literal(path: str) -> str:
    """A pathspec in which `*` and `[` stand for themselves."""
    return f":(top,literal){path}"
