"""The programs that differ from a given one by one small edit, and are no larger."""

from collections.abc import Iterator
from dataclasses import replace

from tprog.program import (
    And,
    Call,
    Constant,
    Expression,
    Head,
    Lookup,
    Map,
    Operation,
    Or,
    Program,
    Relation,
    Scan,
    Selector,
    Variable,
)
from tprog.program.expressions import TESTS, Comparison, children, with_children
from tprog.program.variables import with_operations

_NEIGHBOURS: dict[str, Comparison] = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}


def variants_of(program: Program) -> Iterator[Program]:
    """Each leaves out a part, moves a number by 1, or moves the edge of a comparison. Ill-typed ones are skipped."""
    for operation in reversed(program.operations):
        for edited in dict.fromkeys(_edits(operation)):
            variant = with_operations(program, operation.name, edited)
            if variant is not None and variant.token_kinds == program.token_kinds:
                yield variant


def _edits(operation: Operation) -> Iterator[Operation]:
    if isinstance(operation, Map):
        yield from (Map(operation.name, edited) for edited in _expression_edits(operation.expression))
    elif isinstance(operation, Scan):
        for index, part in enumerate(steps := operation.transition):
            for edited in _expression_edits(part):
                yield replace(operation, transition=(*steps[:index], edited, *steps[index + 1 :]))
    elif isinstance(operation, Head):
        yield from (replace(operation, selector=edited) for edited in _selector_edits(operation.selector))
        yield Map(operation.name, Constant(0))
        if operation.values is not None:
            yield Map(operation.name, Variable(operation.values))


def _expression_edits(expression: Expression) -> Iterator[Expression]:
    parts = children(expression)
    match expression:
        case Constant(int(number)):
            yield from (Constant(number - 1), Constant(number + 1))
        case Lookup(_, _, default):
            yield Constant(default)
        case Call(function) if function in TESTS:
            yield from (Constant(0), Constant(1), *(parts if function in ("and", "or") else ()))
            if function in _NEIGHBOURS:
                yield Call(_NEIGHBOURS[function], parts)
        case Call(function):
            yield from parts[function == "if" :]
    for index, part in enumerate(parts):
        for edited in _expression_edits(part):
            yield with_children(expression, (*parts[:index], edited, *parts[index + 1 :]))


def _selector_edits(selector: Selector) -> Iterator[Selector]:
    if isinstance(selector, Relation):
        if selector.comparison in _NEIGHBOURS:
            yield replace(selector, comparison=_NEIGHBOURS[selector.comparison])
        yield from (replace(selector, offset=selector.offset + step) for step in (-1, 1) if selector.offset)
    elif isinstance(selector, And | Or):
        for index, part in enumerate(selector.parts):
            before, after = selector.parts[:index], selector.parts[index + 1 :]
            yield type(selector)((*before, *after))
            yield from (type(selector)((*before, edited, *after)) for edited in _selector_edits(part))
