"""Backports, audits, release notes and version bumps for any repository with release branches.

Reading goes history -> origins -> presence. Picking is planned as data first (planner, plan) and then carried out
(runner, worktree, publish). Nothing but `prepare` writes to the user's checkout.
"""
