"""What the controller reports, as opposed to what it decides. Pure: no I/O and no clock.

`queues` works out the statuses and metrics of queues, and `queue_writer` writes the statuses. `pending` tells waiting
Workloads why they wait. The runtime asks each writer for its `next` write when admissions leave room for one.

The scheduler is read only through `ClusterState.readout`, which returns immutable values.
"""
