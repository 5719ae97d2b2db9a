"""API objects in, the scheduler's input and the next requests out. Pure: no I/O and no clock.

`store` keeps the latest version of each object, and marks the Workloads that a change bears on. `cluster` reads each
marked Workload into the scheduler, by way of `workload_info`, and into the `counters`. `reconciler` drives a round:
it catches up, lets the scheduler decide, has `tasks` ask the lifecycle for each next step, and takes in the answers.
"""
