"""Inlining: rewrites that move a map into the operation that reads it."""

from collections import Counter
from dataclasses import replace

from tprog.program import Call, Constant, Expression, Head, Lookup, Map, Program, Relation, Variable
from tprog.program.expressions import (
    expression_size,
    subexpressions,
    substitute,
    table_of,
    tables_in,
    tabulate_expression,
    variables_in,
)
from tprog.program.selectors import Predicate, rewrite_predicates
from tprog.simplify.facts import Facts, cells_of
from tprog.simplify.prune import prune

_LARGEST_INLINED = 11


def with_tables_fused(program: Program) -> Program:
    """Where only one table reads another, the two become one if that takes no more keys."""
    readers = Counter(program.output_variables)
    readers.update(name for operation in program.operations for name in operation.inputs)
    facts = Facts.of(program)
    tables: dict[str, Lookup] = {}
    for operation in program.operations:
        if isinstance(operation, Map) and isinstance(table := operation.expression, Lookup):
            for name in operation.inputs:
                if readers[name] == 1 and name in tables:
                    table = _fused(table, name, tables[name], facts)
            tables[operation.name] = table
    operations = tuple(Map(op.name, tables[op.name]) if op.name in tables else op for op in program.operations)
    return program if operations == program.operations else prune(replace(program, operations=operations))


def _fused(outer: Lookup, name: str, inner: Lookup, facts: Facts) -> Lookup:
    nested = substitute(outer, {name: inner})
    names = variables_in(nested)
    few_keys = len(names) <= max(len(outer.keys), len(inner.keys))
    cells = cells_of(map(facts.domains.get, names)) if few_keys else []
    return table_of(map(Variable, names), tabulate_expression(nested, names, cells)) if cells else outer


def with_offsets(program: Program) -> Program:
    """A query `x + 1` becomes the query `x` of a relation with an offset."""
    shifts = {}
    for operation in program.operations:
        match operation:
            case Map(name, Call("+" | "-" as sign, (Variable(source), Constant(int(amount))))) if amount:
                shifts[name] = source, amount if sign == "+" else -amount

    def rewrite(predicate: Predicate) -> Predicate:
        if not isinstance(predicate, Relation) or predicate.offset or predicate.queries not in shifts:
            return predicate
        source, offset = shifts[predicate.queries]
        return replace(predicate, queries=source, offset=offset)

    operations = [
        replace(head, selector=rewrite_predicates(head.selector, rewrite)) if isinstance(head, Head) else head
        for head in program.operations
    ]
    return replace(program, operations=tuple(operations))


def with_formulas_inlined(program: Program) -> Program:
    """A formula that one other formula reads once moves into it, while that stays short."""
    uses = Counter(program.output_variables)
    for operation in program.operations:
        parts = subexpressions(operation.expression) if isinstance(operation, Map) else map(Variable, operation.inputs)
        uses.update(part.name for part in parts if isinstance(part, Variable))
    formulas: dict[str, Expression] = {}
    operations = []
    for operation in program.operations:
        if isinstance(operation, Map) and not tables_in(expression := operation.expression):
            for name in operation.inputs:
                if uses[name] == 1 and name in formulas:
                    merged = substitute(expression, {name: formulas[name]})
                    expression = merged if expression_size(merged) <= _LARGEST_INLINED else expression
            formulas[operation.name] = expression
            operation = Map(operation.name, expression)
        operations.append(operation)
    return replace(program, operations=tuple(operations))
