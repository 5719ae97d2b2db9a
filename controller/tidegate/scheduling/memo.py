"""The scheduler's one way to cache a result: it is kept with a tree or a queue, until that changes.

A simulation does not count as a change. So call a `remembered` function before one begins, and not during it.
"""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_UNKNOWN = object()


class Memo(dict[Hashable, Any]):
    """Results, by function and arguments."""

    __slots__ = ()


def remembered(function: Function) -> Function:
    """Keep the function's results in the `memo` of its first argument. Callers must not change them."""

    @wraps(function)
    def recall(owner: Any, *arguments: Hashable) -> Any:
        memo = owner.memo
        key = function, arguments
        result = memo.get(key, _UNKNOWN)
        if result is _UNKNOWN:
            result = memo[key] = function(owner, *arguments)
        return result

    return cast("Function", recall)
