"""From a predicate's formula of `key` and `query` to a selector."""

import itertools
from collections.abc import Callable
from typing import Any

from tprog.emit.parsing.tables import tabulated
from tprog.errors import TprogError
from tprog.program import EVERYTHING, And, Call, Constant, Expression, Map, Not, Or, Pairs, Relation, Selector, Variable
from tprog.program.domains import Domains
from tprog.program.expressions import COMPARISONS, call, split_offset, substitute, variables_in
from tprog.program.selectors import NOTHING

KEY, QUERY = Variable("<key>"), Variable("<query>")
_SIDES = ((KEY.name,), (QUERY.name,))
_MIRRORED: dict[str, Any] = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


def selector_of(test: Any, keys: str, queries: str, known: Domains, variable: Callable[[Map], str]) -> Selector:
    """A relation if it is one; or else a table of pairs; or else relations between new variables.

    `variable` adds a map to the program, and returns its name.
    """

    def inner(part: Expression) -> Selector:
        return selector_of(part, keys, queries, known, variable)

    def named(side: Expression) -> str:
        side = substitute(side, {KEY.name: Variable(keys), QUERY.name: Variable(queries)})
        return side.name if isinstance(side, Variable) else variable(Map("", side))

    def flagged(side: Expression) -> Selector:
        """For a test of the key alone, or of the query alone."""
        is_flag = side == KEY and set(filter(None, known[keys] or [2])) <= {1}
        flags = named(side if is_flag else call("not", call("not", side)))
        is_of_key = KEY.name in variables_in(side)
        return Pairs(flags, flags, tuple((1, v) if is_of_key else (v, 1) for v in known[flags] or ()))

    match test:
        case Constant(value):
            return EVERYTHING if value else NOTHING
        case Variable():
            return flagged(test)
        case Call("not", (part,)):
            return Not(inner(part))
        case Call(symbol, (left, right)) if symbol in COMPARISONS:
            if variables_in(left) == (QUERY.name,) and QUERY.name not in variables_in(right):
                return inner(call(_MIRRORED[symbol], right, left))
            query, offset = split_offset(right)
            if (left, query) == (KEY, QUERY):
                return Relation(keys, queries, symbol, offset)
    domains = {KEY.name: known[keys], QUERY.name: known[queries]}
    if (table := tabulated(test, domains)) and not (table.default and None in domains.values()):
        cells = itertools.product(*map(tuple, filter(None, domains.values()))) if table.default else table.results
        return Pairs(keys, queries, tuple((k, q) for k, q in cells if table.results.get((k, q), table.default)))
    match test:
        case _ if len(variables_in(test)) < 2:
            return flagged(test)
        case Call("if", parts):
            condition, then, otherwise = map(inner, parts)
            return Or((And((condition, then)), And((Not(condition), otherwise))))
        case Call("and" | "or" as junction, parts):
            return (And if junction == "and" else Or)(tuple(map(inner, parts)))
        case Call(symbol, (left, right)) if (
            symbol in COMPARISONS and (variables_in(left), variables_in(right)) == _SIDES
        ):
            return Relation(named(left), named(right), symbol)
    raise TprogError(
        "A predicate compares a formula of the key with a formula of the query, as in `key % 2 < query + 1`, or joins "
        "such tests by and, or and not. Put the key on one side of each comparison, and the query on the other."
    )
