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
class RemoteBranch:
    """A branch on a remote."""

    remote: str
    branch: str

    def __str__(self) -> str:
        return f"{self.remote}/{self.branch}"

    @property
    def ref(self) -> str:
        return f"refs/remotes/{self}"


def parse_url(url: str) -> Project | None:
    match = _URL.fullmatch(url)
    if not match:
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

    def split(self, text: str) -> RemoteBranch | None:
        """Read `REMOTE/BRANCH`, or return None. A remote's name may have slashes, so the longest that fits wins."""
        fitting = [name for name in self.names if text.startswith(f"{name}/") and text != f"{name}/"]
        if not fitting:
            return None
        remote = max(fitting, key=len)
        return RemoteBranch(remote, text.removeprefix(f"{remote}/"))

    def target(self, text: str) -> RemoteBranch:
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
        """The remote's repository on GitHub, unless MAIN_REPO_ORG and MAIN_REPO_NAME name another."""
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

    def tip(self, target: RemoteBranch) -> str:
        if sha := self._repo.resolve(target.ref):
            return sha
        close = difflib.get_close_matches(str(target), self._branches(target.remote))
        message = f"there is no branch {target}"
        if close:
            message += f"; the closest are {', '.join(close)}"
        raise ReleaseError(message)

    def main_branch(self, remote: str, chosen: str | None) -> str:
        """The full ref of the branch that PRs are merged into."""
        if chosen:
            refs = [RemoteBranch(remote, chosen).ref, f"refs/remotes/{chosen}", f"refs/heads/{chosen}"]
        else:
            refs = self._likely_main_refs(remote)
        for ref in refs:
            if ref and self._repo.resolve(ref):
                return ref
        wanted = f"the branch {chosen!r}" if chosen else "a main branch"
        raise ReleaseError(f"cannot find {wanted} on {remote}: name the branch that PRs merge into with --main")

    def _likely_main_refs(self, remote: str) -> list[str]:
        """The refs that may be the main branch, the likeliest first."""
        default = self._repo.attempt("symbolic-ref", "--quiet", RemoteBranch(remote, "HEAD").ref).output
        refs = [RemoteBranch(remote, name).ref for name in ("main", "master")]
        default_name = default.rpartition("/")[2]
        if "release" in default_name:
            refs.append(default)
        else:
            refs.insert(0, default)
        if not self._branches(remote):
            refs += ["refs/heads/main", "refs/heads/master"]
        return refs

    def _branches(self, remote: str) -> list[str]:
        return self._repo.run("for-each-ref", "--format=%(refname:lstrip=2)", f"refs/remotes/{remote}/").split()

    @property
    def _listing(self) -> str:
        return f"remotes: {', '.join(self.names) or 'none'}"
