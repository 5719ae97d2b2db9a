"""What differs between the kinds that run pods. A "job" is an object of any of them; a "Job" is one of batch/v1.

`generic.GenericJob` is the interface: it reads one version of an object, and returns the writes that start, resize,
stop and restore it. `integration.Integration` makes such readings of one kind, and reviews its writes for the webhook.
`batch_job` implements both for Jobs, and `described` for every kind in `descriptions/` or in the Configuration.
`frameworks` says which kinds are enabled. `pod_templates` has the template patches that kinds share.
"""
