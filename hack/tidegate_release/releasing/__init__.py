"""Turns a branch into a release.

`notes` writes a changelog section for a range of commits. `prepare` makes the release's commit: `branches` checks the
checkout, `releases` finds what came before, and `announcement` decides what the changelog says. The edits themselves
are pure functions of text, in `versions` and `changelog`.
"""
