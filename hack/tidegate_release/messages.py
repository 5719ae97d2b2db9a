"""What a commit message says about PRs, backports and reverts. Pure."""

import re
from dataclasses import dataclass

_SQUASHED = re.compile(r"\s*\(#(\d+)\)$")
_MERGED = re.compile(r"Merge pull request #(\d+)\b")
_NUMBER_CHAIN = re.compile(r"(?:\s*\(#\d+\))+$")
_TAGS = r"(?:\[[^\]]*\]\s*)*"
_BACKPORT_OF = re.compile(
    rf"(?:\* )?{_TAGS}(?:this is an? )?(?:(?:semi-)?automated |manual(?:ly)? )?"
    r"(?:cherry[- ]?pick|backport)(?: of)?:?\s*"
    r"(?P<numbers>#\d+(?:(?:[\s,&]|and)+#\d+)*)",
    re.IGNORECASE,
)
_BACKPORT_OF_BARE_NUMBER = re.compile(r"\bcherry[- ]?pick (?:of )?(\d+)(?:$| to | on | release)", re.IGNORECASE)
_BACKPORT_BRANCH = re.compile(r"cherry-pick-(?:of((?:-#\d+)+)|(\d+)-to-)")
_PICKED_FROM = re.compile(r"^\s*\(cherry picked from commit ([0-9a-f]{7,64})\)", re.MULTILINE)
_TRAILER = re.compile(r"[\w-]+: |\(cherry picked from commit ")
_REVERT = re.compile(rf"{_TAGS}(?:revert|reapply)\b:?\s*(?:\"(?P<quoted>.*)\"|(?P<bare>.*))", re.IGNORECASE)


def numbers_in(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"#(\d+)", text)]


def subject(message: str) -> str:
    """The first line, or the whole first paragraph where GitHub put the PR's number at the end of that."""
    lines = [line.strip() for line in re.split(r"\n\s*\n", message.strip())[0].split("\n")]
    return " ".join(lines) if _SQUASHED.search(lines[-1]) and not _SQUASHED.search(lines[0]) else lines[0]


def own_number(message: str) -> int | None:
    """The PR through which the commit was merged. Any other number in the message is only a mention."""
    line = subject(message)
    mark = _SQUASHED.search(line) or _MERGED.match(line)
    return int(mark[1]) if mark else None


def title(message: str) -> str:
    line = subject(message)
    if _MERGED.match(line):
        return subject(message.strip().partition("\n")[2]) or line
    return _SQUASHED.sub("", line)


def title_key(text: str) -> str:
    """A title without all that backporting adds to it or changes in it."""
    if prefix := _BACKPORT_OF.match(text):
        text = text[prefix.end() :]
    return " ".join(re.findall(r"\w+", re.sub(r"\[[^\]]*\]|\(#\d+\)", " ", text).casefold()))


def backported_numbers(message: str) -> set[int]:
    """The PRs of which the commit claims to be a backport."""
    numbers: set[int] = set()
    if chain := _NUMBER_CHAIN.search(title(message)):
        numbers.update(numbers_in(chain[0]))
    if _MERGED.match(message) and (branch := _BACKPORT_BRANCH.search(subject(message))):
        numbers.update(numbers_in(branch[1] or f"#{branch[2]}"))
    numbers.update(map(int, _BACKPORT_OF_BARE_NUMBER.findall("" if revert(message) else title(message))))
    for line in message.split("\n"):
        if claim := _BACKPORT_OF.match(line):
            numbers.update(numbers_in(claim["numbers"]), map(int, re.findall(r"#(\d+):", line)))
    return numbers


def quoted_subjects(message: str) -> set[tuple[int, str]]:
    """Number and title key of each `Title (#N)` line. A squashed backport lists its commits like that."""
    marks = ((line, _SQUASHED.search(line.rstrip())) for line in message.split("\n"))
    return {(int(mark[1]), title_key(line)) for line, mark in marks if mark}


def picked_from(message: str) -> list[str]:
    return _PICKED_FROM.findall(message)


def with_origin(message: str, sha: str) -> str:
    """The message as `git cherry-pick -x` would write it."""
    *earlier, last = message.rstrip().split("\n\n")
    ends_in_trailers = earlier and all(_TRAILER.match(line) for line in last.split("\n"))
    gap = "\n" if ends_in_trailers else "\n\n"
    return f"{message.rstrip()}{gap}(cherry picked from commit {sha})\n"


@dataclass(frozen=True)
class Revert:
    """The ways in which a message names what it takes back."""

    shas: list[str]
    numbers: list[int]
    title_key: str


def revert(message: str) -> Revert | None:
    shas = re.findall(r"^This reverts commit ([0-9a-f]{7,64})", message, re.MULTILINE)
    numbers = [int(number) for number in re.findall(r"^Reverts [\w./-]*#(\d+)", message, re.MULTILINE)]
    heading = title(message)
    if prefix := _BACKPORT_OF.match(heading):
        heading = heading[prefix.end() :].lstrip(": ")
    named = _REVERT.match(heading)
    if not named:
        # A squashed PR may list a revert of one of its own commits, which then matches nothing.
        return Revert(shas, numbers, "") if shas or numbers else None
    what = named["quoted"] or named["bare"] or ""
    if mark := _SQUASHED.search(what) or _MERGED.match(what) or re.fullmatch(r"(?:PR )?#(\d+)\.?", what):
        numbers.append(int(mark[1]))
    return Revert(shas, numbers, title_key(what))
