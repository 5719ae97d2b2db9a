"""Which PRs, merged since the branch point, are on a release branch?"""

import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from tidegate_release import diffs, terminal
from tidegate_release.commit import Commit
from tidegate_release.presence import ReleaseBranch, State, Verdict
from tidegate_release.trial import Trial, try_pick
from tidegate_release.upstream import Upstream

FEW_ENOUGH_TO_TRY = 50
_COLOURS = {State.PRESENT: "green", State.REVERTED: "yellow"}
_PROSPECTS = {"clean": "picks cleanly", "empty": "picking it would change nothing", "conflict": "conflicts in"}


@dataclass(frozen=True)
class Filters:
    """A PR must pass every kind of filter, and any one value of each."""

    paths: list[str] = field(default_factory=list)
    title: re.Pattern[str] | None = None
    labels: list[str] = field(default_factory=list)
    states: list[State] = field(default_factory=list)


@dataclass
class Finding:
    commit: Commit
    pr: int | None
    verdict: Verdict
    trial: Trial | None = None

    def as_json(self) -> dict[str, object]:
        return {
            "pr": self.pr,
            "title": self.commit.title,
            "state": self.verdict.state,
            "evidence": self.verdict.evidence or "no commit on the branch names it or has its patch or its title",
            "commit": self.commit.sha,
            "branch_commit": self.verdict.by and self.verdict.by.sha,
            "trial": self.trial and self.trial.result,
            "conflicts": self.trial.conflicts if self.trial else [],
        }


def audit(upstream: Upstream, release: ReleaseBranch, filters: Filters) -> list[Finding]:
    """One finding for each PR, and for each commit that came to the main branch without a PR's mark."""
    main = upstream.main
    merged = [commit for commit in release.merged_since if main.is_pull_request(commit) or not main.is_empty(commit)]
    commits = _filtered(upstream, release, merged, filters)
    terminal.note(
        f"Checking {terminal.count(len(commits), 'change')} on {upstream.main_name} since {release.branch_point.short}"
    )
    findings = [
        Finding(commit, commit.pr if main.is_pull_request(commit) else None, release.verdict(commit))
        for commit in commits
    ]
    return [finding for finding in findings if not filters.states or finding.verdict.state in filters.states]


def _filtered(upstream: Upstream, release: ReleaseBranch, commits: list[Commit], filters: Filters) -> list[Commit]:
    if filters.title:
        commits = [commit for commit in commits if filters.title.search(commit.title)]
    if filters.paths:
        touched = diffs.changed_paths(upstream.repo, commits, *filters.paths)
        commits = [commit for commit in commits if touched[commit.sha]]
    if filters.labels:
        numbers = {n for label in filters.labels for n in upstream.github.labelled(label, release.branch_point.time)}
        commits = [commit for commit in commits if commit.pr in numbers]
    return commits


def try_picks(upstream: Upstream, release: ReleaseBranch, findings: list[Finding]) -> None:
    """Tries each one alone on the branch's tip."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        trials = pool.map(lambda finding: try_pick(upstream.repo, finding.commit, release.tip), findings)
        for finding, trial in zip(findings, terminal.progress(trials, len(findings), "Trial picks"), strict=True):
            finding.trial = trial


def show(findings: list[Finding]) -> None:
    for finding in findings:
        state, name = finding.verdict.state, f"#{finding.pr}" if finding.pr else finding.commit.short
        remarks = "; ".join(filter(None, [finding.verdict.evidence, _prospect(finding.trial)]))
        line = f"{state:9} {name} {finding.commit.title}"
        terminal.say(f"{line}  <- {remarks}" if remarks else line, _COLOURS.get(state))
    totals = Counter(finding.verdict.state for finding in findings)
    terminal.say(", ".join(f"{totals[state]} {state}" for state in State))


def _prospect(trial: Trial | None) -> str:
    if not trial:
        return ""
    paths = trial.conflicts[0] if len(trial.conflicts) == 1 else terminal.count(len(trial.conflicts), "file")
    return f"{_PROSPECTS[trial.result]} {paths}" if trial.result == "conflict" else _PROSPECTS[trial.result]
