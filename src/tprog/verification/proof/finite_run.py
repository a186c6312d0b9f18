"""`FiniteRun`: the interpreter, on inputs of all lengths at once. It gives up where finite memory will not do."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from operator import itemgetter
from typing import Any, assert_never

from tprog.budget import spend
from tprog.program import (
    BLANK,
    END,
    POSITIONS,
    START,
    TOKENS,
    And,
    Call,
    Constant,
    Copy,
    Expression,
    Extreme,
    Map,
    Mark,
    Mean,
    Not,
    Operation,
    Or,
    Pairs,
    Program,
    Readout,
    Relation,
    Scan,
    Selector,
    Slope,
    Sum,
    Variable,
    WordClass,
)
from tprog.program.states import PART_NAMES, is_outsized
from tprog.program.values import spell
from tprog.program.variables import needed_operations
from tprog.verification.proof.automaton import SECONDS_AN_EDGE, Automaton, Cell, Edge, Row, Step, check_size
from tprog.verification.proof.counters import (
    Counters,
    Large,
    NotFinite,
    abstract_match,
    abstract_value,
    applied,
    check_unlisted,
    exact,
)

INPUT = "<input>"
"""`START`, each token, and then 1, 2, … in tuples, for the positions that some layout adds."""
ABSENT = ("<absent>",)
"""What a variable holds past its own program's positions, and an output outside its slots."""

_LEFT, _RIGHT, _AT_START = "<left>", "<right>", "<at start>"
_WIDEST_WINDOW = 8


def every_input(vocabulary: tuple[str | int, ...], added: int) -> Automaton:
    """The rows of one or more tokens, each with so many positions after them."""
    edges: list[Edge] = [(0, (START,), 1)]
    edges += ((state, (token,), 2) for state in (1, 2) for token in vocabulary)
    edges += ((2 + place, ((1 + place,),), 3 + place) for place in range(added))
    return Automaton((INPUT,), edges, frozenset({0}), frozenset({2 + added}))


