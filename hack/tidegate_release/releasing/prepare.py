"""Prepares a release in the user's checkout: one commit and, for a minor version, the release branch."""

import difflib
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tidegate_release import terminal
from tidegate_release.errors import ReleaseError
from tidegate_release.releasing import versions
from tidegate_release.releasing.announcement import Announcement
from tidegate_release.releasing.branches import check_branch
from tidegate_release.releasing.releases import CHANGELOG, Releases
from tidegate_release.releasing.versions import Version
from tidegate_release.repo.remotes import RemoteBranch, Remotes
from tidegate_release.repo.repository import Repository, literal
from tidegate_release.upstream import Upstream

_PYPROJECT = "pyproject.toml"
_CHARTS = "charts/*/Chart.yaml"


@dataclass(frozen=True)
class Edit:
    path: str
    old: str
    new: str

    @property
    def is_change(self) -> bool:
        return self.new != self.old

    @property
    def diff(self) -> str:
        old = self.old.splitlines()
        new = self.new.splitlines()
        return "\n".join(difflib.unified_diff(old, new, self.path, self.path, n=1, lineterm=""))


class Preparation:
    """One run of `prepare`. Every check runs, and every edit is worked out, before the first file is written."""

    def __init__(
        self, repo: Repository, version: Version, main_branch: str | None, *, ask_github: bool, fetch: bool
    ) -> None:
        self._repo = repo
        self._version = version
        remotes = Remotes(repo)
        remote = remotes.upstream("origin")
        self._remote = remote
        ask_remote = fetch and remote in remotes.names
        if ask_remote:
            remotes.fetch([remote], required=False)
        releases = Releases(repo, remote, ask_remote=ask_remote)
        self._on = repo.run("branch", "--show-current")
        self._current = ""  # the version in pyproject.toml, if there is one
        if (repo.folder / _PYPROJECT).exists():
            self._current = self._edit(_PYPROJECT, versions.project_version).new
        current = Version.parse(self._current)

        if version in releases.published:
            raise ReleaseError(f"{version} is released already: the tag {version.tag} exists")
        if current and version < current:
            raise ReleaseError(f"{version} is older than {current}, the version on this branch")
        check_branch(repo, version, RemoteBranch(remote, self._on), main_branch)
        previous = releases.previous(version, current)

        is_from_main = not version.patch and self._on != version.branch
        upstream = Upstream.read(repo, remote, main_branch)
        self._edits = self._plan_edits(Announcement(upstream, releases, version, previous, is_from_main, ask_github))
        tip = repo.resolve(f"refs/heads/{version.branch}") or repo.resolve(RemoteBranch(remote, version.branch).ref)
        if is_from_main and tip and (self._edits or tip != repo.require("HEAD")):
            raise ReleaseError(f"{version.branch} exists already: switch to it to prepare {version}")
        self._makes_branch = not tip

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
        if pages := self._pages_with_old_version():
            terminal.note(
                f"{self._current} is still mentioned in {', '.join(pages)}: amend the commit if that is stale."
            )
        self._advise()

    def _advise(self) -> None:
        """Print the commands that publish the release."""
        version = self._version
        remote = shlex.quote(self._remote)
        if version.patch and self._on != version.branch:
            terminal.say(f"Nothing was pushed. Merge {self._on} into {version.branch}, then tag that {version.tag}.")
            return
        terminal.say("Nothing was pushed. To publish:")
        terminal.say(f"  git push --atomic {remote} {shlex.join(dict.fromkeys([self._on, version.branch]))}")
        terminal.say(f"  git tag --annotate --message {version.tag} {version.tag} {version.branch}")
        terminal.say(f"  git push {remote} {version.tag}")

    def _plan_edits(self, announcement: Announcement) -> list[Edit]:
        """Work out the edits that change something. Refuses if the user has changes in one of the files."""
        repo = self._repo
        version = self._version
        pages = self._pages_with_old_version()
        self._check_present(_PYPROJECT, CHANGELOG, _CHARTS, *map(literal, pages))
        set_chart_version = partial(versions.set_chart_version, version=version)
        charts = [str(chart.relative_to(repo.folder)) for chart in sorted(repo.folder.glob(_CHARTS))]
        editors: dict[str, Callable[[str], str]] = dict.fromkeys(charts, set_chart_version)
        if self._current:
            editors[_PYPROJECT] = partial(versions.set_project_version, version=version)
            name = self._edit(_PYPROJECT, versions.project_name).new
            set_in_page = partial(versions.set_documented_version, name=name, old=self._current, version=version)
            editors |= {page: set_in_page for page in pages if name and self._edit(page, set_in_page).is_change}
        if version.is_final or self._edit(CHANGELOG, announcement.edit).is_change:
            editors[CHANGELOG] = announcement.edit
        dirty = repo.fields("status", "--porcelain", "--no-renames", "-uall", "--", *map(literal, editors))
        if dirty:
            raise ReleaseError(f"commit or discard your changes to {', '.join(entry[3:] for entry in dirty)} first")
        edits = (self._edit(path, editor) for path, editor in editors.items())
        return [edit for edit in edits if edit.is_change]

    def _check_present(self, *pathspecs: str) -> None:
        """Refuse a sparse checkout that lacks one of these files."""
        listing = self._repo.fields("ls-files", "-t", "--", *pathspecs)
        hidden = [entry.removeprefix("S ") for entry in listing if entry.startswith("S ")]
        if hidden:
            raise ReleaseError(f"the sparse checkout lacks {', '.join(hidden)}: run `git sparse-checkout disable`")

    def _pages_with_old_version(self) -> list[str]:
        if self._current in ("", str(self._version)):
            return []
        options = ("-z", "--cached", "--files-with-matches", "--fixed-strings", "-e", self._current)
        found = self._repo.attempt("grep", *options, "--", "*.md", f":(exclude){CHANGELOG}").output
        return [path for path in found.split("\0") if path]

    def _edit(self, path: str, editor: Callable[[str], str]) -> Edit:
        file = self._repo.folder / path
        old = file.read_bytes().decode(errors="surrogateescape") if file.exists() else ""
        try:
            return Edit(path, old, editor(old))
        except ReleaseError as error:
            raise ReleaseError(f"{path}: {error}") from None

    def _commit(self) -> None:
        """Write and commit the edits, or else leave the files as they were."""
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
