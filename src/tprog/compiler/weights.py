"""From a `Program` to the tensors of a transformer that computes it, and the subspaces that hold its variables."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import assert_never

from tprog.compiler.aggregates import Aggregate, compile_scan
from tprog.compiler.circuit import EXACT, Affine, Circuit, Dimension, too_large
from tprog.compiler.maps import compile_expression
from tprog.compiler.outputs import nearest_point, output_logits
from tprog.compiler.passes import merge_means, read_at_start
from tprog.compiler.signals import Encoding, Signal, Signals, TokenEncoding
from tprog.compiler.tensors import Part, Placement, dependencies
from tprog.errors import TprogError
from tprog.program import POSITIONS, TOKENS, Copy, Extreme, Layout, Map, Mean, Operation, Program, Scan, Sum, WordClass
from tprog.program.variables import needed_operations
from tprog.transformer.files import Config, Subspace, Tensors

MAX_POSITIONS = 512

_ONE_HOT_TOKENS = 128
_MOST_VALUES, _MOST_NEW_DIMENSIONS = 2048, 128  # of a subspace


def compile_weights(program: Program) -> tuple[Config, Tensors, Tensors]:
    """Weights, and each variable's subspace, for a program that states its vocabulary and its length limit."""
    assert program.vocabulary and program.max_length
    layout = program.layout
    check_positions(layout, program.max_length)
    circuit, tokens = Circuit(layout.size(program.max_length), layout.causal), layout.marks + program.vocabulary
    signals = {
        TOKENS: Signal(TOKENS, encoding := TokenEncoding(circuit), tokens),
        POSITIONS: Signal(POSITIONS, Encoding(circuit.positions), range(circuit.size)),
    }
    if len(tokens) <= _ONE_HOT_TOKENS:
        encoding.indicators(signals[TOKENS])
    operations = needed_operations(merge_means(program.operations), program.output_variables)
    read = read_at_start(operations)
    for operation in operations:
        name = operation.name
        signals[name] = replace(compile_operation(circuit, operation, signals, name not in read), name=name)
    classes, logits = zip(*output_logits(circuit, program, signals))
    own, placed = (operation.name for operation in program.operations), dependencies([*logits, *circuit.positions])
    variables = {
        name: forms
        for name in (TOKENS, POSITIONS, *own)
        if name in signals and (forms := _subspace(signals[name], placed))
    }
    placement = Placement(circuit, logits, chain(*variables.values()), len(tokens))
    config = Config(
        placement.architecture,
        tokens,
        classes,
        program.max_length,
        replace(layout, answer="last") if layout.answer == "pooled" else layout,  # a head has done the pooling
        program.tokenizer,
        residual=tuple(dimension.label for dimension in placement.dimensions),
        heads=tuple(tuple(head.label for head in heads) for heads in placement.heads),
        mlps=tuple(map(tuple, placement.mlps)),
        variables=tuple(
            Subspace(name, (max(form.ready for form in forms) - 1) // 2, tuple(signals[name].distinct))
            for name, forms in variables.items()
        ),
    )
    return config, placement.tensors(), {name: placement.subspace(forms) for name, forms in variables.items()}


def compile_operation(circuit: Circuit, operation: Operation, signals: Signals, isolated: bool) -> Signal:
    """Adds what computes the operation to the circuit. It is `isolated` if nothing reads its value at position 0."""
    match operation:
        case Map(name, expression):
            return compile_expression(circuit, name, expression, signals)
        case WordClass():
            return signals[TOKENS].map(operation.classify)
        case Scan():
            return compile_scan(circuit, operation, signals)
    head = Aggregate(circuit, operation, signals, isolated)
    if operation.values is None:
        return head.count(operation.name)
    values = signals[operation.values]
    match operation:
        case Copy():
            return head.copy(values)
        case Sum(name):
            return head.sum(name, values)
        case Mean():
            return head.mean(values, operation.default)
        case Extreme():
            return head.extreme(values, operation.by_preference(values.distinct))
        case _:
            assert_never(operation)


def check_positions(layout: Layout | None, max_length: int) -> None:
    """Refuses a length that needs more than `MAX_POSITIONS`."""
    if (size := (layout or Layout()).size(max_length)) > MAX_POSITIONS:
        raise too_large(POSITIONS, f"has {size:,} values for {max_length:,} tokens, and the limit is {MAX_POSITIONS}")


def _subspace(signal: Signal, placed: set[Part]) -> Sequence[Affine]:
    """For each value, a form that is highest when the variable has it; none if the `placed` parts do not tell that.

    A variable may get dimensions for values that no later step reads, as few as possible, but no head or neuron.
    """
    best: Sequence[Affine] = ()
    fewest = _MOST_NEW_DIMENSIONS + 1
    for forms in _readings(signal) if len(signal.distinct) <= _MOST_VALUES else ():
        added, is_exact = dependencies(forms, placed), forms and all(form.magnitude < EXACT for form in forms)
        if is_exact and len(added) < fewest and all(isinstance(part, Dimension) for part in added):
            best, fewest = forms, len(added)
        if not fewest:
            break
    return best


def _readings(signal: Signal) -> Iterator[list[Affine]]:
    """Read as one-hot, as a whole number, and as the number that a head wrote. Later steps prefer the first."""
    with suppress(TprogError):
        yield list(signal.indicators.values())
    with suppress(TprogError):
        if all(type(value) is int for value in signal.distinct):
            number = signal.number(int)
            yield [number * (2 * value) - value**2 for value in signal.distinct]  # highest at the nearest value
    yield nearest_point(signal)
