"""Edits the text of CHANGELOG.md, in which each `## ` heading opens a version's section. Pure."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Self

from tidegate_release.releasing.versions import Version

NO_CHANGES = "No changes for users."
UNRELEASED = "unreleased"
_ENTRY_START = re.compile(r"^(?=[-*+] |#)|(?<=\n\n)(?=\S)", re.MULTILINE)  # a bullet, a heading or a paragraph
_EMPTY_SUBSECTION = re.compile(r"^### .*\n\s*(?=^### |\Z)", re.MULTILINE)


@dataclass(frozen=True)
class _VersionSection:
    text: str  # with its heading

    @property
    def name(self) -> str:
        """The heading's first word in lower case, without brackets or a `v`."""
        return re.split(r"[^\w.-]", self.text[3:].lstrip("[ "))[0].lower().removeprefix("v")

    @property
    def version(self) -> Version | None:
        return Version.parse(self.name)

    @property
    def body(self) -> str:
        return self.text.partition("\n")[2].strip()


@dataclass
class _Changelog:
    head: str
    sections: list[_VersionSection]
    newline: str

    @classmethod
    def parse(cls, text: str) -> Self:
        newline = "\r\n" if "\r\n" in text else "\n"
        normalized = text.replace(newline, "\n") or "# Changelog\n"
        head, *sections = re.split(r"^(?=## )", normalized, flags=re.MULTILINE)
        return cls(head, list(map(_VersionSection, sections)), newline)

    def __str__(self) -> str:
        texts = [self.head, *(section.text for section in self.sections)]
        blocks = [text.rstrip() for text in texts if text.strip()]
        return ("\n\n".join(blocks) + "\n").replace("\n", self.newline)

    def insert(self, section: _VersionSection, version: Version) -> None:
        """Put a version's section before the first that is older."""
        for index, other in enumerate(self.sections):
            if other.version and other.version < version:
                self.sections.insert(index, section)
                return
        self.sections.append(section)


def versions_in(changelog: str) -> list[Version]:
    return [section.version for section in _Changelog.parse(changelog).sections if section.version]


def entries(changelog: str, name: str) -> set[str]:
    """The bullets and paragraphs of the section with this name, each on one line."""
    bodies = [section.body for section in _Changelog.parse(changelog).sections if section.name == name]
    return {_one_line(entry) for body in bodies for entry in _ENTRY_START.split(body) if entry and entry[0] != "#"}


def catch_up(changelog: str, from_branch: str, shipped: Collection[str]) -> str:
    """Bring main's changelog up to date with the releases that were made on a branch.

    It gains the sections that only the branch has, and its Unreleased section loses the entries that have shipped.
    """
    log = _Changelog.parse(changelog)
    known = versions_in(changelog)
    before = list(log.sections)
    for index, section in enumerate(before):
        heading, *rest = _ENTRY_START.split(section.text)[1:]
        kept = [entry for entry in rest if _one_line(entry) not in shipped]
        if section.name == UNRELEASED and kept != rest:
            log.sections[index] = _VersionSection(_EMPTY_SUBSECTION.sub("", "".join([heading, *kept])))
    for section in _Changelog.parse(from_branch).sections:
        if section.version and section.version not in known:
            log.insert(section, section.version)
    return changelog if log.sections == before else str(log)


def release_changelog(
    changelog: str,
    version: Version,
    write_notes: Callable[[], str],
    complete: Callable[[str], str],
) -> str:
    """Turn the Unreleased section into the version's.

    If nobody wrote one, `write_notes` does. Otherwise `complete` is given its text, and returns what that lacks.
    """
    log = _Changelog.parse(changelog)
    ours = [section for section in log.sections if section.name in (UNRELEASED, str(version))]
    written = "\n".join(section.body for section in reversed(ours)).strip()
    late = complete(written) if written else ""
    if ours and not late and all(section.name != UNRELEASED for section in ours):
        return changelog
    if late:
        body = _joined(written.replace(NO_CHANGES, ""), late)
    else:
        body = written or write_notes() or NO_CHANGES
    others = [section for section in log.sections if section not in ours]
    log.sections = [_VersionSection(f"## {version}\n\n{body}"), *others]
    return str(log)


def _joined(written: str, late: str) -> str:
    """Append notes to a hand-written section. If that has subheadings, the notes get one too."""
    has_subheadings = written.startswith("### ") or "\n### " in written
    if has_subheadings and not late.startswith("### "):
        late = f"### Other changes\n\n{late}"
    separator = "\n\n" if late.startswith("### ") else "\n"
    return f"{written}{separator}{late}".strip()


def _one_line(entry: str) -> str:
    return " ".join(entry.split())
