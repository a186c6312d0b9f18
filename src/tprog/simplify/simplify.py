"""`simplify`: the same program with relations, arithmetic and names in place of tables and numbers."""

from dataclasses import replace

from tprog.budget import spend
from tprog.program import POSITIONS, TOKENS, Head, Map, Operation, Pairs, Program, Scan, Variable
from tprog.program.expressions import tables_in, tabulate_expression
from tprog.program.selectors import Predicate, rewrite_predicates
from tprog.program.states import STATE
from tprog.program.variables import rename_variables, unused_name, with_operations
from tprog.simplify.facts import Facts
from tprog.simplify.formulas import MAX_CELLS, MAX_KEYS, FormulaSearch
from tprog.simplify.inline import with_formulas_inlined, with_offsets, with_tables_fused
from tprog.simplify.meanings import Meanings
from tprog.simplify.names import Namer
from tprog.simplify.operations import name_wishes
from tprog.simplify.prune import prune
from tprog.simplify.reach import Reach
from tprog.simplify.relations import ranked_relations
from tprog.simplify.wrapping import WrappingFormulaSearch

_LONGEST_NAME = 26


def simplify(program: Program) -> Program:
    """The same output on every admitted input, with tables as relations and arithmetic, and variables named."""
    return with_names(rewritten(program))


def rewritten(program: Program) -> Program:
    """`simplify` without the naming, so each variable that is left still has the name that it had."""
    program = _with_relations(with_tables_fused(prune(program)))
    reach = Reach(program)
    for operation in program.operations:
        if (shorter := _with_formula(program, operation, reach)) is not None:
            # A formula can give new values where nothing reads it, so what was known does not carry over.
            program, reach = shorter, Reach(shorter)
    return prune(with_formulas_inlined(with_offsets(prune(program))))


def _with_step_formula(program: Program, scan: Scan, facts: Facts) -> Program | None:
    names = (STATE.name, *scan.inputs)
    if len(scan.initial) > 1 or not tables_in(scan.transition[0]) or len(names) > MAX_KEYS:
        return None
    read = {name: facts.key_domain(name, sees_start=False) for name in scan.inputs if name != POSITIONS}
    if (machine := scan.machine(facts.domains | read)) is None:
        return None
    cells = {(*state, *cell): after[0] for state, row in machine.items() for cell, after in row.items()}
    kinds = [facts.inside(scan).kinds[name] for name in names]
    formula = WrappingFormulaSearch(list(map(Variable, names)), kinds, cells).exact()
    return None if formula is None else with_operations(program, scan.name, replace(scan, transition=(formula,)))


def _with_formula(program: Program, operation: Operation, reach: Reach) -> Program | None:
    """The program with a formula in place of this operation's table, if one fits every cell that can matter."""
    names = operation.inputs
    spend(1e-4)
    if isinstance(operation, Scan):
        return _with_step_formula(program, operation, reach.facts)
    if not isinstance(operation, Map) or not tables_in(operation.expression) or not 0 < len(names) <= MAX_KEYS:
        return None
    if (reached := reach.cells(operation)) is None or len(reached) > MAX_CELLS:
        return None
    cells = tabulate_expression(operation.expression, names, reached)
    formula = FormulaSearch(list(map(Variable, names)), [reach.facts.kinds[name] for name in names], cells).exact()
    return None if formula is None else with_operations(program, operation.name, Map(operation.name, formula))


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
    namer = Namer(program)
    meanings = Meanings(program, namer.nouns)
    names = {op.name: op.name for op in program.operations if op.sublayer == "embedding"}  # their learner named them
    for operation in program.operations:
        wishes, noun = name_wishes(operation, namer)
        spend(5e-4)
        if operation.name not in names:
            meaning = "output" if operation.name == program.output else meanings.of(operation)
            wishes = wishes if meaning is None else [meaning, *wishes]
            fitting = [wish for wish in wishes if len(wish) <= _LONGEST_NAME and wish.isidentifier() and wish.isascii()]
            stem = next((wish for wish in fitting if not wish[-1].isdigit()), fitting[0] if fitting else "value")
            names[operation.name] = unused_name(stem, {*names.values(), TOKENS, POSITIONS})
        namer.nouns[operation.name], namer.short_nouns[operation.name] = names[operation.name], noun
    return rename_variables(program, names)
