"""Prepares a release in the user's checkout: one commit and, for a minor version, the release branch."""

import difflib
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tidegate_release import terminal, versions
from tidegate_release.errors import ReleaseError
from tidegate_release.notes import write_notes
from tidegate_release.remotes import Remotes, Target
from tidegate_release.repository import Repository, literal
from tidegate_release.upstream import Upstream
from tidegate_release.versions import Version

_PYPROJECT, _CHANGELOG, _CHARTS = "pyproject.toml", "CHANGELOG.md", "charts/*/Chart.yaml"


@dataclass(frozen=True)
class Edit:
    path: str
    old: str
    new: str

    @property
    def diff(self) -> str:
        old, new = self.old.splitlines(), self.new.splitlines()
        return "\n".join(difflib.unified_diff(old, new, self.path, self.path, n=1, lineterm=""))


class Preparation:
    """Every check runs, and every edit is worked out, before the first file is written."""

    def __init__(self, repo: Repository, version: Version, main_branch: str | None, *, ask_github: bool) -> None:
        self._repo = repo
        self._version = version
        self._main_branch = main_branch
        self._ask_github = ask_github
        self._remote = Remotes(repo).upstream("origin")
        self._on = repo.run("branch", "--show-current")
        self._release_tip = repo.resolve(f"refs/heads/{version.branch}") or repo.resolve(
            Target(self._remote, version.branch).ref
        )
        self._check_version()
        self._edits = [edit for edit in self._plan_edits() if edit.new != edit.old]
        self._check_branch()

    def show(self) -> None:
        for edit in self._edits:
            terminal.say(edit.diff)
        if self._makes_branch:
            terminal.say(f"Would make the branch {self._version.branch}.")

    def carry_out(self) -> None:
        if self._edits:
            self._commit()
            terminal.say(f"Committed {self._version} to {', '.join(edit.path for edit in self._edits)}.")
        else:
            terminal.say(f"The files are at {self._version} already.")
        if self._makes_branch:
            self._repo.run("branch", "--no-track", self._version.branch, "HEAD")
            terminal.say(f"Made the branch {self._version.branch}.")
        self._advise()

    def _advise(self) -> None:
        version, remote = self._version, shlex.quote(self._remote)
        if version.patch and self._on != version.branch:
            terminal.say(f"Nothing was pushed. Merge {self._on} into {version.branch}, then tag that {version.tag}.")
            return
        terminal.say("Nothing was pushed. To publish:")
        terminal.say(f"  git push --atomic {remote} {shlex.join(dict.fromkeys([self._on, version.branch]))}")
        terminal.say(f"  git tag --annotate --message {version.tag} {version.tag} {version.branch}")
        terminal.say(f"  git push {remote} {version.tag}")

    @property
    def _makes_branch(self) -> bool:
        return self._version.patch == 0 and not self._release_tip

    def _check_version(self) -> None:
        version = self._version
        if self._repo.resolve(f"refs/tags/{version.tag}"):
            raise ReleaseError(f"{version} is released already: the tag {version.tag} exists")
        if not (self._repo.folder / _PYPROJECT).exists():
            return
        current = Version.parse(self._edit(_PYPROJECT, versions.project_version).new)
        if current and version < current:
            raise ReleaseError(f"{version} is older than {current}, the version on this branch")

    def _check_branch(self) -> None:
        version = self._version
        if not self._on:
            raise ReleaseError("HEAD is detached: switch to the branch that you release from")
        if self._on == version.branch:
            return
        if version.patch:
            # A topic branch will do, for projects whose release branches take only PRs.
            main = Remotes(self._repo).main_branch(self._remote, self._main_branch)
            is_topic = self._release_tip and self._repo.is_ancestor(self._release_tip, "HEAD")
            if not is_topic or main.endswith(f"/{self._on}"):
                raise ReleaseError(f"{version} is a patch release: prepare it on {version.branch}, not on {self._on}")
        elif re.fullmatch(r"release-\d+\.\d+", self._on):
            raise ReleaseError(f"{version} is a minor release: prepare it on the main branch, not on {self._on}")
        elif self._release_tip and (self._edits or self._release_tip != self._repo.require("HEAD")):
            raise ReleaseError(f"{version.branch} exists already: switch to it to prepare {version}")

    def _plan_edits(self) -> list[Edit]:
        root, version = self._repo.folder, self._version
        editors: dict[str, Callable[[str], str]] = {
            str(chart.relative_to(root)): partial(versions.set_chart_version, version=version)
            for chart in sorted(root.glob(_CHARTS))
        }
        if (root / _PYPROJECT).exists():
            editors[_PYPROJECT] = partial(versions.set_project_version, version=version)
        if version.is_final:
            editors[_CHANGELOG] = partial(versions.release_changelog, version=version, write_notes=self._notes)
        if dirty := self._repo.fields("status", "--porcelain", "--no-renames", "-uall", "--", *map(literal, editors)):
            raise ReleaseError(f"commit or discard your changes to {', '.join(entry[3:] for entry in dirty)} first")
        return [self._edit(path, editor) for path, editor in editors.items()]

    def _edit(self, path: str, editor: Callable[[str], str]) -> Edit:
        file = self._repo.folder / path
        old = file.read_bytes().decode(errors="surrogateescape") if file.exists() else ""
        try:
            return Edit(path, old, editor(old))
        except ReleaseError as error:
            raise ReleaseError(f"{path}: {error}") from None

    def _notes(self) -> str:
        upstream = Upstream.read(self._repo, self._remote, self._main_branch)
        return write_notes(upstream, self._previous_tag(), self._repo.require("HEAD"), ask_github=self._ask_github)

    def _previous_tag(self) -> str | None:
        """For X.Y.0 that is the minor release before it, since patch releases hold only some of main's changes."""
        tagged = filter(None, map(Version.parse, self._repo.run("tag", "--list", "v*").split()))
        older = [version for version in tagged if version.is_final and version < self._version]
        minors = [version for version in older if version.patch == 0]
        candidates = older if self._version.patch else minors or older
        return f"refs/tags/{max(candidates).tag}" if candidates else None

    def _commit(self) -> None:
        self._repo.check_identity()
        paths = [literal(edit.path) for edit in self._edits]
        try:
            for edit in self._edits:
                self._write(edit.path, edit.new)
            self._repo.run("add", "--", *paths)
            self._repo.run("commit", "--message", f"Prepare release {self._version.tag}", "--", *paths)
        except BaseException:  # a hook that refuses, or Ctrl-C
            self._repo.attempt("reset", "--quiet", "--", *paths)
            for edit in self._edits:
                self._write(edit.path, edit.old)
            raise

    def _write(self, path: str, text: str) -> None:
        file = self._repo.folder / path
        if text:
            file.write_bytes(text.encode(errors="surrogateescape"))
        else:
            file.unlink(missing_ok=True)
