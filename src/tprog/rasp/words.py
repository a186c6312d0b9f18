"""RASP's inputs and position-wise words. A plain value can stand for an expression in any of them."""

import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from tprog.errors import TprogError
from tprog.program import POSITIONS, TOKENS, Readout, Slope, Variable, Votes, WordClass
from tprog.program.states import MAX_PARTS
from tprog.rasp.expression import Expression, applied, is_function, lift, looked_up, mapped
from tprog.rasp.lowering import CARRIED, Lowering
from tprog.rasp.nodes import BOOLEANS, OUTPUT, is_boolean, to_value

__all__ = [
    "as_number", "as_text", "char_class", "constant", "indices", "join", "length", "lower", "map", "maximum", "minimum",
    "number", "output", "positions", "readout", "scan", "table", "tokens", "upper", "where", "word_class",
]  # fmt: skip

tokens, positions, output = (Expression((Lowering.formula, Variable(name))) for name in (TOKENS, POSITIONS, OUTPUT))
indices = (positions - 1).named("indices")
length = Expression((Lowering.length,)).named("length")

_PART_NUMBERS = itertools.count()  # tell the parts of nested scans apart


def constant(value: object) -> Expression:
    """The same value at every position.

    Args:
        value: A string, a number, a boolean or None.

    Returns:
        An expression.

    Raises:
        TprogError: If the value is of another type.

    Example:
        >>> rasp.constant("x")("ab")
        ['x', 'x']
    """
    return lift(value)


def map(function: Callable[..., object], *arguments: object) -> Expression:
    """Apply a Python function at each position.

    Args:
        function: It takes one value from each argument. In a program it becomes a table.
        *arguments: Expressions.

    Returns:
        An expression, which is None wherever an argument is.

    Raises:
        TprogError: If the first argument is not a function.

    Example:
        >>> rasp.map(str.upper, rasp.tokens)("ab")
        ['A', 'B']
    """
    if not is_function(function):
        raise TprogError("map takes a function first, then the expressions to give it. Write map(function, tokens).")
    return mapped(function, *arguments)


def table(keys: object, rows: Mapping[Any, object], default: object = None) -> Expression:
    """Look up a dictionary at each position.

    Args:
        keys: An expression, or a tuple of them.
        rows: The result for each value, or for each tuple of values.
        default: The result for anything that is not listed.

    Returns:
        An expression.

    Raises:
        TprogError: If a row does not have one value for each key.

    Example:
        >>> rasp.table(rasp.tokens, {"(": 1, ")": -1}, default=0)("(a)")
        [1, 0, -1]
    """
    if not isinstance(keys, tuple | list):
        return looked_up([keys], {(value,): result for value, result in rows.items()}, default)
    if not all(isinstance(cell, tuple) and len(cell) == len(keys) for cell in rows):
        raise TprogError(f"This table has {len(keys)} keys. Give each of its rows a tuple of as many values.")
    return looked_up(keys, rows, default)


def where(condition: object, then: object, otherwise: object) -> Expression:
    """Choose between two values at each position.

    Args:
        condition: An expression. None and 0 are false.
        then, otherwise: The results where it is true, and where it is false.

    Returns:
        An expression.

    Example:
        >>> rasp.where(rasp.indices == 0, "x", rasp.tokens)("ab")
        ['x', 'b']
    """
    return applied("if", condition, then, otherwise)


def minimum(first: object, second: object) -> Expression:
    """The lesser of two values at each position.

    Args:
        first, second: Two expressions of numbers, or two of symbols.

    Returns:
        An expression, which is `first` wherever either is None.

    Example:
        >>> rasp.minimum(rasp.indices, 1)("abc")
        [0, 1, 1]
    """
    return applied("min", first, second)


def maximum(first: object, second: object) -> Expression:
    """The greater of two values at each position.

    Args:
        first, second: Two expressions of numbers, or two of symbols.

    Returns:
        An expression, which is `first` wherever either is None.

    Example:
        >>> rasp.maximum(rasp.indices, 1)("abc")
        [1, 1, 2]
    """
    return applied("max", first, second)


def join(first: object, second: object) -> Expression:
    """Spell two values as one token at each position.

    Args:
        first, second: Expressions.

    Returns:
        An expression, which is None wherever either is.

    Example:
        >>> rasp.join(rasp.tokens, rasp.indices)("ab")
        ['a0', 'b1']
    """
    return applied("join", first, second)


def as_text(values: object) -> Expression:
    """Turn numerals that are no plain integers into words, which are ordered as text. Applied twice, it undoes that.

    Args:
        values: An expression.

    Returns:
        An expression, in which any other value is unchanged.

    Example:
        >>> (rasp.as_text(rasp.tokens) < rasp.as_text("9.5"))(["10.5"])
        [True]
    """
    return applied("as_text", values)


