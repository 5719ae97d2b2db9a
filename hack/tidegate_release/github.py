"""Talks to GitHub through `gh`, which holds the credentials. No other code does."""

import json
import re
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from tidegate_release import terminal
from tidegate_release.errors import ReleaseError
from tidegate_release.repo.remotes import Project

T = TypeVar("T")

_SEARCH_LIMIT = 1000  # GitHub's search returns no more
_TIMEOUT_SECONDS = 120


class NotAPullRequestError(ReleaseError):
    """The number is an issue's, or is not in use."""


class _Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)


class _Label(_Model):
    name: str


class _Owner(_Model):
    login: str


class _MergeCommit(_Model):
    oid: str


class _Commit(_Model):
    message_headline: str = ""


class _Numbered(_Model):
    number: int


class Details(_Model):
    """What a PR says about itself."""

    body: str = ""
    labels: list[_Label] = []

    @property
    def kinds(self) -> list[str]:
        """The PR's kinds: from its labels or, where no bot turns `/kind` lines into labels, from those lines."""
        labelled = [label.name.removeprefix("kind/") for label in self.labels if label.name.startswith("kind/")]
        return labelled or re.findall(r"^/kind[ \t]+(\S+)", without_comments(self.body), re.MULTILINE)


class Merge(_Model):
    """How a PR was merged."""

    title: str
    state: str
    base_ref_name: str = ""
    merge_commit: _MergeCommit | None = None
    commits: list[_Commit] = []


class Proposal(_Model):
    """A PR from some fork's branch."""

    url: str
    state: str
    head_repository_owner: _Owner | None = None

    def is_from(self, owner: str) -> bool:
        return self.head_repository_owner is not None and self.head_repository_owner.login.lower() == owner.lower()


def without_comments(markdown: str) -> str:
    """The text without the HTML comments in which templates keep their examples."""
    return re.sub(r"<!--.*?-->", "", markdown.replace("\r\n", "\n"), flags=re.DOTALL)


def release_note(text: str) -> str | None:
    """The `release-note` blocks of a text: empty if they say NONE, None if there are none."""
    blocks = re.findall(r"^ *(`{3,})release-note[ \t]*\n(.*?)^ *\1", without_comments(text), re.MULTILINE | re.DOTALL)
    notes = [note.strip() for _, note in blocks if note.strip()]
    if not notes:
        return None
    return "\n".join(note for note in notes if not re.fullmatch(r"\W*(none|n/?a)\W*", note, re.IGNORECASE))


def _fields(model: type[BaseModel]) -> str:
    """The option that asks gh for the model's fields."""
    return "--json=" + ",".join(map(to_camel, model.model_fields))


class GitHub:
    def __init__(self, project: Project | None, folder: Path) -> None:
        self.project = project
        self._folder = folder

    def check(self) -> None:
        """Fail unless the active account can read the project's PRs."""
        # `gh auth status` would also fail for a stale account that is not in use, and its --active is recent.
        self._pr("list", "--limit=1", _fields(_Numbered))

    def issue_text(self, number: int) -> str:
        return self._run("issue", "view", str(number), "--json=body", "--jq=.body", f"--repo={self.require()}")

    def details(self, number: int) -> Details:
        return self._query(TypeAdapter(Details), "view", str(number), _fields(Details))

    def merge(self, number: int) -> Merge:
        return self._query(TypeAdapter(Merge), "view", str(number), _fields(Merge))

    def labelled(self, label: str, since: int) -> set[int]:
        """The numbers of the PRs with this label that were merged on or after the day of `since`."""
        search = f"--search=merged:>={datetime.fromtimestamp(since, UTC):%Y-%m-%d}"
        quoted = f'"{label}"' if "," in label else label  # gh reads the value as CSV
        options = ("--state=merged", f"--label={quoted}", search, f"--limit={_SEARCH_LIMIT}", _fields(_Numbered))
        found = self._query(TypeAdapter(list[_Numbered]), "list", *options)
        if len(found) == _SEARCH_LIMIT:
            terminal.warn(f"GitHub lists no more than {_SEARCH_LIMIT} PRs labelled {label}, so some may be left out")
        return {pull.number for pull in found}

    def proposals(self, owner: str, branch: str, base: str) -> list[Proposal]:
        """PRs in any state from this branch. `--head` takes no owner, so other forks' are dropped here."""
        options = ("--state=all", f"--head={branch}", f"--base={base}", _fields(Proposal))
        found = self._query(TypeAdapter(list[Proposal]), "list", *options)
        return [proposal for proposal in found if proposal.is_from(owner)]

    def create(self, head: str, base: str, title: str, body: str, fork_name: str | None = None) -> str:
        """Open a PR from `head`, which is OWNER:BRANCH, and return its URL."""
        project = self.require()
        owner, _, branch = head.rpartition(":")
        fork = f"{owner}/{fork_name or project.name}"
        if fork.lower() == f"{project.owner}/{project.name}".lower():
            head = branch
        elif owner and self._is_organization(owner):
            # `gh pr create` takes no organization in --head. The REST API does, given the fork's full name.
            pull = json.dumps({"title": title, "body": body, "base": base, "head": head, "head_repo": fork})
            return self._api(f"repos/{project.owner}/{project.name}/pulls", "--input=-", "--jq=.html_url", stdin=pull)
        return self._pr("create", f"--head={head}", f"--base={base}", f"--title={title}", "--body-file=-", stdin=body)

    def add_labels(self, url: str, labels: list[str]) -> None:
        self._pr("edit", url, f"--add-label={','.join(labels)}")

    def _is_organization(self, owner: str) -> bool:
        try:
            return self._api(f"users/{owner}", "--jq=.type") == "Organization"
        except ReleaseError:
            return False  # most owners are users, and a wrong guess ends in gh's own error

    def _api(self, path: str, *args: str, stdin: str = "") -> str:
        return self._run("api", path, *args, f"--hostname={self.require().host}", stdin=stdin)

    def _query(self, shape: TypeAdapter[T], *args: str) -> T:
        try:
            return shape.validate_json(self._pr(*args))
        except ValidationError as error:
            raise ReleaseError(f"cannot read the answer of gh pr {args[0]}: {error.errors()[0]['msg']}") from None

    def _pr(self, *args: str, stdin: str = "") -> str:
        return self._run("pr", *args, f"--repo={self.require()}", stdin=stdin)

    def require(self) -> Project:
        if not shutil.which("gh"):
            raise ReleaseError("gh, the GitHub CLI, is not installed")
        if not self.project:
            raise ReleaseError("the remote's URL names no GitHub repository: set MAIN_REPO_ORG and MAIN_REPO_NAME")
        return self.project

    def _run(self, *args: str, stdin: str = "") -> str:
        command = f"gh {args[0]} {args[1]}"
        try:
            done = subprocess.run(
                ["gh", *args],
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                cwd=self._folder,
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise ReleaseError(f"{command} gave no answer in {_TIMEOUT_SECONDS} s") from None
        if done.returncode:
            message = f"{command} failed: {(done.stderr or done.stdout).strip()}"
            if "Could not resolve to a PullRequest" in done.stderr:
                raise NotAPullRequestError(message)
            raise ReleaseError(message)
        return done.stdout.strip()
