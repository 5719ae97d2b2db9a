"""Lists the changes merged since the branch point, each with its state on a release branch."""

import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from tidegate_release import terminal
from tidegate_release.repo import diffs
from tidegate_release.repo.commit import Commit
from tidegate_release.repo.trial import Trial, simulate
from tidegate_release.tracing.presence import ReleaseBranch, State, Verdict
from tidegate_release.tracing.skips import Skips
from tidegate_release.upstream import Upstream

FEW_ENOUGH_TO_TRY = 50
_COLOURS = {State.PRESENT: "green", State.REVERTED: "yellow"}
_PROSPECTS = {"clean": "picks cleanly", "empty": "picking it would change nothing", "conflict": "conflicts in"}


@dataclass(frozen=True)
class Filters:
    """Which changes to list. A change must pass every kind of filter, and any one value of each."""

    paths: list[str] = field(default_factory=list)
    title: re.Pattern[str] | None = None
    labels: list[str] = field(default_factory=list)
    states: list[State] = field(default_factory=list)


@dataclass
class Finding:
    """One line of the audit."""

    commit: Commit
    pr: int | None
    verdict: Verdict
    trial: Trial | None = None
    title: str = ""  # unset: the commit's

    def __post_init__(self) -> None:
        self.title = self.title or self.commit.title

    @property
    def is_absent(self) -> bool:
        """Whether the branch lacks the change, and nobody has recorded that it may."""
        return self.verdict.state in {State.MISSING, State.REVERTED}

    @property
    def is_notable(self) -> bool:
        """Whether the change may need a backport. A new version number on the main branch never does."""
        return self.verdict.state is not State.PRESENT and not self.commit.is_release

    def as_json(self) -> dict[str, object]:
        return {
            "pr": self.pr,
            "title": self.title,
            "state": self.verdict.state,
            "evidence": self.verdict.evidence or "no commit on the branch names it or has its patch or its title",
            "commit": self.commit.sha,
            "branch_commit": self.verdict.by and self.verdict.by.sha,
            "trial": self.trial and self.trial.result,
            "conflicts": self.trial.conflicts if self.trial else [],
        }


def audit(upstream: Upstream, release: ReleaseBranch, filters: Filters, skips: Skips | None = None) -> list[Finding]:
    """One finding for each PR, and for each commit that came to the main branch without a PR's mark."""
    main = upstream.main
    merged = [commit for commit in release.merged_since if main.is_pull_request(commit) or not main.is_empty(commit)]
    commits = _filtered(upstream, release, merged, filters)
    terminal.note(
        f"Checking {terminal.count(len(commits), 'change')} on {upstream.main_name} since {release.branch_point.short}"
    )
    findings = []
    for commit in commits:
        pr = commit.pr if main.is_pull_request(commit) else None
        finding = Finding(commit, pr, release.verdict(commit), title=main.title(commit))
        if finding.is_absent and skips and (reason := skips.reason(pr, commit.sha)):
            finding.verdict = Verdict(State.SKIPPED, reason)
        findings.append(finding)
    return [finding for finding in findings if not filters.states or finding.verdict.state in filters.states]


def _filtered(upstream: Upstream, release: ReleaseBranch, commits: list[Commit], filters: Filters) -> list[Commit]:
    if filters.title:
        commits = [commit for commit in commits if filters.title.search(upstream.main.title(commit))]
    if filters.paths:
        touched = diffs.changed_paths(upstream.repo, commits, *filters.paths)
        commits = [commit for commit in commits if touched[commit.sha]]
    if filters.labels:
        numbers = {n for label in filters.labels for n in upstream.github.labelled(label, release.branch_point.time)}
        # A commit without a PR, as a security fix is, has no labels by which to rule it out.
        commits = [commit for commit in commits if commit.pr in numbers or not commit.pr]
    return commits


def try_picks(upstream: Upstream, release: ReleaseBranch, findings: list[Finding]) -> None:
    """Give each finding the result of picking it alone onto the branch's tip."""
    with simulate(upstream.repo, release.tip) as simulation, ThreadPoolExecutor(os.cpu_count()) as pool:
        trials = pool.map(lambda finding: simulation.pick(finding.commit, release.tip.tree), findings)
        for finding, trial in zip(findings, terminal.progress(trials, len(findings), "Trial picks"), strict=True):
            finding.trial = trial


def show(findings: list[Finding]) -> None:
    """Print a line for each finding, then the totals."""
    for finding in findings:
        state, name = finding.verdict.state, f"#{finding.pr}" if finding.pr else finding.commit.short
        remarks = "; ".join(filter(None, [finding.verdict.evidence, _prospect(finding.trial)]))
        line = f"{state:9} {name} {finding.title}"
        terminal.say(f"{line}  <- {remarks}" if remarks else line, _COLOURS.get(state))
    totals = Counter(finding.verdict.state for finding in findings)
    terminal.say(
        ", ".join(f"{totals[state]} {state}" for state in State if totals[state] or state is not State.SKIPPED)
    )


def _prospect(trial: Trial | None) -> str:
    if not trial:
        return ""
    paths = trial.conflicts[0] if len(trial.conflicts) == 1 else terminal.count(len(trial.conflicts), "file")
    return f"{_PROSPECTS[trial.result]} {paths}" if trial.result == "conflict" else _PROSPECTS[trial.result]