class FiniteRun:
    """Adds a program's variables to an automaton one by one, and drops each once nothing more reads it."""

    def __init__(self, rows: Automaton, program: Program, counters: Counters, given: Mapping[str, str]) -> None:
        layout = program.layout
        if layout.stretch > 1 or layout.generates or layout.answer == "pooled" or layout.may_overflow:
            raise NotFinite
        self.program, self.counters, self._others = program, counters, rows.names
        self._steps = [
            o for o in needed_operations(program.operations, program.output_variables) if o.name not in given
        ]
        self._offsets = {POSITIONS: 0}  # of the variables that are the position plus a constant
        for step in self._steps:
            if isinstance(step, Map) and (offset := self._offset(step.expression)) is not None:
                self._offsets[step.name] = offset
        self.rows = rows.with_scan(TOKENS, lambda _, cell: (None, self._token(cell)), None)
        for name, source in given.items():
            self._map(name, itemgetter(source))

    def with_slots(self, name: str) -> Automaton:
        """The first automaton with one more variable: a token or None in each output slot."""
        layout = self.program.layout
        for index, operation in enumerate(self._steps):
            if operation.name not in self._offsets:
                self._add(operation)
                read = (name for later in self._steps[index + 1 :] for name in later.inputs)
                self.rows = self.rows.keeping([*self._others, TOKENS, *self.program.output_variables, *read])
        self._count_positions(self.program.output_variables)

        def slot(is_past_last: bool, cell: Cell) -> tuple[bool, Any]:
            is_slot = cell[INPUT] is not START and (
                not isinstance(cell[INPUT], tuple) or cell[INPUT][0] <= layout.extra
            )
            if not is_slot or is_past_last:
                return is_past_last, ABSENT
            return layout.gives_label, spell(exact(self._output(cell)))

        return self.rows.with_scan(name, slot, False, backward=True).keeping([*self._others, name])

    def _token(self, cell: Cell) -> Any:
        layout = self.program.layout
        if not isinstance(cell[INPUT], tuple):
            return cell[INPUT]
        if cell[INPUT] == (1,) and layout.end_marker:
            return END
        return BLANK if cell[INPUT][0] <= layout.extra else ABSENT

    def _offset(self, expression: Expression) -> int | None:
        match expression:
            case Variable(name):
                return self._offsets.get(name)
            case Call("+" | "-" as sign, (base, Constant(int(added)))) if (offset := self._offset(base)) is not None:
                return offset + (added if sign == "+" else -added)
        return None

    def _map(self, name: str, function: Callable[[Cell], Any]) -> None:
        self._scan(name, lambda _, cell: (None, function(cell)), None)

    def _scan(self, name: str, step: Step, memory: Any, *, backward: bool = False) -> None:
        def skipping(held: Any, cell: Cell) -> tuple[Any, Any]:
            return (held, ABSENT) if cell[TOKENS] is ABSENT else step(held, cell)

        self.rows = self.rows.with_scan(name, skipping, memory, backward=backward)

    def _count_positions(self, names: tuple[str, ...]) -> None:
        """Positions cost states, so they are counted only where their values are read."""

        def count(offset: int, at: Any, _: Cell) -> tuple[Any, Any]:
            return self.counters.plus(at, 1), applied("+", at, offset)

        for name in names:
            if name in self._offsets and name not in self.rows.names:
                self._scan(name, partial(count, self._offsets[name]), 0)

    def _add(self, operation: Operation) -> None:
        match operation:
            case Map(name, expression):
                self._count_positions(operation.inputs)
                self._map(name, lambda cell: abstract_value(expression, cell))
            case WordClass(name):
                self._map(name, lambda cell: operation.classify(cell[TOKENS]))
            case Scan(name, transition, initial, backward):

                def step(state: Any, cell: Cell) -> tuple[Any, Any]:
                    if cell[INPUT] is START:
                        return state, initial[0]
                    after = tuple(abstract_value(part, {**cell, **dict(zip(PART_NAMES, state))}) for part in transition)
                    if is_outsized(after):
                        raise NotFinite
                    return after, after[0]

                self._count_positions(operation.inputs)
                self._scan(name, step, initial, backward=backward)
            case Copy() | Sum() | Extreme():
                self._add_head(operation)
            case Mean():
                raise NotFinite
            case _:
                assert_never(operation)

    def _distance(self, predicate: Relation | Pairs) -> int | None:
        """For a relation between positions: how far past the query the two sides are equal."""
        if isinstance(predicate, Relation) and {predicate.keys, predicate.queries} <= self._offsets.keys():
            return self._offsets[predicate.queries] + predicate.offset - self._offsets[predicate.keys]
        return None

    def _selects(self, selector: Selector, key: Cell, query: Cell, distance: int) -> bool:
        match selector:
            case And(parts) | Or(parts):
                return (all if isinstance(selector, And) else any)(
                    self._selects(p, key, query, distance) for p in parts
                )
            case Not(part):
                return not self._selects(part, key, query, distance)
            case Relation(comparison=comparison) if (level := self._distance(selector)) is not None:
                return Relation("", "", comparison).holds(distance, level)
            case Relation(keys, queries) | Pairs(keys, queries):
                return abstract_match(selector, key[keys], query[queries])
            case _:
                assert_never(selector)

    def _add_head(self, head: Copy | Sum | Extreme) -> None:
        """From each side, a machine carries the nearest keys, and what the farther ones give to any possible query."""
        compared = [part for part in head.parts if self._distance(part) is None]
        key_names = tuple(dict.fromkeys([*(part.keys for part in compared), *filter(None, [head.values])]))
        query_names = tuple(dict.fromkeys(part.queries for part in compared))
        self._count_positions((*key_names, *query_names))
        cells = [cell for cell in self.rows.cells() if cell[TOKENS] is not ABSENT]
        queries = list(dict.fromkeys(tuple(cell[name] for name in query_names) for cell in cells))
        check_size(len(queries) ** 2)  # a memory holds something for each query, and each query may change it
        gather = _Gathering(head, self.counters, [cell[head.values] for cell in cells if head.values])

        @cache
        def offer(key: Row | None, query: Row, distance: int) -> Any:
            """What the key gives the query, or None if they do not match."""
            if key is None:
                return None
            cell = dict(zip(key_names, key))
            matches = self._selects(head.selector, cell, dict(zip(query_names, query)), distance)
            return cell.get(head.values or "", 1) if matches else None

        def sides(cell: Cell) -> tuple[Row | None, Row]:
            key, query = (tuple(map(cell.get, names)) for names in (key_names, query_names))
            return key if head.sees_start or cell[INPUT] is not START else None, query

        def passing(sign: int) -> Step:
            width = max([0, *(sign * level for part in head.parts if (level := self._distance(part)) is not None)])
            if width > _WIDEST_WINDOW:
                raise NotFinite

            def step(memory: Any, cell: Cell) -> tuple[Any, Any]:
                spend(SECONDS_AN_EDGE * len(queries))
                (window, far), (key, query) = memory, sides(cell)
                result = far[queries.index(query)]
                for distance in range(len(window), 0, -1):
                    result = gather.nearer(result, offer(window[distance - 1], query, sign * distance), distance)
                window = (key, *window)
                if len(window) > width:
                    offers = (offer(window[-1], each, sign * (width + 1)) for each in queries)
                    window, far = (
                        window[:-1],
                        tuple(gather.nearer(so_far, new, None) for so_far, new in zip(far, offers)),
                    )
                return (window, far), result

            return step

        nothing = ((), (None,) * len(queries))
        self._scan(_LEFT, passing(-1), nothing)
        if not self.program.layout.causal:
            self._scan(_RIGHT, passing(1), nothing, backward=True)
        if isinstance(head, Copy):
            self._scan(_AT_START, lambda held, cell: (held := held or (cell[head.values],), held[0]), None)
        self._map(head.name, lambda cell: gather.result(cell, offer(*sides(cell), 0)))

    def _output(self, cell: Cell) -> Any:
        output = self.program.output
        if not isinstance(output, Readout):
            return cell[output]
        rows = [output.bias]
        for term in output.terms:
            value = exact(cell[term.variable]) if isinstance(term, Slope) else cell[term.variable]
            check_unlisted(value, dict(getattr(term, "rows", ())))
            rows += term.scores_for([value], len(output.classes))
        totals = list(map(sum, zip(*rows)))
        return output.classes[totals.index(max(totals))]


