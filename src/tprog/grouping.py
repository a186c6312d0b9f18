"""Items gathered by a key. Keys and items keep the order in which they first appear."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any


def grouped(pairs: Iterable[tuple[Any, Any]]) -> defaultdict[Any, list[Any]]:
    """From pairs of a key and an item. Any other key has no items."""
    groups = defaultdict(list)
    for key, item in pairs:
        groups[key].append(item)
    return groups
