"""`SymbolicRun`: symbolic execution of a program, which covers every input of one length at once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import assert_never

from tprog.budget import spend
from tprog.grouping import grouped
from tprog.program import (
    BLANK,
    POSITIONS,
    TOKENS,
    And,
    Call,
    Copy,
    Expression,
    Extreme,
    Head,
    Lookup,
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
    Sum,
    WordClass,
)
from tprog.program.expressions import ARITHMETIC, FUNCTIONS, evaluate, variables_in
from tprog.program.operations import closeness_rank
from tprog.program.states import State, next_state
from tprog.program.values import spell
from tprog.verification.proof.circuit import FALSE
from tprog.verification.proof.question import steps_of
from tprog.verification.proof.scores import best_class
from tprog.verification.proof.values import Symbolic, SymbolicCircuit, fixed

_SECONDS_A_KEY = 2e-6


class SymbolicRun:
    """Each variable's value at each position, apart from those that are `given`. A causal run can be extended."""

    def __init__(
        self,
        circuit: SymbolicCircuit,
        program: Program,
        tokens: Sequence[Symbolic],
        given: Mapping[str, list[Symbolic]] = {},
    ) -> None:
        self.circuit, self.program, self.layout = circuit, program, program.layout
        self.length, self.size = len(tokens), 0
        self._steps, self._columns = steps_of(program, given), defaultdict(list, given)
        self._states = {scan.name: [fixed(scan.initial)] for scan in program.scans}
        row = self.layout.arrange(range(self.length))
        self.extend([tokens[item] if isinstance(item, int) else fixed(item) for item in row])

    def extend(self, tokens: Sequence[Symbolic]) -> None:
        new = range(self.size, self.size + len(tokens))
        self.size = new.stop
        self._columns[TOKENS] += tokens
        self._columns[POSITIONS] += map(fixed, new)
        for operation in self._steps:
            for position in new:
                spend(_SECONDS_A_KEY * self.size)
                self._columns[operation.name].append(self.circuit.swept_value(self._value(operation, position)))

    def slots(self) -> list[Symbolic]:
        """The output slots, as tokens or None. A generator has just that of its last position."""
        places = range(1, self.size if self.layout.generates else 1 + self.layout.slots(self.length))
        if self.layout.answer == "each":
            return list(map(self._output, places))
        return [self._output(*places if self.layout.answer == "pooled" else places[-1:])]

    def _output(self, *places: int) -> Symbolic:
        """At one position, or pooled over several."""
        circuit, output = self.circuit, self.program.output
        if isinstance(output, str):
            return circuit.apply(spell, self._columns[output][places[0]])
        rows = [
            circuit.apply(lambda v, t=term: t.scores_for([v], len(output.bias))[0], self._columns[term.variable][at])
            for term in output.terms
            for at in places
        ]
        bias = tuple(len(places) * score for score in output.bias)
        return circuit.apply(spell, best_class(circuit, output, [*rows, fixed(bias)]))

    def _value(self, operation: Operation, at: int) -> Symbolic:
        circuit, columns = self.circuit, self._columns
        match operation:
            case Map(_, expression):
                return self._formula(expression, at)
            case WordClass():
                return circuit.apply(operation.classify, columns[TOKENS][at])
            case Copy(values=values):
                matches = self._matches(operation, at, partial(closeness_rank, at, size=self.size))
                return circuit.first(matches, columns[values][0])
            case Sum():
                return self._total(operation, at)
            case Mean(default=default):
                total, count = self._total(operation, at), self._total(operation, at, counts=True)
                return circuit.apply(lambda total, n: ARITHMETIC["/"](total, n) if n else default, total, count)
            case Extreme():
                matches = self._matches(operation, at, int)
                held = grouped((value, circuit.all_of(match, has)) for match, some in matches for value, has in some)
                results = operation.by_preference(held)[:-1]
                return circuit.first(((circuit.any_of(*held[best]), fixed(best)) for best in results), fixed(BLANK))
            case Scan():
                return circuit.apply(itemgetter(0), self._state(operation, at))
            case _:
                assert_never(operation)

    def _formula(self, expression: Expression, at: int) -> Symbolic:
        """The interpreter tabulates a part in which at most one variable is unknown. Others go a call at a time."""
        circuit, values = self.circuit, {name: self._columns[name][at] for name in variables_in(expression)}
        name, *others = [name for name, value in values.items() if len(value) > 1] or [""]
        if not others:
            known = {name: value[0][0] for name, value in values.items()}
            return circuit.apply(lambda value: evaluate(expression, known | {name: value}), values.get(name, fixed(0)))
        match expression:
            case Call("if", (condition, then, otherwise)):
                holds = circuit.swept(circuit.holds(bool, self._formula(condition, at)))
                branches = ((holds, then), (-holds, otherwise))
                return circuit.among((guard, self._formula(part, at)) for guard, part in branches if guard != FALSE)
            case Call(function, arguments):
                return circuit.apply(FUNCTIONS[function], *(self._formula(part, at) for part in arguments))
        assert isinstance(expression, Lookup)
        *keys, last = (self._formula(key, at) for key in expression.keys)
        return circuit.apply(
            lambda a, b: expression.results.get((*a, b), expression.default), circuit.joined(keys), last
        )

    def _matches(self, head: Head, query: int, order: Callable[[int], int]) -> Iterator[tuple[int, Symbolic]]:
        """For each key that may match, in this order: the literal for that, and the key's value. A count's is 1."""
        for key in sorted(range(not head.sees_start, query + 1 if self.layout.causal else self.size), key=order):
            if (match := self.circuit.swept(self._selects(head.selector, key, query))) != FALSE:
                yield match, fixed(1) if head.values is None else self._columns[head.values][key]

    def _selects(self, selector: Selector, key: int, query: int) -> int:
        match selector:
            case And(parts) | Or(parts):
                gate = self.circuit.all_of if isinstance(selector, And) else self.circuit.any_of
                return gate(*(self._selects(part, key, query) for part in parts))
            case Not(part):
                return -self._selects(part, key, query)
            case Relation(keys, queries) | Pairs(keys, queries):
                return self.circuit.related(selector, self._columns[keys][key], self._columns[queries][query])
            case _:
                assert_never(selector)

    def _total(self, head: Head, at: int, *, counts: bool = False) -> Symbolic:
        """In a rank, the query itself comes last, so that programs which differ in counting it share the rest."""
        circuit = self.circuit
        is_rank = any(isinstance(part, Relation) and part.keys == part.queries for part in head.parts)
        addends = [
            circuit.among([(match, circuit.apply(lambda value: 1 if counts else value or 0, held)), (-match, fixed(0))])
            for match, held in self._matches(head, at, lambda key: is_rank and key == at)
        ]
        return circuit.total(addends)

    def _state(self, scan: Scan, at: int) -> Symbolic:
        """States are kept by how many cells the scan has read. Position 0 holds the initial one."""
        circuit, states, sign = self.circuit, self._states[scan.name], -1 if scan.backward else 1

        def moved(state: State, cell: State) -> State:
            return next_state(scan.transition, state, dict(zip(scan.inputs, cell)))

        while len(states) <= (wanted := sign * at % self.size):
            cell = circuit.joined(self._columns[name][sign * len(states)] for name in scan.inputs)
            states.append(circuit.swept_value(circuit.apply(moved, states[-1], cell)))
        return states[wanted]
