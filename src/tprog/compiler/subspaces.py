"""Where the variables of exact weights can be read: for each value, a form that is highest when the variable has it."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

from tprog.compiler.circuit import EXACT, Affine, Dimension
from tprog.compiler.outputs import nearest_point
from tprog.compiler.signals import Signal
from tprog.compiler.tensors import dependencies
from tprog.errors import TprogError

_MOST_VALUES, _MOST_NEW_DIMENSIONS = 2048, 128


def readable_variables(signals: Mapping[str, Signal], needed: Sequence[Affine]) -> dict[str, Sequence[Affine]]:
    """The forms of each variable that the circuit for the `needed` forms holds whole.

    A variable may get dimensions for values that no later step reads, as few as possible, but no head or neuron.
    """
    placed, found = dependencies(needed), {}
    for name, signal in signals.items():
        fewest = _MOST_NEW_DIMENSIONS + 1
        for forms in _candidates(signal) if len(signal.distinct) <= _MOST_VALUES else ():
            added = dependencies(forms, placed)
            is_exact = forms and all(form.magnitude < EXACT for form in forms)
            if is_exact and len(added) < fewest and all(isinstance(part, Dimension) for part in added):
                found[name], fewest = forms, len(added)
            if not fewest:
                break
    return found


def _candidates(signal: Signal) -> Iterator[Sequence[Affine]]:
    """Read as one-hot, as a whole number, and as the number that a head wrote. Later steps prefer the first."""
    with contextlib.suppress(TprogError):
        yield list(signal.indicators.values())
    with contextlib.suppress(TprogError):
        if all(type(value) is int for value in signal.distinct):
            number = signal.number(int)
            yield [number * (2 * value) - value**2 for value in signal.distinct]  # highest at the nearest value
    yield nearest_point(signal)
