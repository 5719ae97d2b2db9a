"""Carries a plan out, branch by branch, and keeps it saved until the end."""

import os
from pathlib import Path

from tidegate_release import terminal
from tidegate_release.errors import ConflictError, ReleaseError
from tidegate_release.picking import report
from tidegate_release.picking.picker import Picker
from tidegate_release.picking.plan import Backport, Outcome, Plan
from tidegate_release.picking.publish import Publisher
from tidegate_release.picking.store import PlanStore
from tidegate_release.picking.worktree import Worktree
from tidegate_release.repo.repository import Repository


class Runner:
    def __init__(self, repo: Repository, program: str) -> None:
        """`program` is what the user types to run the toolkit."""
        self._repo = repo
        self._program = program
        self._tree = Worktree(repo)
        self.store = PlanStore(repo.home)

    def start(self, plan: Plan) -> None:
        """Carry out a new plan. It replaces an unfinished run, unless the user has work in that run."""
        saved = self.store.load()
        if saved and saved.current and self._has_users_work(saved.current):
            if saved.branches != plan.branches:
                raise ReleaseError(
                    f"{saved.current.branch} is in progress: run `{self._program} status`, `continue` or `abort`"
                )
            terminal.say("This pick is in progress already, so it goes on. To start again, `abort` first.")
            plan.backports = saved.backports
            plan.options.commands = plan.options.commands or saved.options.commands
            plan.options.signoff |= saved.options.signoff
        elif saved and saved.current and saved.branches != plan.branches:
            terminal.note(f"Dropping the unfinished run for {saved.current.branch}, which held no work of yours.")
        report.show_plan(plan)
        self.resume(plan)

    def saved(self) -> Plan:
        if plan := self.store.load():
            return plan
        raise ReleaseError("no pick is in progress")

    def resume(self, plan: Plan) -> None:
        """Carry out what is left of the plan."""
        self.store.save(plan)
        declined = []
        try:
            for backport in plan.backports:
                if backport.finished:
                    continue
                agreed = self._carry_out(plan, backport)
                if not agreed:
                    declined.append(backport.branch)
        except ConflictError as error:
            raise ConflictError(f"\n{error}\n{self._next_moves(plan)}") from None
        except ReleaseError as error:
            raise ReleaseError(f"{error}\nThe run is saved: `{self._program} continue` tries again.") from None
        except KeyboardInterrupt:
            terminal.note(f"\nInterrupted. `{self._program} continue` goes on, and `abort` gives up.")
            raise
        self._clean_up()
        if declined:
            raise ReleaseError(f"not pushed: {', '.join(declined)}. The same pick with --yes pushes without asking.")

    def skip(self, plan: Plan) -> None:
        if backport := plan.current:
            self._picker(plan, backport).skip()
        self.resume(plan)

    def abort(self) -> None:
        if not (self.store.exists() or self._tree.folder.exists()):
            terminal.say("No pick is in progress.")
            return
        message = "Aborted."
        if self._tree.exists:
            head = self._tree.head
            is_on_a_branch = self._repo.run("for-each-ref", "--count=1", f"--contains={head}")
            if not is_on_a_branch:
                message += f" The commits made so far end at {head}."
        self._clean_up()
        terminal.say(message)

    def status(self) -> None:
        plan = self.store.load()
        if not plan or not plan.current:
            terminal.say("No pick is in progress.")
            return
        backport = plan.current
        report.show_plan(plan)
        if plan.options.dry_run:
            terminal.say("This is a dry run: nothing will be pushed.")
        step = backport.next_step
        if step and self._tree.exists and (self._tree.picking or self._tree.conflicts()):
            self._picker(plan, backport).explain(step)
            state = "is in conflict" if self._tree.conflicts() else "has no unmerged paths left"
            terminal.say(f"\n{step.name} {state}.\n{self._next_moves(plan)}")
        elif backport.failed_command and not step:
            terminal.say(f"\n`{backport.failed_command}` failed.\n{self._next_moves(plan)}")
        else:
            terminal.say(f"\nNo conflict is open. `{self._program} continue` goes on, and `abort` gives up.")

    def _next_moves(self, plan: Plan) -> str:
        after_command = bool(plan.current and plan.current.failed_command and not plan.current.next_step)
        return report.next_moves(self._program, self._tree.folder, after_command=after_command)

    def _has_users_work(self, backport: Backport) -> bool:
        """Whether dropping the run could lose something that the user did, or is about to do."""
        if backport.built or not backport.tip:
            return False
        outcomes = {step.outcome for step in backport.steps}
        if backport.failed_command or outcomes & {Outcome.RESOLVED, Outcome.SKIPPED}:
            return True
        if Outcome.STOPPED not in outcomes or not self._tree.exists:
            return False
        return bool(self._tree.picking) or self._tree.head != backport.tip or not self._tree.is_clean()

    def _picker(self, plan: Plan, backport: Backport) -> Picker:
        return Picker(self._repo, plan.main, backport, lambda: self.store.save(plan), signoff=plan.options.signoff)

    def _carry_out(self, plan: Plan, backport: Backport) -> bool:
        """Build, verify and publish one backport. Returns False if the user chose not to push."""
        if not backport.built and (backport.next_step or backport.tip):
            terminal.say(f"\nPicking onto {backport.target}:")
            tip = self._picker(plan, backport).build()
            if tip != backport.base:
                self._verify(plan, backport, tip)
            self._keep(backport, tip)
            self.store.save(plan)
        agreed = self._deliver(plan, backport)
        backport.finished = True
        self.store.save(plan)
        return agreed

    def _verify(self, plan: Plan, backport: Backport, tip: str) -> None:
        """Run the --exec commands on the result, and pause at the first that fails."""
        for command in plan.options.commands:
            terminal.say(f"Running {command}")
            status = self._tree.execute(command)
            is_changed = self._tree.head != tip or not self._tree.is_clean()  # then it passed on something else
            if status or is_changed:
                backport.tip = tip
                backport.failed_command = command
                self.store.save(plan)
                outcome = f"exited with {status}" if status else "changed the result"
                raise ConflictError(f"Stopped: `{command}` {outcome} on {backport.target}.")
        backport.failed_command = None

    def _keep(self, backport: Backport, tip: str) -> None:
        """Put the result on the backport's local branch."""
        if tip != backport.base:
            self._move_branch(backport.branch, tip)
            self._remember_skips(backport)
        backport.tip = tip
        backport.built = True

    def _move_branch(self, branch: str, tip: str) -> None:
        former = self._repo.resolve(f"refs/heads/{branch}")
        if tip == former:
            return
        # Unlike update-ref, this refuses to move a branch that the user has checked out.
        self._repo.run("branch", "--force", "--no-track", "--create-reflog", branch, tip)
        if former:
            terminal.note(f"The local branch was at {former[:10]} before.")

    def _remember_skips(self, backport: Backport) -> None:
        skipped = " ".join(step.sha for step in backport.steps if step.outcome is Outcome.SKIPPED)
        if skipped != self._repo.config(backport.skipped_key):
            self._repo.run("config", backport.skipped_key, skipped)

    def _deliver(self, plan: Plan, backport: Backport) -> bool:
        """Publish the backport, unless it is empty or a dry run. Returns False if the user chose not to push."""
        if backport.tip in (None, backport.base):
            terminal.say(f"Nothing to do for {backport.target}.")
            return True
        terminal.say(f"The result is on the local branch {backport.branch}", "green")
        if plan.options.dry_run or not plan.destination:
            terminal.say("Dry run: nothing was pushed. The same pick without it pushes this branch and opens the PR.")
            return True
        return Publisher(self._repo, backport, plan.destination, plan.options).publish()

    def _clean_up(self) -> None:
        if Path.cwd().is_relative_to(self._tree.folder):
            terminal.note(f"The worktree is removed now; your checkout is {self._repo.folder}")
            os.chdir(self._repo.folder)
        # In this order, a kill in between leaves a spare worktree, not a plan that trusts half of one.
        self.store.clear()
        self._tree.remove()
