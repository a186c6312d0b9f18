"""`generalize` and `tidy`: rewrites that keep a program's answers on some examples, perhaps not elsewhere."""

from collections.abc import Sequence
from dataclasses import replace

from tprog.data.examples import Example
from tprog.data.metrics import is_right, predict_examples
from tprog.program import Head, Lookup, Map, Operation, Program
from tprog.program.lengths import growing_variables, is_length_bound, length_bound_parts, mentions_limit
from tprog.progress import Monitor
from tprog.simplify.evidence import Evidence
from tprog.simplify.inline import with_tables_fused
from tprog.simplify.operations import table_rewrites
from tprog.simplify.prune import prune
from tprog.simplify.table_rules import TableRules, identity_rules

_MAX_FAILURES = 2  # one already means that the length limit stays


def generalize(program: Program, examples: Sequence[Example]) -> Program:
    """The program with arithmetic in place of the tables that tie it to a length, keeping its answers on the examples.

    If no such table is left, the result has no length limit. A table that is nearly the identity becomes a formula.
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
    """The program with a rule in place of any table, where that keeps it right on the examples that it gets right."""
    predictions = predict_examples(program, examples)
    if not (examples := [example for slots, example in zip(predictions, examples) if is_right(slots, example)]):
        return program
    program, evidence = with_tables_fused(prune(program)), Evidence(program, examples)
    for operation in program.operations:
        if monitor.expired():
            break
        if isinstance(operation, Head) and operation.sees_start:
            rewrites: list[list[Operation]] = [[replace(operation, sees_start=False)]]
            program = evidence.first_agreeing(program, operation.name, rewrites) or program
        program = _with_rule(program, operation.name, evidence, bound_only=False) or program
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
            if (rewritten := _with_rule(program, name, evidence, bound_only=True)) is None:
                failures += 1
                break
            program = rewritten
        if failures == _MAX_FAILURES:
            break
    return program


def _with_rule(program: Program, name: str, evidence: Evidence, *, bound_only: bool) -> Program | None:
    """The program with a rule in place of one of the named operation's tables, if one changes no answer."""
    rewrites = table_rewrites(_named(program, name), TableRules(program, evidence, bound_only))
    return evidence.first_agreeing(program, name, rewrites)


def _named(program: Program, name: str) -> Operation:
    return next(operation for operation in program.operations if operation.name == name)