class _Gathering:
    """What a head keeps of its matches on one side, which it is offered from the farthest. None stands for none."""

    def __init__(self, head: Copy | Sum | Extreme, counters: Counters, values: list[Any]) -> None:
        self.head, self.counters = head, counters
        least = (value.least if isinstance(value, Large) else value for value in values)
        self.may_fall = isinstance(head, Sum) and any(not isinstance(value, Mark) and value < 0 for value in least)

    def nearer(self, kept: Any, value: Any, distance: int | None) -> Any:
        """A `distance` of None is beyond the window."""
        match self.head:
            case _ if value is None:
                return kept
            case Copy():
                return distance, value
            case Sum():
                return self.counters.plus(kept or 0, value, may_fall=self.may_fall) or None
            case Extreme():
                return self.head.by_preference([BLANK if kept is None else kept, exact(value)])[0]
            case _:
                assert_never(self.head)

    def result(self, cell: Cell, own: Any) -> Any:
        left, right = cell[_LEFT], cell.get(_RIGHT)
        if not isinstance(self.head, Copy):
            found = self.nearer(self.nearer(left, right, None), own, None)
            return found if found is not None else 0 if isinstance(self.head, Sum) else BLANK
        if left and right and (left[1] != right[1] or isinstance(left[1], Large)):
            if left[0] is None or right[0] is None:  # to compare two distances takes a count
                raise NotFinite
            return left[1] if left[0] <= right[0] else right[1]
        if nearest := left or right:
            return nearest[1]
        return cell[_AT_START] if own is None else own
