"""`generalize`: rewrites that keep a program's answers on some examples, perhaps not elsewhere."""

from collections.abc import Sequence
from dataclasses import replace

from tprog.data.examples import Example
from tprog.program import Lookup, Map, Program
from tprog.program.lengths import growing_variables, is_length_bound, length_bound_parts, mentions_limit
from tprog.simplify.evidence import ExampleBatches
from tprog.simplify.inline import with_tables_fused
from tprog.simplify.prune import prune
from tprog.simplify.table_rules import TableRules, identity_rewrites

_MAX_FAILURES = 2  # one already means that the length limit stays


def generalize(program: Program, examples: Sequence[Example]) -> Program:
    """The program with arithmetic in place of the tables that tie it to a length, keeping its answers on the examples.

    If no such table is left, the result has no length limit. A table that is nearly the identity becomes a formula.
    """
    program = prune(program)
    if not examples:
        return program
    evidence = ExampleBatches(program, examples)
    if (tested := _without_identity_tables(program, evidence)) is not program:
        program = prune(tested)
    if program.max_length is None:
        return program
    general = _without_bound_tables(with_tables_fused(program), evidence) if is_length_bound(program) else program
    # Pruning within the limit would now fold away cases that only longer inputs reach.
    unlimited = prune(replace(general, max_length=None))
    if not is_length_bound(unlimited) and not mentions_limit(general):
        return unlimited
    general = prune(general)
    return general if len(general.operations) <= len(program.operations) else program


def _without_identity_tables(program: Program, evidence: ExampleBatches) -> Program:
    growing = growing_variables(program)
    for operation in program.operations:
        match operation:
            case Map(name, Lookup(_, rows)) if len(operation.inputs) == 1 and operation.inputs[0] not in growing:
                if any(cell == (result,) for cell, result in rows):
                    program = evidence.first_agreeing(program, name, identity_rewrites(program, operation, evidence))
    return program


def _without_bound_tables(program: Program, evidence: ExampleBatches) -> Program:
    failures = 0
    for operation in program.operations:
        while length_bound_parts(operation, growing_variables(program)):
            rewrites = TableRules(program, evidence).rewrites(operation)
            if (changed := evidence.first_agreeing(program, operation.name, rewrites)) is program:
                failures += 1
                break
            program, operation = changed, next(new for new in changed.operations if new.name == operation.name)
        if failures == _MAX_FAILURES:
            break
    return program
