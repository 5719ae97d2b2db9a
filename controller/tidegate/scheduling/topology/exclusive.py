"""Books what only one pod on a node can have, such as a host port, as if it were a resource that every node has.

So placing, growing, preempting and reserving all count it, with no rule of their own. A pod that requests the WHOLE of
such a resource keeps every other user of it off the node. Pods that request a SHARE can run beside each other, but not
beside one that requests the whole.
"""

SHARE = 1
WHOLE = 1_000_000  # more shares than a node has pods


def is_exclusive(resource: str) -> bool:
    """Whether this is such a resource. Its name has a space, as in "host port 80/TCP", and no real resource's does."""
    return " " in resource


class Free(dict[str, int]):
    """What is free on a node, by resource. Use `free[name]`: `get` does not know that an unused port is free."""

    __slots__ = ()

    def __missing__(self, resource: str) -> int:
        return WHOLE if is_exclusive(resource) else 0

    def add(self, resource: str, amount: int) -> None:
        total = self[resource] + amount
        if total == WHOLE and is_exclusive(resource):
            self.pop(resource, None)  # or a node would keep an entry for every port that was ever used on it
        else:
            self[resource] = total
