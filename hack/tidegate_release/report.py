"""How plans, steps and conflicts read on the terminal."""

import shlex
from pathlib import Path

from tidegate_release import terminal
from tidegate_release.causes import Cause, Detective
from tidegate_release.plan import Backport, Outcome, Plan, Step
from tidegate_release.worktree import Conflict

_MOST_CAUSES = 5
_COLOURS = {Outcome.PICKED: "green", Outcome.RESOLVED: "green", Outcome.STOPPED: "red", Outcome.SKIPPED: "yellow"}


def show_plan(plan: Plan) -> None:
    for backport in plan.backports:
        terminal.say(f"Plan for {backport.target} at {backport.base[:10]}:")
        for step in backport.steps:
            show_step(step)
            if step.remark:
                terminal.say(f"{'':12}{step.remark}")


def show_step(step: Step) -> None:
    commit = f" ({step.sha[:10]})" if step.pr else ""
    terminal.say(f"  {step.outcome:9} {step.name} {step.title}{commit}", _COLOURS.get(step.outcome))


def show_conflicts(backport: Backport, conflicts: list[Conflict], detective: Detective) -> None:
    missing: dict[str, None] = {}
    for conflict in conflicts:
        terminal.say(f"\n{conflict.path}: {conflict.kind}")
        causes = detective.causes(conflict)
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


def next_moves(program: str, worktree: Path) -> str:
    return (
        "Resolve it in the worktree, and stage the result with `git add` or `git rm`:\n"
        f"  cd {shlex.quote(str(worktree))}\n"
        f"Then run `{program} continue`. `skip` leaves this commit out, and `abort` gives up."
    )
