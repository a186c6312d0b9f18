"""A program's outputs for many inputs as a NumPy array, in the types that its examples had."""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from fractions import Fraction
from numbers import Real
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


class Predictions(np.ndarray[Any, Any]):
    """Its `==` takes outputs as examples hold them, where NumPy would refuse them, or broadcast rows against rows.

    Arrays of one shape are compared item by item. Otherwise each input's output is compared whole.
    """

    def __eq__(self, other: Any) -> Any:
        own, theirs = np.asarray(self), np.asarray(other, dtype=object)
        if theirs.ndim == 0 or (own.shape == theirs.shape and own.ndim > 1 and None not in theirs):
            return own == theirs
        if len(own) != len(theirs):
            raise TprogError(f"There are {len(own):,} predictions and {len(theirs):,} outputs. Give one for each.")
        return np.array(list(map(_is_same_output, own.tolist(), theirs.tolist())), dtype=bool)

    def __ne__(self, other: Any) -> Any:
        return ~(self == other)

    def __array_wrap__(self, array: Any, *_: Any) -> Any:
        """What is computed from predictions, such as their sum, is a plain array or number."""
        return np.asarray(array)[()]


def _is_same_output(own: Any, theirs: Any) -> bool:
    """Theirs may be one text for all the tokens, and has None at a position that is not scored."""
    if isinstance(own, list) and isinstance(theirs, str):
        return theirs in (separator.join(map(str, own)) for separator in ("", " "))
    own, theirs = (np.array(output, dtype=object, ndmin=1).tolist() for output in (own, theirs))
    return len(own) == len(theirs) and all(b is None or a == b for a, b in zip(own, theirs))


def listed_inputs(inputs: Any) -> list[Any]:
    """The rows of a list, an array, a tensor or a pandas frame."""
    if isinstance(inputs, str) or not isinstance(inputs, Iterable):
        raise TprogError("predict takes many inputs, and this is one. Put it in a list, or call the program on it.")
    rows = inputs.to_numpy() if hasattr(inputs, "to_numpy") else inputs
    rows = rows.tolist() if hasattr(rows, "tolist") else list(rows)
    for row in rows:
        if row is None or isinstance(row, Mapping | Set):
            raise TprogError(f"An input is {row!r:.60}. Give each as text, or as a list of its tokens or arguments.")
    return rows


def arguments_text(row: Any) -> Any:
    """A row with an item for each of a program's arguments, as their text. Text, and tokens with a bar, stay."""
    if isinstance(row, str | Real):
        return row
    parts = [" ".join(map(token_of, np.array(part, dtype=object, ndmin=1))) for part in row]
    return row if "|" in parts else "|".join(parts)


def typed_array(outputs: Sequence[list[str]], gives_label: bool, value_type: str | None, inputs: Sequence[Any]) -> Any:
    """Labels as [input], and sequences as [input, position] or, where their lengths differ, as a list for each input.

    Without a `value_type`, inputs of whole numbers give whole numbers.
    """
    if value_type is None:
        value_type = "integer" if _are_integers(inputs) else "text"
    rows = [[_typed(token, value_type) for token in output] for output in outputs]
    if not gives_label and len(set(map(len, rows))) > 1:
        return np.array(rows, dtype=object).view(Predictions)
    is_mixed = len({type(value) for row in rows for value in row}) > 1  # NumPy would turn numbers into text
    items = [row[0] if row else None for row in rows] if gives_label else rows
    return np.array(items, object if is_mixed else None).view(Predictions)


def _are_integers(value: Any) -> bool:
    value = value.tolist() if hasattr(value, "tolist") else value
    return all(map(_are_integers, value)) if isinstance(value, list | tuple) else type(value) is int


def _typed(token: str, value_type: str) -> object:
    """A token that is not of that type, as an edited program may give, stays text."""
    with contextlib.suppress(ValueError, KeyError, ArithmeticError):
        return _READERS[value_type](token)
    return token
