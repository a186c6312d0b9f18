"""A variable's values over a whole batch, stored as small codes into a list of the distinct values."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tprog.budget import spend
from tprog.program.values import Cell, Mark, Value

Integers = NDArray[np.intp]
Mask = NDArray[np.bool_]

_DENSE_CODES = 1 << 18
_SAFE_INTEGER = 1 << 40


@dataclass(frozen=True, eq=False)
class Column:
    codes: Integers  # [example, position]
    values: tuple[Value, ...]  # distinct, though not all need occur

    def row(self, example: int) -> list[Value]:
        return [self.values[code] for code in self.codes[example].tolist()]

    def numbers(self) -> NDArray[Any]:
        """The values as exact numbers, with 0 for a mark."""
        return exact_array([0 if isinstance(value, Mark) else value for value in self.values])[self.codes]


def exact_array(numbers: Sequence[Any]) -> NDArray[Any]:
    """Machine integers where a sum of them cannot overflow, and Python's own numbers otherwise."""
    array = np.array(numbers, dtype=object)
    fits = all(type(number) is int and abs(number) < _SAFE_INTEGER for number in array.flat)
    return array.astype(np.int64) if fits else array


def encode(values: Iterable[Value]) -> tuple[Integers, Cell]:
    codes: dict[Value, int] = {}
    encoded = np.array([codes.setdefault(value, len(codes)) for value in values], dtype=np.intp)
    return encoded, tuple(codes)


def column_of(numbers: NDArray[Any]) -> Column:
    if numbers.dtype == object:
        codes, values = encode(int(number) if number.denominator == 1 else number for number in numbers.flat)
        return Column(codes.reshape(numbers.shape), values)
    distinct, codes = _distinct(numbers - (low := numbers.min()), numbers.max() - low)
    return Column(codes, tuple((distinct + low).tolist()))


def combine(columns: Sequence[Column], shape: tuple[int, ...], function: Callable[..., Value]) -> Column:
    """`function` of the columns' values at every position, called once for each combination that occurs."""
    joint, combinations = joint_codes(columns, shape)
    spend(2e-6 * len(combinations))
    codes, values = encode(function(*combination) for combination in combinations)
    return Column(codes[joint], values)


def joint_codes(columns: Sequence[Column], shape: tuple[int, ...]) -> tuple[Integers, list[Cell]]:
    """Each position's index into the list of the combinations of values that occur, and that list."""
    joint = np.zeros(shape, dtype=np.intp)
    combinations: list[Cell] = [()]
    for column in columns:
        width = len(column.values)
        distinct, joint = _distinct(joint * width + column.codes, len(combinations) * width)
        combinations = [(*combinations[code // width], column.values[code % width]) for code in distinct.tolist()]
    return joint, combinations


def either(condition: Column, then: Column, otherwise: Column) -> Column:
    codes, values = encode([*then.values, *otherwise.values])
    holds = np.array(list(map(bool, condition.values)))[condition.codes]
    return Column(codes[np.where(holds, then.codes, len(then.values) + otherwise.codes)], values)


def _distinct(numbers: Integers, bound: int) -> tuple[Integers, Integers]:
    """`np.unique` with its inverse, of numbers from 0 up to the bound. Counting is quicker than sorting."""
    if bound > _DENSE_CODES:
        return np.unique(numbers, return_inverse=True)
    occurs = np.bincount(numbers.ravel()) > 0
    return occurs.nonzero()[0], occurs.cumsum()[numbers] - 1
