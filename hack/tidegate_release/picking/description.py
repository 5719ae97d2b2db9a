"""Writes the title and the body of a backport's PR. Pure."""

import re
from collections.abc import Mapping

from tidegate_release.github import Details, release_note
from tidegate_release.picking.plan import Backport, Outcome, TitleStyle
from tidegate_release.repo import messages

_LONGEST_TITLE = 256  # GitHub's limit


def _titles(backport: Backport) -> dict[str, str]:
    return {step.name: messages.without_backport_marks(step.title) for step in backport.applied if not step.is_addition}


def title(backport: Backport, style: TitleStyle) -> str:
    """The PR's title, in the longest form that fits. Every form lets `audit` recognise the backport after a squash."""
    titles = _titles(backport)
    tag = f"[{backport.target.branch}]"
    prefix = "Automated cherry pick of" if style is TitleStyle.AUTOMATED else f"{tag} Cherry pick of"
    forms = []
    if style is TitleStyle.BRANCH and len(titles) == 1:
        (only_title,) = titles.values()
        forms.append(f"{tag} {only_title}")
    names_and_titles = " ".join(f"{name}: {text}" for name, text in titles.items())
    forms.append(f"{prefix} {names_and_titles}")
    forms.append(f"{prefix} {' '.join(titles)}")
    for form in forms:
        if len(form) <= _LONGEST_TITLE:
            return form
    return f"{prefix} {len(titles)} changes"


def kinds(details: Mapping[int, Details]) -> list[str]:
    return list(dict.fromkeys(kind for pull in details.values() for kind in pull.kinds))


def body(backport: Backport, details: Mapping[int, Details]) -> str:
    titles = _titles(backport)
    resolved = dict.fromkeys(
        step.name for step in backport.applied if step.outcome is Outcome.RESOLVED or step.was_resolved
    )
    notes_of_pulls = (release_note(pull.body) for pull in details.values())
    notes = "\n".join(note for note in notes_of_pulls if note) or "NONE"
    longest_backticks = max(map(len, re.findall("`+", notes)), default=0)
    fence = "`" * max(3, longest_backticks + 1)
    paragraphs = [
        f"Cherry pick of {' '.join(titles)} on {backport.target.branch}.",
        "\n".join(f"- {name}: {text}" for name, text in titles.items()),
        f"Conflicts were resolved by hand in {', '.join(resolved)}." if resolved else "",
        "\n".join(f"/kind {kind}" for kind in kinds(details)),
        f"{fence}release-note\n{notes}\n{fence}",
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
