"""The only code that talks to the API server.

`client.connect` finds `credentials` and gives a `Client`: requests with a deadline, the API server's clock, and every
failure as one of `errors`. On top of it, `watch` lists and watches a kind, `parsing` turns those bytes into models, and
`lease` elects a leader.
"""
