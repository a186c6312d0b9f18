"""Reading numerals as one does on paper: one above the other, lined up at one end, with zeros where one is shorter."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tprog.search.core import kernels as k
from tprog.search.core.codes import BLANK, FIRST_SYMBOL, PAD, UNSCORED, Codes, is_number
from tprog.search.core.corpus import Corpus
from tprog.search.core.goals import Goal, Plan
from tprog.search.core.grid import Grid
from tprog.search.core.nodes import POSITION, Node, Table, choose, constant, lookup, make

_ZERO, _ONE = constant(0), constant(1)


@dataclass(frozen=True)
class LinedUp:
    """The input's numerals as variables, and a plan whose goal is the output lined up with them."""

    numerals: tuple[Node, ...]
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
    has_blanks, blanks = corpus.present != _ONE, make(k.TOTAL, make(k.NOT, corpus.present), mode=k.ALL)
    at_right, at_left = [_moved(digit, k.SUB, blanks) if has_blanks else digit], [digit]
    if signs:
        past = make(k.TOTAL, make(k.EQ, corpus.tokens, constant(signs[0])), mode=k.UP_TO)
        first, second = choose(past, _ZERO, digit), choose(past, digit, _ZERO)
        second_start = make(k.ADD, make(k.TOTAL, make(k.NOT, past), mode=k.ALL), _ONE)
        at_left = [first, _moved(second, k.ADD, second_start)]
        second = _moved(second, k.SUB, blanks) if has_blanks else second
        at_right = [_moved(first, k.SUB, make(k.TOTAL, past, mode=k.ALL)), second]
    for numerals, right, mirrored in ((at_right, True, False), (at_left, False, False), (at_right, True, True)):
        plan = Plan([Goal(partial(_padded, right, mirrored))], partial(_trimmed, right, mirrored))
        yield LinedUp(tuple(numerals), plan, right)


def _moved(values: Node, sign: int, distance: Node) -> Node:
    return make(k.FIND, values, POSITION, make(sign, POSITION, distance), mode=k.ALL | k.EQUAL)


def _padded(at_right: bool, mirrored: bool, grid: Grid) -> Codes:
    """The output at one end of the slots, and zeros in the others. A `mirrored` one is written from that end."""
    slots, position = (grid.target != PAD).sum(axis=0), np.arange(grid.size)[:, None]
    source = slots + 1 - position if mirrored else position - (slots - grid.output_lengths) * at_right
    moved = np.take_along_axis(grid.target, source.clip(0, grid.size - 1), axis=0)
    return np.where(grid.target == PAD, PAD, np.where(moved > BLANK, moved, 0)).astype(np.int16)


def _trimmed(at_right: bool, mirrored: bool, solutions: Sequence[Node]) -> Iterable[Node]:
    """Leaves out the zeros at the far end, but writes one for the number zero."""
    digits = solutions[0]
    if mirrored:
        digits = make(k.FIND, digits, POSITION, make(k.TOTAL, _ONE, mode=k.ONWARD), mode=k.ALL | k.EQUAL)
    ends_right = at_right and not mirrored
    begun = make(k.TOTAL, digits, mode=k.UP_TO if ends_right else k.ONWARD)
    is_units = make(k.EQ, POSITION, make(k.TOTAL, _ONE, mode=k.ALL) if ends_right else _ONE)
    yield choose(make(k.OR, begun, is_units), digits, constant(BLANK))
