"""Reads what a commit message says about PRs, backports and reverts, and adds trailers to one. Pure."""

import re
from collections.abc import Collection
from dataclasses import dataclass

_SHA = r"\b[0-9a-f]{7,64}\b"
_AND = r"(?:[\s,&]|and|PR)+"
NUMBER_LIST = rf"#\d+(?:{_AND}#\d+)*"
_TAGS = r"(?:\[[^\]]*\]\s*)*"
_REFERENCE = re.compile(
    r"(?<![\w./-])(?:(?:https?://)?[\w.:-]+/(?P<linked>[\w.-]+/[\w.-]+)/pull/|(?P<project>[\w.-]+/[\w.-]*\w)#"
    r"|GH-|(?:PR|pull request) )(?P<number>\d+)\b(?:/\w+)?",
    re.IGNORECASE,
)

# How a commit is marked as a PR.
_SQUASHED = re.compile(r"\s*\((?:#|GH-)(\d+)\)$")
_MERGED = re.compile(  # Merge pull request #7 from ..., Merge #7, Auto merge of #7 - ..., Merge owner/repo#7: Title
    r"(?:auto )?merged? (?:pull request |PR |(?:of |[\w./-]+)?(?=#\d+(?:$|:| - )))#(\d+)\b(?:: (?P<title>.+))?",
    re.IGNORECASE,
)
_SECURITY_FIX = re.compile(r"Merge (?:commit from fork|pull request from GHSA-[\w-]+)$")

# How a backport names its original. A line must open with the claim: further in, it is only a mention.
_VERB = r"(?:cherry[- ]?pick|back-?port)(?:ed|s)?"
_CLAIM = (
    rf"[\s*(]*{_TAGS}(?:(?:fix|feat|chore|docs?|test|ci)(?:\([^)]*\))?: )?(?:this is an? )?"
    rf"(?:(?:semi-)?automated |manual(?:ly)? )?{_VERB}(?: of| from| for)?:?\s*"
)
_NUMBERS = rf"(?:(?:PRs?|pull requests?) )?(?P<numbers>{NUMBER_LIST})"
_BACKPORT_OF = re.compile(_CLAIM + _NUMBERS, re.IGNORECASE)
_PATCHBACK = rf"{_TAGS}\[?PR (?P<numbers>#\d+)(?:/(?P<shas>{_SHA}))? backport\]"
_CLAIMS_IN_A_LINE = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        _BACKPORT_OF.pattern,  # Cherry-pick of PRs #7 and #8
        rf"{_CLAIM}(?:commits? )?(?P<shas>{_SHA}(?:{_AND}{_SHA})*)",  # Backport of 1a2b3c4 from main
        rf"(?:\* )?{_PATCHBACK}",  # [PR #7/1a2b3c4 backport][3.13] Title
        rf"(?:X-Cherry-Picked|Rebased-From|Backport-Of|Github-Pull): (?:(?P<shas>{_SHA})|(?P<numbers>#\d+))",
        rf"(?:\[ upstream commit |commit (?=\w+ upstream))(?P<shas>{_SHA})",  # commit 1a2b3c4 upstream.
    )
]
_CLOSING_NUMBERS = re.compile(r"(?:\(#\d+\)\s*)+$")  # Title (#7), once the backport's own number is taken off
_CLAIMS_IN_A_TITLE = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"[(\[]{_VERB}(?: of| from)? {_NUMBERS}",  # Title (backport #7)
        rf"\b{_VERB} (?:of )?(?P<numbers>\d+)(?:$| to | on | release)",  # Cherry pick 7 to 1.0
        r"^patchback\b.*?(?:/pr[- ]|#)(?P<numbers>\d+)",
    )
]
_CLAIM_IN_A_BRANCH_NAME = re.compile(
    rf"{_VERB}(?:[-_/]of|[-_/]pr)?[-_/](?P<numbers>#\d+(?:-#\d+)*|[1-9]\d*(?=-to-|-release|'?$))"
    r"|(?:backports|/bp)/\S*pr-(?P<pr>\d+)"
)
_BRANCH_TAG = re.compile(
    rf"\[(?:(?:(?:release|stable|branch|maint|dev)[-/_ ]?)?v?\d+(?:\.(?:\d+|x))+|[^\]]*{_VERB}[^\]]*)\]:?\s*",
    re.IGNORECASE,
)

_PICKED_FROM = re.compile(rf"^\s*\(cherry picked from commit ({_SHA})\)", re.MULTILINE)
_TRAILER = re.compile(r"[\w-]+: |\(cherry picked from commit ")
_REVERT = re.compile(rf"{_TAGS}(?:revert|reapply)\b:?\s*(?:\"(?P<quoted>.*)\"|(?P<bare>.*))", re.IGNORECASE)


def numbers_in(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"#(\d+)", text)]


def with_plain_numbers(text: str, projects: Collection[str] = ()) -> str:
    """Spell every reference to a PR as `#7`. If `projects` (owner/name, in lower case) are given, drop any other's."""

    def plain(reference: re.Match[str]) -> str:
        project = reference["linked"] or reference["project"]
        if project and projects and project.lower() not in projects:
            return "elsewhere"
        return f"#{reference['number']}"

    return _REFERENCE.sub(plain, text)


def subject(message: str) -> str:
    """The first line, or the whole first paragraph where GitHub put the PR's number at the end of that."""
    first_paragraph = re.split(r"\n\s*\n", message.strip())[0]
    lines = [line.strip() for line in first_paragraph.split("\n")]
    if _SQUASHED.search(lines[-1]) and not _SQUASHED.search(lines[0]):
        return " ".join(lines)
    return lines[0]


