"""Folds whose step is a short formula of the state and the item. Few examples show one, where a table needs many."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tprog.budget import spend
from tprog.program import Call, Constant, Expression, Map, Operation, Scan, Variable, call
from tprog.program.expressions import table_of
from tprog.program.states import STATE
from tprog.search.codes import BLANK, PAD, UNSCORED, Codebook, Codes, Indices, Mask, commonest, distinct, is_number
from tprog.search.language.leaves import literal_bits
from tprog.search.language.terms import Template
from tprog.search.solvers.machines.templates import FORMULA_PART_BITS, OPERATION_BITS

_ITEM, _ZERO = Variable(Template.argument(0)), Constant(0)
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "%": np.mod, ">": np.greater, "min": np.minimum,
    "max": np.maximum, "if": np.where,
}  # fmt: skip
_MOST_LEVELS, _MOST_THRESHOLDS = 6, 10
_MOST_LABELS = 64
_SECONDS_A_STEP = 1e-8


def computed(formula: Any, values: Mapping[Expression, Any]) -> Any:
    """The formula on arrays."""
    if isinstance(formula, Call):
        return _FUNCTIONS[formula.function](*(computed(argument, values) for argument in formula.arguments))
    return formula.value if isinstance(formula, Constant) else values[formula]


def _linear(factor: Expression, modulus: Expression) -> Expression:
    return call("%", call("+", call("*", factor, STATE), _ITEM), modulus)


def _product(offset: Expression, modulus: Expression) -> Expression:
    return call("%", call("*", STATE, call("+", _ITEM, offset)), modulus)


def _bounded(threshold: Expression, above: Expression, below: Expression, top: Expression) -> Expression:
    moved = call("+", STATE, call("if", call(">", _ITEM, threshold), above, below))
    return call("min", call("max", moved, _ZERO), top)


@dataclass(frozen=True)
class Folds:
    """One step, with each of many rows of constants in it."""

    step: Callable[..., Expression]
    initial: int
    constants: list[tuple[int, ...]]

    def states(self, items: Codes, wanted: Mask) -> Indices:
        """[fold, wanted cell], for items that are [position, example]."""
        columns = np.array(self.constants, dtype=np.int32).T[:, :, None]
        values: dict[Expression, Any] = {Variable(str(number)): column for number, column in enumerate(columns)}
        formula, states = self.step(*values), []
        state = np.full((len(self.constants), items.shape[1]), self.initial, dtype=np.int32)
        for row, is_wanted in zip(items[1:], wanted[1:]):
            state = computed(formula, {**values, STATE: state, _ITEM: row})
            states.append(state[:, is_wanted])
        spend(_SECONDS_A_STEP * state.size * len(items))
        return np.hstack(states)

    def template(self, index: int, *after: Operation) -> Template:
        step = self.step(*map(Constant, self.constants[index]))
        size = OPERATION_BITS + sum(map(literal_bits, self.constants[index]))
        size += sum(OPERATION_BITS + FORMULA_PART_BITS * (operation.size - 1) for operation in after)
        return Template((Scan("state", (step,), (self.initial,)), *after), size)


def folds_of(sizes: Sequence[int], items: Codes) -> list[Folds]:
    """Those that have one of these numbers of states, and suit these items."""
    thresholds = sorted(commonest(items[items > BLANK], _MOST_THRESHOLDS))[:-1]
    tops = [size - 1 for size in sizes if 2 < size <= _MOST_LEVELS]
    every = [
        Folds(_linear, 0, [(factor, size) for size in sizes for factor in range(1, size)]),
        Folds(_product, 1, [(offset, size) for size in sizes for offset in (0, 1)]),
        Folds(_bounded, 0, [(limit, up, -up, top) for top in tops for limit in thresholds for up in (1, -1)]),
    ]
    return [folds for folds in every if folds.constants]


def fitted_folds(
    items: Codes, target: Codes, sizes: Sequence[int], codebook: Codebook, noise: float
) -> Iterator[Template]:
    """Of each step, the fold whose states best give the labels, if it gets at most the share `noise` of them wrong."""
    is_scored = target > UNSCORED
    labels, label, counts = distinct(target[is_scored])
    if not 1 < len(labels) <= _MOST_LABELS or not sizes or not is_number(items[1:][items[1:] != PAD]).all():
        return
    for folds in folds_of(sizes, items):
        states = folds.states(items, is_scored)
        shape = len(states), max(sizes), len(labels)
        cells = np.ravel_multi_index((np.arange(len(states))[:, None], states, label), shape)
        votes = np.bincount(cells.ravel(), minlength=math.prod(shape)).reshape(shape)
        errors = len(label) - votes.max(axis=2).sum(axis=1)
        best = int((errors * math.log2(len(label)) + votes.any(axis=2).sum(axis=1)).argmin())
        if errors[best] <= noise * len(label) and 2 * errors[best] < len(label) - counts.max():
            answers = {
                (state,): codebook.value(int(labels[row.argmax()]))
                for state, row in enumerate(votes[best])
                if row.any()
            }
            is_own_answer = all((answer,) == state for state, answer in answers.items())
            yield folds.template(best, *[Map("answer", table_of([Variable("state")], answers))] * (not is_own_answer))
