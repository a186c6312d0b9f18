"""`simplify`: the same outputs, said with relations, arithmetic and names."""

from collections import Counter
from dataclasses import replace

from tprog.errors import TprogError
from tprog.program import Call, Constant, Head, Map, Operation, Pairs, Program, Relation, Variable
from tprog.program.expressions import evaluate, subexpressions, substitute
from tprog.program.operations import inputs_of
from tprog.program.selectors import Predicate, rewrite_predicates
from tprog.simplify.facts import Facts
from tprog.simplify.formulas import MAX_CELLS, MAX_KEYS, FormulaSearch
from tprog.simplify.naming import name_variables
from tprog.simplify.pruning import prune
from tprog.simplify.reach import Reach
from tprog.simplify.relations import ranked_relations
from tprog.simplify.size import expression_size, tables_in

_LARGEST_INLINED = 11


def simplify(program: Program) -> Program:
    """The same output on every admitted input, with tables as relations and arithmetic, and variables named."""
    program = _with_relations(prune(program))
    reach = Reach(program)
    for operation in program.operations:
        if isinstance(operation, Map) and (rewritten := _with_formula(program, operation, reach)) is not None:
            # A formula can give new values where nothing reads it, so what was known does not carry over.
            program, reach = rewritten, Reach(rewritten)
    return name_variables(prune(_inlined(_with_offsets(prune(program)))))


def with_operations(program: Program, name: str, *operations: Operation) -> Program | None:
    """The program with these operations in place of the named one, or None if that is not well typed."""
    replaced = [new for old in program.operations for new in (operations if old.name == name else [old])]
    try:
        return replace(program, operations=tuple(replaced))
    except TprogError:
        return None


def _with_formula(program: Program, operation: Map, reach: Reach) -> Program | None:
    names = inputs_of(operation)
    if not tables_in(operation.expression) or not 0 < len(names) <= MAX_KEYS:
        return None
    if (reached := reach.cells(operation)) is None or len(reached) > MAX_CELLS:
        return None
    cells = {cell: evaluate(operation.expression, dict(zip(names, cell))) for cell in reached}
    formula = FormulaSearch(list(map(Variable, names)), [reach.facts.kinds[name] for name in names], cells).exact()
    return None if formula is None else with_operations(program, operation.name, Map(operation.name, formula))


def _with_relations(program: Program) -> Program:
    facts = Facts.of(program)
    operations = [_related(head, facts) if isinstance(head, Head) else head for head in program.operations]
    return replace(program, operations=tuple(operations))


def _related(head: Head, facts: Facts) -> Head:
    def rewrite(predicate: Predicate) -> Predicate:
        keys, queries = facts.key_domain(predicate.keys, head.sees_start), facts.domains[predicate.queries]
        if not isinstance(predicate, Pairs) or keys is None or queries is None:
            return predicate
        wrong, relation = ranked_relations(predicate, keys, queries, facts.kinds)[0]
        return predicate if wrong else relation

    return replace(head, selector=rewrite_predicates(head.selector, rewrite))


def _with_offsets(program: Program) -> Program:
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


def _inlined(program: Program) -> Program:
    """A formula that one other formula reads once moves into it, while that stays short."""
    uses = Counter(program.output_variables)
    for operation in program.operations:
        parts = (
            subexpressions(operation.expression) if isinstance(operation, Map) else map(Variable, inputs_of(operation))
        )
        uses.update(part.name for part in parts if isinstance(part, Variable))
    formulas, operations = {}, []
    for operation in program.operations:
        if isinstance(operation, Map) and not tables_in(expression := operation.expression):
            for name in inputs_of(operation):
                if uses[name] == 1 and name in formulas:
                    merged = substitute(expression, {name: formulas[name]})
                    expression = merged if expression_size(merged) <= _LARGEST_INLINED else expression
            formulas[operation.name] = expression
            operation = Map(operation.name, expression)
        operations.append(operation)
    return replace(program, operations=tuple(operations))
