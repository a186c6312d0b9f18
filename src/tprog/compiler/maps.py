"""Position-wise expressions as MLPs: sums and comparisons on one axis, everything else as a table."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, assert_never

import numpy as np

from tprog.compiler.circuit import ONE, Affine, Circuit, Neuron, too_large, total
from tprog.compiler.signals import (
    MAX_STATES,
    Encoding,
    ScalarEncoding,
    Signal,
    by_encoding,
    check_width,
    common_denominator,
    constant,
    join,
)
from tprog.program import Call, Constant, Expression, Lookup, Mark, Variable
from tprog.program.expressions import (
    COMPARISONS,
    FUNCTIONS,
    ORDERS,
    Function,
    children,
    evaluate,
    variables_in,
    with_children,
)
from tprog.program.values import by_value, sort_key

_FUSED_CELLS = 256  # a nested expression this small is one table, which saves a layer for each level
_TABLED_EXTREMES = 10_000
_LINEAR_CELLS = 8_000_000
_LINEAR_RANGE = 1 << 18


def compile_expression(circuit: Circuit, name: str, expression: Expression, signals: Mapping[str, Signal]) -> Signal:
    """The signal of an expression. A *leaf* is a part that reads one encoding at most, and so needs no neuron."""
    numbers = itertools.count(1)

    def is_leaf(part: Expression) -> bool:
        return len({signals[v].encoding for v in variables_in(part) if not signals[v].is_constant}) <= 1

    def with_leaves(part: Expression, leaves: dict[str, Signal]) -> Expression:
        if is_leaf(part):
            leaves[key := str(len(leaves))] = build(part)
            return Variable(key)
        return with_children(part, [with_leaves(child, leaves) for child in children(part)])

    def build(part: Expression, label: str = "") -> Signal:
        if isinstance(part, Variable):
            return signals[part.name]
        label = label or f"{name} (part {next(numbers)})"
        if isinstance(part, Constant) or is_leaf(part):
            return _evaluated(circuit, label, part, {v: signals[v] for v in variables_in(part)})
        if not all(map(is_leaf, children(part))):
            leaves: dict[str, Signal] = {}
            outline = with_leaves(part, leaves)
            if math.prod(len(join(group).distinct) for group in by_encoding(leaves.values())) <= _FUSED_CELLS:
                return _evaluated(circuit, label, outline, leaves)
        match part:
            case Call(function, arguments):
                return apply(circuit, label, function, *map(build, arguments))
            case Lookup(keys, _, default):
                return _table(circuit, label, [build(key) for key in keys], part.results, default)
            case _:
                assert_never(part)

    return build(expression, name)


def _evaluated(circuit: Circuit, name: str, expression: Expression, inputs: Mapping[str, Signal]) -> Signal:
    return tabulate(circuit, name, lambda *values: evaluate(expression, dict(zip(inputs, values))), *inputs.values())


def apply(circuit: Circuit, name: str, function: Function, *arguments: Signal) -> Signal:
    """The signal of one of the program's `FUNCTIONS`: on one axis where that is possible, or else as a table."""
    if function in ("and", "or"):
        arguments = tuple(argument.map(bool) for argument in arguments)
    if len(by_encoding(argument for argument in arguments if not argument.is_constant)) > 1:
        if function == "if":
            return _choose(circuit, name, *arguments)
        first, second = arguments
        if function in ("+", "-", *COMPARISONS) and (result := _linear(circuit, name, function, first, second)):
            return result
        if function in ("min", "max") and len(first.distinct) * len(second.distinct) > _TABLED_EXTREMES:
            beyond = apply(circuit, f"{name} (second wins)", "<" if function == "min" else ">", second, first)
            return apply(circuit, name, "if", beyond, second, first)
    return tabulate(circuit, name, FUNCTIONS[function], *arguments)


