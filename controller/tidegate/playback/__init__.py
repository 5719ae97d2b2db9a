"""Runs the real scheduler in virtual time. The scheduler makes every decision, and only the pods are modelled.

The `engine` jumps from one moment to the next. It follows each Workload that gets quota (`workload`), whose pods do
their `work` by one of a few models. Two things are built on it: a `forecast` plays on from a cluster's present state,
for the estimates, and a `simulation` plays Jobs from files against an empty cluster, for `tidegate simulate`.
"""
