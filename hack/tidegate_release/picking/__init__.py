"""Backports changes to release branches.

`selection` turns what the user asked for into commits, helped by `lists` for checklists and labels. `planner` makes a
`Plan` of them without changing anything, and tries it in a simulation to find the `prerequisites`.

`runner` carries the plan out and saves it after each step, so that any run can be continued. For each branch, `picker`
makes the commits in the toolkit's own `worktree`, `causes` explains a conflict, and `publish` opens the PR.
"""
