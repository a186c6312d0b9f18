"""Position-wise expressions as MLPs: sums and comparisons on one axis, everything else as a table."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, count, product
from typing import Any

import numpy as np

from tprog.compiler.circuit import ONE, Affine, Circuit, stored, too_large, total
from tprog.compiler.signals import (
    MAX_STATES,
    Encoding,
    ScalarEncoding,
    Signal,
    Signals,
    by_encoding,
    check_width,
    common_denominator,
    constant,
    join,
    label_of,
)
from tprog.grouping import grouped
from tprog.program import Call, Constant, Expression, Mark, Variable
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


def compile_expression(circuit: Circuit, name: str, expression: Expression, signals: Signals) -> Signal:
    """The signal of an expression. A *leaf* is a part that reads one encoding at most, and so needs no neuron."""
    numbers = count(1)

    def is_leaf(part: Expression) -> bool:
        return len(_inputs(*map(signals.__getitem__, variables_in(part)))) <= 1

    def with_leaves(part: Expression, leaves: dict[str, Signal]) -> Expression:
        if is_leaf(part):
            leaves[key := str(len(leaves))] = build(part)
            return Variable(key)
        return with_children(part, [with_leaves(child, leaves) for child in children(part)])

    def evaluated(label: str, part: Expression, inputs: Signals) -> Signal:
        return tabulate(circuit, label, lambda *values: evaluate(part, dict(zip(inputs, values))), *inputs.values())

    def build(part: Expression, label: str = "") -> Signal:
        if isinstance(part, Variable):
            return signals[part.name]
        label = label or f"{name} (part {next(numbers)})"
        if isinstance(part, Constant) or is_leaf(part):
            return evaluated(label, part, {variable: signals[variable] for variable in variables_in(part)})
        if not all(map(is_leaf, children(part))):
            leaves: dict[str, Signal] = {}
            outline = with_leaves(part, leaves)
            if _cells(*map(join, _inputs(*leaves.values()))) <= _FUSED_CELLS:
                return evaluated(label, outline, leaves)
        arguments = list(map(build, children(part)))
        if isinstance(part, Call):
            return apply(circuit, label, part.function, *arguments)
        return _table(circuit, label, arguments, part.results, part.default)

    return build(expression, name)


def apply(circuit: Circuit, name: str, function: Function, *arguments: Signal) -> Signal:
    """The signal of one of the program's `FUNCTIONS`: on one axis where that is possible, or else as a table."""
    if function in ("and", "or"):
        arguments = tuple(argument.map(bool) for argument in arguments)
    if len(_inputs(*arguments)) > 1:
        if function == "if":
            return _choose(circuit, name, *arguments)
        first, second = arguments
        if function in ("+", "-", *COMPARISONS) and (result := _linear(circuit, name, function, first, second)):
            return result
        if function in ("min", "max") and _cells(first, second) > _TABLED_EXTREMES:
            beyond = apply(circuit, f"{name} (second wins)", "<" if function == "min" else ">", second, first)
            return apply(circuit, name, "if", beyond, second, first)
    return tabulate(circuit, name, FUNCTIONS[function], *arguments)


def tabulate(circuit: Circuit, name: str, function: Callable[..., Any], *arguments: Signal) -> Signal:
    """The signal of any Python function, as a table over every combination of its arguments' values."""
    groups, known = _inputs(*arguments), {argument: argument.values[0] for argument in arguments}

    def result(*cell: Any) -> Any:
        known.update(zip(chain(*groups), chain(*cell)))
        return function(*map(known.get, arguments))

    inputs = list(map(join, groups))
    if len(inputs) <= 1:
        return inputs[0].map(result, name) if inputs else constant(result())
    if (cells := _cells(*inputs)) > MAX_STATES:
        raise too_large(name, f"needs a table of {cells:,} cells, and the limit is {MAX_STATES:,}")
    rows = {cell: result(*cell) for cell in product(*(signal.distinct for signal in inputs))}
    return _table(circuit, name, inputs, rows, None)


def _inputs(*signals: Signal) -> list[list[Signal]]:
    """Those that vary, by encoding."""
    return by_encoding(signal for signal in signals if not signal.is_constant)


def _cells(*signals: Signal) -> int:
    return math.prod(len(signal.distinct) for signal in signals)


def _table(circuit: Circuit, name: str, keys: Sequence[Signal], rows: Mapping[Any, Any], default: Any) -> Signal:
    """One neuron for all the rows that share a result and differ only in the widest key."""
    rows = {cell: result for cell, result in rows.items() if all(v in key.code for v, key in zip(cell, keys))}
    if len(rows) == _cells(*keys):
        default = Counter(rows.values()).most_common(1)[0][0]
    rows = {cell: result for cell, result in rows.items() if result != default}
    if not rows:
        return constant(default)
    check_width(name, len(set(rows.values())))
    forms = list(map(_listed_indicators, keys, map(set, zip(*rows))))
    widest, runs = forms.index(max(forms, key=len)), defaultdict(list)
    for cell, result in rows.items():
        others = [indicators[value] for indicators, value in zip(forms, cell)]
        own = others.pop(widest)
        runs[result, *others].append(own)
    cases = [(result, total(run + others) - len(others)) for (result, *others), run in runs.items()]
    return _one_hot(circuit, name, cases, default)


