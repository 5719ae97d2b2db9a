"""The kinds that cannot be suspended, so that a scheduling gate holds their pods instead.

`member` reads one pod, and `group` the pods that share a Workload: a plain Pod is a group of one, and so is each pod of
a Deployment. `group_rules` and `group_record` have the rules that a group adds to those of the lifecycle, and
`stateful_set` has a StatefulSet's. `webhook` gates new pods, and `serving` has Deployments and StatefulSets make pods
that it will gate.
"""
