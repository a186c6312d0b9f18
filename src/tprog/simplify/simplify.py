"""`simplify`: the same program with relations, arithmetic and names in place of tables and numbers."""

from dataclasses import replace
from functools import partial

from tprog.budget import spend
from tprog.program import POSITIONS, Head, Map, Operation, Pairs, Program, Scan
from tprog.program.domains import cells_of
from tprog.program.expressions import tabulate_expression
from tprog.program.operations import Part
from tprog.program.states import STATE
from tprog.program.variables import rename_variables, with_operations
from tprog.simplify.facts import MAX_CELLS, Facts
from tprog.simplify.formulas import simplest_formula
from tprog.simplify.inline import with_formulas_inlined, with_offsets, with_tables_fused
from tprog.simplify.names import variable_names
from tprog.simplify.prune import prune
from tprog.simplify.relations import ranked_relations


def simplify(program: Program) -> Program:
    """The same output on every admitted input, with tables as relations and arithmetic, and variables named."""
    return with_names(rewritten(program))


def rewritten(program: Program) -> Program:
    """`simplify` without the naming, so each variable that is left still has the name that it had."""
    facts = Facts.of(program := with_tables_fused(prune(program)))
    related = (operation.with_parts(partial(_as_relation, operation, facts)) for operation in program.operations)
    facts = Facts.of(program := replace(program, operations=tuple(related)))
    for operation in program.operations:
        if (formula := _as_formula(operation, facts)) and (shorter := with_operations(program, formula.name, formula)):
            # A formula can give new values where nothing reads it, so what was known does not carry over.
            program, facts = shorter, Facts.of(shorter)
    return prune(with_formulas_inlined(with_offsets(prune(program))))


def _as_formula(operation: Operation, facts: Facts) -> Operation | None:
    """The operation with a formula in place of its table, if one fits every cell that can matter."""
    names = operation.inputs
    spend(1e-4)
    if isinstance(operation, Map) and names and operation.tables:
        reached = cells_of((facts.domain_for(operation, name) for name in names), MAX_CELLS)
        cells = tabulate_expression(operation.expression, names, reached)
        formula = simplest_formula(names, cells, facts.kinds)
        return Map(operation.name, formula) if formula else None
    if isinstance(operation, Scan) and len(operation.initial) == 1 and operation.tables:
        read = {name: facts.key_domain(name, sees_start=False) for name in names if name != POSITIONS}
        machine = operation.machine(facts.domains | read) or {}
        cells = {(*state, *cell): after[0] for state, row in machine.items() for cell, after in row.items()}
        formula = simplest_formula((STATE.name, *names), cells, facts.inside(operation).kinds, wraps=True)
        return replace(operation, transition=(formula,)) if formula else None
    return None


def _as_relation(head: Operation, facts: Facts, part: Part) -> Part:
    """A relation, such as `<`, in place of a table of pairs that spells one out."""
    if not (isinstance(head, Head) and isinstance(part, Pairs)):
        return part
    keys, queries = facts.key_domain(part.keys, head.sees_start), facts.domain_for(head, part.queries)
    if keys is None or queries is None:
        return part
    wrong, relation = ranked_relations(part, keys, queries, facts.kinds)[0]
    return part if wrong else relation


def with_names(program: Program) -> Program:
    """The program with variables named for what they compute. One that is the output is called `output`."""
    spend(1e-4 * len(program.operations))
    return rename_variables(program, variable_names(program))
