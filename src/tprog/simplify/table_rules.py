"""Formulas and relations that might stand for a table, judged by the cells that examples reach."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tprog.program import Constant, Expression, Head, Lookup, Map, Operation, Pairs, Program, Relation, Variable, call
from tprog.program.domains import LARGEST_CAP
from tprog.program.expressions import evaluate, table_of, tables_in, tabulate_expression
from tprog.program.lengths import growing_variables, length_bound_parts
from tprog.program.selectors import Predicate, rewrite_predicates
from tprog.program.variables import unused_name, variable_kinds
from tprog.simplify.evidence import Evidence
from tprog.simplify.facts import Facts
from tprog.simplify.fold import Cells
from tprog.simplify.formulas import MAX_CELLS, MAX_KEYS, FormulaSearch
from tprog.simplify.relations import ranked_relations

_RELATIONS_TRIED = 3
_MAX_EXCEPTIONS = 2


@dataclass(frozen=True)
class TableRules:
    """Proposes rules for tables. With `bound_only`, just for those that tie the program to a length limit."""

    program: Program
    evidence: Evidence
    bound_only: bool

    def for_map(self, operation: Map) -> Iterator[list[Operation]]:
        if tables_in(operation.expression) and 0 < len(names := operation.inputs) <= MAX_KEYS:
            reached = self.evidence.cells(self.program, names)
            tables = [tabulate_expression(operation.expression, names, cells) for cells in reached]
            for formula in _formulas(self.program, names, tables):
                yield [Map(operation.name, formula)]

    def for_head(self, head: Head) -> Iterator[list[Operation]]:
        program = self.program
        for predicate in length_bound_parts(head, growing_variables(program)) if self.bound_only else head.parts:
            if isinstance(predicate, Pairs):
                yield from _relation_rules(program, head, predicate, self.evidence)
                if self.bound_only:
                    yield from _query_rules(program, head, predicate, self.evidence)
                else:
                    yield from _fixed_key_rules(program, head, predicate)


def identity_rules(program: Program, operation: Map, evidence: Evidence) -> Iterator[list[Operation]]:
    """For a table that changes only one or two of its key's values, the key with those exceptions."""
    (name,) = operation.inputs
    key = Variable(name)
    for cells in evidence.cells(program, [name]):
        results = {value: evaluate(operation.expression, {name: value}) for (value,) in cells}
        changed = [(value, result) for value, result in results.items() if value != result]
        if len(changed) <= _MAX_EXCEPTIONS and len(results) - len(changed) > max(1, len(changed)):
            formula: Expression = key
            for value, result in reversed(changed):
                formula = call("if", call("==", key, Constant(value)), Constant(result), formula)
            yield [Map(operation.name, formula)]


def _relation_rules(program: Program, head: Head, predicate: Pairs, evidence: Evidence) -> Iterator[list[Operation]]:
    """The relations, such as `<`, that come nearest to the pairs."""
    reached = evidence.cells(program, [predicate.keys, predicate.queries])
    seen = reached.anywhere if head.sees_start else reached.after_start
    keys, queries = (list(dict.fromkeys(side)) for side in zip(*seen))
    for _, relation in ranked_relations(predicate, keys, queries, variable_kinds(program))[:_RELATIONS_TRIED]:
        yield [_replacing(head, predicate, relation)]


def _query_rules(program: Program, head: Head, predicate: Pairs, evidence: Evidence) -> Iterator[list[Operation]]:
    """A formula for the one key that each query wants, and a head that looks for a key equal to it."""
    if len({query for _, query in predicate.pairs}) == len(predicate.pairs):
        seen = set(evidence.cells(program, [predicate.queries]).anywhere)
        wanted: Cells = {(query,): key for key, query in predicate.pairs if (query,) in seen}
        name = unused_name(f"{head.name}_query", variable_kinds(program))
        for formula in _formulas(program, [predicate.queries], [wanted]):
            yield [Map(name, formula), _replacing(head, predicate, Relation(predicate.keys, name))]


def _fixed_key_rules(program: Program, head: Head, predicate: Pairs) -> Iterator[list[Operation]]:
    """The head in which every query matches the keys that most queries match now."""
    rows = {query: tuple(key for key, other in predicate.pairs if other == query) for _, query in predicate.pairs}
    if rows and (queries := Facts.of(program).domains[predicate.queries]) is not None:
        keys = Counter(rows.values()).most_common(1)[0][0]
        fixed = replace(predicate, pairs=tuple((key, query) for query in queries for key in keys))
        yield [_replacing(head, predicate, fixed)]


def _replacing(head: Head, predicate: Pairs, new: Predicate) -> Head:
    return replace(head, selector=rewrite_predicates(head.selector, lambda old: new if old == predicate else old))


def _formulas(program: Program, names: Sequence[str], tables: Sequence[Cells]) -> Iterator[Expression]:
    kinds = variable_kinds(program)
    tables = [
        cells for index, cells in enumerate(tables) if 0 < len(cells) <= MAX_CELLS and cells not in tables[:index]
    ]
    for cells in tables:
        search = FormulaSearch(names, cells, kinds)
        if cells is tables[0]:
            yield search.nearest()  # cells that change no answer may hold anything
        if (formula := search.exact()) is not None:
            yield formula
    growing = growing_variables(program)
    if all(kinds[name] <= {int} for name in names if name in growing):
        yield from (table for cells in tables if (table := _coarser_table(names, growing, cells)) is not None)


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
