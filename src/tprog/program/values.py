"""What a variable can hold at a position: a symbol, a number, or one of three marks; and how each is spelled."""

import enum
import math
import re
import sys
import unicodedata
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from numbers import Integral, Number
from typing import Any

from tprog.errors import TprogError


class Mark(enum.Enum):
    """A value that no token can spell. It is false, unordered, and turns arithmetic into `BLANK`."""

    START = "<s>"
    END = "</s>"
    BLANK = "<blank>"

    def __repr__(self) -> str:
        return self.name

    def __bool__(self) -> bool:
        return False


START, END, BLANK = Mark

Value = str | int | Fraction | Mark
Token = str | int
Cell = tuple[Value, ...]
"""One value for each of several variables, such as the keys of a table."""
SortKey = tuple[Any, ...]

INTEGER_PATTERN = "0|-?[1-9][0-9]{0,17}"
_INTEGER = re.compile(INTEGER_PATTERN)
NUMERAL_PATTERN = r"(?=.{1,4000}$)[+-]?([0-9]+/0*[1-9][0-9]*|([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?)"
_NUMERAL = re.compile(NUMERAL_PATTERN)
_FLOAT_DENOMINATOR = 10**6


def token_of(item: Any) -> str:
    """A string, boolean or number from Python, JSON or NumPy, as a token: `a`, `true`, `12`, `9.0` or `1/3`."""
    item = item.tolist() if hasattr(item, "tolist") else item
    if not isinstance(item, str | Number):
        raise TprogError(f"{item!r:.60} is not a token. Use strings or numbers, in one flat list.")
    return str(item).lower() if isinstance(item, bool) else str(item)


def number_of(real: float) -> int | Fraction:
    """The simple fraction that a finite float stands for."""
    exact = Fraction(real)
    near = exact.limit_denominator(_FLOAT_DENOMINATOR)
    number = near if math.isclose(near, exact, rel_tol=1e-6) else exact
    return int(number) if number.denominator == 1 else number


@lru_cache(maxsize=1 << 16)
def meaning_of(token: str | None) -> str | None:
    """What outputs are compared by: `True` is `true`, `1.0` is `1`, and `0.5` is `1/2`. No float is written `1.10`."""
    if token in ("True", "False", "TRUE", "FALSE"):
        return token.lower()
    with suppress(ValueError, OverflowError):
        if token is not None and str(float(token)) == token:
            return str(number_of(float(token)))
    return token


def value_of(token: object) -> Token:
    """A token as programs see it: `"12"` and `12` are the integer, `"007"` and `"+1"` stay symbols."""
    if type(token) is int and abs(token) < 10**18:
        return token
    if not isinstance(token, str) and (not isinstance(token, Integral) or isinstance(token, bool)):
        raise TprogError(f"The token {token!r} is neither a string nor an integer. Pass it as a string.")
    return _value_spelled(str(token))


@lru_cache(maxsize=1 << 16)
def _value_spelled(text: str) -> Token:
    return int(text) if _INTEGER.fullmatch(text) else text


class TooManyDigits(TprogError):
    """A number is too long to be a token."""


def spell(value: Value) -> str | None:
    """A value as an output token. Marks have no spelling: they are the blanks that `run` drops."""
    try:
        return None if isinstance(value, Mark) else str(value)
    except ValueError as error:
        raise TooManyDigits(
            f"An output has over {sys.get_int_max_str_digits():,} digits, which Python does not write. "
            "Use a shorter input, or keep the number small with `%`."
        ) from error


def is_number(value: Value) -> bool:
    return isinstance(value, int | Fraction)


def is_numeral(value: Value) -> bool:
    """Whether it is a symbol that spells a number, as `9.5`, `07`, `+5`, `1e3`, `1/3` and any of 19 digits do."""
    return isinstance(value, str) and _NUMERAL.fullmatch(value) is not None


def is_word(value: Value) -> bool:
    return isinstance(value, str) and not is_numeral(value)


@lru_cache(maxsize=1 << 16)
def by_value(value: Value) -> SortKey:
    """Marks, then numbers and numerals by their value, then words as text. Expressions compare by this."""
    if isinstance(value, Mark):
        return 0, list(Mark).index(value)
    return (2, value) if is_word(value) else (1, Fraction(value) if isinstance(value, str) else value)


def sort_key(value: Value) -> SortKey:
    """`by_value`, with `9` before `9.0`. Heads order by this, so that no two tokens share a rank."""
    return (1, value, "") if type(value) is int else (*by_value(value), value if isinstance(value, str) else "")


def as_text(value: Value) -> Value:
    """A numeral as a word that is ordered as its text is, and such a word as the numeral again."""
    if isinstance(value, str) and is_numeral(numeral := value.removesuffix("\0")):
        return numeral + "\0" * (numeral == value)
    return value


def as_number(value: Value) -> Value:
    """A whole number as it is, and `BLANK` for anything else."""
    return value if getattr(value, "denominator", None) == 1 else BLANK


def upper(value: Value) -> Value:
    """A symbol in upper case. It stays one token, even if it gets longer. Numbers and marks stay as they are."""
    return value.upper() if isinstance(value, str) else value


def lower(value: Value) -> Value:
    return value.lower() if isinstance(value, str) else value


CHAR_CLASSES = ("digit", "upper", "lower", "letter", "space", "punctuation", "other")


def char_class(value: Value) -> Value:
    """By its first character: digit, upper, lower, letter (one without case), space, punctuation or other."""
    if not isinstance(value, str):
        return BLANK if isinstance(value, Mark) else "digit"
    category = unicodedata.category(value[:1] or chr(0))
    narrow = {"Nd": "digit", "Lu": "upper", "Lt": "upper", "Ll": "lower", "So": "other"}
    broad = {"L": "letter", "M": "letter", "P": "punctuation", "S": "punctuation"}
    return "space" if value[:1].isspace() else narrow.get(category) or broad.get(category[0], "other")


SPELLING_FUNCTIONS: Any = {each.__name__: each for each in (as_text, as_number, upper, lower, char_class)}
"""Functions of one value. Emitted programs carry their source."""
