"""The operators that look for a pattern in the input, or on a *tier*, which has `only` some of its symbols.

A pattern is the arguments after the list: symbols that stand side by side, `...` for any items between two of them, and
`START` or `END` for an end of the list. So `contains(x, START, 'a', 'b', ..., 'c')` has ab first, and c later.
"""

from functools import partial, reduce

from tprog import program as p
from tprog.program import Constant, Expression, call
from tprog.search.language.draft import POSITION, ZERO, every
from tprog.search.language.terms import Operator
from tprog.search.language.writer import Writer, Written, frame_of, single

_GAP = single(Constant(p.BLANK))
_and = partial(call, "and")


def _occurrences(w: Writer, x: Written, *pattern: Written) -> Expression:
    """The number of items at which it ends. Patterns on one list share the heads that fetch the items before."""
    present, earlier = frame_of(x).present, w.where(POSITION, "<")
    previous = partial(w.copy, every(earlier, w.flagged(present)))
    tests: list[p.Call] = []  # each of a variable against a constant, at the last item that has been matched
    for before, step in zip((_GAP, *pattern), pattern):
        if step == _GAP:
            tests = [call(">", w.total(earlier, reduce(_and, tests)), ZERO)]
        elif step.value == Constant(p.END):
            tests.append(call("==", w.total(w.where(POSITION, ">"), present), ZERO))
        else:
            if before != _GAP:
                tests = [call(test.function, previous(test.arguments[0]), test.arguments[1]) for test in tests]
            tests.append(call("==", x.value, step.value))
    return w.total(p.EVERYTHING, reduce(_and, tests))


def _only(w: Writer, x: Written, *symbols: Written) -> Written:
    return w.kept(x, reduce(partial(call, "or"), (call("==", x.value, each.value) for each in symbols)))


GAP = Operator("...", {}, lambda w: _GAP)
ONLY = Operator("only", {}, _only)
COUNT_PATTERN = Operator("count_pattern", {}, lambda *arguments: single(_occurrences(*arguments)))
CONTAINS = Operator("contains", {}, lambda *arguments: single(call(">", _occurrences(*arguments), ZERO)))
