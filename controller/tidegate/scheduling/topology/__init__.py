"""Topology-aware scheduling: a Workload can have a number of pods only if both its queue and the nodes have room.

A *place* is room for one pod on one node. A *domain* is a group of nodes, such as a rack. In reading order:

    model       what the scheduler is told about nodes, and the places that it gives out
    flavors     which pods need a place at all
    domains     the tree of domains, and for how many pods of one sort each has room
    nodes       the ledger of what is free on each node: now, and once the pods that are stopping have stopped
    exclusive   host ports and the like, which the ledger books as if they were resources
    capacity    a domain's room for one pod set, and how the pods are spread inside the domain
    placement   chooses the domains and the nodes for a Workload
    apart       keeps pods apart by a label such as a zone
    shrinks     the room that a shrink is sure to free, whichever pods Kubernetes stops
    preemption  finds victims, domain by domain
    explain     says in numbers why pods do not fit
"""
