"""Versions, and the edits that put one into a project's files. Pure; all other bytes stay as they are."""

import re
import sys
import tomllib
from typing import NamedTuple, Self

from tidegate_release.errors import ReleaseError

_FINAL = sys.maxsize  # a release sorts after its candidates
_NUMBER = r"(0|[1-9][0-9]*)"


class Version(NamedTuple):
    major: int
    minor: int
    patch: int
    candidate: int = _FINAL

    @classmethod
    def parse(cls, text: str) -> Self | None:
        match = re.fullmatch(rf"v?{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-rc\.{_NUMBER})?", text)
        if not match:
            return None
        return cls(*(int(number) for number in match.groups() if number is not None))

    def __str__(self) -> str:
        release = f"{self.major}.{self.minor}.{self.patch}"
        return release if self.is_final else f"{release}-rc.{self.candidate}"

    @property
    def is_final(self) -> bool:
        return self.candidate == _FINAL

    @property
    def tag(self) -> str:
        return f"v{self}"

    @property
    def branch(self) -> str:
        return f"release-{self.major}.{self.minor}"


def project_version(pyproject: str) -> str:
    try:
        return str(tomllib.loads(pyproject)["project"]["version"])
    except tomllib.TOMLDecodeError as error:
        raise ReleaseError(f"it is not valid TOML: {error}") from None
    except KeyError:
        raise ReleaseError("it has no version under [project]") from None


def project_name(pyproject: str) -> str:
    return str(tomllib.loads(pyproject)["project"].get("name", ""))


def set_project_version(pyproject: str, version: Version) -> str:
    is_set_already = project_version(pyproject) == str(version)
    # Other tables have versions too. The parser tells which line is the project's.
    for match in re.finditer(r"""^\s*version\s*=\s*["']([^"']*)""", pyproject, re.MULTILINE):
        edited = f"{pyproject[: match.start(1)]}{version}{pyproject[match.end(1) :]}"
        if is_set_already and edited != pyproject:  # this line is another table's
            continue
        if project_version(edited) == str(version):
            return edited
    raise ReleaseError('its version is not written as `version = "..."`')


def set_chart_version(chart: str, version: Version) -> str:
    line = re.compile(r"""^((?:version|appVersion):[ \t]*["']?v?)[^\s"'#]+""", re.MULTILINE)
    if not any(match[0].startswith("version") for match in line.finditer(chart)):
        raise ReleaseError("it has no version")
    return line.sub(rf"\g<1>{version}", chart)


def set_documented_version(page: str, name: str, old: str, version: Version) -> str:
    """Replace the old version where a page uses it to name an image, a package or a chart of the project."""
    before = (
        rf"(?<![\w-]){re.escape(name)}(?:(?:\[[\w,]*\])?==|[:@-]|/(?:tree|blob|releases/\w+)/|\b[^\n]*?--version[ =])v?"
    )
    return re.sub(rf"({before}){re.escape(old)}(?!\w|\.\d|-rc)", rf"\g<1>{version}", page)
