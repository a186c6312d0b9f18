"""The migration to version 3 of `program.json`. Before it, numerals such as `9.5` and `07` were ordered as text."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from tprog.program import Call, Expression, Extreme, Head, Map, Operation, Program, Relation, Scan, Variable, call
from tprog.program.expressions import ORDERS, TESTS, children, with_children
from tprog.program.kinds import NUMERAL, Kinds, expression_kinds, may_be_numeral
from tprog.program.operations import ordered_variables
from tprog.program.selectors import Predicate, rewrite_predicates
from tprog.program.validation import kinds_given
from tprog.program.variables import variable_kinds

_SUFFIX = " as text"


def ordering_as_text(program: Program) -> Program:
    """The program with `as_text` around all that it orders and that may be a numeral, so that its outputs stay."""
    kinds = variable_kinds(program)
    if program.vocabulary is None and program.token_kinds == NUMERAL:  # it took either whole numbers or symbols
        kinds = kinds_given(program.operations, _with_text(program, kinds).token_kinds)
    return _with_text(program, kinds)


def as_first_stored(program: Program) -> Program:
    """The inverse, for the hashes that were recorded of it."""
    names = {op.name: op.name.removesuffix(_SUFFIX) for op in program.operations if op.name.endswith(_SUFFIX)}
    kept = (op for op in program.operations if not (isinstance(op, Map) and _is_added(op.expression)))
    renamed = (replace(op.with_inputs(names), name=names.get(op.name, op.name)) for op in kept)
    operations = tuple(_rewritten(operation, _without_text) for operation in renamed)
    return program if operations == program.operations else replace(program, operations=operations)


def _with_text(program: Program, kinds: dict[str, Kinds]) -> Program:
    def steps(operation: Operation) -> Iterator[Operation]:
        known = kinds | (operation.part_kinds(kinds) if isinstance(operation, Scan) else {})

        def order(expression: Expression) -> Expression:
            is_order = isinstance(expression, Call) and expression.function in ORDERS
            parts = list(map(order, children(expression)))
            if not is_order or not any(may_be_numeral(expression_kinds(x, known, "")) for x in children(expression)):
                return with_children(expression, parts)
            result = with_children(expression, (call("as_text", part) for part in parts))
            return result if isinstance(result, Call) and result.function in TESTS else call("as_text", result)

        def relate(part: Predicate) -> Predicate:
            if not isinstance(part, Relation) or part.comparison not in ORDERS:
                return part
            return replace(part, keys=names.get(part.keys, part.keys), queries=names.get(part.queries, part.queries))

        names = {name: name + _SUFFIX for name in ordered_variables(operation) if may_be_numeral(kinds[name])}
        yield from (Map(new, call("as_text", Variable(old))) for old, new in names.items())
        if isinstance(operation, Head):
            operation = replace(operation, selector=rewrite_predicates(operation.selector, relate))
        if isinstance(operation, Extreme) and operation.values in names:
            yield replace(operation, name=operation.name + _SUFFIX, values=names[operation.values])
            yield Map(operation.name, call("as_text", Variable(operation.name + _SUFFIX)))
        else:
            yield _rewritten(operation, order)

    named: dict[str, Operation] = {}
    for step in (step for operation in program.operations for step in steps(operation)):
        named.setdefault(step.name, step)
    return replace(program, operations=tuple(named.values()))


def _rewritten(operation: Operation, rewrite: Callable[[Expression], Expression]) -> Operation:
    if isinstance(operation, Scan):
        return replace(operation, transition=tuple(map(rewrite, operation.transition)))
    return replace(operation, expression=rewrite(operation.expression)) if isinstance(operation, Map) else operation


def _is_added(expression: Expression) -> bool:
    return isinstance(expression, Call) and isinstance(_without_text(expression), Variable)


def _without_text(expression: Expression) -> Expression:
    parts = list(map(_without_text, children(expression)))
    is_text = isinstance(expression, Call) and expression.function == "as_text"
    return parts[0] if is_text else with_children(expression, parts)
