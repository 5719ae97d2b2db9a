"""Prints plans, steps and conflicts."""

import shlex
from pathlib import Path

from tidegate_release import terminal
from tidegate_release.picking.causes import Cause, ConflictAnalyzer
from tidegate_release.picking.plan import Backport, Outcome, Plan, Step
from tidegate_release.repo.trial import PathConflict

_MOST_CAUSES = 5
_COLOURS = {Outcome.PICKED: "green", Outcome.RESOLVED: "green", Outcome.STOPPED: "red", Outcome.SKIPPED: "yellow"}


def show_plan(plan: Plan) -> None:
    for backport in plan.backports:
        terminal.say(f"Plan for {backport.target} at {backport.base[:10]}:")
        for step in backport.steps:
            show_step(step)
            if step.remark:
                terminal.say(f"{'':12}{step.remark}")
        if backport.prerequisites:
            terminal.say(f"Prerequisites that {backport.target.branch} lacks, oldest first:")
            for need in backport.prerequisites:
                terminal.say(f"  {need.name} {need.title} ({need.size}), needed by {need.needed_by}")
        if backport.advice:
            terminal.say(backport.advice)


def show_step(step: Step) -> None:
    commit = f" ({step.sha[:10]})" if step.pr else ""
    terminal.say(f"  {step.outcome:9} {step.name} {step.title}{commit}", _COLOURS.get(step.outcome))


def show_conflicts(backport: Backport, conflicts: list[PathConflict], analyzer: ConflictAnalyzer) -> None:
    """Print each conflict with its causes."""
    missing: dict[str, None] = {}
    for conflict in conflicts:
        terminal.say(f"\n{conflict.path}: {conflict.kind}")
        causes = analyzer.causes(conflict)
        if len(causes) > _MOST_CAUSES:
            terminal.say(f"  ({terminal.count(len(causes) - _MOST_CAUSES, 'older change')} not shown)")
        for cause in causes[-_MOST_CAUSES:]:
            terminal.say(f"  {_describe(cause, backport)}")
        missing |= {cause.commit.name.lstrip("#"): None for cause in causes if cause.is_missing}
    if missing:
        terminal.say(f"\nTo backport what is missing as well, abort and add this to the pick: {' '.join(missing)}")


def _describe(cause: Cause, backport: Backport) -> str:
    where = "is missing from" if cause.is_missing else "is on"
    return f"{cause.commit.name} {cause.deed} and {where} {backport.target.branch}: {cause.commit.title}"


def next_moves(program: str, worktree: Path, *, after_command: bool) -> str:
    """What the user can do at a conflict, or after an --exec command has failed."""
    if after_command:
        return (
            f"Mend it in the worktree, and commit the change:\n  cd {shlex.quote(str(worktree))}\n"
            f"Then run `{program} continue`. With --exec it runs another command instead, and `abort` gives up."
        )
    return (
        "Resolve it in the worktree, and stage the result with `git add` or `git rm`:\n"
        f"  cd {shlex.quote(str(worktree))}\n"
        f"Then run `{program} continue`. `skip` leaves this commit out, and `abort` gives up."
    )