def _listed_indicators(signal: Signal, listed: set[Any]) -> dict[Any, Affine]:
    indicators = signal.grouped(lambda value: (value,) if value in listed else ()).indicators
    return {value: form for group, form in indicators.items() for value in group & listed}


def _one_hot(circuit: Circuit, name: str, cases: Sequence[tuple[Any, Affine]], default: Any) -> Signal:
    """A signal from exclusive cases: forms that are 1 where their result applies, and at most 0 elsewhere."""
    neurons = grouped((result, circuit.relu(name, form)) for result, form in cases if result != default)
    group = object()
    sums = {default: ONE - total(chain(*neurons.values()))} | {result: total(some) for result, some in neurons.items()}
    forms = [stored(name, label_of(name, result), form, group=group) for result, form in sums.items()]
    return Signal(name, Encoding(forms), list(sums))


def _linear(circuit: Circuit, name: str, function: Function, first: Signal, second: Signal) -> Signal | None:
    """A sum, difference or comparison, read off one number: the sum or difference of the sides' codes."""
    code = _codes(function, {*first.distinct, *second.distinct} - {*Mark})
    if code is None or _cells(first, second) > _LINEAR_CELLS:
        return None
    # Marks lie so far out that no result with one meets any other.
    low, high = min(code.values(), default=0), max(code.values(), default=0)
    left = right = code | dict.fromkeys(Mark, 2 * high - low + 1)
    if function in ("==", "!="):
        left = right = code | dict(zip(Mark, count(high + 1)))
    elif function != "+":
        right = code | dict.fromkeys(Mark, 2 * low - high - 1)
    symbol, sign = ("+", 1) if function == "+" else ("-", -1)
    sums = np.add.outer([left[value] for value in first.distinct], [sign * right[value] for value in second.distinct])
    points, cells = np.unique(sums, return_index=True)
    if len(points) > MAX_STATES:
        return None
    places = zip(*np.unravel_index(cells, sums.shape))
    values = [FUNCTIONS[function](first.distinct[row], second.distinct[column]) for row, column in places]
    form = first.number(left.get) + second.number(right.get) * sign
    return Signal(name, ScalarEncoding(circuit, f"{first.name} {symbol} {second.name}", form, points.tolist()), values)


def _codes(function: Function, values: set[Any]) -> dict[Any, int] | None:
    """An integer for each value: a multiple of it or, for a comparison, its rank."""
    scale = common_denominator(values)
    if all(not isinstance(value, str) and abs(value) * scale < _LINEAR_RANGE for value in values):
        return {value: int(value * scale) for value in values}
    key: Any = by_value if function in ORDERS else sort_key
    ranks = dict(zip(sorted(set(map(key, values))), count()))
    return {value: ranks[key(value)] for value in values} if function in COMPARISONS else None


def _choose(circuit: Circuit, name: str, condition: Signal, then: Signal, otherwise: Signal) -> Signal:
    """The signal of `then if condition else otherwise`."""
    truth = condition.map(bool)
    if truth.is_constant:
        return then if truth.values[0] else otherwise
    yes = truth.indicators[True]
    if yes == circuit.is_start and then.is_constant and (start := otherwise.encoding.start) is not None:
        # It takes no neuron to replace the value at position 0, where that is known.
        forms = dict(otherwise.indicators)
        forms[otherwise.values[start]] -= yes
        forms = {value: form for value, form in forms.items() if form.magnitude}
        return Signal(name, Encoding([yes, *forms.values()]), [then.values[0], *forms])
    branches, results = [(yes, then), (ONE - yes, otherwise)], {*then.distinct, *otherwise.distinct}
    is_wide = any(isinstance(branch.encoding, ScalarEncoding) and not branch.encoding.slack for _, branch in branches)
    if is_wide and len(results) > 2 and all(type(value) is int and abs(value) < _LINEAR_RANGE for value in results):
        gated = (
            circuit.gate(name, f"{branch.name}, if {name} takes it", on, branch.number(int)) for on, branch in branches
        )
        return Signal(name, ScalarEncoding(circuit, name, total(gated), sorted(results)), sorted(results))
    return pick(circuit, name, branches)


def pick(circuit: Circuit, name: str, branches: Sequence[tuple[Affine, Signal]]) -> Signal:
    """The signal of the one branch whose form is 1."""
    if len(branches) == 1:
        return branches[0][1]
    cases = [(value, form + on - 1) for on, branch in branches for value, form in branch.indicators.items()]
    return _one_hot(circuit, name, cases, cases[0][0])
