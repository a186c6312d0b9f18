"""Writing a learned machine as a scan and its output, with a formula for each table that has one."""

import math
from collections import Counter
from collections.abc import Mapping

import numpy as np

from tprog.program import POSITIONS, Copy, Expression, Map, Operation, Relation, Scan, Value, Variable
from tprog.program.expressions import expression_size, table_of
from tprog.program.states import STATE, Cell
from tprog.search.language.terms import Template
from tprog.search.solvers.machines.prefix_tree import NONE, Numbers, PrefixTree
from tprog.simplify.formulas import simplest_formula

OPERATION_BITS = 12.0  # for each operation of a machine, as for a head
FORMULA_PART_BITS = 3.0  # for each variable, number and operator in its formulas


def machine_template(moves: Numbers, tree: PrefixTree, *, on_moves: bool, backward: bool) -> Template:
    """Only what the examples show is written. States are numbered as a search by breadth finds them."""
    states = _states_of(moves, tree)
    before, has_label = states[tree.parents[1:]], tree.labels[1:] != NONE
    seen = set(zip(before.tolist(), tree.symbols[1:].tolist()))
    order = [0]
    for state in order:
        reached = (int(moves[state, symbol]) for symbol in range(len(tree.cells)) if (state, symbol) in seen)
        order += [after for after in dict.fromkeys(reached) if after not in order]
    names: dict[int, Value] = {state: number for number, state in enumerate(order)}
    labelled = np.array([before if on_moves else states[1:], tree.symbols[1:] * on_moves, tree.labels[1:]])
    votes = Counter(map(tuple, labelled[:, has_label].T.tolist())).most_common()
    answers = sorted({answer[:2]: answer for answer, _ in reversed(votes)}.values())
    is_own_answer = not on_moves and len({label for _, _, label in answers}) == len(order)
    if is_own_answer:
        names = {state: tree.answers[label] for state, _, label in answers}

    inputs = [Variable(Template.argument(number)) for number in range(len(tree.cells[0]))]
    steps = {(names[state], *tree.cells[symbol]): names[int(moves[state, symbol])] for state, symbol in sorted(seen)}
    transition, bits = _rule([STATE, *inputs], steps)
    operations: list[Operation] = [Scan("state", (transition,), (names[0],), backward)]
    if on_moves:
        operations.append(Copy("before", Relation(POSITIONS, POSITIONS, offset=1 if backward else -1), "state"))
    if not is_own_answer:
        cells = {
            (names[state], *tree.cells[symbol] * on_moves): tree.answers[label] for state, symbol, label in answers
        }
        answer, answer_bits = _rule([Variable(operations[-1].name), *inputs * on_moves], cells)
        operations, bits = [*operations, Map("answer", answer)], bits + answer_bits
    return Template(tuple(operations), bits + OPERATION_BITS * len(operations))


def _states_of(moves: Numbers, tree: PrefixTree) -> Numbers:
    """The state at each term. Parents come first, so it is filled in a level at a time."""
    states, done = np.zeros(len(tree.parents), dtype=np.int32), 1
    deepest_parent = np.maximum.accumulate(tree.parents)
    while done < len(states):
        level = slice(done, done := int(np.searchsorted(deepest_parent, done)))
        states[level] = moves[states[tree.parents[level]], tree.symbols[level]]
    return states


def _rule(keys: list[Variable], cells: Mapping[Cell, Value]) -> tuple[Expression, float]:
    """A formula or a table, whichever takes fewer bits, and those."""
    table_bits = len(cells) * math.log2(max(2, len(set(cells.values()))))
    formula = simplest_formula([key.name for key in keys], cells, wraps=True)
    if formula is not None and (bits := FORMULA_PART_BITS * expression_size(formula)) < table_bits + 20:
        return formula, min(bits, table_bits)
    return table_of(keys, cells), table_bits
