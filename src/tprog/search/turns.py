"""Merging rankings whose scores cannot be compared."""

import itertools
from collections.abc import Iterable, Sequence
from typing import TypeVar

_Item = TypeVar("_Item")


def by_turns(rankings: Iterable[Sequence[_Item]]) -> list[_Item]:
    """The first of each, then the second of each, and so on, without repeats."""
    return list(dict.fromkeys(item for rank in itertools.zip_longest(*rankings) for item in rank if item is not None))
