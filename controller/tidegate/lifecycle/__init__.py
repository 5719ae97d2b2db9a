"""A Job and its Workload in, the next write out. Pure: no I/O and no clock."""