def tabulate(circuit: Circuit, name: str, function: Callable[..., Any], *arguments: Signal) -> Signal:
    """The signal of any Python function, as a table over every combination of its arguments' values."""
    groups = by_encoding(argument for argument in arguments if not argument.is_constant)
    known = {argument: argument.values[0] for argument in arguments}

    def result(*cell: tuple[Any, ...]) -> Any:
        known.update(zip(itertools.chain(*groups), itertools.chain(*cell)))
        return function(*(known[argument] for argument in arguments))

    inputs = [join(group) for group in groups]
    if len(inputs) <= 1:
        return inputs[0].map(result, name) if inputs else constant(result())
    if (cells := math.prod(len(signal.distinct) for signal in inputs)) > MAX_STATES:
        raise too_large(name, f"needs a table of {cells:,} cells, and the limit is {MAX_STATES:,}")
    rows = {cell: result(*cell) for cell in itertools.product(*(signal.distinct for signal in inputs))}
    return _table(circuit, name, inputs, rows, None)


def _table(circuit: Circuit, name: str, keys: Sequence[Signal], rows: Mapping[Any, Any], default: Any) -> Signal:
    """One neuron for all the rows that share a result and differ only in the widest key."""
    possible = [set(key.distinct) for key in keys]
    rows = {cell: result for cell, result in rows.items() if all(v in values for v, values in zip(cell, possible))}
    if len(rows) == math.prod(map(len, possible)):
        default = Counter(rows.values()).most_common(1)[0][0]
    rows = {cell: result for cell, result in rows.items() if result != default}
    if not rows:
        return constant(default)
    check_width(name, len(set(rows.values())))
    forms = [_listed_indicators(key, set(column)) for key, column in zip(keys, zip(*rows))]
    widest = max(range(len(keys)), key=lambda index: len(forms[index]))
    runs: dict[tuple[Any, tuple[Any, ...]], list[Affine]] = {}
    for cell, result in rows.items():
        runs.setdefault((result, cell[:widest] + cell[widest + 1 :]), []).append(forms[widest][cell[widest]])
    others = forms[:widest] + forms[widest + 1 :]
    cases = [
        (result, [*run, *(indicators[value] - 1 for indicators, value in zip(others, rest))])
        for (result, rest), run in runs.items()
    ]
    return _one_hot(circuit, name, [(result, total(parts)) for result, parts in cases], default)


def _listed_indicators(signal: Signal, listed: set[Any]) -> dict[Any, Affine]:
    indicators = signal.grouped(lambda value: (value,) if value in listed else ()).indicators
    return {value: form for group, form in indicators.items() for value in group & listed}


def _one_hot(circuit: Circuit, name: str, cases: Sequence[tuple[Any, Affine]], default: Any) -> Signal:
    """A signal from exclusive cases: forms that are 1 where their result applies, and at most 0 elsewhere."""
    neurons: dict[Any, Counter[Neuron]] = {default: Counter()}
    for result, form in cases:
        if result != default:
            neuron = circuit.neuron(name, form)
            neurons.setdefault(result, Counter())[neuron] += 1
            neurons[default][neuron] -= 1
    outline, group = Signal(name, Encoding(), list(neurons)), object()
    forms = [
        circuit.activate(name, outline.label(result), weights, int(result == default), group=group)
        for result, weights in neurons.items()
    ]
    return replace(outline, encoding=Encoding(forms))


def _linear(circuit: Circuit, name: str, function: Function, first: Signal, second: Signal) -> Signal | None:
    """A sum, difference or comparison, read off one number: the sum or difference of the sides' codes."""
    codes = _codes(function, first, second)
    if codes is None or len(first.distinct) * len(second.distinct) > _LINEAR_CELLS:
        return None
    sign = 1 if function == "+" else -1
    sums = np.add.outer(list(codes[0].values()), [sign * code for code in codes[1].values()])
    points, cells = np.unique(sums, return_index=True)
    if len(points) > MAX_STATES:
        return None
    rows, columns = np.divmod(cells, sums.shape[1])
    values = [FUNCTIONS[function](first.distinct[row], second.distinct[column]) for row, column in zip(rows, columns)]
    form = first.number(codes[0].__getitem__) + second.number(codes[1].__getitem__) * sign
    label = f"{first.name} {'+' if sign > 0 else '-'} {second.name}"
    return Signal(name, ScalarEncoding(circuit, label, form, points.tolist()), values)


