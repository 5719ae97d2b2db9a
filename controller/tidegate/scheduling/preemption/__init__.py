"""Who must shrink or be evicted so that a pending Workload can start.

`bounds` turns most hopeless Workloads away at once. For the rest, `search` takes candidates in order, in a
simulation, until the preemptor fits, and then gives back what it did not need. `policy` says whom it may take, and
`history` keeps the policies from handing quota on in a ring.
"""
