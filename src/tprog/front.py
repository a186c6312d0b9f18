"""The Pareto front of size against error, which search, refinement and a run's `front` all use."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

_Item = TypeVar("_Item")


def pareto_front(items: Iterable[_Item], size: Callable[[_Item], Any], error: Callable[[_Item], float]) -> list[_Item]:
    """By rising size, each item whose error is below that of every item before it. Equal sizes keep their order."""
    front: list[_Item] = []
    for item in sorted(items, key=size):
        if not front or error(item) < error(front[-1]):
            front.append(item)
    return front
