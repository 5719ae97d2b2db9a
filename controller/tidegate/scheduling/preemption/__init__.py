"""Who must shrink or be evicted so that a pending Workload can start.

`bounds` turns most hopeless Workloads away at once. For the rest, `search` cuts candidates in order, in a simulation,
until the preemptor fits. `policy` says whom it may cut, and `history` keeps the policies from handing quota on in a
ring. `reprieve` gives back what turns out not to be needed: after each search, and again after each pass of a cycle.
"""
