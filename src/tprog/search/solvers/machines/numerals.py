"""Reading numerals as one does on paper: one above the other, lined up at one end, with zeros where one is shorter."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tprog.search.codes import BLANK, FIRST_SYMBOL, PAD, UNSCORED, Codes, is_number
from tprog.search.examples.corpus import Corpus
from tprog.search.examples.grid import Grid
from tprog.search.goals import Goal, Plan
from tprog.search.kernels import columns as k
from tprog.search.language.arithmetic import ADD, EQUAL, NOT, OR, SUBTRACT
from tprog.search.language.columns import POSITION_COLUMN, constant, fetch, lookup, make, total, where
from tprog.search.language.terms import Operator, Table, Term

_ZERO, _ONE = constant(0), constant(1)


@dataclass(frozen=True)
class LinedUp:
    """The input's numerals as variables, and a plan whose goal is the output lined up with them."""

    numerals: tuple[Term, ...]
    plan: Plan
    at_right: bool


def ways_to_line_up(corpus: Corpus) -> Iterator[LinedUp]:
    """For an output of digits. The input is one numeral, or two on either side of a token that every input has once."""
    pool, wanted = corpus.pool, corpus.pool.target
    digits = [code for code in corpus.common_tokens if code < FIRST_SYMBOL]
    if corpus.labelled or corpus.layout.causal or (wanted == UNSCORED).any() or not digits:
        return
    if not is_number(wanted[wanted > BLANK]).all():
        return
    digit = lookup((corpus.tokens,), Table(tuple(((code,), code) for code in sorted(digits) if code), 0, 8.0))
    signs = [code for code in corpus.common_tokens if ((pool.tokens == code).sum(axis=0) == 1).all()]
    has_blanks, blanks = corpus.present != _ONE, total(make(NOT, corpus.present))
    at_right, at_left = [_moved(digit, SUBTRACT, blanks) if has_blanks else digit], [digit]
    if signs:
        past = total(make(EQUAL, corpus.tokens, constant(signs[0])), k.UP_TO)
        first, second = where(past, _ZERO, digit), where(past, digit, _ZERO)
        second_start = make(ADD, total(make(NOT, past)), _ONE)
        at_left = [first, _moved(second, ADD, second_start)]
        second = _moved(second, SUBTRACT, blanks) if has_blanks else second
        at_right = [_moved(first, SUBTRACT, total(past)), second]
    for numerals, right, mirrored in ((at_right, True, False), (at_left, False, False), (at_right, True, True)):
        plan = Plan([Goal(partial(_padded, right, mirrored))], partial(_trimmed, right, mirrored))
        yield LinedUp(tuple(numerals), plan, right)


def _moved(values: Term, sign: Operator, distance: Term) -> Term:
    return fetch(values, POSITION_COLUMN, make(sign, POSITION_COLUMN, distance))


def _padded(at_right: bool, mirrored: bool, grid: Grid) -> Codes:
    """The output at one end of the slots, and zeros in the others. A `mirrored` one is written from that end."""
    slots, position = (grid.target != PAD).sum(axis=0), np.arange(grid.size)[:, None]
    source = slots + 1 - position if mirrored else position - (slots - grid.output_lengths) * at_right
    moved = np.take_along_axis(grid.target, source.clip(0, grid.size - 1), axis=0)
    return np.where(grid.target == PAD, PAD, np.where(moved > BLANK, moved, 0)).astype(np.int16)


def _trimmed(at_right: bool, mirrored: bool, solutions: Sequence[Term]) -> Iterable[Term]:
    """Leaves out the zeros at the far end, but writes one for the number zero."""
    digits = solutions[0]
    if mirrored:
        digits = fetch(digits, POSITION_COLUMN, total(_ONE, k.ONWARD))
    ends_right = at_right and not mirrored
    begun = total(digits, k.UP_TO if ends_right else k.ONWARD)
    is_units = make(EQUAL, POSITION_COLUMN, total(_ONE) if ends_right else _ONE)
    yield where(make(OR, begun, is_units), digits, constant(BLANK))
