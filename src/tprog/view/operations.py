"""All that the views know of each kind of operation: its caption, what it read at a position, and why."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, assert_never

from tprog.errors import counted
from tprog.program import (
    EVERYTHING,
    TOKENS,
    Call,
    Copy,
    Expression,
    Extreme,
    Head,
    Lookup,
    Map,
    Mean,
    Operation,
    Scan,
    Sum,
    Value,
    Variable,
    WordClass,
)
from tprog.program.expressions import children, evaluate, substitute
from tprog.program.spelling import FEATURES
from tprog.program.trace import Trace
from tprog.view.wording import expression_text, isolated, ranges, selector_text, show, show_all, visible

_VALUES_SHOWN = 12
_MEMBERS_SHOWN = 5


class Caption(NamedTuple):
    """What an operation computes, on any input."""

    kind: str  # such as "count"
    action: str
    predicate: str = ""  # ends the sentence, for a head that does not take every key

    @property
    def text(self) -> str:
        return f"{self.action} {self.predicate}" if self.predicate else self.action


def caption_of(operation: Operation) -> Caption:
    match operation:
        case Map(_, expression):
            return Caption("table" if isinstance(expression, Lookup) else "map", expression_text(expression))
        case WordClass():
            return Caption("word class", f"the class of the token's {feature_name(operation)}")
        case Copy() | Sum() | Mean() | Extreme():
            kind, read = _head_kind(operation), isolated(visible(operation.values or ""))
            actions = {"copy": f"{read} at the closest key", "count": "the number of keys"}
            action = actions.get(kind, f"the {kind} of {read} over the keys")
            if operation.selector == EVERYTHING:
                return Caption(kind, action)
            return Caption(kind, f"{action} where", selector_text(operation.selector))
        case Scan(initial=initial):
            start = f"carried from the {_side(operation)}, starting as {show_all(initial, ', ')}"
            return Caption("scan", f"{_step_text(operation)}, {start}")
    assert_never(operation)


def sources_at(trace: Trace, operation: Operation, at: int) -> Iterator[tuple[str, Sequence[int], bool]]:
    """The variables that it read to write one position: where, and whether their value flows into the result."""
    if isinstance(operation, Map):
        here = {name: trace.variables[name][at] for name in operation.inputs}
        yield from ((name, [at], carried) for name, carried in _variables_used(operation.expression, here))
        return
    attention = trace.attention.get(operation.name)
    is_backward = isinstance(operation, Scan) and operation.backward and at
    passed = range(at, len(trace.variables[TOKENS])) if is_backward else range(1, at + 1)
    for read in operation.reads:
        if read.where == "same position":
            yield read.variable, [at], read.carried
        elif read.carried or (attention and attention.matches[at]):
            yield read.variable, attention.reads[at] if attention else passed, read.carried


def reason_at(trace: Trace, operation: Operation, at: int) -> str:
    """Why it has its value at one position, in a line."""
    match operation:
        case Map(_, expression):
            inputs = dict.fromkeys(cell_text(trace, name, at) for name, _, _ in sources_at(trace, operation, at))
            return expression_text(expression) + (f", with {', '.join(inputs)}" if inputs else "")
        case WordClass(name):
            return _class_reason(operation, trace.variables[TOKENS][at], trace.variables[name][at])
        case Copy() | Sum() | Mean() | Extreme():
            return _head_reason(trace, operation, at)
        case Scan():
            return _scan_reason(trace, operation, at)
    assert_never(operation)


def cell_text(trace: Trace, name: str, at: int) -> str:
    """`rank[3] = 1`"""
    return f"{visible(name)}[{at}] = {isolated(show(trace.variables[name][at]))}"


def feature_name(operation: WordClass) -> str:
    names = {"word": "spelling", "verbatim": "spelling", "numberless": "spelling", "lowercase": "lowercase spelling"}
    return names.get(operation.feature, operation.feature)


def _head_kind(head: Head) -> str:
    if isinstance(head, Extreme):
        return "greatest" if head.greatest else "least"
    return type(head).__name__.lower() if head.values else "count"


def _side(scan: Scan) -> str:
    return "right" if scan.backward else "left"


def _step_text(scan: Scan) -> str:
    """`state becomes (state + tokens) % 5`"""
    names = {part: Variable(part.strip("<>")) for part in scan.part_names}
    steps = (expression_text(substitute(part, names)) for part in scan.transition)
    return "; ".join(f"{state.name} becomes {step}" for state, step in zip(names.values(), steps))


def _scan_reason(trace: Trace, scan: Scan, at: int) -> str:
    if not at:
        return "it is the initial state"
    before = at + 1 if scan.backward else at - 1
    is_first = not 0 < before < len(trace.variables[scan.name])
    origin = f"the initial {show_all(scan.initial, ', ')}" if is_first else cell_text(trace, scan.name, before)
    inputs = "".join(f", with {cell_text(trace, name, at)}" for name in scan.inputs)
    return f"{_step_text(scan)}, from {origin}{inputs}"


def _variables_used(expression: Expression, here: Mapping[str, Value]) -> Iterator[tuple[str, bool]]:
    """The variables on the branches that are taken. Those in a condition only steer."""
    if isinstance(expression, Variable):
        yield expression.name, True
    elif isinstance(expression, Call) and expression.function == "if":
        condition, then, otherwise = expression.arguments
        yield from ((name, False) for name, _ in _variables_used(condition, here))
        yield from _variables_used(then if evaluate(condition, here) else otherwise, here)
    else:
        for child in children(expression):
            yield from _variables_used(child, here)


def _head_reason(trace: Trace, head: Head, at: int) -> str:
    kind, keys = _head_kind(head), trace.attention[head.name].matches[at]
    where = f" where {selector_text(head.selector)}" * bool(head.parts)
    read = visible(head.values or "")
    if not keys:
        fallbacks = {"copy": f", so it copies {read}[0]", "mean": ", so it takes its default"}
        return f"there is no key{where}{fallbacks.get(kind, '')}"
    if head.values is None:
        return f"counts {counted(len(keys), 'key')} (at {ranges(keys)}){where}"
    if kind == "copy":
        (key,) = trace.attention[head.name].reads[at]
        return f"copies {read}[{key}], at the {'closest' if keys[1:] else 'only'} key{where}"
    values = _first_of([trace.variables[head.values][key] for key in keys], _VALUES_SHOWN)
    return f"takes the {kind} of {read}[{ranges(keys)}] ({values}){where}"


def _class_reason(operation: WordClass, token: Value, number: Value) -> str:
    if not isinstance(number, int):
        return "a mark stays a mark"
    spelling = FEATURES[operation.feature](str(token))
    members = operation.classes[number] if 0 <= number < len(operation.classes) else ()
    subject = f"the {feature_name(operation)} {show_all([spelling])}"
    if spelling not in members:
        return f"no class lists {subject}, so it takes the default"
    return f"{subject} is in the class of {_first_of(members, _MEMBERS_SHOWN)}"


def _first_of(values: Sequence[Value], most: int) -> str:
    return show_all(values[:most], ", ") + ", …" * (len(values) > most)
