"""RASP in Python. Expressions run on an example at once, and lower to a `Program`."""

from tprog.program import BLANK, END, START, Layout
from tprog.rasp import library
from tprog.rasp.export import export_rasp
from tprog.rasp.language import (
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
from tprog.rasp.nodes import Expression, Selector
from tprog.rasp.programs import load_target, to_program

__all__ = [
    "BLANK", "END", "EQ", "GEQ", "GT", "LEQ", "LT", "NEQ", "START", "Expression", "Layout", "Selector",
    "aggregate", "aggregate_mean", "aggregate_sum", "constant", "export_rasp", "indices", "join", "length", "library",
    "load_target", "map", "maximum", "minimum", "number", "positions", "readout", "select", "select_all",
    "select_closest", "selector_width", "table", "to_program", "tokens", "where", "word_class",
]  # fmt: skip