def upper(values: object) -> Expression:
    """Put symbols in upper case. Each stays one token, so `ß` becomes the token `SS`.

    Args:
        values: An expression.

    Returns:
        An expression, in which numbers are unchanged.

    Example:
        >>> rasp.upper(rasp.tokens)("aé")
        ['A', 'É']
    """
    return applied("upper", values)


def lower(values: object) -> Expression:
    """Put symbols in lower case.

    Args:
        values: An expression.

    Returns:
        An expression, in which numbers are unchanged.

    Example:
        >>> rasp.lower(rasp.tokens)("AÉ")
        ['a', 'é']
    """
    return applied("lower", values)


def char_class(values: object) -> Expression:
    """Name the class of each token's first character, in any script.

    Args:
        values: An expression.

    Returns:
        An expression of `digit`, `upper`, `lower`, `letter` (one without case), `space`, `punctuation` or `other`.

    Example:
        >>> rasp.char_class(rasp.tokens)("A1.")
        ['upper', 'digit', 'punctuation']
    """
    return applied("char_class", values)


def as_number(values: object) -> Expression:
    """Keep whole numbers, and give None for anything else, so that arithmetic can read any token.

    Args:
        values: An expression.

    Returns:
        An expression.

    Example:
        >>> (rasp.as_number(rasp.tokens) + 1)(["4", "x"])
        [5, None]
    """
    return applied("as_number", values)


def number(values: object) -> Expression:
    """Turn booleans into 0 and 1.

    Args:
        values: An expression.

    Returns:
        An expression, in which anything but a boolean is unchanged.

    Example:
        >>> rasp.number(rasp.tokens == "a")("ab")
        [1, 0]
    """
    return +lift(values)


def scan(step: Callable[..., object], initial: object, *, backward: bool = False) -> Expression:
    """Carry a state from each position to the next.

    Args:
        step: From the state so far, as an expression, to the new one. It may use any other expression.
        initial: The state before the first position. A tuple gives it several parts; `step` then takes each as an
            argument, and returns a tuple.
        backward: Start from the last position.

    Returns:
        An expression: the state after each position, or its first part.

    Raises:
        TprogError: If `step` does not give an expression for each part of the state.

    Example:
        >>> rasp.scan(lambda state: (2 * state + rasp.tokens) % 3, 0)([1, 0, 1, 0, 1])
        [1, 2, 2, 1, 0]
    """
    values = initial if isinstance(initial, tuple) else (initial,)
    state = [
        Expression(
            (Lowering.formula, Variable(f"{CARRIED} {next(_PART_NUMBERS)}"), BOOLEANS if is_boolean(v) else None)
        )
        for v in values
    ]
    fault = TprogError(
        f"scan's step must take and return as many parts as its initial state has, from 1 to {MAX_PARTS}. "
        "Write scan(lambda state: state + tokens, 0), or scan(lambda a, b: (a + b, a), (0, 1))."
    )
    if not is_function(step) or not 0 < len(state) <= MAX_PARTS:
        raise fault
    try:
        inspect.signature(step).bind(*state)
    except TypeError:
        raise fault from None
    result = step(*state)
    if len(results := result if isinstance(result, tuple) else (result,)) != len(state):
        raise fault
    return Expression((Lowering.scan, state, [lift(r) for r in results], tuple(to_value(v) for v in values), backward))


def word_class(feature: str, classes: Iterable[Iterable[str]], default: int) -> Expression:
    """Classify each token by a feature of its spelling.

    Args:
        feature: `word`, `lowercase`, `shape`, `prefix` or `suffix`.
        classes: For each class, the values of the feature that belong to it.
        default: The number for a token that no class lists.

    Returns:
        An expression of class numbers, which count from 0.

    Example:
        >>> rasp.word_class("shape", [["Xxx"]], default=1)(["Paris", "is"])
        [0, 1]
    """
    listed = tuple(tuple(members) for members in classes)
    return Expression((Lowering.operation, WordClass(feature, feature, listed, default)))


def readout(
    classes: Sequence[object], bias: Sequence[int], *terms: tuple[object, Mapping[Any, Sequence[int]] | Sequence[int]]
) -> Expression:
    """Choose the class with the highest total of integer scores, or the first of several.

    Args:
        classes: The values to choose from.
        bias: A score for each class.
        *terms: Each is `(expression, {value: scores})`, or `(expression, scores)` for scores that it multiplies.

    Returns:
        An expression that can only be a program's output.

    Example:
        >>> rasp.readout(["no", "yes"], [1, 0], (rasp.tokens, {"a": [0, 2]}))("ab")
        ['yes', 'no']
    """
    inputs = [lift(values) for values, _ in terms]
    scored = tuple(
        Votes("", tuple({to_value(value): tuple(row) for value, row in scores.items()}.items()))
        if isinstance(scores, Mapping)
        else Slope("", tuple(scores))
        for _, scores in terms
    )
    return Expression((Lowering.readout, Readout(tuple(to_value(c) for c in classes), tuple(bias), scored), inputs))