def own_number(message: str) -> int | None:
    """The PR through which the commit was merged. Any other number in the message is only a mention."""
    line = subject(message)
    mark = _SQUASHED.search(line) or _MERGED.match(line)
    return int(mark[1]) if mark else None


def title(message: str) -> str:
    """The title of the change. Where GitHub wrote the subject, the title opens the body."""
    line = subject(message)
    merged = _MERGED.match(line)
    if merged and merged["title"]:
        line = merged["title"]
    elif merged or _SECURITY_FIX.match(line):
        body = message.strip().partition("\n")[2]
        opening = subject(body).removeprefix("* ")
        if opening and not (names_a_person(opening) or picked_from(opening)):
            return opening
    return _SQUASHED.sub("", line)


def title_key(text: str) -> str:
    """Reduce a title to the words that a backport keeps: no prefix, tags, PR numbers, case or punctuation."""
    if prefix := _BACKPORT_OF.match(text):
        text = text[prefix.end() :]
    untagged = re.sub(r"\[[^\]]*\]|\((?:#|GH-)\d+\)", " ", text)
    return " ".join(re.findall(r"\w+", untagged.casefold()))


def without_backport_marks(text: str) -> str:
    """A backport's title as the original had it. Tags that name no branch, such as `[api]`, stay."""
    bare = _BRANCH_TAG.sub("", text)
    prefix = _BACKPORT_OF.match(bare)
    if prefix and bare[prefix.end() :].startswith(": "):
        bare = bare[prefix.end() + 2 :]
    return bare.strip() or text


def backported_numbers(message: str, projects: Collection[str] = ()) -> set[int]:
    """The PRs of which the commit claims to be a backport."""
    claims = []
    for line in message.split("\n"):
        named = _claimed_in(with_plain_numbers(line, projects), "numbers")
        if named:
            claims += named
            claims += re.findall(r"#(\d+):", line)  # Cherry pick of #1: One #2: Two

    heading = with_plain_numbers(title(message), projects)
    claims += _CLOSING_NUMBERS.findall(heading)
    if not revert(message):
        for pattern in _CLAIMS_IN_A_TITLE:
            claims += pattern.findall(heading)

    first_line = subject(message)
    merged = _MERGED.match(first_line)
    if merged:
        claims += [match["numbers"] or match["pr"] for match in _CLAIM_IN_A_BRANCH_NAME.finditer(first_line)]
        if _SQUASHED.search(first_line):  # a picked merge, squashed under a new number
            claims.append(merged[1])
    return {int(number) for number in re.findall(r"\d+", " ".join(claims))}


def backported_commits(message: str) -> list[str]:
    """The ids, perhaps abbreviated, of the commits of which the commit claims to be a backport."""
    claims = []
    for line in message.split("\n"):
        claims += _claimed_in(line, "shas")
    return re.findall(_SHA, " ".join(claims))


def _claimed_in(line: str, group: str) -> list[str]:
    """The text with the "numbers" or the "shas" of each claim that opens the line."""
    matches = (pattern.match(line) for pattern in _CLAIMS_IN_A_LINE)
    return [match[group] for match in matches if match and match.groupdict().get(group)]


def quoted_subjects(message: str) -> set[tuple[int, str]]:
    """Number and title key of each `Title (#N)` line. A squashed backport lists its commits like that."""
    marks = ((line, _SQUASHED.search(line.rstrip())) for line in message.split("\n"))
    return {(int(mark[1]), title_key(line)) for line, mark in marks if mark}


def picked_from(message: str) -> list[str]:
    """The commit ids in the lines that `git cherry-pick -x` writes, oldest first."""
    return _PICKED_FROM.findall(message)


def names_a_person(line: str) -> bool:
    """Whether the line is a trailer such as `Signed-off-by:` or `Reviewed-by:`."""
    return bool(re.match(r"[\w-]+-by: ", line, re.IGNORECASE))


def split_trailers(message: str) -> tuple[str, list[str]]:
    """The message without its closing block of trailers, and the lines of that block."""
    text, _, last = message.rstrip().rpartition("\n\n")
    lines = last.split("\n")
    if text and all(map(_TRAILER.match, lines)):
        return text, lines
    return message.rstrip(), []


def with_trailers(message: str, *trailers: str) -> str:
    """Add the trailers that the message lacks."""
    text, present = split_trailers(message)
    new = [trailer for trailer in dict.fromkeys(trailers) if trailer not in present]
    if not new:
        return message
    return "\n".join([text, "", *present, *new, ""])


def with_origin(message: str, sha: str) -> str:
    """The message as `git cherry-pick -x` would write it."""
    return with_trailers(message, f"(cherry picked from commit {sha})")


@dataclass(frozen=True)
class Revert:
    """The ways in which a message names what it takes back."""

    shas: list[str]
    numbers: list[int]
    title_key: str


def revert(message: str) -> Revert | None:
    """What the commit takes back, or None if it is no revert."""
    shas = re.findall(rf"^This reverts commit ({_SHA})", message, re.MULTILINE)
    numbers = [int(number) for number in re.findall(r"^Reverts [\w./-]*#(\d+)", message, re.MULTILINE)]
    heading = title(message)
    if prefix := _BACKPORT_OF.match(heading):
        heading = heading[prefix.end() :].lstrip(": ")
    named = _REVERT.match(heading)
    if not named:
        # A squashed PR may list a revert of one of its own commits, which then matches nothing.
        return Revert(shas, numbers, "") if shas or numbers else None
    what = named["quoted"] or named["bare"] or ""
    mark = _SQUASHED.search(what) or _MERGED.match(what) or re.fullmatch(r"(?:PR )?#(\d+)\.?", what)
    if mark:
        numbers.append(int(mark[1]))
    return Revert(shas, numbers, title_key(what))
