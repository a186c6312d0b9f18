"""Inlining: rewrites that move a map into the operation that reads it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from tprog.program import Expression, Lookup, Map, Program, Relation, Variable
from tprog.program.domains import cells_of
from tprog.program.expressions import (
    expression_size,
    split_offset,
    subexpressions,
    substitute,
    table_of,
    tables_in,
    tabulate_expression,
    variables_in,
)
from tprog.program.operations import Part
from tprog.simplify.facts import MAX_CELLS, Facts
from tprog.simplify.prune import prune

_LARGEST_INLINED = 11


def with_tables_fused(program: Program) -> Program:
    """Where only one table reads another, the two become one if that takes no more keys."""
    domains = Facts.of(program).domains

    def fused(outer: Lookup, name: str, inner: Lookup) -> Lookup:
        names = variables_in(nested := substitute(outer, {name: inner}))
        cells = len(names) <= max(len(outer.keys), len(inner.keys)) and cells_of(map(domains.get, names), MAX_CELLS)
        return table_of(map(Variable, names), tabulate_expression(nested, names, cells)) if cells else outer

    merged = _with_maps_merged(program, lambda expression: isinstance(expression, Lookup), fused)
    return program if merged == program else prune(merged)


def with_formulas_inlined(program: Program) -> Program:
    """A formula that one other formula reads once moves into it, while that stays short."""

    def inlined(outer: Expression, name: str, inner: Expression) -> Expression:
        nested, uses = substitute(outer, {name: inner}), list(subexpressions(outer)).count(Variable(name))
        return nested if uses == 1 and expression_size(nested) <= _LARGEST_INLINED else outer

    return _with_maps_merged(program, lambda expression: not tables_in(expression), inlined)


def _with_maps_merged(
    program: Program, suits: Callable[[Expression], bool], merge: Callable[..., Expression]
) -> Program:
    """Each map that `suits` is merged with those of its kind that it alone reads. These stay, until they are pruned."""
    readers = Counter([*program.output_variables, *(name for each in program.operations for name in each.inputs)])
    maps: dict[str, Map] = {}
    for operation in program.operations:
        if isinstance(operation, Map) and suits(expression := operation.expression):
            for name in operation.inputs:
                if readers[name] == 1 and name in maps:
                    expression = merge(expression, name, maps[name].expression)
            maps[operation.name] = Map(operation.name, expression)
    return replace(program, operations=tuple(maps.get(each.name, each) for each in program.operations))


def with_offsets(program: Program) -> Program:
    """A query `x + 1` becomes the query `x` of a relation with an offset."""
    shifts = {each.name: split_offset(each.expression) for each in program.operations if isinstance(each, Map)}

    def rewrite(part: Part) -> Part:
        if isinstance(part, Relation) and not part.offset:
            match shifts.get(part.queries):
                case Variable(source), offset if offset:
                    return replace(part, queries=source, offset=offset)
        return part

    return replace(program, operations=tuple(operation.with_parts(rewrite) for operation in program.operations))
