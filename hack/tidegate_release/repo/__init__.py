"""Reads a git repository, and changes nothing in it but the remote-tracking branches.

`repository` runs git. A `Commit` is one record of its log, `messages` reads what the message says, and a `History`
indexes many commits. `diffs` reads what commits change, and `trial` picks them without a worktree.
"""
