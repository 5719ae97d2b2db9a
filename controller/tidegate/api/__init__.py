"""Models of the API objects that Tidegate reads and writes, and the rules that they must meet."""
