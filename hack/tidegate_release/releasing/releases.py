"""Finds the releases that a project has made, and their tags."""

import sys

from tidegate_release.errors import ReleaseError
from tidegate_release.releasing import changelog
from tidegate_release.releasing.versions import Version
from tidegate_release.repo.remotes import RemoteBranch
from tidegate_release.repo.repository import Repository

CHANGELOG = "CHANGELOG.md"


class Releases:
    """The project's releases. A clone may lack tags, so the remote's tags and the changelog count too."""

    def __init__(self, repo: Repository, remote: str, *, ask_remote: bool) -> None:
        self._repo = repo
        self._remote = remote
        self.tags = _by_version(repo.run("for-each-ref", "--format=%(refname)", "refs/tags").split())
        self.published = set(self.tags)
        if ask_remote:
            ids_and_refs = repo.attempt("ls-remote", "--tags", "--refs", "--", remote).output.split()
            self.published.update(_by_version(ids_and_refs[1::2]))

    def previous(self, version: Version, current: Version | None = None) -> Version | None:
        """The release that this one follows, or None before the first. `current` is the version in the files.

        For X.Y.0 that is the minor release before it, since patch releases hold only some of main's changes.
        """
        known = {*self.published, *changelog.versions_in(self.changelog_at("HEAD"))}
        if current and (known or self._was_prepared(current)):
            known.add(current)
        known.add(Version(version.major, version.minor, 0))  # a patch release always follows one
        older = [other for other in known if other.is_final and other < version]
        minors = [other for other in older if other.patch == 0]
        if not version.patch and minors:
            older = minors
        previous = max(older, default=None)
        if previous and previous not in self.tags:
            raise ReleaseError(
                f"the tag {previous.tag} of the previous release is missing: "
                f"run `git fetch --tags {self._remote}`, or tag the commit that was released"
            )
        return previous

    def latest_minor_tag(self) -> str | None:
        """The tag that the next minor release will follow."""
        previous = self.previous(Version(sys.maxsize, 0, 0))
        return self.tags[previous] if previous else None

    def changelog_at(self, revision: str) -> str:
        return self._repo.attempt("cat-file", "blob", f"{revision}:{CHANGELOG}").output

    def prepared_at(self, version: Version) -> str:
        """The latest commit in the checkout's history with which `prepare` set this version, if there is one."""
        subject = f"--grep=^Prepare release {version.tag}( |$)"
        return self._repo.run("rev-list", "--max-count=1", "--extended-regexp", subject, "HEAD", "--")

    def _was_prepared(self, version: Version) -> bool:
        """Whether a version in the files is more than the placeholder of a project without releases."""
        return bool(self.prepared_at(version) or self._repo.resolve(RemoteBranch(self._remote, version.branch).ref))


def _by_version(refs: list[str]) -> dict[Version, str]:
    """Those of the tags that name a version."""
    tags = {}
    for ref in refs:
        version = Version.parse(ref.removeprefix("refs/tags/"))
        if version:
            tags[version] = ref
    return tags
