"""`generalize`: from tables that hold for the lengths seen to rules that apply at any length."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tprog.data.examples import Example
from tprog.program import (
    POSITIONS,
    Call,
    Constant,
    Copy,
    Expression,
    Head,
    Lookup,
    Map,
    Mean,
    Operation,
    Pairs,
    Program,
    Readout,
    Relation,
    Sum,
    Value,
    Variable,
    call,
)  # fmt: skip
from tprog.program.columns import Mask
from tprog.program.definition import needed_operations
from tprog.program.expressions import COMPARISONS, evaluate
from tprog.program.interpreter import Batch, apply, batches_by_length, execute, output_column
from tprog.program.operations import inputs_of
from tprog.program.selectors import predicates_in, rewrite_predicates
from tprog.program.validation import variable_kinds
from tprog.program.values import sort_key, spell
from tprog.simplify.folding import Cells, table_of
from tprog.simplify.formulas import MAX_CELLS, MAX_KEYS, FormulaSearch
from tprog.simplify.pruning import prune, unused_name
from tprog.simplify.reach import distinct_cells, existing_positions
from tprog.simplify.relations import ranked_relations
from tprog.simplify.simplifying import with_operations
from tprog.simplify.size import tables_in

_LARGEST_CAP = 4  # `min(count, 4)` is a rule; `min(count, 64)` only keeps a table finite
_FIRST_CHECK = 200
_MAX_FAILURES = 2  # one already means that the length limit stays


def generalize(program: Program, examples: Sequence[Example]) -> Program:
    """The same answers at the examples' scored positions, with length-bound tables as arithmetic where some fits.

    If none is left, the result has no length limit.
    """
    program = prune(program)
    if program.max_length is None or not examples:
        return program
    general = _with_rules(program, examples) if is_length_bound(program) else program
    # Pruning within the limit would now fold away cases that only longer inputs reach.
    unlimited = prune(replace(general, max_length=None))
    if not is_length_bound(unlimited):
        return unlimited
    general = prune(general)
    return general if len(general.operations) <= len(program.operations) else program


def _with_rules(program: Program, examples: Sequence[Example]) -> Program:
    evidence, failures = _Evidence(program, examples), 0
    for operation in program.operations:
        for _ in range(_bound_tables(operation, _growing(program))):
            rewrites = (
                with_operations(program, operation.name, *new) for new in _rewrites(program, operation.name, evidence)
            )
            if (rewritten := next((new for new in rewrites if new and evidence.agrees(new)), None)) is not None:
                program = rewritten
            elif (failures := failures + 1) == _MAX_FAILURES:
                return program
    return program


def is_length_bound(program: Program) -> bool:
    """Whether a table or a readout lists values of a variable that grows with the input's length."""
    growing = _growing(program)
    in_readout = isinstance(program.output, Readout) and not growing.isdisjoint(program.output_variables)
    return in_readout or any(_bound_tables(operation, growing) for operation in program.operations)


def _growing(program: Program) -> set[str]:
    growing = {POSITIONS}
    for operation in program.operations:
        if (
            isinstance(operation, Sum | Mean)
            or (isinstance(operation, Copy) and operation.values in growing)
            or (isinstance(operation, Map) and _grows(operation.expression, growing))
        ):
            growing.add(operation.name)
    return growing


def _grows(expression: Expression, growing: set[str]) -> bool:
    match expression:
        case Call("%" | "min", (_, Constant(int(cap)))) if cap <= _LARGEST_CAP:
            return False
        case Call(function, arguments) if function not in (*COMPARISONS, "and", "or", "not"):
            return any(_grows(argument, growing) for argument in arguments[function == "if" :])
    return isinstance(expression, Variable) and expression.name in growing


def _bound_tables(operation: Operation, growing: set[str]) -> int:
    if isinstance(operation, Map):
        return any(_grows(key, growing) for table in tables_in(operation.expression) for key in table.keys)
    return len(_bound_pairs(operation, growing)) if isinstance(operation, Head) else 0


def _bound_pairs(head: Head, growing: set[str]) -> list[Pairs]:
    parts = predicates_in(head.selector)
    return [part for part in parts if isinstance(part, Pairs) and (part.keys in growing or part.queries in growing)]


