"""The toolkit's own worktree. Its HEAD is detached, so nothing done here can move one of the user's branches."""

import os
import shutil
import subprocess
from pathlib import Path

from tidegate_release.errors import ReleaseError
from tidegate_release.repo.commit import Commit
from tidegate_release.repo.repository import Git, Repository
from tidegate_release.repo.trial import PathConflict, parse_conflicts

_NO_HOOKS = f"core.hooksPath={os.devnull}"


class Worktree(Git):
    def __init__(self, repo: Repository) -> None:
        super().__init__(repo.home / "worktree", _NO_HOOKS, "submodule.recurse=false")
        self._repo = repo

    @property
    def exists(self) -> bool:
        return (self.folder / ".git").is_file() and self.resolve("HEAD") is not None

    @property
    def head(self) -> str:
        return self.require("HEAD")

    @property
    def picking(self) -> str | None:
        """The commit whose pick is in progress."""
        return self.resolve("CHERRY_PICK_HEAD")

    def create(self, sha: str) -> None:
        self.remove()
        # Twice --force takes over a registration that a kill left locked.
        Git(self._repo.folder, _NO_HOOKS).run("worktree", "add", "-ff", "--detach", str(self.folder), sha)
        if self.config("--type=bool", "core.sparseCheckout") == "true":  # copied from the user's checkout
            self.run("sparse-checkout", "disable")

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self._repo.attempt("worktree", "remove", "-ff", str(self.folder))

    def drop_stale_locks(self) -> None:
        for lock in Path(self.run("rev-parse", "--absolute-git-dir")).glob("*.lock"):
            lock.unlink()

    def move_head(self, sha: str) -> None:
        self.run("update-ref", "--no-deref", "HEAD", sha)

    def reset(self, sha: str) -> None:
        """Leave exactly this commit, and no pick in progress."""
        self.move_head(sha)
        self.run("reset", "--hard", "--quiet")
        self._remove_untracked()

    def execute(self, command: str) -> int:
        """Run a shell command here and return its exit status. The untracked files that it makes are removed."""
        try:
            return subprocess.run(command, shell=True, cwd=self.folder, stdin=subprocess.DEVNULL).returncode
        finally:
            self._remove_untracked()

    def apply(self, commit: Commit) -> bool:
        """Merge the commit's change into the index, and say whether that went without a conflict."""
        mainline = ["--mainline=1"] if commit.is_merge else []
        result = self.attempt("cherry-pick", "-x", "--no-commit", "--no-rerere-autoupdate", *mainline, commit.sha)
        if result.ok:
            return True
        if not self.conflicts():
            raise ReleaseError(f"git could not pick {commit.short}: {result.errors}")
        # With this, git itself shows the pick as in progress, and its --continue and --abort work.
        self.run("update-ref", "CHERRY_PICK_HEAD", commit.sha)
        return False

    def write_commit(self, tree: str, parent: str, original: Commit, message: str) -> str:
        """Make a commit with the original's author, and return its id."""
        # Plumbing takes the message as it is; `git commit` would drop lines that start with `#`.
        author = original.author
        env = {"GIT_AUTHOR_NAME": author.name, "GIT_AUTHOR_EMAIL": author.email, "GIT_AUTHOR_DATE": f"@{author.date}"}
        sign = ["--gpg-sign"] if self.config("--type=bool", "commit.gpgSign") == "true" else []
        return self.run("commit-tree", *sign, "-p", parent, tree, stdin=message, env=env)

    def conflicts(self) -> list[PathConflict]:
        return parse_conflicts(self.fields("ls-files", "--unmerged"))

    def unstaged(self) -> list[str]:
        """Edited and new files that a commit would leave behind. The backups of merge tools do not count."""
        paths = []
        for entry in self._status():
            state_in_worktree = entry[1]  # an entry is the state in the index, this one, a space and the path
            if state_in_worktree != " " and not entry.endswith(".orig"):
                paths.append(entry[3:])
        return paths

    def is_clean(self) -> bool:
        return not self._status()

    def _remove_untracked(self) -> None:
        self.run("clean", "-d", "--force", "--quiet")

    def _status(self) -> list[str]:
        options = ("--porcelain", "--no-renames", "--untracked-files=all", "--ignore-submodules")
        return self.fields("status", *options)
