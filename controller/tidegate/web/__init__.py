"""The page of `tidegate web`: live and read-only.

`site` has its paths, and a `feed` asks for the views, which `answers.page` works out. There are two ways in:
- `server` serves one user on their own machine, with that user's credentials.
- `shared` serves a team, with none. Each `viewer` brings a token, `turns` bounds their requests, and `tls` hides them.

`static` is served as it is written, but for mode.js. Its scripts make only elements and text nodes, so a name cannot
become markup.
"""
