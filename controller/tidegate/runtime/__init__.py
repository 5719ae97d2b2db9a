"""The asyncio program around the pure core.

`replica` starts the parts in order: probes (`serving`) and metrics (`metrics_endpoint`), watches, the certificate
(`cert_rotation`), the webhooks, the election, and then admission. From there on `controller` runs rounds:

1. It applies what waits in the `event_queue`: watch events, and the results of its own requests.
2. It lets the core decide, and the `executor` sends the requests that this asks for, many at once.
3. It adds as many `background` writes (statuses, pending reasons, Events) as the API server has time for.

The state changes only in a round, so the core needs no locks. `install` and `rbac` set up what the chart would, and
`uninstall` undoes what outlasts it.
"""
