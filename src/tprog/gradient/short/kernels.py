# mypy: ignore-errors
"""The slots and the output of the short model, as `model.py` defines them, for one example and a model in each lane.

A variable is a matrix of [position, code]. It takes one row of the workspace, and so does every other matrix.
"""

from typing import Any, NamedTuple

from tprog.gradient.cpu.autodiff import differentiable, recomputed
from tprog.gradient.cpu.lanes import Lanes, filled, inlined
from tprog.gradient.cpu.matrices import flipped, shaped
from tprog.gradient.cpu.operations import clear, multiply, parameter
from tprog.gradient.short.blueprint import (
    APART,
    EQUAL,
    HOLDS,
    LESS,
    MORE,
    ONE_LESS,
    ONE_MORE,
    SAME,
    SEES,
    TABLE_COLUMNS,
    TIE,
    Kind,
    bucket_of,
)

OWN_ROWS = 11  # that a slot or the output keeps for the backward pass

_COUNT, _NEAREST, _GREATEST, _LEAST, _COMPARISON, _DIFFERENCE = map(int, Kind)
_BLANK = 0  # its code
_bucket = inlined(bucket_of)


class Pass(NamedTuple):
    """What all slots share in one pass."""

    weights: Any  # with probabilities in place of logits
    stream: Any  # a row for each variable
    falsity: Any  # [variable, position]: the chance that it is a mark or 0
    scratch: Any
    size: int  # positions
    codes: int
    zero: int  # as in `Domain`
    first_ordered: int
    causal: bool


@inlined
def variable_in(rows, row, at):
    return shaped(rows, row, at.size, at.codes)


@differentiable
def _mix(out, choice, table):
    """The mixture of a constant table's rows."""
    for column in range(table.shape[1]):
        total: Lanes = filled(0)
        for row in range(len(table)):
            entry = table[row, column]
            total += choice[0, row] * entry
        out[0, column] = total


@differentiable
def _wanted(out, query, cases, at):
    """The chance that a key with each code is in the relation, ties apart. `cases` has the chance that each holds."""
    apart: Lanes = cases[0, APART]
    same: Lanes = cases[0, SAME] - apart
    less: Lanes = cases[0, LESS] - apart
    equal: Lanes = cases[0, EQUAL] - cases[0, LESS]
    more: Lanes = cases[0, MORE] - cases[0, LESS]
    one_less: Lanes = cases[0, ONE_LESS] - cases[0, LESS]
    one_more: Lanes = cases[0, ONE_MORE] - cases[0, MORE]
    bounds = at.first_ordered, at.zero, at.codes  # of the symbols and of the numbers, which each have an order
    for i in range(at.size):
        for code in range(at.first_ordered):
            out[i, code] = apart + same * query[i, code]
        for part in range(2):
            total: Lanes = apart
            for code in range(bounds[part], bounds[part + 1]):
                total += less * query[i, code]
            for code in range(bounds[part], bounds[part + 1]):
                out[i, code] = total + equal * query[i, code]
                total += more * query[i, code]
        for code in range(at.zero + 1, at.codes):
            out[i, code - 1] += one_less * query[i, code]
            out[i, code] += one_more * query[i, code - 1]


@recomputed
def _count(out, match, i, counts):
    """counts[j, 1 + c] is the chance that c of the keys up to j match query i."""
    size = match.width
    counts[0, 1] = 1
    for j in range(1, size):
        chance: Lanes = match[i, j]
        counts[j - 1, 0] = 0
        counts[j - 1, j + 1] = 0
        for c in range(1, j + 2):
            counts[j, c] = counts[j - 1, c] * (1 - chance) + counts[j - 1, c - 1] * chance
    for c in range(size):
        out[i, c] = counts[size - 1, c + 1]


