"""What produced one output, by a walk backwards through the interpreter's trace, and how a page shows that."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from tprog.budget import spend
from tprog.data.examples import Example
from tprog.data.metrics import is_same_token
from tprog.program import BLANK, END, TOKENS, Mark, Operation, Readout, Value
from tprog.program.trace import Trace
from tprog.view.grids import DRAWN_POSITIONS, drawn_size
from tprog.view.operations import caption_of, cell_text, reason_at, sources_at
from tprog.view.wording import ranges, visible

Cells = dict[str, set[int]]
"""Positions, by variable."""


@dataclass(frozen=True)
class Contribution:
    """What one variable adds to each class's score."""

    variable: str
    value: Value | None  # None where the scores are pooled over positions
    scores: list[int]


@dataclass(frozen=True)
class ReadoutSum:
    """A readout's sum. Classes run from the winner down, and terms from the one that most favours it."""

    classes: list[Value]
    terms: list[Contribution]
    bias: list[int]
    totals: list[int]


@dataclass(frozen=True)
class Reason:
    """One variable's part in an output."""

    variable: str
    subject: str
    reason: str


@dataclass(frozen=True)
class Causes:
    """All that produced the output at one position."""

    position: int
    carried: Cells  # values that flow into the output
    steering: Cells  # values that only decide where a head looks, or which branch is taken
    positions: list[int]
    steps: list[Reason]
    scores: ReadoutSum | None


def output_positions(trace: Trace) -> list[int]:
    """Where each of the trace's slots is read. A pooled label is put at the last slot, like any other label."""
    layout, slots = trace.program.layout, last_slot(trace)
    first = 1 + len(trace.input) * layout.generates
    return [slots] * len(trace.slots) if layout.gives_label else list(range(first, first + slots))


def blank_of(trace: Trace) -> Value:
    """How a slot without a token is shown."""
    return END if trace.program.layout.generates else BLANK


def mark_note(trace: Trace) -> str:
    """Why an output is shown as `blank_of`, though its variable may hold another mark."""
    effect = "ends a completion" if trace.program.layout.generates else "is a blank, which is left out of the output"
    return f"Any mark (START, END or BLANK) {effect}."


def written_positions(trace: Trace) -> range:
    """Where a generator reads back the tokens that it wrote."""
    return range(len(trace.input) + 2, len(trace.variables[TOKENS])) if trace.program.layout.generates else range(0)


def last_slot(trace: Trace) -> int:
    if trace.program.layout.generates:
        return len(trace.slots)
    return trace.program.layout.slots(len(trace.input)) if trace.slots else 0


def causes_of(trace: Trace, position: int) -> Causes:
    """Follows the output at this position back through each operation to the inputs."""
    program = trace.program
    spend()
    read_at = list(range(1, position + 1)) if program.layout.answer == "pooled" else [position]
    scores = _scores(trace, program.output, read_at) if isinstance(program.output, Readout) else None
    outputs = program.output_variables if scores is None else [term.variable for term in scores.terms]
    carried: Cells = defaultdict(set, {name: set(read_at) for name in outputs})
    steering: Cells = defaultdict(set)
    touched = set(read_at)
    for operation in reversed(program.operations):
        for at in carried[operation.name] | steering[operation.name]:
            onward = carried if at in carried[operation.name] else steering
            for name, positions, carries in sources_at(trace, operation, at):
                (onward if carries else steering)[name].update(positions)
                touched.update(positions)
            if operation.name in trace.attention:  # a plain count reads its keys through no variable
                touched.update(trace.attention[operation.name].reads[at])
    operations = {operation.name: operation for operation in reversed(program.operations)}
    steps = [
        _step(trace, operations[name], read_at if name in outputs else sorted(cells))
        for name in dict.fromkeys([*outputs, *operations])
        if name in operations and (cells := carried[name] | steering[name])
    ]
    return Causes(
        position,
        {name: cells for name, cells in carried.items() if cells},
        {name: rest for name, cells in steering.items() if (rest := cells - carried.get(name, set()))},
        sorted(touched),
        steps,
        scores,
    )


def _step(trace: Trace, operation: Operation, positions: list[int]) -> Reason:
    name = operation.name
    if len(positions) > 1:
        return Reason(name, f"{visible(name)}[{ranges(positions)}]", caption_of(operation).text)
    at = positions[0]
    return Reason(name, cell_text(trace, name, at), reason_at(trace, operation, at))


def _scores(trace: Trace, readout: Readout, positions: list[int]) -> ReadoutSum:
    def pooled(by_position: list[list[int]]) -> list[int]:
        return [sum(scores) for scores in zip(*(by_position[position] for position in positions))]

    totals = pooled(trace.scores)
    order = sorted(range(len(totals)), key=lambda index: -totals[index])
    terms = []
    for term, by_position in zip(readout.terms, trace.term_scores):
        if any(any(by_position[position]) for position in positions):
            scores = pooled(by_position)
            value = trace.variables[term.variable][positions[0]] if len(positions) == 1 else None
            terms.append(Contribution(term.variable, value, [scores[index] for index in order]))
    terms.sort(key=lambda term: term.scores[:2][-1] - term.scores[0])
    return ReadoutSum(
        [readout.classes[index] for index in order],
        terms,
        [readout.bias[index] * len(positions) for index in order],
        [totals[index] for index in order],
    )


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
