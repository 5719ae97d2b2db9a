"""The page of `tidegate web`: live, read-only, and for one user on their own machine.

`server` decides who is let in, and `live` keeps the latest reading of the cluster. `answers.page` says what is shown.
`static` is served as it is written. Its scripts make only elements and text nodes, so a name cannot become markup.
"""
