"""From a `Program` to the tensors of a transformer that computes it."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import assert_never

from tprog.compiler.aggregates import Aggregate
from tprog.compiler.circuit import Circuit, too_large
from tprog.compiler.maps import compile_expression
from tprog.compiler.outputs import output_logits
from tprog.compiler.passes import merge_means, read_at_start
from tprog.compiler.scans import compile_scan
from tprog.compiler.signals import Encoding, Signal, TokenEncoding
from tprog.compiler.subspaces import readable_variables
from tprog.compiler.tensors import Placement
from tprog.program import POSITIONS, TOKENS, Copy, Extreme, Layout, Map, Mean, Operation, Program, Scan, Sum, WordClass
from tprog.program.variables import needed_operations
from tprog.transformer.files import Config, Subspace, Tensors

MAX_POSITIONS = 512

_ONE_HOT_TOKENS = 128


def compile_weights(program: Program) -> tuple[Config, Tensors, Tensors]:
    """Weights, and each variable's subspace, for a program that states its vocabulary and its length limit."""
    assert program.vocabulary is not None and program.max_length is not None
    layout, tokens = program.layout, (*program.layout.marks, *program.vocabulary)
    check_positions(layout, program.max_length)
    circuit = Circuit(layout.size(program.max_length), layout.causal)
    signals = _input_signals(circuit, tokens)
    operations = needed_operations(merge_means(program.operations), program.output_variables)
    read = read_at_start(operations)
    for operation in operations:
        signals[operation.name] = compile_operation(circuit, operation, signals, operation.name not in read)
    logits = output_logits(circuit, program, signals)
    classes, scores = zip(*logits)
    own = (TOKENS, POSITIONS, *(operation.name for operation in program.operations))
    variables = readable_variables(
        {name: signals[name] for name in own if name in signals}, [*scores, *circuit.positions]
    )
    placement = Placement(circuit, scores, itertools.chain(*variables.values()), len(tokens))
    config = Config(
        placement.architecture,
        tokens,
        classes,
        program.max_length,
        replace(layout, answer="last") if layout.answer == "pooled" else layout,  # a head has done the pooling
        program.tokenizer,
        residual=tuple(dimension.label for dimension in placement.dimensions),
        heads=tuple(tuple(head.label for head in layer.heads) for layer in placement.layers),
        mlps=placement.mlp_variables(),
        variables=tuple(
            Subspace(name, (max(form.ready for form in forms) - 1) // 2, tuple(signals[name].distinct))
            for name, forms in variables.items()
        ),
    )
    return config, placement.tensors(), {name: placement.subspace(forms) for name, forms in variables.items()}


def compile_operation(circuit: Circuit, operation: Operation, signals: Mapping[str, Signal], isolated: bool) -> Signal:
    """Adds what computes the operation to the circuit. It is `isolated` if nothing reads its value at position 0."""
    match operation:
        case Map(name, expression):
            result = compile_expression(circuit, name, expression, signals)
        case WordClass():
            result = signals[TOKENS].map(operation.classify)
        case Copy(values=values):
            result = Aggregate(circuit, operation, signals, isolated).copy(signals[values])
        case Sum(name, values=values):
            head = Aggregate(circuit, operation, signals, isolated)
            result = head.count(name) if values is None else head.sum(name, signals[values])
        case Mean(values=values, default=default):
            result = Aggregate(circuit, operation, signals, isolated).mean(signals[values], default)
        case Extreme(values=values):
            results = operation.by_preference(signals[values].distinct)
            result = Aggregate(circuit, operation, signals, isolated).extreme(signals[values], results)
        case Scan():
            result = compile_scan(circuit, operation, signals)
        case _:
            assert_never(operation)
    return replace(result, name=operation.name)


def check_positions(layout: Layout | None, max_length: int) -> None:
    """Refuses a length that needs more than `MAX_POSITIONS`."""
    if (size := (layout or Layout()).size(max_length)) > MAX_POSITIONS:
        raise too_large(POSITIONS, f"has {size:,} values for {max_length:,} tokens, and the limit is {MAX_POSITIONS}")


def _input_signals(circuit: Circuit, tokens: Sequence[object]) -> dict[str, Signal]:
    signal = Signal(TOKENS, TokenEncoding(circuit), tokens)
    if len(tokens) <= _ONE_HOT_TOKENS:
        signal.encoding.indicators(signal)
    return {TOKENS: signal, POSITIONS: Signal(POSITIONS, Encoding(circuit.positions), range(circuit.size))}
