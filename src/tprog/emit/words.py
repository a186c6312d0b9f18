"""The language of `program.py`: which word stands for what. The emitter reads it one way, and the parser the other."""

import ast
from enum import IntEnum
from typing import Any

from tprog.program import TOKENS, And, Copy, Extreme, Head, Mean, Or, Program, Sum
from tprog.program.expressions import Comparison, Function
from tprog.program.generation import DEFAULT_LIMIT
from tprog.program.spelling import FEATURES


class Binding(IntEnum):
    """Python's operator precedence, loosest first."""

    CONDITIONAL, OR, AND, NOT, COMPARISON, SUM, PRODUCT, ATOM = range(8)


OPERATORS: dict[Function, tuple[type[ast.AST], Binding]] = {
    "or": (ast.Or, Binding.OR),
    "and": (ast.And, Binding.AND),
    "==": (ast.Eq, Binding.COMPARISON),
    "!=": (ast.NotEq, Binding.COMPARISON),
    "<": (ast.Lt, Binding.COMPARISON),
    "<=": (ast.LtE, Binding.COMPARISON),
    ">": (ast.Gt, Binding.COMPARISON),
    ">=": (ast.GtE, Binding.COMPARISON),
    "+": (ast.Add, Binding.SUM),
    "-": (ast.Sub, Binding.SUM),
    "*": (ast.Mult, Binding.PRODUCT),
    "/": (ast.Div, Binding.PRODUCT),
    "//": (ast.FloorDiv, Binding.PRODUCT),
    "%": (ast.Mod, Binding.PRODUCT),
}
DIVISIONS: dict[Function, str] = {"/": "divide", "//": "quotient", "%": "remainder"}
"""Where Python's own operator would give a float, or fail on a divisor of 0."""

RELATIONS: dict[Comparison, str] = {
    "==": "equal", "!=": "unequal", "<": "less", "<=": "at_most", ">": "greater", ">=": "at_least",
}  # fmt: skip
SIDES: dict[Comparison, str] = {"<": "before", "<=": "so_far", ">": "after", ">=": "onward"}
JUNCTIONS: dict[type[And | Or], str] = {And: "all_of", Or: "any_of"}
HEADS: dict[str, tuple[type[Head], dict[str, Any]]] = {
    "aggregate": (Copy, {}),
    "count": (Sum, {"values": None}),
    "aggregate_sum": (Sum, {}),
    "aggregate_mean": (Mean, {}),
    "aggregate_min": (Extreme, {"greatest": False}),
    "aggregate_max": (Extreme, {"greatest": True}),
}
"""Each word's class of head, with the fields that the word fixes. The first that fits a head is written."""

READOUT_WORDS = ("votes", "class_votes", "slope", "add_scores", "pool", "best")
SELECTIONS = ("select", "select_all", *SIDES.values(), "where", *JUNCTIONS.values(), "none_of")
VARIABLE_WORDS = (
    *HEADS, *SELECTIONS, "select_closest", "closest", "scan", "scan_parts", "classify", "by_member", *READOUT_WORDS,
)  # fmt: skip
"""Those that work on whole variables, and so cannot stand in a formula."""

FEATURE_WORDS = {feature: f"{feature}_of" for feature in FEATURES}
GENERATOR = (f"def run(prompt, limit={DEFAULT_LIMIT}):", "    return generate(next_token, prompt, limit)")


def head_word(head: Head) -> str:
    return next(w for w, (kind, fixed) in HEADS.items() if type(head) is kind and fixed.items() <= vars(head).items())


def inverse(words: dict[Any, str]) -> dict[str, Any]:
    return {word: meaning for meaning, word in words.items()}


def settings_of(program: Program, sees_start: bool = False) -> dict[str, Any]:
    """All that the logic does not say of a program, by the names that these fields have in the file."""
    fields = {name: getattr(program, name) for name in ("vocabulary", "max_length", "tokenizer")}
    fields |= vars(program.layout) | vars(program.input_format) | vars(program.output_format)
    fields |= {"sees_start": sees_start} | ({} if program.layout.generates else {"when_empty": ()})
    return {name.upper(): value for name, value in fields.items() if name != "answer"}


IDENTITY = Program((), TOKENS, None)
DEFAULT_SETTINGS = settings_of(IDENTITY)
