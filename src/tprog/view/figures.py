"""Attention, the residual stream and the circuit as Matplotlib figures. Matplotlib loads when one is asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tprog.errors import TprogError, suggest
from tprog.program.program import Tokens
from tprog.program.trace import Trace
from tprog.targets import Stored, stored_program
from tprog.view.circuit import circuit_of
from tprog.view.examples import bounded_trace
from tprog.view.grids import DRAWN_POSITIONS

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def attention_figure(program: Stored, tokens: Tokens | str, heads: Sequence[str] | None = None) -> "Figure":
    """Draw each head's attention matrix on one input, under its predicate.

    Args:
        program: A run's folder, a `Program` or a result.
        tokens: The input, as a list or as a string for the program's tokenizer.
        heads: The heads to draw, each by its variable's name or its trained module's, such as `attn_0_0`. The
            default is all.

    Returns:
        A Matplotlib figure.

    Raises:
        TprogError: If the program has no such head, or refuses the input, or that takes over 128 positions.

    Example:
        >>> tprog.attention_figure(rasp.to_program(rasp.library.reverse()), "c a b").savefig("attention.png")
    """
    from tprog.view.drawings import plot_attention

    trace = _drawable_trace(program, tokens)
    if not trace.attention:
        raise TprogError("This program has no attention head with a selector. Draw its residual stream or its circuit.")
    ranked = trace.program.ranking.operations if trace.program.ranking else ()
    modules = {each.name: each.module for each in ranked if each.module}
    titles = {name: f"{name} ({modules[name]})" if name in modules else name for name in trace.attention}
    known = {modules.get(name, name): name for name in titles} | {name: name for name in titles}
    names = [heads] if isinstance(heads, str) else list(heads or titles)
    for name in names:
        if name not in known:
            listed = ", ".join(titles.values())
            raise TprogError(f"There is no head {name!r}.{suggest(name, known)} The heads are: {listed}")
    return plot_attention(trace, {known[name]: titles[known[name]] for name in names})


def residual_figure(program: Stored, tokens: Tokens | str) -> "Figure":
    """Draw every variable on one input as a block of one-hot dimensions, in the order of the layers.

    Args:
        program: A run's folder, a `Program` or a result.
        tokens: The input, as a list or as a string for the program's tokenizer.

    Returns:
        A Matplotlib figure.

    Raises:
        TprogError: If the program refuses the input, or that takes over 128 positions.

    Example:
        >>> tprog.residual_figure(rasp.to_program(rasp.library.reverse()), "c a b").savefig("residual.png")
    """
    from tprog.view.drawings import plot_residual

    return plot_residual(_drawable_trace(program, tokens))


def circuit_figure(program: Stored) -> "Figure":
    """Draw a program's operations as a graph, layer by layer.

    Args:
        program: A run's folder, a `Program` or a result.

    Returns:
        A Matplotlib figure.

    Raises:
        TprogError: If the folder holds no program.

    Example:
        >>> tprog.circuit_figure(rasp.to_program(rasp.library.reverse())).savefig("circuit.png")
    """
    from tprog.view.drawings import plot_circuit

    return plot_circuit(circuit_of(stored_program(program)))


def _drawable_trace(program: Stored, tokens: Tokens | str) -> Trace:
    return bounded_trace(stored_program(program), tokens, DRAWN_POSITIONS)
