"""Topology-aware scheduling: a count is possible only if both quota and nodes hold it.

`nodes` books every pod on a node, twice, as quota is booked: what is held now, and what is planned. `domains` groups
the nodes by a Topology's levels, and counts how many pods of one sort each domain has room for. `placement` chooses
domains from those counts, and `shrinks` adds the room that a shrink frees whichever pods Kubernetes stops.
`flavors` says which pods need a place at all, `preemption` finds victims domain by domain, and `explain` has the
numbers for those who wait.
"""
