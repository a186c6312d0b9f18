"""What produced one output: a walk backwards through the interpreter's trace."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tprog.errors import counted
from tprog.program import TOKENS, Call, Copy, Expression, Head, Map, Mean, Operation, Readout, Value, WordClass
from tprog.program.expressions import evaluate, variables_in
from tprog.program.selectors import predicates_in
from tprog.program.spelling import FEATURES
from tprog.program.trace import Trace
from tprog.view.wording import describe, feature_name, isolated, ranges, selector_text, show, show_all, visible

Cells = dict[str, set[int]]
"""Positions, by variable."""


@dataclass(frozen=True)
class Term:
    variable: str
    value: Value | None  # None where the scores are pooled over positions
    scores: list[int]


@dataclass(frozen=True)
class Scores:
    """A readout's sum. Classes run from the winner down, and terms from the one that most favours it."""

    classes: list[Value]
    terms: list[Term]
    bias: list[int]
    totals: list[int]


@dataclass(frozen=True)
class Step:
    """One variable's part in an output."""

    variable: str
    subject: str
    reason: str


@dataclass(frozen=True)
class Causes:
    position: int
    carried: Cells  # values that flow into the output
    steering: Cells  # values that only decide where a head looks, or which branch is taken
    positions: list[int]
    steps: list[Step]
    scores: Scores | None


def output_positions(trace: Trace) -> list[int]:
    """Where each of the trace's slots is read. A pooled label is put at the last slot, like any other label."""
    slots = last_slot(trace)
    return list(range(1, slots + 1)) if trace.program.layout.answer == "each" else [slots] * len(trace.slots)


def input_tokens(trace: Trace) -> list[Value]:
    return [token for token in trace.variables[TOKENS] if isinstance(token, str | int)]


def last_slot(trace: Trace) -> int:
    return trace.program.layout.slots(len(input_tokens(trace))) if trace.slots else 0


def causes_of(trace: Trace, position: int) -> Causes:
    program = trace.program
    read_at = list(range(1, position + 1)) if program.layout.answer == "pooled" else [position]
    scores = _scores(trace, program.output, read_at) if isinstance(program.output, Readout) else None
    outputs = program.output_variables if scores is None else [term.variable for term in scores.terms]
    carried: Cells = defaultdict(set, {name: set(read_at) for name in outputs})
    steering: Cells = defaultdict(set)
    touched = set(read_at)
    for operation in reversed(program.operations):
        for at in carried[operation.name] | steering[operation.name]:
            onward = carried if at in carried[operation.name] else steering
            for name, positions, carries in _sources(trace, operation, at):
                (onward if carries else steering)[name].update(positions)
            if isinstance(operation, Head):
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


def _sources(trace: Trace, operation: Operation, at: int) -> Iterator[tuple[str, list[int], bool]]:
    """The variables that an operation reads to write one position: where, and whether it carries their value."""
    if isinstance(operation, WordClass):
        yield TOKENS, [at], True
    elif isinstance(operation, Map):
        here = {name: trace.variables[name][at] for name in variables_in(operation.expression)}
        yield from ((name, [at], carries) for name, carries in _variables_used(operation.expression, here))
    else:
        attention = trace.attention[operation.name]
        for predicate in predicates_in(operation.selector):
            yield predicate.queries, [at], False
            if attention.matches[at]:
                yield predicate.keys, attention.reads[at], False
        if operation.values is not None:
            yield operation.values, attention.reads[at], True


def _variables_used(expression: Expression, here: Mapping[str, Value]) -> Iterator[tuple[str, bool]]:
    match expression:
        case Call("if", (condition, then, otherwise)):
            yield from ((name, False) for name, _ in _variables_used(condition, here))
            yield from _variables_used(then if evaluate(condition, here) else otherwise, here)
        case Call(_, arguments):
            for argument in arguments:
                yield from _variables_used(argument, here)
        case _:
            yield from ((name, True) for name in variables_in(expression))


def _step(trace: Trace, operation: Operation, positions: list[int]) -> Step:
    name = operation.name
    if len(positions) > 1:
        return Step(name, f"{visible(name)}[{ranges(positions)}]", describe(operation))
    at = positions[0]
    return Step(name, _cell(trace, name, at), _reason(trace, operation, at))


def _cell(trace: Trace, name: str, at: int) -> str:
    return f"{visible(name)}[{at}] = {isolated(show(trace.variables[name][at]))}"


def _reason(trace: Trace, operation: Operation, at: int) -> str:
    if isinstance(operation, WordClass):
        return _class_reason(operation, trace.variables[TOKENS][at], trace.variables[operation.name][at])
    if isinstance(operation, Map):
        inputs = dict.fromkeys(_cell(trace, name, at) for name, _, _ in _sources(trace, operation, at))
        return describe(operation) + (f", with {', '.join(inputs)}" if inputs else "")
    attention = trace.attention[operation.name]
    keys, condition = attention.reads[at], selector_text(operation.selector)
    where = f" where {condition}" if any(predicates_in(operation.selector)) else ""
    if not attention.matches[at]:
        if isinstance(operation, Copy):
            return f"there is no key{where}, so it copies {visible(operation.values)}[0]"
        return f"there is no key{where}" + (", so it takes its default" if isinstance(operation, Mean) else "")
    if isinstance(operation, Copy):
        which = "only" if len(attention.matches[at]) == 1 else "closest"
        return f"copies {visible(operation.values)}[{keys[0]}], at the {which} key{where}"
    if operation.values is None:
        return f"counts {counted(len(keys), 'key')} (at {ranges(keys)}){where}"
    added = show_all([trace.variables[operation.values][key] for key in keys[:12]], ", ") + ", …" * (len(keys) > 12)
    verb = "averages" if isinstance(operation, Mean) else "adds"
    return f"{verb} {visible(operation.values)}[{ranges(keys)}] ({added}){where}"


def _class_reason(operation: WordClass, token: Value, number: Value) -> str:
    if not isinstance(number, int):
        return "a mark stays a mark"
    spelling = FEATURES[operation.feature](str(token))
    members = operation.classes[number] if 0 <= number < len(operation.classes) else ()
    subject = f"the {feature_name(operation)} {show_all([spelling])}"
    if spelling not in members:
        return f"no class lists {subject}, so it takes the default"
    return f"{subject} is in the class of {show_all(members[:5], ', ')}" + ", …" * (len(members) > 5)


def _scores(trace: Trace, readout: Readout, positions: list[int]) -> Scores:
    def pooled(by_position: list[list[int]]) -> list[int]:
        return [sum(scores) for scores in zip(*(by_position[position] for position in positions))]

    totals = pooled(trace.scores)
    order = sorted(range(len(totals)), key=lambda index: -totals[index])
    terms = []
    for term, by_position in zip(readout.terms, trace.term_scores):
        if any(any(by_position[position]) for position in positions):
            scores = pooled(by_position)
            value = trace.variables[term.variable][positions[0]] if len(positions) == 1 else None
            terms.append(Term(term.variable, value, [scores[index] for index in order]))
    terms.sort(key=lambda term: term.scores[:2][-1] - term.scores[0])
    return Scores(
        [readout.classes[index] for index in order],
        terms,
        [readout.bias[index] * len(positions) for index in order],
        [totals[index] for index in order],
    )
