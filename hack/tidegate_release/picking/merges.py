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
from tidegate_release.repo.trial import Simulation


def split_merges(simulation: Simulation, tree: str, steps: list[Step], picked_earlier: set[str]) -> Iterator[Step]:
    """The steps, with each merge replaced by its commits if they pick cleanly onto `tree` and give the same result.

    A rerun keeps the form that the earlier run chose.
    """
    for step in steps:
        parts = []
        if step.is_open:
            commit = simulation.commit(step.sha)
            parts, whole = _merged_commits(simulation, commit), simulation.pick(commit, tree)
            if picked_earlier & {step.sha, *(part.sha for part in parts)}:
                parts = [part for part in parts if part.sha in picked_earlier]
            elif whole.result != "clean" or _replay(simulation, parts, tree) != whole.tree:
                parts = []
            tree = tree if whole.result == "conflict" else whole.tree
        yield from [_step_for(part, step) for part in parts] or [step]


def credited(git: Git, commit: Commit) -> Commit:
    """The commit with the author and the message that its backport should have.

    For a merge, those are the first writer, and the messages and trailers of all its commits.
    """
    parts = _merged_commits(git, commit)
    if not parts:
        return commit
    first = parts[0]
    texts, trailers = zip(*(messages.split_trailers(part.message) for part in parts), strict=True)
    title = first.title if commit.is_untitled else commit.title
    text = texts[0] if len(parts) == 1 else "\n\n".join([title, *(f"* {text}" for text in texts)])
    others = [part.author for part in parts if part.author.email != first.author.email]
    message = messages.with_trailers(
        f"{text}\n",
        *(line for lines in trailers for line in lines),
        *(line for line in messages.split_trailers(commit.message)[1] if messages.names_a_person(line)),
        *(f"Co-authored-by: {author.name} <{author.email}>" for author in others),
    )
    return replace(commit, author=first.author, message=message)


def _merged_commits(git: Git, merge: Commit) -> list[Commit]:
    """The commits that a merge brought in, oldest first. There are none for a commit that is no merge."""
    return git.log("--no-merges", f"{merge.parents[0]}..{merge.sha}") if merge.is_merge else []


def _step_for(part: Commit, merge: Step) -> Step:
    title = terminal.printable(part.title)
    remark = "; ".join(filter(None, [f"its commit: {title}" if title != merge.title else "", merge.remark]))
    return merge.model_copy(update={"sha": part.sha, "part_of": merge.sha, "remark": remark})


def _replay(simulation: Simulation, commits: list[Commit], tree: str) -> str | None:
    """The tree after picking the commits one by one, or None if one conflicts."""
    for commit in commits:
        trial = simulation.pick(commit, tree)
        if trial.result == "conflict":
            return None
        tree = trial.tree
    return tree
