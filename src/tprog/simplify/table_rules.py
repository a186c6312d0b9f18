"""Formulas and relations that might stand for a table, judged by the cells that examples reach."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tprog.program import Constant, Expression, Head, Lookup, Map, Operation, Pairs, Program, Relation, Variable, call
from tprog.program.domains import LARGEST_CAP
from tprog.program.expressions import evaluate, table_of, tables_in, tabulate_expression
from tprog.program.lengths import growing_variables, length_bound_parts
from tprog.program.selectors import Predicate, rewrite_predicates
from tprog.program.variables import unused_name, variable_kinds
from tprog.simplify.evidence import ExampleBatches
from tprog.simplify.facts import MAX_CELLS
from tprog.simplify.fold import Cells
from tprog.simplify.formulas import MAX_KEYS, FormulaSearch
from tprog.simplify.relations import ranked_relations

_RELATIONS_TRIED = 3
_MAX_EXCEPTIONS = 2

Rewrites = Iterator[Sequence[Operation]]
"""Each is the operations that might take one's place."""


@dataclass(frozen=True)
class TableRules:
    """Proposes rules for the tables that tie a program to a length limit."""

    program: Program
    evidence: ExampleBatches

    def rewrites(self, operation: Operation) -> Rewrites:
        """Each has a rule for one of the operation's tables. The caller checks it on the examples."""
        if isinstance(operation, Head):
            for table in length_bound_parts(operation, growing_variables(self.program)):
                if isinstance(table, Pairs):
                    yield from self._for_pairs(operation, table)
        elif isinstance(operation, Map) and tables_in(operation.expression) and 0 < len(operation.inputs) <= MAX_KEYS:
            reached = self.evidence.cells(self.program, names := operation.inputs)
            tables = [tabulate_expression(operation.expression, names, cells) for cells in reached]
            yield from ([Map(operation.name, formula)] for formula in self._formulas(names, tables))

    def _for_pairs(self, head: Head, table: Pairs) -> Rewrites:
        def using(new: Predicate) -> Head:
            return replace(head, selector=rewrite_predicates(head.selector, lambda old: new if old == table else old))

        kinds, reached = variable_kinds(self.program), self.evidence.cells(self.program, [table.keys, table.queries])
        seen = reached.anywhere if head.sees_start else reached.after_start
        keys, queries = (list(dict.fromkeys(side)) for side in zip(*seen))
        yield from (
            [using(relation)] for _, relation in ranked_relations(table, keys, queries, kinds)[:_RELATIONS_TRIED]
        )
        if len({query for _, query in table.pairs}) == len(table.pairs):  # a formula for the one key that each wants
            asked = {query for _, query in reached.anywhere}
            wanted: Cells = {(query,): key for key, query in table.pairs if query in asked}
            name = unused_name(f"{head.name}_query", kinds)
            for formula in self._formulas([table.queries], [wanted]):
                yield [Map(name, formula), using(Relation(table.keys, name))]

    def _formulas(self, names: Sequence[str], tables: Sequence[Cells]) -> Iterator[Expression]:
        kinds, growing = variable_kinds(self.program), growing_variables(self.program)
        tables = [cells for at, cells in enumerate(tables) if 0 < len(cells) <= MAX_CELLS and cells not in tables[:at]]
        for cells in tables:
            search = FormulaSearch(names, cells, kinds)
            if cells is tables[0]:
                yield search.nearest()  # cells that change no answer may hold anything
            if formula := search.exact():
                yield formula
        if all(kinds[name] <= {int} for name in names if name in growing):
            yield from filter(None, (_coarser_table(names, growing, cells) for cells in tables))


def identity_rewrites(program: Program, operation: Map, evidence: ExampleBatches) -> Rewrites:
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
