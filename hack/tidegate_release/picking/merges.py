"""Backports a PR that was merged with a merge commit so that its writers, not the merge bot, get the credit.

Its commits are picked one by one wherever that is as good as picking the merge. Otherwise the merge stays one step,
with one conflict to resolve, and takes its author and message from those commits.
"""

from collections.abc import Iterator
from dataclasses import replace

from tidegate_release import terminal
from tidegate_release.picking.plan import Step
from tidegate_release.repo import messages
from tidegate_release.repo.commit import Commit
from tidegate_release.repo.repository import Git
from tidegate_release.repo.trial import TrialPicker


def split_merges(simulation: TrialPicker, tree: str, steps: list[Step], picked_earlier: set[str]) -> Iterator[Step]:
    """The steps, with each merge replaced by its commits if they pick cleanly onto `tree` and give the same result.

    A rerun keeps the form that the earlier run chose.
    """
    for step in steps:
        if not step.is_open:
            yield step
            continue
        commit = simulation.commit(step.sha)
        parts = _merged_commits(simulation, commit)
        whole = simulation.pick(commit, tree)
        was_picked_earlier = step.sha in picked_earlier or any(part.sha in picked_earlier for part in parts)
        if was_picked_earlier:
            parts = [part for part in parts if part.sha in picked_earlier]
        elif whole.result != "clean" or _replay(simulation, parts, tree) != whole.tree:
            parts = []
        if whole.result != "conflict":
            tree = whole.tree

        if parts:
            yield from (_step_for(part, step) for part in parts)
        else:
            yield step


def credited(git: Git, commit: Commit) -> Commit:
    """The commit with the author and the message that its backport should have.

    For a merge, those are the first writer, and the messages and trailers of all its commits.
    """
    parts = _merged_commits(git, commit)
    if not parts:
        return commit
    first = parts[0]
    texts = []
    trailers = []
    for part in parts:
        text, lines = messages.split_trailers(part.message)
        texts.append(text)
        trailers += lines
    _, trailers_of_merge = messages.split_trailers(commit.message)
    trailers += [line for line in trailers_of_merge if messages.names_a_person(line)]
    for part in parts:
        if part.author.email != first.author.email:
            trailers.append(f"Co-authored-by: {part.author.name} <{part.author.email}>")

    if len(parts) == 1:
        combined = texts[0]
    else:
        title = first.title if commit.is_untitled else commit.title
        combined = "\n\n".join([title, *(f"* {text}" for text in texts)])
    return replace(commit, author=first.author, message=messages.with_trailers(f"{combined}\n", *trailers))


def _merged_commits(git: Git, merge: Commit) -> list[Commit]:
    """The commits that a merge brought in, oldest first. There are none for a commit that is no merge."""
    if not merge.is_merge:
        return []
    return git.log("--no-merges", f"{merge.parents[0]}..{merge.sha}")


def _step_for(part: Commit, merge: Step) -> Step:
    title = terminal.printable(part.title)
    remarks = []
    if title != merge.title:
        remarks.append(f"its commit: {title}")
    if merge.remark:
        remarks.append(merge.remark)
    return merge.model_copy(update={"sha": part.sha, "part_of": merge.sha, "remark": "; ".join(remarks)})


def _replay(simulation: TrialPicker, commits: list[Commit], tree: str) -> str | None:
    """The tree after picking the commits one by one, or None if one conflicts."""
    for commit in commits:
        trial = simulation.pick(commit, tree)
        if trial.result == "conflict":
            return None
        tree = trial.tree
    return tree
