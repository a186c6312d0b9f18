"""RASP in Python. Expressions run on an example at once, and lower to a `Program`."""

from tprog.program import BLANK, END, START, Layout
from tprog.rasp import library
from tprog.rasp.nodes import Expression, Selector
from tprog.rasp.programs import to_program
from tprog.rasp.words import (
    EQ,
    GEQ,
    GT,
    LEQ,
    LT,
    NEQ,
    aggregate,
    aggregate_mean,
    aggregate_sum,
    constant,
    indices,
    join,
    length,
    map,
    maximum,
    minimum,
    number,
    positions,
    readout,
    select,
    select_all,
    select_closest,
    selector_width,
    table,
    tokens,
    where,
    word_class,
)

__all__ = [
    "BLANK", "END", "EQ", "GEQ", "GT", "LEQ", "LT", "NEQ", "START", "Expression", "Layout", "Selector",
    "aggregate", "aggregate_mean", "aggregate_sum", "constant", "indices", "join", "length", "library",
    "map", "maximum", "minimum", "number", "positions", "readout", "select", "select_all",
    "select_closest", "selector_width", "table", "to_program", "tokens", "where", "word_class",
]  # fmt: skip
