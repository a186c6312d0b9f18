"""`generalize`: rewrites that keep a program's answers on some examples, perhaps not elsewhere."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tprog.data.examples import Example
from tprog.program import Constant, Expression, Head, Lookup, Map, Operation, Pairs, Program, Relation, Variable, call
from tprog.program.domains import LARGEST_CAP
from tprog.program.expressions import evaluate, table_of, tabulate_expression
from tprog.program.kinds import is_distinct
from tprog.program.lengths import growing_variables, is_length_bound, length_bound_parts, mentions_limit
from tprog.program.variables import unused_name
from tprog.simplify.evidence import ExampleBatches, Reached
from tprog.simplify.facts import MAX_CELLS
from tprog.simplify.fold import Cells
from tprog.simplify.formulas import MAX_KEYS, FormulaSearch
from tprog.simplify.inline import with_tables_fused
from tprog.simplify.prune import prune
from tprog.simplify.relations import ranked_relations

_MAX_FAILURES = 2  # one already means that the length limit stays
_RELATIONS_TRIED = 3
_MAX_EXCEPTIONS = 2

Rewrites = Iterator[Sequence[Operation]]
"""Each is the operations that might take one's place."""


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
                    program = evidence.first_agreeing(program, name, _identity_rewrites(program, operation, evidence))
    return program


def _without_bound_tables(program: Program, evidence: ExampleBatches) -> Program:
    failures = 0
    for operation in program.operations:
        while length_bound_parts(operation, growing_variables(program)):
            rewrites = _rules_for(operation, program, evidence)
            if (changed := evidence.first_agreeing(program, operation.name, rewrites)) is program:
                failures += 1
                break
            program, operation = changed, next(new for new in changed.operations if new.name == operation.name)
        if failures == _MAX_FAILURES:
            break
    return program


def _rules_for(operation: Operation, program: Program, evidence: ExampleBatches) -> Rewrites:
    """Each has a rule for one of the tables that tie the operation to a length. The caller checks it."""
    if isinstance(operation, Map) and len(names := operation.inputs) <= MAX_KEYS:
        tables = [tabulate_expression(operation.expression, names, cells) for cells in evidence.cells(program, names)]
        yield from ([Map(operation.name, formula)] for formula in _formulas(program, names, tables))
    for table in length_bound_parts(operation, growing_variables(program)):
        if isinstance(operation, Head) and isinstance(table, Pairs):
            yield from _rules_for_pairs(operation, table, program, evidence.cells(program, [table.keys, table.queries]))


def _rules_for_pairs(head: Head, table: Pairs, program: Program, reached: Reached) -> Rewrites:
    def using(new: Relation) -> Head:
        return head.with_parts(lambda old: new if old == table else old)

    seen = reached.anywhere if head.sees_start else reached.after_start
    keys, queries = (list(dict.fromkeys(side)) for side in zip(*seen))
    for _, relation in ranked_relations(table, keys, queries, program.kinds)[:_RELATIONS_TRIED]:
        yield [using(relation)]
    if is_distinct(query for _, query in table.pairs):  # a formula for the one key that each wants
        asked, name = {query for _, query in reached.anywhere}, unused_name(f"{head.name}_query", program.kinds)
        wanted: Cells = {(query,): key for key, query in table.pairs if query in asked}
        for formula in _formulas(program, [table.queries], [wanted]):
            yield [Map(name, formula), using(Relation(table.keys, name))]


def _formulas(program: Program, names: Sequence[str], tables: Sequence[Cells]) -> Iterator[Expression]:
    growing = growing_variables(program)
    tables = [cells for at, cells in enumerate(tables) if 0 < len(cells) <= MAX_CELLS and cells not in tables[:at]]
    for cells in tables:
        search = FormulaSearch(names, cells, program.kinds)
        if cells is tables[0]:
            yield search.nearest()  # cells that change no answer may hold anything
        if formula := search.exact():
            yield formula
    if all(program.kinds[name] <= {int} for name in names if name in growing):
        yield from filter(None, (_coarser_table(names, growing, cells) for cells in tables))


def _identity_rewrites(program: Program, operation: Map, evidence: ExampleBatches) -> Rewrites:
    """For a table that changes only one or two of its key's values, the key with those exceptions."""
    key = Variable(*operation.inputs)
    for cells in evidence.cells(program, operation.inputs):
        results = tabulate_expression(operation.expression, operation.inputs, cells)
        changed = [(value, result) for (value,), result in results.items() if value != result]
        if len(changed) <= _MAX_EXCEPTIONS and len(results) - len(changed) > max(1, len(changed)):
            formula: Expression = key
            for value, result in reversed(changed):
                formula = call("if", call("==", key, Constant(value)), Constant(result), formula)
            yield [Map(operation.name, formula)]


def _coarser_table(names: Sequence[str], growing: set[str], cells: Cells) -> Lookup | None:
    """The table with each growing key replaced by a test, its parity or a small cap, if that loses nothing."""
    keys: list[Expression] = []
    for index, name in enumerate(names):
        key = Variable(name)
        if name not in growing:
            keys.append(key)
            continue
        options = [call(symbol, key, Constant(bound)) for bound in (0, 1) for symbol in ("==", ">")]
        options += [call("%", key, Constant(2)), *(call("min", key, Constant(c)) for c in range(1, LARGEST_CAP + 1))]
        for option in options:
            classes = {value: evaluate(option, {name: value}) for value in {cell[index] for cell in cells}}
            rows = [((*cell[:index], classes[cell[index]], *cell[index + 1 :]), cells[cell]) for cell in cells]
            if 2 * len(set(classes.values())) <= len(classes) and len(dict(rows)) == len(set(rows)):
                cells = dict(rows)
                keys.append(option)
                break
        else:
            return None
    return table_of(keys, cells)
