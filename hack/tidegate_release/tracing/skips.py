"""Reads the skip file, in which a project records what it will not backport, and why."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self

from tidegate_release.errors import ReleaseError
from tidegate_release.repo import messages
from tidegate_release.repo.remotes import RemoteBranch

SKIP_FILE = ".backport-skip"
_ENTRY = re.compile(
    r"(?P<branch>[^\s#,;]+)\s+(?:(?P<sha>[0-9a-fA-F]{7,64})|#?(?P<pr>[0-9]{1,9})):?\s+(?P<reason>(?!#[0-9])\S.*)"
)
_COMMENT = re.compile(r"$|#(?![0-9])")  # `#123 why` is an entry that lacks its branch


@dataclass(frozen=True)
class Skips:
    """The entries for one branch."""

    reasons: dict[str, str] = field(default_factory=dict)  # by `#123`, or by the start of a commit's id

    @classmethod
    def read(cls, file: Path, target: RemoteBranch) -> Self:
        try:
            lines = file.read_text(encoding="utf-8-sig").splitlines()
        except UnicodeDecodeError:
            raise ReleaseError(f"{file} is not UTF-8 text") from None
        reasons = {}
        faults = []
        for number, line in enumerate(map(str.strip, lines), 1):
            entry = _ENTRY.fullmatch(messages.with_plain_numbers(line))
            if not entry:
                if not _COMMENT.match(line):
                    faults.append(f"  line {number}: {line[:80]}")
                continue
            branch_pattern = entry["branch"].removeprefix(f"{target.remote}/")
            if fnmatchcase(target.branch, branch_pattern):
                name = entry["sha"].lower() if entry["sha"] else f"#{int(entry['pr'])}"
                reasons[name] = " ".join(entry["reason"].split())
        if faults:
            expected = f"each line of {file} must have a branch, one PR or commit, and a reason:"
            raise ReleaseError("\n".join([expected, *faults[:10]]))
        return cls(reasons)

    def reason(self, pr: int | None, sha: str) -> str | None:
        """Why this change is not to be backported, or None if nothing is recorded."""
        for name, why in self.reasons.items():
            if name == f"#{pr}" or sha.startswith(name):
                return why
        return None
