"""The admission webhooks.

`registration` tells the API server which writes to send here. `server` receives them over TLS, with `certificates`.
`reviews` answers each with a patch, a refusal or warnings, by the rules in `api.validation` and `lifecycle`.
"""
