"""Decides what the changelog says about a new version, so that each change is announced once."""

import re
from dataclasses import dataclass

from tidegate_release.releasing import changelog
from tidegate_release.releasing.notes import Change, write_notes
from tidegate_release.releasing.releases import CHANGELOG, Releases
from tidegate_release.releasing.versions import Version
from tidegate_release.repo import diffs
from tidegate_release.repo.commit import Commit
from tidegate_release.repo.repository import literal
from tidegate_release.tracing.presence import ReleaseBranch
from tidegate_release.upstream import Upstream


@dataclass(frozen=True)
class Announcement:
    upstream: Upstream
    releases: Releases
    version: Version
    previous: Version | None
    is_from_main: bool
    ask_github: bool

    def edit(self, text: str) -> str:
        """The changelog as this version should have it. A candidate gets no section."""
        if self.previous and not self.version.patch:
            text = self._caught_up(text, self.previous)
        if not self.version.is_final:
            return text
        return changelog.release_changelog(text, self.version, self._all_notes, self._unlisted_backports)

    def _caught_up(self, text: str, previous: Version) -> str:
        """The changelog with what was released from the previous branch. After a candidate, that includes X.Y.0."""
        tags = self.releases.tags
        at_branch_point = self.releases.changelog_at(self._branch_point(tags[previous]))
        at_release = self.releases.changelog_at(tags[previous])
        shipped = changelog.entries(at_branch_point, changelog.UNRELEASED)
        if previous not in changelog.versions_in(at_branch_point):
            shipped |= changelog.entries(at_release, str(previous))
        shipped -= changelog.entries(at_release, changelog.UNRELEASED)
        latest = max(other for other in tags if other.is_final and other < self.version)
        return changelog.catch_up(text, self.releases.changelog_at(tags[latest]), shipped)

    def _all_notes(self) -> str:
        start = self.releases.tags[self.previous] if self.previous else None
        return write_notes(self.upstream, start, "HEAD", ask_github=self.ask_github)

    def _unlisted_backports(self, written: str) -> str:
        """Notes for the backports that a hand-written section does not name, and that brought no line of their own."""

        def is_listed(commit: Commit, change: Change) -> bool:
            is_named = re.search(rf"{re.escape(change.commit.name)}\b", written)
            return bool(is_named or diffs.changed_paths(self.upstream.repo, [commit], literal(CHANGELOG))[commit.sha])

        if self.is_from_main:
            return ""
        return write_notes(self.upstream, self._last_review(), "HEAD", ask_github=self.ask_github, leave_out=is_listed)

    def _last_review(self) -> str:
        """The latest commit at which the changelog is known to have been complete."""
        version = self.version
        tags = self.releases.tags
        if prepared := self.releases.prepared_at(version):
            return prepared
        if version.patch and self.previous:
            return tags[self.previous]
        candidates = [other for other in tags if other.branch == version.branch]
        if candidates:
            return tags[min(candidates)]
        return self._branch_point("HEAD")

    def _branch_point(self, tip: str) -> str:
        return ReleaseBranch(self.upstream.repo, self.upstream.main, tip).branch_point.sha
