"""Users' questions, answered as data. Pure: no I/O and no clock.

A `snapshot` of the cluster is loaded into a private copy of the controller's state, and frozen as a `Model`. `status`
and `why` ask its view of the scheduler, and only word the reply: no rule lives here. `fit` first sends its Jobs to a
copy of its own. `estimates` has `playback` run the view forward in virtual time.

The fields of the dataclasses here are what `-o json` prints, so they are never renamed.
"""
