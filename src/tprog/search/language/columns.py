"""Making and editing terms that are columns, whose types and prices follow from their arguments'."""

import math
from dataclasses import replace
from typing import Any

from tprog.search.codes import BLANK, FIRST_SYMBOL
from tprog.search.kernels import columns as k
from tprog.search.language.arithmetic import BELOW, EQUAL, NOT, UNEQUAL, WHERE, variables_among
from tprog.search.language.heads import FETCH, TOTAL
from tprog.search.language.leaves import CONSTANT, POSITIONS, TABLE
from tprog.search.language.terms import Operator, Table, Term, parts
from tprog.search.term_types import COLUMN, FLAG, GROWS, INTEGER, NUMBER, ORDERED, TOKEN

LENGTH_BOUND_BITS = 60.0  # for a table over positions or counts, which fails on longer inputs
_CASES_OF_A_TABLE = 3  # this many tests of positions or counts against constants are such a table too
_ARGUMENT_BITS = 1.5  # for each variable that an operator reads, which a reader has to look up
_VALUES = FLAG | NUMBER | TOKEN | ORDERED

POSITION_COLUMN = Term(POSITIONS, (), COLUMN | INTEGER | GROWS, 0)


def result_type(op: Operator, first: Any, second: Any) -> Any:
    """From the types of the first two arguments, which are numbers or arrays of them."""
    rule = op.on_columns
    assert rule is not None
    grows = GROWS & (first * rule.growing[0] | second * rule.growing[1])
    return COLUMN | grows | (rule.result or _VALUES & first & (second if op is WHERE else first))


def make(op: Operator, *arguments: Term, mode: int = 0) -> Term:
    rule = op.on_columns
    assert rule is not None
    price = rule.bits + _ARGUMENT_BITS * len(variables_among(arguments)) + rule.surcharge(mode, arguments)
    return Term(op, arguments, result_type(op, arguments[0].type, arguments[:2][-1].type), price, mode)


def constant(code: int) -> Term:
    """The same value at every position."""
    return Term(CONSTANT, (), COLUMN | INTEGER * bool(BLANK < code < FIRST_SYMBOL), constant_bits(code), int(code))


def constant_bits(code: int) -> float:
    return 2 * math.log2(1 + abs(code)) + (code <= 0) if BLANK < code < FIRST_SYMBOL else 2.0 if code <= BLANK else 4.0


def where(condition: Term, then: Term, otherwise: Term) -> Term:
    return make(WHERE, then, otherwise, condition)


def total(amount: Term, scope: int = k.ALL) -> Term:
    return make(TOTAL, amount, mode=scope)


def fetch(value: Term, key: Term, query: Term, scope: int = k.ALL) -> Term:
    """The value at the nearest position whose key equals the query."""
    return make(FETCH, value, key, query, mode=scope | k.SAME)


def negate(flag: Term) -> Term:
    if flag.op in (EQUAL, UNEQUAL):
        return make(UNEQUAL if flag.op is EQUAL else EQUAL, *flag.arguments)
    return flag.arguments[0] if flag.op is NOT else make(NOT, flag)


def lookup(keys: tuple[Term, ...], table: Table) -> Term:
    price = (4 + _ARGUMENT_BITS) * len(variables_among(keys)) + table.bits
    price += LENGTH_BOUND_BITS * any(key.type & GROWS for key in keys)
    return Term(TABLE, keys, type_of_codes({table.default, *(result for _, result in table.rows)}), price, table=table)


def type_of_codes(codes: set[int]) -> int:
    """That of a column with these values."""
    return COLUMN | (FLAG if codes <= {0, 1} else INTEGER * all(BLANK < code < FIRST_SYMBOL for code in codes))


def column_parts(*roots: Term) -> list[Term]:
    return [part for part in parts(*roots) if part.is_column]


def substitute(root: Term, old: Term, replacement: Term) -> Term:
    new = {old: replacement}
    for term in parts(root):
        if term not in new:
            arguments = tuple(new[argument] for argument in term.arguments)
            if arguments == term.arguments:
                new[term] = term
            elif term.is_column and term.op.on_columns:
                new[term] = make(term.op, *arguments, mode=term.parameter)
            elif term.op is TABLE and term.is_column and term.table:
                new[term] = replace(lookup(arguments, term.table), type=term.type)
            else:
                new[term] = replace(term, arguments=arguments)
    return new[root]


def needs_length_limit(root: Term) -> bool:
    """Whether it pays for a table of growing values, or spells one out as several tests.

    `simplify.generalize` later lifts the limit wherever `program.lengths` finds no need for it.
    """
    growing = [part for part in column_parts(root) if any(argument.type & GROWS for argument in part.arguments)]
    tests = (part.arguments for part in growing if part.op in (EQUAL, UNEQUAL, BELOW))
    cases = sum(any(side.op is CONSTANT and side.parameter > 2 for side in test) for test in tests)
    return cases >= _CASES_OF_A_TABLE or any(part.op is TABLE for part in growing)


def is_compiled(term: Term) -> bool:
    """Whether the column kernels can compute all of it. Any other term is run by the interpreter."""
    return all(part.is_column and part.template is None for part in parts(term))
