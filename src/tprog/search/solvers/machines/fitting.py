"""From what a machine reads and what it must answer to the machines that do so, whichever terms those come from."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tprog.search.codes import UNSCORED, Codebook, Codes
from tprog.search.compression import beyond_doubt
from tprog.search.cost import surprise
from tprog.search.examples.lists import Lists
from tprog.search.language.leaves import filled
from tprog.search.language.summaries import LAST
from tprog.search.language.terms import Template, Term, applied, type_of_codes
from tprog.search.solvers.machines.folds import fitted_folds
from tprog.search.solvers.machines.merging import merged_moves
from tprog.search.solvers.machines.prefix_tree import Numbers, PrefixTree
from tprog.search.solvers.machines.templates import machine_template
from tprog.search.term_types import SINGLE

_MOST_SYMBOLS = 200  # combinations of the inputs' values
_FOLDED = 1000  # examples on which folds are tried
_NOISE = 0.08  # the share of the labels that may be wrong, where any may
_PENALTIES = (25, 8)  # in labels that agree, of one that does not: for a few wrong labels, and for more


class Machines(NamedTuple):
    """Which to look for."""

    most_states: int
    fold_sizes: Sequence[int] = ()  # the numbers of states of the folds to try
    bears_noise: bool = False


def scans_giving(
    goal: Lists, lists: Mapping[Term, Lists], codebook: Codebook, sought: Machines, *, backward: bool = False
) -> Iterator[Term]:
    """Scans of lists that are as long as the goal, or for a single value the last states of scans of any lists."""
    values, is_single = [value.only(goal.active) for value in lists.values()], goal.is_single
    wanted = goal.at_ends_of(values[0]) if is_single else goal
    if any((value.lengths != wanted.lengths).any() for value in values):
        return
    type = type_of_codes(np.unique(goal.items[goal.items != UNSCORED]).tolist())
    for template in _machines([value.padded() for value in values], wanted.padded(), codebook, sought, backward):
        scan = filled(template, type, *lists)
        yield applied(LAST, SINGLE + type, scan) if is_single else scan


def _machines(
    inputs: Sequence[Codes], target: Codes, codebook: Codebook, sought: Machines, backward: bool
) -> Iterator[Template]:
    """The shortest first, for arrays of [position, example]. None has more states than the labels can vouch for."""
    scored, noise = target > UNSCORED, _NOISE * sought.bears_noise
    tree = PrefixTree.of(inputs, target, codebook, backward=backward, noise=noise) if scored.any() else None
    if tree is None:
        return
    # Labels that go by position alone must repeat, or any machine that counts the positions would give them.
    if (target == target.max(axis=1, keepdims=True))[scored].all():
        period = len(target) // 2
        sought = Machines(min(sought.most_states, period), [size for size in sought.fold_sizes if size <= period])
    if len(inputs) == 1 and not backward:
        yield from fitted_folds(inputs[0][:, :_FOLDED], target[:, :_FOLDED], sought.fold_sizes, codebook, noise)
    explained, symbols = float(surprise(target[scored]).sum()), len(tree.cells)
    sizes = range(2, sought.most_states + 1) if symbols <= _MOST_SYMBOLS else ()
    if not (most := max((n for n in sizes if beyond_doubt(n * symbols * math.log2(n)) < explained), default=0)):
        return
    is_sparse = scored.sum(axis=0).max() == 1
    ways = [(False, considered) for considered in (1, 4, 64)] if is_sparse else [(False, 1), (True, 1)]
    found: list[tuple[Numbers, bool]] = []
    for (on_moves, considered), penalty in itertools.product(ways, _PENALTIES if noise else [0]):
        moves = merged_moves(tree, most, considered, penalty, on_moves=on_moves)
        if moves is not None and len(moves) > 1 and not any(np.array_equal(moves, other) for other, _ in found):
            found.append((moves, on_moves))
    templates = (machine_template(moves, tree, on_moves=on_moves, backward=backward) for moves, on_moves in found)
    yield from sorted(templates, key=lambda template: template.bits)
