"""`FiniteRun`: the interpreter, on inputs of all lengths at once. It gives up where finite memory will not do."""

from collections.abc import Callable, Hashable, Iterable
from functools import cache, partial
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
    Mean,
    Not,
    Operation,
    Or,
    Pairs,
    Program,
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
from tprog.verification.proof.question import Input, steps_of

INPUT = object()
"""The variable that holds `START`, each token, and then 1, 2, … in tuples, for the positions that a layout adds."""
ABSENT = object()
"""What a variable holds past its own program's positions, and an output outside its slots."""

_LEFT, _RIGHT, _AT_START = object(), object(), object()  # a head's own variables
_WIDEST_WINDOW = 8


def every_input(vocabulary: Input, programs: Iterable[Program]) -> Automaton:
    """The rows of one or more tokens, each with as many positions after them as any of the programs adds."""
    added = max(program.layout.size(0) - 1 for program in programs)
    edges: list[Edge] = [(0, (START,), 1)]
    edges += ((state, (token,), 2) for state in (1, 2) for token in vocabulary)
    edges += ((2 + place, ((1 + place,),), 3 + place) for place in range(added))
    return Automaton((INPUT,), edges, {0}, {2 + added})


class FiniteRun:
    """Adds a program's variables to an automaton one by one, and drops each once nothing more reads it.

    A variable that the automaton already has is taken as given.
    """

    def __init__(self, rows: Automaton, program: Program, counters: Counters) -> None:
        self.layout = layout = program.layout
        if layout.stretch > 1 or layout.answer in ("next", "pooled") or layout.may_overflow:
            raise NotFinite
        self.program, self.counters, self._given = program, counters, rows.names
        self._offsets = {POSITIONS: 0}  # of the variables that are the position plus a constant
        self.rows = rows.with_scan(TOKENS, lambda _, cell: (None, self._token(cell[INPUT])), None)

    def with_output(self, name: Hashable) -> Automaton:
        """The given automaton with one more variable: a token or None in each output slot."""
        steps, outputs = steps_of(self.program, self._given), self.program.output_variables
        for done, operation in enumerate(steps, 1):
            if isinstance(operation, Map) and (offset := self._offset(operation.expression)) is not None:
                self._offsets[operation.name] = offset
            else:
                self._add(operation)
                read = (name for later in steps[done:] for name in later.inputs)
                self.rows = self.rows.projected({*self._given, TOKENS, *outputs, *read})
        self._count_positions(outputs)

        def slot(has_label: bool, cell: Cell) -> tuple[bool, Any]:
            place = cell[INPUT]
            if has_label or place is START or (isinstance(place, tuple) and place[0] > self.layout.extra):
                return has_label, ABSENT
            return self.layout.gives_label, spell(exact(self._output(cell)))

        return self.rows.with_scan(name, slot, False, backward=True).projected({*self._given, name})

    def _token(self, place: Any) -> Any:
        if not isinstance(place, tuple):
            return place
        return END if place[0] <= self.layout.end_marker else BLANK if place[0] <= self.layout.extra else ABSENT

    def _offset(self, expression: Expression) -> int | None:
        match expression:
            case Variable(name):
                return self._offsets.get(name)
            case Call("+" | "-" as sign, (base, Constant(int(added)))) if (offset := self._offset(base)) is not None:
                return offset + (added if sign == "+" else -added)
        return None

    def _map(self, name: str, function: Callable[[Cell], Any]) -> None:
        self._scan(name, lambda _, cell: (None, function(cell)), None)

    def _scan(self, name: Hashable, step: Step, memory: Any, *, backward: bool = False) -> None:
        def skipping(held: Any, cell: Cell) -> tuple[Any, Any]:
            return (held, ABSENT) if cell[TOKENS] is ABSENT else step(held, cell)

        self.rows = self.rows.with_scan(name, skipping, memory, backward=backward)

    def _count_positions(self, names: Iterable[str]) -> None:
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
                matches = (self._selects(part, key, query, distance) for part in parts)
                return all(matches) if isinstance(selector, And) else any(matches)
            case Not(part):
                return not self._selects(part, key, query, distance)
            case Relation(comparison=comparison) if (level := self._distance(selector)) is not None:
                return bool(applied(comparison, distance, level))
            case Relation(keys, queries) | Pairs(keys, queries):
                return abstract_match(selector, key[keys], query[queries])
            case _:
                assert_never(selector)

    def _add_head(self, head: Copy | Sum | Extreme) -> None:
        """A transducer passes from each side. It remembers the keys within the head's offsets, as a window, and what
        the keys beyond those give to each possible query. None stands for no match.
        """
        compared = [part for part in head.parts if self._distance(part) is None]
        key_names = tuple(dict.fromkeys([*(part.keys for part in compared), *filter(None, [head.values])]))
        query_names = tuple(dict.fromkeys(part.queries for part in compared))
        self._count_positions((*key_names, *query_names))
        cells = [cell for cell in self.rows.cells() if cell[TOKENS] is not ABSENT]
        queries = list(dict.fromkeys(tuple(cell[name] for name in query_names) for cell in cells))
        check_size(len(queries) ** 2)  # a memory holds something for each query, and each query may change it
        values = (cell[head.values] for cell in cells if head.values and isinstance(head, Sum))
        may_fall = any((value.least if isinstance(value, Large) else value or 0) < 0 for value in values)

        def gathered(kept: Any, value: Any, distance: int | None = None) -> Any:
            """What is kept of the matches, which are offered from the farthest. A far key has no distance."""
            match head:
                case _ if value is None:
                    return kept
                case Copy():
                    return distance, value
                case Sum():
                    return self.counters.plus(kept or 0, value, may_fall=may_fall) or None
                case Extreme():
                    return head.by_preference([BLANK if kept is None else kept, exact(value)])[0]
                case _:
                    assert_never(head)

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
                    result = gathered(result, offer(window[distance - 1], query, sign * distance), distance)
                window = (key, *window)
                if len(window) > width:
                    offers = (offer(window[-1], each, sign * (width + 1)) for each in queries)
                    window, far = window[:-1], tuple(map(gathered, far, offers))
                return (window, far), result

            return step

        def result(cell: Cell) -> Any:
            left, right, own = cell[_LEFT], cell.get(_RIGHT), offer(*sides(cell), 0)
            if isinstance(head, Copy):
                return _closest(left, right, cell[_AT_START] if own is None else own)
            found = gathered(gathered(left, right), own)
            return found if found is not None else 0 if isinstance(head, Sum) else BLANK

        nothing = ((), (None,) * len(queries))
        self._scan(_LEFT, passing(-1), nothing)
        if not self.layout.causal:
            self._scan(_RIGHT, passing(1), nothing, backward=True)
        if isinstance(head, Copy):
            self._scan(_AT_START, lambda held, cell: (held := held or (cell[head.values],), held[0]), None)
        self._map(head.name, result)

    def _output(self, cell: Cell) -> Any:
        output = self.program.output
        if isinstance(output, str):
            return cell[output]
        rows = [output.bias]
        for term in output.terms:
            value = exact(cell[term.variable]) if isinstance(term, Slope) else cell[term.variable]
            check_unlisted(value, dict(getattr(term, "rows", ())))
            rows += term.scores_for([value], len(output.classes))
        totals = list(map(sum, zip(*rows)))
        return output.classes[totals.index(max(totals))]


def _closest(left: Any, right: Any, otherwise: Any) -> Any:
    """The value of the closer of two matches, each of which is None, or a distance and a value."""
    if not (left and right):
        return (left or right or (0, otherwise))[1]
    if left[0] and right[0]:
        return (left if left[0] <= right[0] else right)[1]
    if left[1] != right[1]:  # to tell which is closer would take a count
        raise NotFinite
    return exact(left[1])
