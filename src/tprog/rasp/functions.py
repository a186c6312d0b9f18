"""Calling a user's Python function on RASP's values, among which `1` and `"1"` are one token."""

import contextlib
import itertools
from collections.abc import Callable, Sequence
from typing import Any

_FAILED = object()


class _Numeral(int):
    """An integer that also equals its spelling, and is found under that in a set or a dictionary."""

    was_hashed = met_spelling = False

    def __eq__(self, other: object) -> bool:
        is_spelling = isinstance(other, str) and other == str(self)
        self.met_spelling |= is_spelling
        return is_spelling or (not isinstance(other, str) and int(self) == other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        self.was_hashed = True
        return hash(str(self))


def result_of(function: Callable[..., object], values: Sequence[object]) -> object:
    """An integer is given as its spelling where the function compares it with that, or can only take text."""
    integers = [place for place, value in enumerate(values) if type(value) is int]
    subsets = [some for size in range(len(integers)) for some in itertools.combinations(integers, size + 1)]

    def with_type(kind: type, places: Sequence[int]) -> list[Any]:
        return [kind(value) if place in places else value for place, value in enumerate(values)]

    for places in reversed(subsets):
        given = with_type(_Numeral, places)
        try:
            result = function(*given)
        except Exception:
            result = _FAILED
        if all(given[place].met_spelling for place in places):
            return function(*with_type(str, places)) if result is _FAILED else result
        if places == subsets[-1] and not any(given[place].met_spelling or given[place].was_hashed for place in places):
            break
    try:
        return function(*values)
    except (TypeError, AttributeError):
        for places in subsets:
            with contextlib.suppress(TypeError, AttributeError):
                return function(*with_type(str, places))
        raise
