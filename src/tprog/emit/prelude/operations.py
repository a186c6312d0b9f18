"""What the words of the logic mean."""

# mypy: allow-untyped-defs
import bisect
import functools
import itertools
import operator
import re
from fractions import Fraction
from typing import Any

from operator import eq as equal, ge as at_least, gt as greater, le as at_most, lt as less, ne as unequal  # isort: skip

PLACEHOLDER: Any = None
output_classes = _RELATIONS = _NUMERALS = _LAST_SLOT = _INTEGER = _NUMERAL = _sort_key = PLACEHOLDER


# The prelude: what the words above mean. A variable has a value for each position. `tprog evaluate` adds new words.
class Mark:
    """A value that no token can spell. It is false, unordered, and turns arithmetic into BLANK."""

    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = lambda *_: False
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __floordiv__ = __mod__ = __abs__ = lambda *_: BLANK  # type: ignore[has-type]  # fmt: skip


START, END, BLANK = Mark(), Mark(), Mark()
SEES_START = False  # whether a selection may hold position 0
CAUSAL = False  # whether it holds no position after the query's own


def select(keys, queries, predicate, sees_start=SEES_START):
    """Per query, the positions whose key matches, as bits."""
    found: Any = {}
    for i in range(0 if sees_start else 1, len(keys)):
        found[keys[i]] = found.get(keys[i], 0) | 1 << i
    if _RELATIONS and predicate in (unequal, less, at_most, greater, at_least):
        found = sweep(found, set(queries), predicate)
    elif predicate is not equal:
        found = {query: sum(found[key] for key in found if predicate(key, query)) for query in set(queries)}
    if CAUSAL:
        return [found.get(query, 0) & (2 << i) - 1 for i, query in enumerate(queries)]
    return [found.get(query, 0) for query in queries]


def sweep(found, queries, relation):
    """Each query's matches, from the positions of each key, without trying every pair."""
    if relation is unequal:
        everywhere = sum(found.values())
        return {query: everywhere - found.get(query, 0) for query in queries}
    matches, passed = {}, 0
    for value in in_order({*found, *queries}, reverse=relation(1, 0)):
        matches[value] = passed | found.get(value, 0) if relation(0, 0) else passed
        passed |= found.get(value, 0)
    return matches


def in_order(values, reverse):
    return sorted((value for value in values if not isinstance(value, Mark)), key=_sort_key, reverse=reverse)


def select_all(tokens, sees_start=SEES_START):
    """Every position."""
    if CAUSAL:
        return so_far(tokens, sees_start)
    return [(1 << len(tokens)) - (1 if sees_start else 2)] * len(tokens)


def before(positions, sees_start=SEES_START):
    """The positions before the query's own."""
    return [max(0, (1 << i) - (1 if sees_start else 2)) for i in range(len(positions))]


def so_far(positions, sees_start=SEES_START):
    """The positions up to the query's own."""
    return [(2 << i) - (1 if sees_start else 2) for i in range(len(positions))]


def onward(positions, sees_start=SEES_START):
    """The positions from the query's own to the last."""
    if CAUSAL:
        return [row & 1 << i for i, row in enumerate(so_far(positions, sees_start))]
    return [(1 << len(positions)) - max(1 if sees_start else 2, 1 << i) for i in range(len(positions))]


def after(positions, sees_start=SEES_START):
    """The positions after the query's own."""
    return [row >> i + 1 << i + 1 for i, row in enumerate(select_all(positions, sees_start))]


def where(flags, sees_start=SEES_START):
    """The positions at which a flag holds."""
    flagged = sum(1 << i for i, flag in enumerate(flags) if flag)
    return [row & flagged for row in select_all(flags, sees_start)]


def all_of(*selections):
    """The positions that are in every one of the selections."""
    return functools.reduce(lambda a, b: list(map(operator.and_, a, b)), selections)


def any_of(*selections):
    """The positions that are in at least one of the selections."""
    return functools.reduce(lambda a, b: list(map(operator.or_, a, b)), selections)


def none_of(selection, sees_start=SEES_START):
    """The positions that are not in the selection."""
    return [every & ~row for every, row in zip(select_all(selection, sees_start), selection)]


def select_closest(keys, queries, predicate, sees_start=SEES_START):
    """Per query, the closest matching position."""
    return [closest_to(i, row) for i, row in enumerate(select(keys, queries, predicate, sees_start))]


def closest(*selections):
    """Per query, the closest position that is in every one of the selections."""
    return [closest_to(i, row) for i, row in enumerate(all_of(*selections))]


def closest_to(i, matches):
    """The first of i-1, i+1, i-2, i+2, ..., and i itself, that matches; or else 0."""
    early, late = matches & (1 << i) - 1, matches >> i + 1
    left, right = early.bit_length() - 1, i + (late & -late).bit_length()
    return right if late and (not early or right - i < i - left) else left if early else i if matches else 0


def aggregate(chosen, values):
    """The value at each query's chosen position."""
    return [values[position] for position in chosen]


def count(selection):
    """How many positions each query matches."""
    return [matches.bit_count() for matches in selection]


