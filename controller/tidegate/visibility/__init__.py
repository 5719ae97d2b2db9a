"""Answers users' questions from the controller's own state, as an aggregated API server.

The API server passes each request on to the `server` of any replica. That finds the question in its path (`routes`),
believes who asks only from the API server (`front_proxy`), refuses a flood (`limits`), and finds out whose names the
asker may know (`audience`). A `frozen` copy of the process does the rest, so no question holds up the controller.

There `answering` puts the question to `answers`, and `tables` lays the result out for kubectl. A command that cannot
ask the controller calls `answering` itself. `registration` has the APIServices.
"""
