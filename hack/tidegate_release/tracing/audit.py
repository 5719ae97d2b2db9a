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
from tidegate_release.tracing.presence import BranchVerdict, Presence, ReleaseBranch
from tidegate_release.tracing.skips import Skips
from tidegate_release.upstream import Upstream

FEW_ENOUGH_TO_TRY = 50
_COLOURS = {Presence.PRESENT: "green", Presence.REVERTED: "yellow"}


@dataclass(frozen=True)
class Filters:
    """Which changes to list. A change must pass every kind of filter, and any one value of each."""

    paths: list[str] = field(default_factory=list)
    title: re.Pattern[str] | None = None
    labels: list[str] = field(default_factory=list)


@dataclass
class AuditRow:
    """One line of the audit."""

    commit: Commit
    pr: int | None
    verdict: BranchVerdict
    title: str
    trial: Trial | None = None

    @property
    def is_absent(self) -> bool:
        """Whether the branch lacks the change, and nobody has recorded that it may."""
        return self.verdict.state in {Presence.MISSING, Presence.REVERTED}

    @property
    def is_notable(self) -> bool:
        """Whether the change may need a backport. A new version number on the main branch never does."""
        return self.verdict.state is not Presence.PRESENT and not self.commit.is_release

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


def audit(upstream: Upstream, release: ReleaseBranch, filters: Filters, skips: Skips) -> list[AuditRow]:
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
        finding = AuditRow(commit, pr, release.verdict(commit), title=main.title(commit))
        reason = skips.reason(pr, commit.sha)
        if finding.is_absent and reason:
            finding.verdict = BranchVerdict(Presence.SKIPPED, reason)
        findings.append(finding)
    return findings


def _filtered(upstream: Upstream, release: ReleaseBranch, commits: list[Commit], filters: Filters) -> list[Commit]:
    if filters.title:
        commits = [commit for commit in commits if filters.title.search(upstream.main.title(commit))]
    if filters.paths:
        touched = diffs.changed_paths(upstream.repo, commits, *filters.paths)
        commits = [commit for commit in commits if touched[commit.sha]]
    if filters.labels:
        numbers: set[int] = set()
        for label in filters.labels:
            numbers |= upstream.github.labelled(label, release.branch_point.time)
        # A commit without a PR, as a security fix is, has no labels by which to rule it out.
        commits = [commit for commit in commits if commit.pr in numbers or not commit.pr]
    return commits


def try_picks(upstream: Upstream, release: ReleaseBranch, findings: list[AuditRow]) -> None:
    """Give each finding the result of picking it alone onto the branch's tip."""
    with simulate(upstream.repo, release.tip) as simulation, ThreadPoolExecutor(os.cpu_count()) as pool:
        trials = pool.map(lambda finding: simulation.pick(finding.commit, release.tip.tree), findings)
        for finding, trial in zip(findings, terminal.progress(trials, len(findings), "Trial picks"), strict=True):
            finding.trial = trial


def show(findings: list[AuditRow]) -> None:
    """Print a line for each finding, then the totals."""
    for finding in findings:
        state = finding.verdict.state
        name = f"#{finding.pr}" if finding.pr else finding.commit.short
        line = f"{state:9} {name} {finding.title}"
        remarks = []
        if finding.verdict.evidence:
            remarks.append(finding.verdict.evidence)
        if finding.trial:
            remarks.append(_prospect(finding.trial))
        if remarks:
            line += f"  <- {'; '.join(remarks)}"
        terminal.say(line, _COLOURS.get(state))
    totals = Counter(finding.verdict.state for finding in findings)
    shown = [state for state in Presence if totals[state] or state is not Presence.SKIPPED]
    terminal.say(", ".join(f"{totals[state]} {state}" for state in shown))


def _prospect(trial: Trial) -> str:
    """How a trial pick ended, in words."""
    if trial.result == "clean":
        return "picks cleanly"
    if trial.result == "empty":
        return "picking it would change nothing"
    if len(trial.conflicts) == 1:
        return f"conflicts in {trial.conflicts[0]}"
    return f"conflicts in {terminal.count(len(trial.conflicts), 'file')}"
