"""The page of `tidegate web`: live, read-only, and for one user on their own machine.

`server` decides who is let in, `live` keeps the latest reading of the cluster, and `views` puts `answers` in the
shape that the page draws. Searching, folding and paging happen here, so the browser never gets more than it shows.
`static` is served as it is written. Its scripts make only elements and text nodes, so a name cannot become markup.
"""
