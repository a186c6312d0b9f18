"""Attention, the residual stream and the circuit as Matplotlib figures. Matplotlib loads when one is asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tprog.errors import TprogError, suggest
from tprog.program.program import Tokens
from tprog.program.trace import Trace
from tprog.view.circuit import circuit_of
from tprog.view.explanation import Target, as_program
from tprog.view.grids import DRAWN_POSITIONS
from tprog.view.specimens import bounded_trace

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def attention_figure(program: Target, tokens: Tokens | str, heads: Sequence[str] | None = None) -> "Figure":
    """The attention matrix of each head, or of the named ones, under its predicate."""
    from tprog.view.drawings import plot_attention

    trace = _drawable_trace(program, tokens)
    if not trace.attention:
        raise TprogError("This program has no attention head. Draw its residual stream or its circuit.")
    names = [heads] if isinstance(heads, str) else list(heads or trace.attention)
    for name in names:
        if name not in trace.attention:
            known = ", ".join(trace.attention)
            raise TprogError(f"There is no head {name!r}.{suggest(name, trace.attention)} The heads are: {known}")
    return plot_attention(trace, names)


def residual_figure(program: Target, tokens: Tokens | str) -> "Figure":
    """Every variable as a block of one-hot dimensions, in the order in which the layers write them."""
    from tprog.view.drawings import plot_residual

    return plot_residual(_drawable_trace(program, tokens))


def circuit_figure(program: Target) -> "Figure":
    """The program's operations as a graph, layer by layer."""
    from tprog.view.drawings import plot_circuit

    return plot_circuit(circuit_of(as_program(program)))


def _drawable_trace(program: Target, tokens: Tokens | str) -> Trace:
    return bounded_trace(as_program(program), tokens, DRAWN_POSITIONS)
