"""The operators on one token: its class, its case, and its value as a number. They hold for tokens of any script."""

from functools import partial, reduce

from tprog.program import Constant, Expression, call
from tprog.search.language.arithmetic import itemwise
from tprog.search.language.counts import for_each_packed
from tprog.search.language.draft import POSITION, choose, minus
from tprog.search.language.writer import Writer, Written

_LETTERS = ("lower", "upper", "letter")


def is_among(classes: tuple[str, ...], token: Expression) -> Expression:
    return reduce(partial(call, "or"), (call("==", call("char_class", token), Constant(name)) for name in classes))


def _title(w: Writer, x: Written) -> Expression:
    """In upper case where no letter comes just before, and elsewhere in lower case."""
    follows_letter = is_among(_LETTERS, w.at_or_missing(x, minus(POSITION, 1)))
    return choose(follows_letter, call("lower", x.value), call("upper", x.value))


IS_DIGIT = itemwise("is_digit", {"T>F": 2}, partial(is_among, ("digit",)))
IS_LETTER = itemwise("is_letter", {"T>F": 2}, partial(is_among, _LETTERS))
IS_UPPER = itemwise("is_upper", {"T>F": 3}, partial(is_among, ("upper",)))
IS_LOWER = itemwise("is_lower", {"T>F": 3}, partial(is_among, ("lower",)))
IS_SPACE = itemwise("is_space", {"T>F": 4}, partial(is_among, ("space",)))
IS_PUNCTUATION = itemwise("is_punctuation", {"T>F": 4}, partial(is_among, ("punctuation",)))
IS_ALPHANUMERIC = itemwise("is_alphanumeric", {"T>F": 4}, partial(is_among, (*_LETTERS, "digit")))
UPPER = itemwise("upper", {"T>T": 2}, partial(call, "upper"))
LOWER = itemwise("lower", {"T>T": 2}, partial(call, "lower"))
AS_NUMBER = itemwise("as_number", {"T>N": 3}, partial(call, "as_number"))
TITLE = for_each_packed("title", {}, _title)
