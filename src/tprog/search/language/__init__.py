"""The one language of the search. Each family of operators has a file, and `terms.py` says what one declares."""

from types import ModuleType

from tprog.search.language import (
    arithmetic,
    characters,
    counts,
    fields,
    folds,
    heads,
    joins,
    moves,
    patterns,
    slices,
    summaries,
)
from tprog.search.language.terms import Operator

_FAMILIES = (summaries, slices, counts, arithmetic, moves, joins, folds, characters, fields, patterns, heads)


def operators_in(*families: ModuleType) -> tuple[Operator, ...]:
    return tuple(dict.fromkeys(op for family in families for op in vars(family).values() if isinstance(op, Operator)))


OPERATORS = operators_in(*_FAMILIES)
"""In the order of their declaration. Of equivalent terms of one cost the first is kept, so the likeliest come first."""
