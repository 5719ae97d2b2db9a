"""Amounts of quota. They are integers, in thousandths. Throughout the package, a `slot` is one FlavorResource."""

ONE_POD = 1000

FlavorResource = tuple[str, str]
Usage = dict[FlavorResource, int]


def scaled(unit: Usage, times: int) -> Usage:
    return {slot: amount * times for slot, amount in unit.items()}


def combined(first: Usage, second: Usage) -> Usage:
    total = dict(first)
    add_to(total, second)
    return total


def add_to(total: Usage, unit: Usage, times: int = 1) -> None:
    for slot, amount in unit.items():
        total[slot] = total.get(slot, 0) + amount * times


def units_to_cover(amount: int, unit: int) -> int:
    """The amount divided by the unit, rounded up."""
    return -(-amount // unit)


def pods_to_cover(amounts: Usage, unit: Usage) -> int:
    """How many pods, of which each uses `unit`, make up all of the amounts that they use any of."""
    pods = 0
    for slot, amount in amounts.items():
        if unit.get(slot):
            pods = max(pods, units_to_cover(amount, unit[slot]))
    return pods
