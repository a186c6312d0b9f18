"""`Program`, its operations and its interpreter. Every learner makes a `Program`, and every back end reads one."""

from tprog.program.expressions import Call, Constant, Expression, Lookup, Variable, call
from tprog.program.formats import InputFormat, OutputFormat
from tprog.program.layout import Layout
from tprog.program.operations import POSITIONS, TOKENS, Copy, Extreme, Head, Map, Mean, Operation, Scan, Sum, WordClass
from tprog.program.program import Program
from tprog.program.readout import Readout, Slope, Votes
from tprog.program.selectors import EVERYTHING, And, Not, Or, Pairs, Relation, Selector
from tprog.program.values import BLANK, END, START, Mark, Value

__all__ = [
    "BLANK", "END", "EVERYTHING", "POSITIONS", "START", "TOKENS",
    "And", "Call", "Constant", "Copy", "Expression", "Extreme", "Head", "InputFormat", "Layout", "Lookup", "Map",
    "Mark", "Mean", "Not", "Operation", "Or", "OutputFormat", "Pairs", "Program", "Readout", "Relation", "Scan",
    "Selector", "Slope", "Sum", "Value", "Variable", "Votes", "WordClass", "call",
]  # fmt: skip
