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
from tprog.program.expressions import children, evaluate, substitute, variables_in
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
        case Copy(values=values):
            return _head_caption(operation, "copy", f"{isolated(visible(values))} at the closest key")
        case Sum(values=values):
            if values is None:
                return _head_caption(operation, "count", "the number of keys")
            return _head_caption(operation, "sum", f"the sum of {isolated(visible(values))} over the keys")
        case Mean(values=values):
            return _head_caption(operation, "mean", f"the mean of {isolated(visible(values))} over the keys")
        case Extreme(values=values):
            kind = _extreme_kind(operation)
            return _head_caption(operation, kind, f"the {kind} {isolated(visible(values))} over the keys")
        case Scan(initial=initial):
            start = f"carried from the {_side(operation)}, starting as {show_all(initial, ', ')}"
            return Caption("scan", f"{_step_text(operation)}, {start}")
        case _:
            assert_never(operation)


def sources_at(trace: Trace, operation: Operation, at: int) -> Iterator[tuple[str, list[int], bool]]:
    """The variables that it read to write one position: where, and whether their value flows into the result."""
    match operation:
        case Map(_, expression):
            here = {name: trace.variables[name][at] for name in operation.inputs}
            yield from ((name, [at], carried) for name, carried in _variables_used(expression, here))
        case WordClass():
            yield TOKENS, [at], True
        case Copy() | Sum() | Mean() | Extreme():
            attention = trace.attention[operation.name]
            for predicate in operation.parts:
                yield predicate.queries, [at], False
                if attention.matches[at]:
                    yield predicate.keys, attention.reads[at], False
            if operation.values is not None:
                yield operation.values, attention.reads[at], True
        case Scan(name, backward=backward):
            passed = range(at, len(trace.variables[name])) if backward and at else range(1, at + 1)
            yield from ((read, list(passed), True) for read in operation.inputs)
        case _:
            assert_never(operation)


def reason_at(trace: Trace, operation: Operation, at: int) -> str:
    """Why it has its value at one position, in a line."""
    match operation:
        case Map(_, expression):
            inputs = dict.fromkeys(cell_text(trace, name, at) for name, _, _ in sources_at(trace, operation, at))
            return expression_text(expression) + (f", with {', '.join(inputs)}" if inputs else "")
        case WordClass(name):
            return _class_reason(operation, trace.variables[TOKENS][at], trace.variables[name][at])
        case Copy(name, values=values):
            if not (keys := trace.attention[name].matches[at]):
                return f"there is no key{_where(operation)}, so it copies {visible(values)}[0]"
            key, which = trace.attention[name].reads[at][0], "only" if len(keys) == 1 else "closest"
            return f"copies {visible(values)}[{key}], at the {which} key{_where(operation)}"
        case Sum():
            return _total_reason(trace, operation, at, "adds") or f"there is no key{_where(operation)}"
        case Mean():
            unmatched = f"there is no key{_where(operation)}, so it takes its default"
            return _total_reason(trace, operation, at, "averages") or unmatched
        case Extreme():
            verb = f"takes the {_extreme_kind(operation)} of"
            return _total_reason(trace, operation, at, verb) or f"there is no key{_where(operation)}"
        case Scan():
            return _scan_reason(trace, operation, at)
        case _:
            assert_never(operation)


def cell_text(trace: Trace, name: str, at: int) -> str:
    """`rank[3] = 1`"""
    return f"{visible(name)}[{at}] = {isolated(show(trace.variables[name][at]))}"


def feature_name(operation: WordClass) -> str:
    names = {"word": "spelling", "verbatim": "spelling", "numberless": "spelling", "lowercase": "lowercase spelling"}
    return names.get(operation.feature, operation.feature)


def _head_caption(head: Head, kind: str, action: str) -> Caption:
    if head.selector == EVERYTHING:
        return Caption(kind, action)
    return Caption(kind, f"{action} where", selector_text(head.selector))


def _extreme_kind(head: Extreme) -> str:
    return "greatest" if head.greatest else "least"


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
    elif isinstance(expression, Lookup):
        yield from ((name, True) for name in variables_in(expression))
    else:
        for child in children(expression):
            yield from _variables_used(child, here)


def _where(head: Head) -> str:
    return f" where {selector_text(head.selector)}" if head.parts else ""


def _total_reason(trace: Trace, head: Sum | Mean | Extreme, at: int, verb: str) -> str | None:
    """What the head counted or added, or None if no key matches."""
    if not (keys := trace.attention[head.name].reads[at]):
        return None
    if head.values is None:
        return f"counts {counted(len(keys), 'key')} (at {ranges(keys)}){_where(head)}"
    added = _first_of([trace.variables[head.values][key] for key in keys], _VALUES_SHOWN)
    return f"{verb} {visible(head.values)}[{ranges(keys)}] ({added}){_where(head)}"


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
