"""What only one pod on a node can have, such as a host port, booked as a resource that every node has.

So placing, growing, preempting and reserving all count it, with no rule of their own. A pod takes the WHOLE of it,
or a SHARE, which keeps off only the pods that need the whole.
"""

SHARE = 1
WHOLE = 1_000_000  # more shares than a node has pods


def is_exclusive(resource: str) -> bool:
    """Its name is words for people, such as "host port 80/TCP". No name of a real resource has a space."""
    return " " in resource


class Free(dict[str, int]):
    """What is free on a node, by resource. Index it, since `get` knows nothing of exclusive resources."""

    __slots__ = ()

    def __missing__(self, resource: str) -> int:
        return WHOLE if is_exclusive(resource) else 0

    def add(self, resource: str, amount: int) -> None:
        total = self[resource] + amount
        if total == WHOLE and is_exclusive(resource):
            self.pop(resource, None)  # or a node would keep a name from every Workload that it ever had
        else:
            self[resource] = total
