"""Finds out which changes of the main branch a release branch has.

An *original* is a commit of the main branch, and a *copy* is its backport. `origins` ties each copy to its originals,
by message, patch or title, and `content` checks what a message claims against the changed lines. `presence` replays the
branch's copies and reverts to reach a verdict on each original. `audit` lists the verdicts, and `skips` excuses some.
"""