class _Evidence:
    """The examples in batches, with the answers that the original program gives on them."""

    def __init__(self, program: Program, examples: Sequence[Example]) -> None:
        self.batches: list[tuple[Batch, Mask]] = []
        for part in (examples[:_FIRST_CHECK], examples[_FIRST_CHECK:]):
            for indices, batch in batches_by_length(program.layout, [program.read(e.tokens) for e in part]):
                self.batches.append((batch, _scored(batch, [part[index] for index in indices])))
        self.answers = [_answers(program, *batch) for batch in self.batches]

    def agrees(self, program: Program) -> bool:
        return all((_answers(program, *batch) == answers).all() for batch, answers in zip(self.batches, self.answers))

    def cells(self, program: Program, names: Sequence[str]) -> list[list[tuple[Value, ...]]]:
        """The variables' joint values: at scored slots; at positions 1 and up; and at all positions."""
        found: list[set[tuple[Value, ...]]] = [set(), set(), set()]
        operations = needed_operations(program.operations, names)
        for batch, scored in self.batches:
            columns, existing = batch.input_columns(), existing_positions(batch)
            for operation in operations:
                columns[operation.name] = apply(operation, columns, batch)
            for cells, where in zip(found, (scored, existing & (np.arange(batch.shape[1]) > 0), existing)):
                cells.update(distinct_cells([columns[name] for name in names], where))
        return [sorted(cells, key=lambda cell: list(map(sort_key, cell))) for cells in found]


def _scored(batch: Batch, examples: Sequence[Example]) -> Mask:
    scored = batch.slot_mask.copy()
    if batch.layout.answer != "each":
        scored[:, :-1] &= ~scored[:, 1:]
        return scored
    for row, example in enumerate(examples):
        if None in example.output:
            scored[row, 1 : 1 + len(example.output)] &= np.array([token is not None for token in example.output])
    return scored


def _answers(program: Program, batch: Batch, scored: Mask) -> np.ndarray:
    """The scored slots' outputs. Of the other slots only the blanks count, since `run` drops those."""
    output = output_column(program.output, execute(program, batch), batch)
    spelled = np.array([spell(value) for value in output.values], dtype=object)
    blank = np.array([token is None for token in spelled])
    others = batch.slot_mask & ~scored & (batch.layout.answer == "each")
    return np.concatenate([spelled[output.codes[scored]], blank[output.codes[others]]])


def _rewrites(program: Program, name: str, evidence: _Evidence) -> Iterator[list[Operation]]:
    operation = next(operation for operation in program.operations if operation.name == name)
    if isinstance(operation, Head):
        for predicate in _bound_pairs(operation, _growing(program)):
            yield from _head_rewrites(program, operation, predicate, evidence)
    elif isinstance(operation, Map) and len(names := inputs_of(operation)) <= MAX_KEYS:
        tables = [
            {cell: evaluate(operation.expression, dict(zip(names, cell))) for cell in cells}
            for cells in evidence.cells(program, names)
        ]
        yield from ([Map(name, formula)] for formula in _formulas(program, names, tables))


def _formulas(program: Program, names: Sequence[str], tables: Sequence[Cells]) -> Iterator[Expression]:
    keys, kinds = [Variable(name) for name in names], variable_kinds(program)
    tables = [
        cells for index, cells in enumerate(tables) if 0 < len(cells) <= MAX_CELLS and cells not in tables[:index]
    ]
    for cells in tables:
        search = FormulaSearch(keys, [kinds[name] for name in names], cells)
        if cells is tables[0]:
            yield search.nearest()  # cells that change no answer may hold anything
        if (formula := search.exact()) is not None:
            yield formula
    growing = _growing(program)
    if all(kinds[name] <= {int} for name in names if name in growing):
        yield from (table for cells in tables if (table := _coarser_table(names, growing, cells)) is not None)


def _coarser_table(names: Sequence[str], growing: set[str], cells: Cells) -> Lookup | None:
    """The table over a test, a parity or a small cap of each growing key, if nothing more of it matters."""
    keys: list[Expression] = []
    for index, name in enumerate(names):
        key = Variable(name)
        if name not in growing:
            keys.append(key)
            continue
        options = [call(symbol, key, Constant(bound)) for bound in (0, 1) for symbol in ("==", ">")]
        options += [call("%", key, Constant(2)), *(call("min", key, Constant(c)) for c in range(1, _LARGEST_CAP + 1))]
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


def _head_rewrites(program: Program, head: Head, predicate: Pairs, evidence: _Evidence) -> Iterator[list[Operation]]:
    def related(relation: Relation) -> Head:
        return replace(
            head, selector=rewrite_predicates(head.selector, lambda old: relation if old == predicate else old)
        )

    seen = evidence.cells(program, [predicate.keys, predicate.queries])[2 if head.sees_start else 1]
    keys, queries = (list(dict.fromkeys(side)) for side in zip(*seen))
    for _, relation in ranked_relations(predicate, keys, queries, variable_kinds(program))[:3]:
        yield [related(relation)]
    wanted = {(query,): key for key, query in predicate.pairs if query in queries}
    if len({query for _, query in predicate.pairs}) == len(predicate.pairs):
        name = unused_name(f"{head.name}_query", program)
        for formula in _formulas(program, [predicate.queries], [wanted]):
            yield [Map(name, formula), related(Relation(predicate.keys, name))]
