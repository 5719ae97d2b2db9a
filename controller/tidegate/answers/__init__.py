"""Users' questions, answered as data. Pure: no I/O and no clock.

A `snapshot` of the cluster is loaded into the controller's own state. `status`, `why` and `fit` then ask its
scheduler, and only word the reply: no rule lives here. `simulation` drives the same scheduler in virtual time.
The fields of the dataclasses here are what `-o json` prints, so they are never renamed.
"""
