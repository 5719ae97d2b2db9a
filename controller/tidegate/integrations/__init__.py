"""What differs between the kinds that run pods. A "job" is an object of any of them; a "Job" is one of batch/v1.

`generic` is the interface, and `pod_templates` has the template patches that kinds share. The lifecycle imports only
these two. `integration.Integration` reads the objects of one kind, and reviews their writes for the webhook.
`batch_job` implements both for Jobs, `described` for every kind in `descriptions/` or in the Configuration, and `pods`
for the kinds that a scheduling gate holds. `frameworks` says which kinds are enabled.
"""
