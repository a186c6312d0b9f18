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
    numerals,
    patterns,
    prompts,
    slices,
    summaries,
)
from tprog.search.language.terms import Operator

_FAMILIES = (
    summaries,
    slices,
    counts,
    arithmetic,
    moves,
    joins,
    folds,
    characters,
    fields,
    patterns,
    heads,
    numerals,
    prompts,
)


def operators_in(*families: ModuleType) -> tuple[Operator, ...]:
    """Those that these files declare, alone or in a list."""
    declared = (each if isinstance(each, list) else [each] for family in families for each in vars(family).values())
    return tuple(dict.fromkeys(op for each in declared for op in each if isinstance(op, Operator)))


OPERATORS = operators_in(*_FAMILIES)
"""In the order of their declaration. Of equivalent terms of one cost the first is kept, so the likeliest come first."""
