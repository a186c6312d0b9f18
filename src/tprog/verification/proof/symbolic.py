"""`SymbolicRun`: the interpreter, on every input of one length at once."""

from collections.abc import Mapping, Sequence
from typing import assert_never

from tprog.budget import spend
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
    Mark,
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
from tprog.program.states import next_state
from tprog.program.values import spell
from tprog.program.variables import needed_operations
from tprog.verification.proof.choices import Choice, Choices, fixed
from tprog.verification.proof.circuit import FALSE
from tprog.verification.proof.scores import best_class

_SECONDS_A_KEY = 2e-6


class SymbolicRun:
    """Each variable's choice at each position. A causal run can be extended."""

    def __init__(
        self, choices: Choices, program: Program, tokens: Sequence[Choice], given: Mapping[str, Sequence[Choice]] = {}
    ) -> None:
        self.choices, self.circuit, self.program, self.length = choices, choices.circuit, program, len(tokens)
        self._steps = [
            o for o in needed_operations(program.operations, program.output_variables) if o.name not in given
        ]
        self._columns = {name: list[Choice]() for name in (TOKENS, POSITIONS, *(step.name for step in self._steps))}
        self._columns |= {name: list(column) for name, column in given.items()}
        self._states: dict[str, list[Choice]] = {}
        row = program.layout.arrange(range(len(tokens)))
        self.extend([tokens[item] if isinstance(item, int) else fixed(item) for item in row])

    def extend(self, tokens: Sequence[Choice]) -> None:
        new = range(len(self._columns[TOKENS]), len(self._columns[TOKENS]) + len(tokens))
        self._columns[TOKENS] += tokens
        self._columns[POSITIONS] += map(fixed, new)
        for operation in self._steps:
            for position in new:
                spend(_SECONDS_A_KEY * len(self._columns[TOKENS]))
                self._columns[operation.name].append(self.choices.merged(self._value(operation, position)))

    def slots(self) -> list[Choice]:
        """The output slots, as tokens or None. A generator has just that of its last position."""
        layout, output = self.program.layout, self.program.output
        last = len(self._columns[TOKENS]) - 1 if layout.generates else layout.slots(self.length)
        places = range(1, last + 1)
        groups = (
            [places] if layout.answer == "pooled" else [[at] for at in places][0 if layout.answer == "each" else -1 :]
        )
        if isinstance(output, str):
            values = [self._columns[output][at] for (at,) in groups]
        else:
            terms = ([(term, self._columns[term.variable][at]) for term in output.terms for at in g] for g in groups)
            values = [best_class(self.choices, output, some, len(group)) for some, group in zip(terms, groups)]
        return [self.choices.apply(spell, value) for value in values]

    def _value(self, operation: Operation, at: int) -> Choice:
        choices, columns = self.choices, self._columns
        match operation:
            case Map(_, expression):
                return self._formula(expression, at)
            case WordClass():
                return choices.apply(operation.classify, columns[TOKENS][at])
            case Copy(values=values):
                keys = sorted(self._keys(operation, at), key=lambda key: closeness_rank(at, key, len(columns[TOKENS])))
                options = ((self._match(operation, key, at), columns[values][key]) for key in keys)
                return choices.first(options, columns[values][0])
            case Sum(values=added):
                return self._total(operation, added, at)
            case Mean(values=values, default=default):
                total, count = self._total(operation, values, at), self._total(operation, None, at)
                return choices.apply(lambda total, n: ARITHMETIC["/"](total, n) if n else default, total, count)
            case Extreme(values=values):
                offers = [
                    (self._match(operation, key, at), dict(columns[values][key])) for key in self._keys(operation, at)
                ]
                results = operation.by_preference(value for _, offered in offers for value in offered)[:-1]
                held = (
                    [self.circuit.all_of([match, of.get(result, FALSE)]) for match, of in offers] for result in results
                )
                return choices.first(zip(map(self.circuit.any_of, held), map(fixed, results)), fixed(BLANK))
            case Scan():
                return choices.apply(lambda state: state[0], self._state(operation, at))
            case _:
                assert_never(operation)

    def _formula(self, expression: Expression, at: int) -> Choice:
        choices, names = self.choices, variables_in(expression)
        open_names = [name for name in names if len(self._columns[name][at]) > 1]
        known = {name: self._columns[name][at][0][0] for name in names}
        if len(open_names) < 2:
            name, choice = next(((name, self._columns[name][at]) for name in open_names), ("", fixed(None)))
            return choices.apply(lambda value: evaluate(expression, known | {name: value}), choice)
        match expression:
            case Call("if", (condition, then, otherwise)):
                holds = self.circuit.merged(choices.flag(self._formula(condition, at), bool))
                branches = ((holds, then), (-holds, otherwise))
                return choices.among((guard, self._formula(part, at)) for guard, part in branches if guard != FALSE)
            case Call(function, arguments):
                return choices.apply(FUNCTIONS[function], *(self._formula(part, at) for part in arguments))
            case Lookup(keys, _, default):
                *others, last = (self._formula(key, at) for key in keys)
                return choices.apply(
                    lambda a, b: expression.results.get((*a, b), default), choices.joined(others), last
                )
        raise AssertionError("a variable or a constant has fewer than two variables")

    def _keys(self, head: Head, query: int) -> range:
        return range(not head.sees_start, query + 1 if self.program.layout.causal else len(self._columns[TOKENS]))

    def _match(self, head: Head, key: int, query: int) -> int:
        return self.circuit.merged(self._selects(head.selector, key, query))

    def _selects(self, selector: Selector, key: int, query: int) -> int:
        match selector:
            case And(parts):
                return self.circuit.all_of(self._selects(part, key, query) for part in parts)
            case Or(parts):
                return self.circuit.any_of(self._selects(part, key, query) for part in parts)
            case Not(part):
                return -self._selects(part, key, query)
            case Relation(keys, queries) | Pairs(keys, queries):
                return self.choices.related(selector, self._columns[keys][key], self._columns[queries][query])
            case _:
                assert_never(selector)

    def _total(self, head: Head, added: str | None, at: int) -> Choice:
        """In a rank, the query itself comes last, so that programs which differ in counting it share the rest."""
        choices, addends = self.choices, []
        is_rank = any(isinstance(part, Relation) and part.keys == part.queries for part in head.parts)
        for key in sorted(self._keys(head, at), key=lambda key: is_rank and key == at):
            if (match := self._match(head, key, at)) != FALSE:
                value = fixed(1) if added is None else self._columns[added][key]
                number = choices.apply(lambda value: 0 if isinstance(value, Mark) else value, value)
                addends.append(choices.among([(match, number), (-match, fixed(0))]))
        return choices.total(addends)

    def _state(self, scan: Scan, at: int) -> Choice:
        size, states = len(self._columns[TOKENS]), self._states.setdefault(scan.name, [fixed(scan.initial)])
        wanted, names = size - at if scan.backward and at else at, scan.inputs
        while (step := len(states)) <= wanted:
            cell = self.choices.joined(self._columns[name][size - step if scan.backward else step] for name in names)
            after = self.choices.apply(
                lambda s, c: next_state(scan.transition, s, dict(zip(names, c))), states[-1], cell
            )
            states.append(self.choices.merged(after))
        return states[wanted]
