"""`simplify`: the same program with relations, arithmetic and names in place of tables and numbers."""

from dataclasses import replace

from tprog.budget import spend
from tprog.program import POSITIONS, Head, Map, Operation, Pairs, Program, Scan
from tprog.program.expressions import tables_in, tabulate_expression
from tprog.program.selectors import Predicate, rewrite_predicates
from tprog.program.states import STATE
from tprog.program.variables import rename_variables, with_operations
from tprog.simplify.formulas import simplest_formula
from tprog.simplify.inline import with_formulas_inlined, with_offsets, with_tables_fused
from tprog.simplify.names import variable_names
from tprog.simplify.prune import prune
from tprog.simplify.reach import Reach
from tprog.simplify.relations import ranked_relations


def simplify(program: Program) -> Program:
    """The same output on every admitted input, with tables as relations and arithmetic, and variables named."""
    return with_names(rewritten(program))


def rewritten(program: Program) -> Program:
    """`simplify` without the naming, so each variable that is left still has the name that it had."""
    program = _with_relations(with_tables_fused(prune(program)))
    reach = Reach(program)
    for operation in program.operations:
        if (formula := _as_formula(operation, reach)) and (shorter := with_operations(program, formula.name, formula)):
            # A formula can give new values where nothing reads it, so what was known does not carry over.
            program, reach = shorter, Reach(shorter)
    return prune(with_formulas_inlined(with_offsets(prune(program))))


def _as_formula(operation: Operation, reach: Reach) -> Operation | None:
    """The operation with a formula in place of its table, if one fits every cell that can matter."""
    names, facts = operation.inputs, reach.facts
    spend(1e-4)
    if isinstance(operation, Map) and names and tables_in(operation.expression):
        cells = tabulate_expression(operation.expression, names, reach.cells(operation))
        formula = simplest_formula(names, cells, facts.kinds)
        return Map(operation.name, formula) if formula else None
    if isinstance(operation, Scan) and len(operation.initial) == 1 and tables_in(operation.transition[0]):
        read = {name: facts.key_domain(name, sees_start=False) for name in names if name != POSITIONS}
        machine = operation.machine(facts.domains | read) or {}
        cells = {(*state, *cell): after[0] for state, row in machine.items() for cell, after in row.items()}
        formula = simplest_formula((STATE.name, *names), cells, facts.inside(operation).kinds, wraps=True)
        return replace(operation, transition=(formula,)) if formula else None
    return None


def _with_relations(program: Program) -> Program:
    """The program with a relation, such as `<`, in place of each table of pairs that spells one out."""
    reach = Reach(program)
    operations = [_related(head, reach) if isinstance(head, Head) else head for head in program.operations]
    return replace(program, operations=tuple(operations))


def _related(head: Head, reach: Reach) -> Head:
    facts = reach.facts

    def rewrite(predicate: Predicate) -> Predicate:
        keys, queries = facts.key_domain(predicate.keys, head.sees_start), reach.domain_for(head, predicate.queries)
        if not isinstance(predicate, Pairs) or keys is None or queries is None:
            return predicate
        wrong, relation = ranked_relations(predicate, keys, queries, facts.kinds)[0]
        return predicate if wrong else relation

    return replace(head, selector=rewrite_predicates(head.selector, rewrite))


def with_names(program: Program) -> Program:
    """The program with variables named for what they compute. One that is the output is called `output`."""
    spend(1e-4 * len(program.operations))
    return rename_variables(program, variable_names(program))
