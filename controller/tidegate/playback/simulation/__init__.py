"""Jobs from files, played against an empty cluster.

A `submission` is a job with its times. The jobs of a history (`past_job`) become submissions in a `replay`.
`queueing` finds what the controller would make of each, the `simulator` plays them, and `figures` sums that up.
"""
