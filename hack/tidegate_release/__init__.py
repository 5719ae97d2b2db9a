"""Backports, audits, release notes and version bumps for any repository with release branches.

Every command starts from one question: which change on the main branch is each commit of a release branch a copy of?
`audit` lists the changes that have no copy, `pick` makes the copies, and `notes` credits each copy to its original.

    cli/        reads the arguments
    picking/    plans a backport as data, builds it in a worktree of its own, and opens the PR
    releasing/  writes release notes and commits a new version; only this writes to the user's checkout
    tracing/    ties copies to their originals, and so knows what a branch has and lacks
    github.py   talks to GitHub, through `gh`
    repo/       runs git, and reads commits and their messages

Each imports only from those below it. The commands are the interface; the Python is internal.
"""
