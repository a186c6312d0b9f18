"""Which terms take ever more values as inputs get longer. A table of one fails past the lengths that it has seen."""

import re
from functools import lru_cache

from tprog.search.language.arithmetic import AT_MOST, BELOW, EQUAL, MODULO, UNEQUAL
from tprog.search.language.leaves import CONSTANT
from tprog.search.language.prompts import END_PLACE
from tprog.search.language.terms import Term, parts
from tprog.search.term_types import NUMBER

LENGTH_BOUND_BITS = 60.0  # for such a table
_CASES_OF_A_TABLE = 3  # this many tests of positions or counts against constants are such a table too


@lru_cache(1 << 14)
def grows(term: Term) -> bool:
    """Whether it is a count or a place, or computed from one. Those are the numbers that other items can give."""
    op = term.op
    if term.item_type != NUMBER or term.table or op is MODULO:
        return False
    counts = not op.formula and any(re.fullmatch("[VOXF]+>[Nn]", signature) for signature in op.signatures)
    return counts or op is END_PLACE or any(map(grows, term.arguments if op.formula else term.arguments[:1]))


def spells_out_table(root: Term) -> bool:
    tests = (part.arguments for part in parts(root) if part.op in (EQUAL, UNEQUAL, BELOW, AT_MOST))
    cases = (
        any(map(grows, test)) and any(side.op is CONSTANT and side.parameter > 2 for side in test) for test in tests
    )
    return sum(cases) >= _CASES_OF_A_TABLE