def aggregate_sum(selection, values):
    """The total of the values at each query's matches. Marks add nothing."""
    having: Any = {}
    for i, value in enumerate(values):
        for part in binary_parts(value) if value else ():
            having[part] = having.get(part, 0) | 1 << i
    totals = [0] * len(selection)
    for part, found in having.items():
        totals = [total + part * (matches & found).bit_count() for total, matches in zip(totals, selection)]
    return totals


@functools.lru_cache
def binary_parts(number):
    """Powers of two that add up to the number: 5 is 1 + 4, and -3/7 is -1/7 - 2/7."""
    size = abs(number.numerator)
    unit = number // size if number.denominator == 1 else number / size
    return [unit * 2**digit for digit in range(size.bit_length()) if size >> digit & 1]


def aggregate_mean(selection, values, default=BLANK):
    """Their exact mean, or the default if there is no match."""
    totals = aggregate_sum(selection, values)
    return [Fraction(total, size) if size else default for total, size in zip(totals, count(selection))]


def aggregate_min(selection, values):
    """The least of the values at each query's matches that is no mark, or BLANK."""
    return first_of(selection, values, in_order(set(values), reverse=False))


def aggregate_max(selection, values):
    """The greatest of the values at each query's matches that is no mark, or BLANK."""
    return first_of(selection, values, in_order(set(values), reverse=True))


def first_of(selection, values, order):
    found = dict.fromkeys(values, 0)
    for i, value in enumerate(values):
        found[value] |= 1 << i
    reached, results = list(itertools.accumulate(map(found.get, order), operator.or_)), [*order, BLANK]
    return [results[bisect.bisect_left(reached, 1, key=matches.__and__)] for matches in selection]


def scan(step, initial, *inputs, backward=False):
    """The state after each position, from the first on or the last back."""
    states = [state := initial] * len(inputs[0])
    for i in range(len(states) - 1, 0, -1) if backward else range(1, len(states)):
        states[i] = state = step(state, *[values[i] for values in inputs])
    return states


def scan_parts(step, initial, *inputs, backward=False):
    """A scan whose state has several parts. It gives the first."""
    states = scan(lambda parts, *values: step(*parts, *values), initial, *inputs, backward=backward)
    return [parts[0] for parts in states]


def divide(a, b):
    return Fraction(a, b) if b and not isinstance(a, Mark) else BLANK


def quotient(a, b):
    return a // b if b else BLANK


def remainder(a, b):
    return a % b if b else BLANK


def join(a, b):
    """Two values spelled as one token."""
    return BLANK if isinstance(a, Mark) or isinstance(b, Mark) else read(spell(a) + spell(b))


def read(text):
    """A token as the program sees it: "12" is the integer, and "007" stays a symbol."""
    if _NUMERALS and is_numeral(text) and not re.fullmatch(_INTEGER, text):
        return Numeral(text)
    return int(text) if re.fullmatch(_INTEGER, text) else text


def spell(value):
    return str(int(value) if isinstance(value, bool) else value)


def is_numeral(value):
    """Whether it spells a number but is no plain integer, as 9.5 and 07 do."""
    return isinstance(value, str) and bool(re.fullmatch(_NUMERAL, value))


def by_value(value):
    """Numbers and numerals are ordered by their value. Other symbols follow, as text."""
    if isinstance(value, Mark):
        return value
    return (0, Fraction(value)) if is_numeral(value) else (isinstance(value, str), value)


def sort_key(value):
    """The same order, with 9 before 9.0."""
    return by_value(value), str(value) if isinstance(value, str) else ""


class Numeral(str):
    """A numeral among the tokens, which Python then compares by its value."""

    __lt__, __le__, __gt__, __ge__ = (
        lambda a, b, holds=holds: holds(by_value(a), by_value(b)) for holds in (less, at_most, greater, at_least)
    )


def by_member(classes):
    return {member: number for number, members in classes.items() for member in members}


def classify(tokens, feature, classes, default):
    """The number of the class that lists this feature of each token."""
    return [token if isinstance(token, Mark) else classes.get(feature(str(token)), default) for token in tokens]


def votes(values, scores):
    """For each position, the score that its value gives to each class."""
    return [scores.get(value) for value in values]


def class_votes(values, scores):
    """The same, from scores that are listed by class."""
    tables = [scores.get(label, {}) for label in output_classes()]
    return [[table.get(value, 0) for table in tables] for value in values]


def slope(values, scores):
    """For each position, its value times the score of each class."""
    return [[value * score for score in scores] if value else None for value in values]


def add_scores(positions, bias, *terms):
    """For each position, the total score of each class."""
    return [list(map(sum, zip(bias, *filter(None, rows)))) for _, *rows in zip(positions, *terms)]


def pool(scores):
    """The totals over all output slots, at every position."""
    return [list(map(sum, zip(*scores[1:_LAST_SLOT]))) or scores[0]] * len(scores)


def best(classes, scores):
    """For each position, the class with the highest score; of equal scores, the first."""
    return [classes[row.index(max(row))] for row in scores]
