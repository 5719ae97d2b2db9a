"""Quota that is kept for a Workload that waits.

There are two kinds of `claim`: a `reservation`, and that of a blocked StrictFIFO `head`. Neither is stored or booked.
Both follow from the tree as it is, and only a Workload that could start beside the `services` has one.

All claims of a tree are in one `order`. A Workload that has a claim respects only those before its own, so no two
ever wait for each other. `respect` finds the assignment that the claims allow.
"""
