"""A program's outputs for many inputs as a NumPy array, in the types that its examples had."""

import contextlib
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from tprog.errors import TprogError
from tprog.program.values import meaning_of, token_of, value_of

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_READERS: dict[str, Callable[[str], object]] = {
    "text": str,
    "integer": value_of,
    "float": lambda token: float(Fraction(token)),
    "boolean": lambda token: _BOOLEANS[str(meaning_of(token))],
}


class Ragged(np.ndarray[Any, Any]):
    """Lists of unequal lengths. `==` and `!=` compare each with the other side's sequence, which NumPy would refuse."""

    def __eq__(self, other: Any) -> Any:
        return np.array([own == list(theirs) for own, theirs in zip(self, other, strict=True)])

    def __ne__(self, other: Any) -> Any:
        return ~(self == other)


def listed_inputs(inputs: Any) -> list[Any]:
    """The rows of a list, an array, a tensor or a pandas frame."""
    if isinstance(inputs, str):
        raise TprogError("predict takes many inputs, and this is one. Put it in a list, or call the program on it.")
    rows = inputs.to_numpy() if hasattr(inputs, "to_numpy") else inputs
    return rows.tolist() if hasattr(rows, "tolist") else list(rows)


def arguments_text(row: Any) -> Any:
    """A row with an item for each of a program's arguments, as their text. Text, and tokens with a bar, stay."""
    if isinstance(row, str) or any(isinstance(part, str) and part == "|" for part in row):
        return row
    return "|".join(" ".join(map(token_of, np.ravel(part))) for part in row)


def typed_array(outputs: Sequence[list[str]], gives_label: bool, value_type: str | None, inputs: Sequence[Any]) -> Any:
    """Labels as [input], and sequences as [input, position] or, where their lengths differ, as `Ragged`.

    Without a `value_type`, inputs of whole numbers give whole numbers.
    """
    if value_type is None:
        value_type = "integer" if _are_integers(inputs) else "text"
    rows = [[_typed(token, value_type) for token in output] for output in outputs]
    if not gives_label and len(set(map(len, rows))) > 1:
        return np.array(rows, dtype=object).view(Ragged)
    is_mixed = len({type(value) for row in rows for value in row}) > 1  # NumPy would turn numbers into text
    return np.array([row[0] if row else None for row in rows] if gives_label else rows, object if is_mixed else None)


def _are_integers(value: Any) -> bool:
    value = value.tolist() if hasattr(value, "tolist") else value
    return all(map(_are_integers, value)) if isinstance(value, list | tuple) else type(value) is int


def _typed(token: str, value_type: str) -> object:
    """A token that is not of that type, as an edited program may give, stays text."""
    with contextlib.suppress(ValueError, KeyError, ArithmeticError):
        return _READERS[value_type](token)
    return token
