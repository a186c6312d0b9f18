"""`generalize` and `tidy`: rewrites that keep a program's answers on some examples, perhaps not elsewhere."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tprog.data.examples import Example
from tprog.data.metrics import is_right
from tprog.program import Head, Lookup, Map, Operation, Pairs, Program
from tprog.program.expressions import tables_in
from tprog.program.lengths import growing_variables, is_length_bound, length_bound_parts, mentions_limit
from tprog.program.selectors import predicates_in
from tprog.progress import Monitor
from tprog.simplify.evidence import Evidence
from tprog.simplify.inline import with_tables_fused
from tprog.simplify.prune import prune
from tprog.simplify.table_rules import fixed_key_rules, identity_rules, map_rules, query_rules, relation_rules

_MAX_FAILURES = 2  # one already means that the length limit stays


def generalize(program: Program, examples: Sequence[Example]) -> Program:
    """The same answers at the examples' scored positions, with length-bound tables as arithmetic where some fits.

    If none is left, the result has no length limit. A table that passes nearly every value on becomes a formula.
    """
    program = prune(program)
    if not examples:
        return program
    program = _without_identity_tables(program, examples)
    if program.max_length is None:
        return program
    general = _without_bound_tables(with_tables_fused(program), examples) if is_length_bound(program) else program
    # Pruning within the limit would now fold away cases that only longer inputs reach.
    unlimited = prune(replace(general, max_length=None))
    if not is_length_bound(unlimited) and not mentions_limit(general):
        return unlimited
    general = prune(general)
    return general if len(general.operations) <= len(program.operations) else program


def tidy(program: Program, examples: Sequence[Example], monitor: Monitor) -> Program:
    """Right on the examples that the program is right on, with any table as a rule where one fits."""
    predictions = program.predict([example.tokens for example in examples])
    if not (examples := [example for slots, example in zip(predictions, examples) if is_right(slots, example)]):
        return program
    program, evidence = with_tables_fused(prune(program)), Evidence(program, examples)
    for operation in program.operations:
        if monitor.expired():
            break
        if isinstance(operation, Head) and operation.sees_start:
            rewrites: list[list[Operation]] = [[replace(operation, sees_start=False)]]
            program = evidence.first_agreeing(program, operation.name, rewrites) or program
        program = (
            evidence.first_agreeing(program, operation.name, _tidier(program, operation.name, evidence)) or program
        )
    return prune(program)


def _without_identity_tables(program: Program, examples: Sequence[Example]) -> Program:
    growing = growing_variables(program)
    tables = [
        operation
        for operation in program.operations
        if isinstance(operation, Map)
        and isinstance(table := operation.expression, Lookup)
        and len(operation.inputs) == 1
        and operation.inputs[0] not in growing
        and any(cell == (result,) for cell, result in table.rows)
    ]
    if not tables:
        return program
    evidence = Evidence(program, examples)
    for operation in tables:
        rewrites = identity_rules(program, operation, evidence)
        program = evidence.first_agreeing(program, operation.name, rewrites) or program
    return prune(program)


def _without_bound_tables(program: Program, examples: Sequence[Example]) -> Program:
    evidence, failures = Evidence(program, examples), 0
    for name in [operation.name for operation in program.operations]:
        while length_bound_parts(_named(program, name), growing_variables(program)):
            if (rewritten := evidence.first_agreeing(program, name, _unbound(program, name, evidence))) is None:
                failures += 1
                break
            program = rewritten
        if failures == _MAX_FAILURES:
            break
    return program


def _unbound(program: Program, name: str, evidence: Evidence) -> Iterator[list[Operation]]:
    operation = _named(program, name)
    if isinstance(operation, Map):
        yield from map_rules(program, operation, evidence)
    elif isinstance(operation, Head):
        for predicate in length_bound_parts(operation, growing_variables(program)):
            assert isinstance(predicate, Pairs)
            yield from relation_rules(program, operation, predicate, evidence)
            yield from query_rules(program, operation, predicate, evidence)


def _tidier(program: Program, name: str, evidence: Evidence) -> Iterator[list[Operation]]:
    operation = _named(program, name)
    if isinstance(operation, Map) and tables_in(operation.expression):
        yield from map_rules(program, operation, evidence)
    elif isinstance(operation, Head):
        for predicate in predicates_in(operation.selector):
            if isinstance(predicate, Pairs):
                yield from relation_rules(program, operation, predicate, evidence)
                yield from fixed_key_rules(program, operation, predicate)


def _named(program: Program, name: str) -> Operation:
    return next(operation for operation in program.operations if operation.name == name)
