"""A job and its Workload in, the next writes out. Pure: no I/O, no clock, and no memory between calls.

Start at `next_step`, which tries the rules of the other modules in order. `decisions` turns the scheduler's decisions
into statuses. Of a job's kind, this package knows only the interface in `integrations.generic`. The rules that only one
kind needs live with that kind, and `job_context` is what they get to see.
"""
