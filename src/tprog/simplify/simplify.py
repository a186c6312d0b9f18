"""`simplify`: the same outputs, said with relations, arithmetic and names."""

from dataclasses import replace

from tprog.program import Head, Map, Pairs, Program, Variable
from tprog.program.expressions import evaluate, tables_in
from tprog.program.selectors import Predicate, rewrite_predicates
from tprog.program.variables import with_operations
from tprog.simplify.formulas import MAX_CELLS, MAX_KEYS, FormulaSearch
from tprog.simplify.inline import with_formulas_inlined, with_offsets, with_tables_fused
from tprog.simplify.names import name_variables
from tprog.simplify.prune import prune
from tprog.simplify.reach import Reach
from tprog.simplify.relations import ranked_relations


def simplify(program: Program) -> Program:
    """The same output on every admitted input, with tables as relations and arithmetic, and variables named."""
    program = _with_relations(with_tables_fused(prune(program)))
    reach = Reach(program)
    for operation in program.operations:
        if isinstance(operation, Map) and (rewritten := _with_formula(program, operation, reach)) is not None:
            # A formula can give new values where nothing reads it, so what was known does not carry over.
            program, reach = rewritten, Reach(rewritten)
    return name_variables(prune(with_formulas_inlined(with_offsets(prune(program)))))


def _with_formula(program: Program, operation: Map, reach: Reach) -> Program | None:
    names = operation.inputs
    if not tables_in(operation.expression) or not 0 < len(names) <= MAX_KEYS:
        return None
    if (reached := reach.cells(operation)) is None or len(reached) > MAX_CELLS:
        return None
    cells = {cell: evaluate(operation.expression, dict(zip(names, cell))) for cell in reached}
    formula = FormulaSearch(list(map(Variable, names)), [reach.facts.kinds[name] for name in names], cells).exact()
    return None if formula is None else with_operations(program, operation.name, Map(operation.name, formula))


def _with_relations(program: Program) -> Program:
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
