"""From a predicate's formula of `key` and `query` to a selector."""

import itertools
from typing import Any, Protocol

from tprog.emit.parsing.tables import tabulated
from tprog.errors import TprogError
from tprog.program import EVERYTHING, And, Call, Constant, Expression, Map, Not, Or, Pairs, Relation, Selector, Variable
from tprog.program.domains import Domain
from tprog.program.expressions import COMPARISONS, call, substitute, variables_in
from tprog.program.selectors import NOTHING

KEY, QUERY = Variable("<key>"), Variable("<query>")
_SIDES = ((KEY.name,), (QUERY.name,))
_MIRRORED: dict[str, Any] = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Variables(Protocol):
    domains: dict[str, Domain]

    def variable(self, value: Any) -> str: ...


def selector_of(test: Expression, keys: str, queries: str, known: Variables) -> Selector:
    """A relation if it is one; or else a table of pairs; or else relations between new variables."""

    def named(side: Expression) -> str:
        side = substitute(side, {KEY.name: Variable(keys), QUERY.name: Variable(queries)})
        return side.name if isinstance(side, Variable) else known.variable(Map("", side))

    def flagged(side: Expression) -> Selector:
        is_flag = side == KEY and set(filter(None, known.domains[keys] or [2])) <= {1}
        flags = named(side if is_flag else call("not", call("not", side)))
        is_of_key = KEY.name in variables_in(side)
        return Pairs(flags, flags, tuple((1, v) if is_of_key else (v, 1) for v in known.domains[flags] or ()))

    match test:
        case Constant(value):
            return EVERYTHING if value else NOTHING
        case Variable():
            return flagged(test)
        case Call("not", (part,)):
            return Not(selector_of(part, keys, queries, known))
        case Call(symbol, (left, right)) if symbol in COMPARISONS and variables_in(left) == (QUERY.name,):
            if QUERY.name not in variables_in(right):
                test = call(_MIRRORED[symbol], right, left)
    comparison: Any = test.function if isinstance(test, Call) and test.function in COMPARISONS else None
    match test:
        case Call(_, (left, right)) if comparison and (left, right) == (KEY, QUERY):
            return Relation(keys, queries, comparison)
        case Call(_, (left, Call("+" | "-" as sign, (right, Constant(int(offset)))))) if comparison:
            if (left, right) == (KEY, QUERY):
                return Relation(keys, queries, comparison, offset if sign == "+" else -offset)
    domains = {KEY.name: known.domains[keys], QUERY.name: known.domains[queries]}
    if (table := tabulated(test, domains)) and not (table.default and None in domains.values()):
        cells = itertools.product(*map(tuple, filter(None, domains.values()))) if table.default else table.results
        return Pairs(keys, queries, tuple((k, q) for k, q in cells if table.results.get((k, q), table.default)))
    match test:
        case _ if len(variables_in(test)) < 2:
            return flagged(test)
        case Call("if", parts):
            condition, then, otherwise = (selector_of(part, keys, queries, known) for part in parts)
            return Or((And((condition, then)), And((Not(condition), otherwise))))
        case Call("and" | "or" as junction, parts):
            return (And if junction == "and" else Or)(tuple(selector_of(part, keys, queries, known) for part in parts))
        case Call(_, (left, right)) if comparison and (variables_in(left), variables_in(right)) == _SIDES:
            return Relation(named(left), named(right), comparison)
    raise TprogError(
        "A predicate compares a formula of the key with a formula of the query, as in `key % 2 < query + 1`, or joins "
        "such tests by and, or and not. Put the key on one side of each comparison, and the query on the other."
    )
