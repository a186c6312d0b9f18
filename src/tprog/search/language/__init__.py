"""The one language of the search. Each family of operators has a file, and `terms.py` says what one declares."""

from tprog.search.language import arithmetic, counts, heads, joins, moves, slices, summaries
from tprog.search.language.terms import Operator

_FAMILIES = (summaries, slices, counts, arithmetic, moves, joins, heads)

OPERATORS = tuple(dict.fromkeys(op for family in _FAMILIES for op in vars(family).values() if isinstance(op, Operator)))
"""In the order of their declaration. Of equivalent terms of one cost the first is kept, so the likeliest come first."""