def _codes(function: Function, first: Signal, second: Signal) -> tuple[dict[Any, int], dict[Any, int]] | None:
    """An integer for each value of each side. Marks lie so far out that no result with one meets any other."""
    values = {*first.distinct, *second.distinct}
    plain = [value for value in values if not isinstance(value, Mark)]
    scale = common_denominator(plain)
    if all(not isinstance(value, str) and abs(value) * scale < _LINEAR_RANGE for value in plain):
        code = {value: int(value * scale) for value in plain}
    elif function in COMPARISONS:
        key: Callable[[Any], Any] = by_value if function in ORDERS else sort_key
        ranks = {place: rank for rank, place in enumerate(sorted(set(map(key, plain))))}
        code = {value: ranks[key(value)] for value in plain}
    else:
        return None
    low, high = min(code.values(), default=0), max(code.values(), default=0)
    above, below = 2 * high - low + 1, 2 * low - high - 1
    if function in ("==", "!="):
        left = right = code | {mark: high + 1 + index for index, mark in enumerate(Mark)}
    else:
        left, right = code | dict.fromkeys(Mark, above), code | dict.fromkeys(Mark, above if function == "+" else below)
    return {value: left[value] for value in first.distinct}, {value: right[value] for value in second.distinct}


def _choose(circuit: Circuit, name: str, condition: Signal, then: Signal, otherwise: Signal) -> Signal:
    """The signal of `then if condition else otherwise`."""
    truth = condition.map(bool)
    if truth.is_constant:
        return then if truth.values[0] else otherwise
    yes = truth.indicators[True]
    branches = [(yes, then), (ONE - yes, otherwise)]
    if yes.key == circuit.is_start.key and then.is_constant and otherwise.encoding.start is not None:
        return _replace_start(circuit, name, then.values[0], otherwise)
    results = {*then.distinct, *otherwise.distinct}
    is_wide = any(isinstance(branch.encoding, ScalarEncoding) and not branch.encoding.slack for _, branch in branches)
    if is_wide and len(results) > 2 and all(type(value) is int and abs(value) < _LINEAR_RANGE for value in results):
        gated = [
            circuit.gate(name, f"{branch.name}, if {name} takes it", on, branch.number(int)) for on, branch in branches
        ]
        return Signal(name, ScalarEncoding(circuit, name, total(gated), sorted(results)), sorted(results))
    return _branch(circuit, name, branches)


def pick(circuit: Circuit, name: str, index: Signal, options: Sequence[Signal]) -> Signal:
    """The signal of `options[index]`."""
    if index.is_constant:
        return options[index.values[0]]
    return _branch(circuit, name, [(on, options[number]) for number, on in index.indicators.items()])


def _branch(circuit: Circuit, name: str, branches: Sequence[tuple[Affine, Signal]]) -> Signal:
    """The signal of the one branch whose form is 1."""
    cases = [(value, form + on - 1) for on, branch in branches for value, form in branch.indicators.items()]
    return _one_hot(circuit, name, cases, cases[0][0])


def _replace_start(circuit: Circuit, name: str, value: Any, signal: Signal) -> Signal:
    """The signal with another value at position 0, where its own is known. That takes no neuron."""
    assert signal.encoding.start is not None
    forms = dict(signal.indicators)
    forms[signal.values[signal.encoding.start]] -= circuit.is_start
    states = [(value, circuit.is_start), *((old, form) for old, form in forms.items() if form.magnitude)]
    return Signal(name, Encoding([form for _, form in states]), [state for state, _ in states])
