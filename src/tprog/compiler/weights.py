"""From a `Program` to the tensors of a transformer that computes it."""

from collections.abc import Sequence
from dataclasses import replace

from tprog.compiler.aggregates import Aggregate
from tprog.compiler.circuit import Circuit
from tprog.compiler.maps import compile_expression
from tprog.compiler.outputs import readout_logits, variable_logits
from tprog.compiler.passes import merge_means, read_at_start
from tprog.compiler.signals import Signal, Source, Tokens
from tprog.compiler.tensors import Plan
from tprog.errors import TprogError
from tprog.program import POSITIONS, TOKENS, Layout, Map, Program, WordClass
from tprog.program.variables import needed_operations
from tprog.transformer.files import Config, Tensors

MAX_POSITIONS = 512

_ONE_HOT_TOKENS = 128


def compile_weights(program: Program) -> tuple[Config, Tensors]:
    """Weights for a program that states its vocabulary and its length limit."""
    assert program.vocabulary is not None and program.max_length is not None
    layout, tokens = program.layout, (*program.layout.marks, *program.vocabulary)
    check_positions(layout, program.max_length)
    circuit = Circuit(layout.size(program.max_length), layout.causal)
    signals = _input_signals(circuit, tokens)
    operations = needed_operations(merge_means(program.operations), program.output_variables)
    read = read_at_start(operations)
    for operation in operations:
        name = operation.name
        if isinstance(operation, Map):
            signals[name] = compile_expression(circuit, name, operation.expression, signals)
        elif isinstance(operation, WordClass):
            signals[name] = signals[TOKENS].map(operation.classify, name)
        else:
            signals[name] = Aggregate(circuit, operation, signals, isolated=name not in read).compile()
    if isinstance(program.output, str):
        logits = variable_logits(signals[program.output])
    else:
        logits = readout_logits(circuit, program.output, layout, signals)
    plan = Plan(circuit, [form for _, form in logits], len(tokens))
    config = Config(
        plan.architecture,
        tokens,
        tuple(token for token, _ in logits),
        program.max_length,
        replace(layout, answer="last") if layout.answer == "pooled" else layout,  # a head has done the pooling
        program.tokenizer,
        residual=tuple(dimension.label for dimension in plan.dimensions),
        heads=tuple(tuple(head.label for head in layer.heads) for layer in plan.layers),
    )
    return config, plan.tensors()


def check_positions(layout: Layout | None, max_length: int) -> None:
    if (size := (layout or Layout()).size(max_length)) > MAX_POSITIONS:
        raise TprogError(
            f"The program is too large to compile: {max_length:,} tokens take {size:,} 'positions', "
            f"and the limit is {MAX_POSITIONS}. Compile for a shorter --max-length."
        )


def _input_signals(circuit: Circuit, tokens: Sequence[object]) -> dict[str, Signal]:
    signal = Signal(TOKENS, Tokens(circuit), tokens)
    if len(tokens) <= _ONE_HOT_TOKENS:
        signal.source.indicators(signal)
    return {TOKENS: signal, POSITIONS: Signal(POSITIONS, Source(circuit.positions), range(circuit.size))}
