"""API objects in, the scheduler's model out; and back, statuses. Pure: no I/O and no clock."""
