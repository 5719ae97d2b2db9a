"""Pushes a finished backport to the fork and opens its PR. Each part first looks whether it was done already."""

import os

from tidegate_release import terminal
from tidegate_release.errors import ReleaseError
from tidegate_release.github import GitHub, Proposal
from tidegate_release.picking import description
from tidegate_release.picking.plan import Backport, Destination, PickOptions
from tidegate_release.repo.remotes import Remotes
from tidegate_release.repo.repository import Repository
from tidegate_release.upstream import Upstream


def find_destination(upstream: Upstream) -> Destination:
    """The fork to push to and the project that takes the PR. It fails now if either would fail later."""
    remotes = Remotes(upstream.repo)
    try:
        upstream.github.check()
        fork = remotes.require(os.environ.get("FORK_REMOTE") or "origin", "FORK_REMOTE")
    except ReleaseError as error:
        raise ReleaseError(f"{error}\nWith --dry-run, the picks need neither GitHub nor a fork.") from None
    fork_project = remotes.project(fork)
    owner = os.environ.get("GITHUB_USER")
    if not owner and fork_project:
        owner = fork_project.owner
    if not owner:
        raise ReleaseError(f"the URL of {fork} does not say who owns the fork: set GITHUB_USER")
    name = fork_project.name if fork_project else None
    return Destination(project=upstream.github.require(), fork_remote=fork, fork_owner=owner, fork_name=name)


class Publisher:
    def __init__(self, repo: Repository, backport: Backport, destination: Destination, options: PickOptions) -> None:
        self._repo = repo
        self._backport = backport
        self._destination = destination
        self._options = options
        self._github = GitHub(destination.project, repo.folder)
        self._fork = destination.fork_remote
        self._ref = f"refs/heads/{backport.branch}"

    def publish(self) -> bool:
        """Push the branch, and open or update its PR. Returns False if the user said no."""
        proposal = self._existing_proposal()
        if not proposal:
            return self._open()
        if proposal.state == "OPEN":
            return self._update(proposal)
        terminal.say(f"This backport's PR is {proposal.state.lower()}, so no other is opened: {proposal.url}")
        return True

    def _existing_proposal(self) -> Proposal | None:
        backport = self._backport
        found = self._github.proposals(self._destination.fork_owner, backport.branch, backport.target.branch)
        if any(step.was_reverted for step in backport.steps):  # the merged PR is the one that was taken back
            found = [proposal for proposal in found if proposal.state != "MERGED"]
        still_open = [proposal for proposal in found if proposal.state == "OPEN"]
        return next(iter(still_open or found), None)

    def _open(self) -> bool:
        backport = self._backport
        pushed = self._pushed_tip()
        if pushed and not self._is_ours(pushed):
            raise ReleaseError(
                f"{self._fork} has a branch {backport.branch} with commits that did not come from here; "
                "delete or rename it there"
            )
        numbers = dict.fromkeys(step.pr for step in backport.applied if step.pr)
        details = {number: self._github.details(number) for number in numbers}
        title = description.title(backport, self._options.title_style)
        terminal.say(f"PR for {backport.target.branch} of {self._destination.project}: {title}")
        if not self._agreed(f"Push {backport.branch} to {self._fork} and open this PR?"):
            return False
        self._push(pushed)
        head = f"{self._destination.fork_owner}:{backport.branch}"
        body = description.body(backport, details)
        url = self._github.create(head, backport.target.branch, title, body, self._destination.fork_name)
        terminal.say(f"Opened {url}", "green")
        self._label(url, [f"kind/{kind}" for kind in description.kinds(details)])
        return True

    def _update(self, proposal: Proposal) -> bool:
        terminal.say(f"The PR is already open: {proposal.url}")
        pushed = self._pushed_tip()
        if pushed == self._repo.require(self._ref):
            return True
        if pushed and not self._is_ours(pushed):
            terminal.say("Its branch has commits that did not come from here, so it is left as it is.")
            return True
        if not self._agreed(f"Update it by pushing {self._backport.branch} to {self._fork}?"):
            return False
        self._push(pushed)
        return True

    def _agreed(self, question: str) -> bool:
        return self._options.yes or terminal.confirm(question)

    def _pushed_tip(self) -> str:
        """The commit at which the fork has the backport's branch, or "" if it has no such branch."""
        url = self._repo.run("remote", "get-url", "--push", "--", self._fork)
        listing = self._repo.attempt("ls-remote", "--", url, self._ref)
        if not listing.ok:
            raise ReleaseError(f"cannot reach the push URL of the fork, {self._fork}:\n{listing.errors}")
        return listing.output.partition("\t")[0]

    def _is_ours(self, sha: str) -> bool:
        """Whether the local branch has, or once had, this commit, so that pushing over it loses nothing."""
        former_tips = self._repo.run("rev-list", "--walk-reflogs", self._ref, "--").split()
        return sha in former_tips or self._repo.is_ancestor(sha, self._ref)

    def _push(self, expected: str) -> None:
        # Both sides are spelled out, so no push setting can lead this to the release branch.
        options = (f"--force-with-lease={self._ref}:{expected}", "--no-follow-tags", "--recurse-submodules=no")
        self._repo.run("push", *options, "--", self._fork, f"{self._ref}:{self._ref}")
        terminal.say(f"Pushed {self._backport.branch} to {self._fork}.")

    def _label(self, url: str, labels: list[str]) -> None:
        """Set the labels, which only members may. For everyone else, the body's `/kind` lines ask the project's bot."""
        try:
            if labels:
                self._github.add_labels(url, labels)
        except ReleaseError as error:
            terminal.note(f"The labels stand only as /kind lines in the PR's body ({error})")