@inlined
def _key_at(rank, i, size):
    """The key that query i tries at this rank: i - 1, i + 1, i - 2, …, and i itself last."""
    return i if rank == 2 * size else i + (rank // 2 + 1) * (2 * (rank % 2) - 1)


@differentiable
def _nearest(attention, match, unmatched):
    """unmatched[i, rank] is the chance that query i has matched no key of a lower rank. Position 0 gets the rest."""
    size = match.width
    for i in range(size):
        unmatched[i, 0] = 1
        for rank in range(2 * size + 1):
            j = _key_at(rank, i, size)
            if 0 < j < size:
                attention[i, j] = unmatched[i, rank] * match[i, j]
                unmatched[i, rank + 1] = unmatched[i, rank] - attention[i, j]
            else:
                unmatched[i, rank + 1] = unmatched[i, rank]
        attention[i, 0] = unmatched[i, 2 * size + 1]


@recomputed
def _best_rank(out, match, i, reaches, none):
    """none[1 + rank, j] is the chance that no key up to j matches query i and reaches that rank."""
    last = match.width - 1
    none[0, last] = 1
    for rank in range(out.height):
        none[rank + 1, 0] = 1
        for j in range(1, match.width):
            none[rank + 1, j] = none[rank + 1, j - 1] * (1 - match[i, j] * reaches[rank, j])
        out[rank, i] = none[rank, last] - none[rank + 1, last]


@differentiable
def _extreme(out, match, value, is_greatest, reaches, at):
    """reaches[rank, j] is the chance that the value at j is of this rank or a better one."""
    ordered, values = out.T[at.first_ordered :], value.T[at.first_ordered :]
    ranked, ranks = (flipped(ordered), flipped(values)) if is_greatest else (ordered, values)
    for j in range(at.size):
        total: Lanes = filled(0)
        for rank in range(ranks.height):
            total += ranks[rank, j]
            reaches[rank, j] = total
    for i in range(at.size):
        _best_rank(ranked, match, i, reaches, at.scratch)


@differentiable
def _blank_otherwise(out, first):
    """`BLANK` gets the chance that the codes from this one on leave."""
    for i in range(out.height):
        rest: Lanes = filled(1)
        for code in range(first, out.width):
            rest += 0 - out[i, code]
        out[i, _BLANK] = rest


@differentiable
def _difference(out, query, key, at):
    for i in range(at.size):
        for a in range(at.zero, at.codes):
            chance: Lanes = query[i, a]
            for b in range(at.zero, at.codes):
                out[i, at.zero + max(a - b, 0)] += chance * key[i, b]


@differentiable
def _holds(holds, own, relation, at):
    """[query, key]: the chance that the relation holds."""
    query, key, wanted, cases = variable_in(own, 0, at), variable_in(own, 1, at), variable_in(own, 3, at), own[4:]
    equal = shaped(own, 5, at.size, at.size)
    _mix(cases, relation, HOLDS)
    _wanted(wanted, query, cases, at)
    multiply(holds, wanted, key.T, False)
    multiply(equal, query, key.T, False)
    tie: Lanes = cases[0, TIE]
    for i in range(at.size):
        for j in range(i + 1):
            holds[i, j] += tie * equal[i, j]


@differentiable
def _match(match, holds, mask, keep, scratch, at):
    """`holds`, at the keys that the mask and the filter let through."""
    sides, kept = scratch, scratch.T[len(SEES[0]) :].T
    _mix(sides, mask, SEES)
    for j in range(1, at.size):
        passes: Lanes = keep[0, 0]
        for v in range(keep.width // 2):
            passes += keep[0, 2 * v + 1] + (keep[0, 2 * v + 2] - keep[0, 2 * v + 1]) * at.falsity[v, j]
        kept[0, j] = passes
        for i in range(at.size):
            match[i, j] = holds[i, j] * sides[0, (j >= i) + (j > i)] * kept[0, j] * (j <= i or not at.causal)


@differentiable
def slot(number, kind, own, places, at):
    """Writes the variable of that number. Its parameters are the choices of kind, reads, relation, mask and filter."""
    out, weights, size = variable_in(at.stream, number, at), at.weights, at.size
    holds, match = shaped(own, 6, size, size), shaped(own, 7, size, size)
    count = 3 if _NEAREST <= kind <= _LEAST else 2
    multiply(own[:count], parameter(weights, places, 1)[:count], at.stream[:number], False)
    if kind != _DIFFERENCE:
        _holds(holds, own, parameter(weights, places, 2), at)
    if kind < _COMPARISON:
        _match(match, holds, parameter(weights, places, 3), parameter(weights, places, 4), own[8:], at)
    clear(out)
    if kind == _COUNT:
        for i in range(size):
            _count(out[:, at.zero :], match, i, at.scratch)
    elif kind == _NEAREST:
        attention = shaped(own, 9, size, size)
        _nearest(attention, match, shaped(own, 10, size, 2 * size + 2))
        multiply(out, attention, variable_in(own, 2, at), True)
    elif kind == _COMPARISON:
        for i in range(size):
            out[i, at.zero] = 1 - holds[i, i]
            out[i, at.zero + 1] = holds[i, i]
    elif kind == _DIFFERENCE:
        _difference(out, variable_in(own, 0, at), variable_in(own, 1, at), at)
        _blank_otherwise(out, at.zero)
    else:
        _extreme(out, match, variable_in(own, 2, at), kind == _GREATEST, variable_in(own, 9, at).T, at)
        _blank_otherwise(out, at.first_ordered)


@differentiable
def output_table(out, own, places, at):
    """[position, code or constant]. Its parameters are the choices of its two keys, and of each cell's option."""
    table, last = parameter(at.weights, places, 1), variable_in(at.stream, at.stream.height - 1, at)
    shape = table.height // TABLE_COLUMNS, TABLE_COLUMNS
    cells, options = shaped(own, 4, at.size, table.height), shaped(own, 5, at.size, table.width)
    multiply(own[:2], parameter(at.weights, places, 0), at.stream, False)
    for side in range(2):
        key, buckets = variable_in(own, side, at), shaped(own, 2 + side, at.size, shape[side])
        clear(buckets)
        for i in range(at.size):
            for code in range(at.codes):
                buckets[i, _bucket(code, buckets.width, at.zero)] += key[i, code]
    for i in range(at.size):
        for cell in range(table.height):
            row, column = divmod(cell, TABLE_COLUMNS)
            cells[i, cell] = own[2, i * shape[0] + row] * own[3, i * TABLE_COLUMNS + column]
    multiply(options, cells, table, False)
    for i in range(at.size):
        for code in range(at.codes):
            out[i, code] = options[i, 0] * last[i, code]
        for option in range(1, table.width):
            out[i, at.codes + option - 1] = options[i, option]
