"""Remotes: their branches, and the GitHub repositories behind them."""

import difflib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass

from tidegate_release import terminal
from tidegate_release.errors import ReleaseError, UsageError
from tidegate_release.repo.repository import Repository

GITHUB = "github.com"
_URL = re.compile(
    r"(?:(?:ssh|https?|git|git\+ssh)://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+)?/|(?:[^@/]+@)?(?P<scp_host>[^/:]+):/?)"
    r"(?P<owner>[\w.-]+)/(?P<name>[\w.-]+?)(?:\.git)?/*"
)


@dataclass(frozen=True)
class Project:
    """A repository on GitHub."""

    owner: str
    name: str
    host: str = GITHUB

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}" if self.host == GITHUB else f"{self.host}/{self.owner}/{self.name}"


@dataclass(frozen=True)
class Target:
    """A branch on a remote."""

    remote: str
    branch: str

    def __str__(self) -> str:
        return f"{self.remote}/{self.branch}"

    @property
    def ref(self) -> str:
        return f"refs/remotes/{self}"


def parse_url(url: str) -> Project | None:
    if not (match := _URL.fullmatch(url)):
        return None
    host = (match["host"] or match["scp_host"]).lower()
    is_alias = "." not in host or re.fullmatch(r"(?:ssh\.|www\.)?github\.com(?:[-_].*)?", host)  # as in ~/.ssh/config
    return Project(match["owner"], match["name"], GITHUB if is_alias else host)


class Remotes:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self.names = repo.run("remote").split()

    def require(self, name: str, variable: str) -> str:
        if name not in self.names:
            raise ReleaseError(f"there is no remote {name!r}: add it, or set {variable} ({self._listing})")
        return name

    def split(self, text: str) -> Target | None:
        owners = [name for name in self.names if text.startswith(f"{name}/") and text != f"{name}/"]
        remote = max(owners, key=len, default=None)
        return Target(remote, text.removeprefix(f"{remote}/")) if remote else None

    def target(self, text: str) -> Target:
        if target := self.split(text):
            return target
        raise UsageError(f"{text!r} is not REMOTE/BRANCH, such as upstream/release-0.8 ({self._listing})")

    def upstream(self, fallback: str) -> str:
        """The remote that has the main branch and takes the PRs."""
        if chosen := os.environ.get("UPSTREAM_REMOTE"):
            return self.require(chosen, "UPSTREAM_REMOTE")
        return "upstream" if "upstream" in self.names else fallback

    def project(self, remote: str) -> Project | None:
        """The repository on GitHub that a remote's URL names."""
        # The fetch URL, since a push URL is often a dummy; first as written, then with `insteadOf` applied.
        written = self._repo.config(f"remote.{remote}.url")
        return parse_url(written) or parse_url(self._repo.attempt("remote", "get-url", "--", remote).output)

    def project_names(self) -> set[str]:
        """The owner/name, in lower case, of each remote that is on GitHub."""
        return {f"{project.owner}/{project.name}".lower() for project in map(self.main_project, self.names) if project}

    def main_project(self, remote: str) -> Project | None:
        known = self.project(remote) or Project("", "")
        owner = os.environ.get("MAIN_REPO_ORG") or known.owner
        name = os.environ.get("MAIN_REPO_NAME") or known.name
        return Project(owner, name, known.host) if owner and name else None

    def fetch(self, remotes: Iterable[str], *, required: bool) -> None:
        for remote in dict.fromkeys(remotes):
            terminal.note(f"Fetching {remote}")
            branches = f"+refs/heads/*:refs/remotes/{remote}/*"
            options = ("--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head")
            result = self._repo.attempt("fetch", *options, "--", remote, branches)
            if result.ok:
                continue
            if required:
                raise ReleaseError(f"cannot fetch {remote} (--no-fetch goes on without):\n{result.errors}")
            reason = result.errors.partition("\n")[0]
            terminal.warn(f"cannot fetch {remote}, so using what was fetched earlier ({reason})")

    def tip(self, target: Target) -> str:
        if sha := self._repo.resolve(target.ref):
            return sha
        close = difflib.get_close_matches(str(target), self._branches(target.remote))
        raise ReleaseError(f"there is no branch {target}" + (f"; the closest are {', '.join(close)}" if close else ""))

    def main_branch(self, remote: str, chosen: str | None) -> str:
        """The full ref of the branch that PRs are merged into."""
        if chosen:
            refs = [Target(remote, chosen).ref, f"refs/remotes/{chosen}", f"refs/heads/{chosen}"]
        else:
            default = self._repo.attempt("symbolic-ref", "--quiet", Target(remote, "HEAD").ref).output
            usual = [Target(remote, name).ref for name in ("main", "master")]
            refs = [*usual, default] if "release" in default.rpartition("/")[2] else [default, *usual]
            refs += [] if self._branches(remote) else ["refs/heads/main", "refs/heads/master"]
        if found := next((ref for ref in refs if ref and self._repo.resolve(ref)), None):
            return found
        wanted = f"the branch {chosen!r}" if chosen else "a main branch"
        raise ReleaseError(f"cannot find {wanted} on {remote}: name the branch that PRs merge into with --main")

    def _branches(self, remote: str) -> list[str]:
        return self._repo.run("for-each-ref", "--format=%(refname:lstrip=2)", f"refs/remotes/{remote}/").split()

    @property
    def _listing(self) -> str:
        return f"remotes: {', '.join(self.names) or 'none'}"
