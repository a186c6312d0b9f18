"""A trace, arranged for the templates."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from tprog.data.examples import Example
from tprog.data.metrics import is_same_token
from tprog.program import Mark, Value
from tprog.program.trace import Trace
from tprog.view.causes import Causes, ReadoutSum, blank_of, causes_of, last_slot, output_positions
from tprog.view.grids import DRAWN_POSITIONS, drawn_size


@dataclass(frozen=True)
class Output:
    value: Value
    expected: Value | None  # None where nothing is known or scored
    wrong: bool


def outputs_of(trace: Trace, expected: tuple[str | None, ...] | None, wrong: bool) -> dict[int, Output]:
    """The output at each position, beside the expected one. A right answer's blanks are not counted against it."""
    wanted: list[Value | None] = [None] * len(trace.slots)
    blank = blank_of(trace)
    if expected is not None and wrong:
        wanted = [*expected, *[blank] * len(trace.slots)]
    elif expected is not None:
        remaining = iter(expected)
        wanted = [blank if token is None else next(remaining) for token in trace.slots]
    values: list[Value] = [blank if token is None else token for token in trace.slots]
    example = Example(tuple(map(str, trace.input)), ())

    def differs(value: Value, target: Value | None) -> bool:
        if isinstance(value, str) and isinstance(target, str):
            return not is_same_token(value, target, example)
        return target not in (None, value)

    return {
        position: Output(value, target, differs(value, target))
        for position, value, target in zip(output_positions(trace), values, wanted)
    }


def drawn_causes(trace: Trace) -> list[Causes]:
    single = trace.program.layout.gives_label
    return [causes_of(trace, at) for at in output_positions(trace) if single or at < drawn_size(trace)]


def opening_position(whys: list[Causes], outputs: dict[int, Output]) -> int | None:
    """The position to explain first: a wrong one, or else a scored one with an unusual value and many steps."""
    counts = Counter(output.value for output in outputs.values())

    def interest(why: Causes) -> tuple[bool, bool, bool, int, int]:
        output = outputs[why.position]
        is_token = not isinstance(output.value, Mark)
        return output.wrong, output.expected is not None, is_token, -counts[output.value], len(why.steps)

    return max(whys, key=interest).position if whys else None


def numbered_causes(causes: Causes, numbers: dict[str, int]) -> dict[str, object]:
    """What the report's script marks. It knows variables by number, so no name of a user's reaches it."""
    roles = {"carried": causes.carried, "steering": causes.steering}
    return {"positions": _drawn(causes.positions)} | {
        role: {numbers[name]: _drawn(cells) for name, cells in variables.items()} for role, variables in roles.items()
    }


def _drawn(positions: Iterable[int]) -> list[int]:
    return sorted(position for position in positions if position < DRAWN_POSITIONS)


def pooled_leads(trace: Trace, scores: ReadoutSum | None) -> dict[int, int]:
    """By position, how much it adds to a pooled label's lead over the next best class."""
    readout = trace.program.output
    if isinstance(readout, str) or trace.program.layout.answer != "pooled" or not scores or len(scores.classes) < 2:
        return {}
    first, second = map(readout.classes.index, scores.classes[:2])
    return {at: trace.scores[at][first] - trace.scores[at][second] for at in range(1, last_slot(trace) + 1)}
