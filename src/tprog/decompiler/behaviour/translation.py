"""A program that was searched for without the special tokens, rewritten to read a network's inputs as they are.

An exact translation takes several *guards*, such as keeping heads off the start token. Each one that changes no
answer on some inputs is then left out, which keeps the program short.
"""

import contextlib
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import takewhile

from tprog.budget import Budget, spend
from tprog.decompiler.behaviour.special_tokens import SpecialTokens
from tprog.errors import TprogError
from tprog.program import (
    BLANK,
    END,
    POSITIONS,
    START,
    TOKENS,
    And,
    Constant,
    Expression,
    Head,
    Layout,
    Lookup,
    Map,
    Operation,
    Pairs,
    Program,
    Relation,
    Scan,
    Sum,
    Value,
    Variable,
)  # fmt: skip
from tprog.program.expressions import call, children, with_children
from tprog.program.selectors import Predicate, rewrite_predicates
from tprog.program.values import value_of
from tprog.program.variables import needed_operations, rename_variables

_SYMBOL, _TABLE, _PLACE, _CLAMP, _INSIDE = "symbol", "table", "place", "clamp", "is_inside"
_SECONDS_TO_SHORTEN, _SECONDS_AN_OPERATION = 2, 0.002
_MARKS, _SCORED, _ANSWER = "marks", "is_scored", "answer"


@dataclass(frozen=True)
class Translation:
    special: SpecialTokens
    layout: Layout  # the network's
    vocabulary: tuple[str | int, ...]
    mask: Program | None  # gives 1 at the scored positions, unless all are

    def of(self, program: Program, rows: Sequence[Sequence[Value]], budget: Budget) -> Program:
        program = numbered_variables(program, "rule_")
        names = (operation.name for operation in program.operations)
        kept: list[Hashable] = [_TABLE, _SYMBOL, _PLACE, _CLAMP, *names, *((mark,) for mark in self._ends)]
        best = self._written(program, kept)
        wanted = best.slots(rows)
        watch = budget.stopwatch()
        for guard in takewhile(lambda _: watch.seconds < _SECONDS_TO_SHORTEN, list(kept)):
            spend(_SECONDS_AN_OPERATION * len(best.operations))
            fewer = [other for other in kept if other != guard]
            with contextlib.suppress(TprogError):  # such as arithmetic on a special token's name
                if (shorter := self._written(program, fewer)) == best or shorter.slots(rows) == wanted:
                    best, kept = shorter, fewer
        return best

    @property
    def _ends(self) -> list[Value]:
        """What a generator may give in place of a token."""
        specials = (value_of(token) for token in (self.special.start, self.special.separator) if token is not None)
        return [START, END, BLANK, *specials]

    def _written(self, program: Program, kept: Collection[Hashable]) -> Program:
        special, generates = self.special, program.layout.generates
        specials = {special.start: START} | ({special.separator: END, special.end: BLANK} if generates else {})
        marks = {value_of(token): mark for token, mark in specials.items() if token is not None}
        names = {TOKENS: _SYMBOL} if _SYMBOL in kept and marks else {}
        names |= {POSITIONS: _PLACE} if _PLACE in kept and special.start is not None else {}
        place = call("-", Variable(POSITIONS), Constant(1))
        operations: list[Operation] = [
            Map(_SYMBOL, self._symbols(marks, _TABLE in kept)),
            Map(_PLACE, call("max", place, Constant(0)) if _CLAMP in kept else place),
            Map(_INSIDE, call(">", Variable(POSITIONS), Constant(1))),
        ]
        for operation in program.operations:
            step = operation.with_inputs(names)
            step = _with_value(step, END, value_of(special.separator)) if generates and TOKENS not in names else step
            step = _inside(step) if special.start is not None and step.name in kept else step
            operations.append(_so_far(step) if self.mask and self.layout.causal > self.mask.layout.causal else step)
        output = names.get(str(program.output), str(program.output))
        ends = [mark for mark in self._ends if (mark,) in kept]
        operations += self._answers(Variable(output), generates, ends)
        output = _ANSWER if generates or self.mask else output
        layout = self.mask.layout if self.mask and not generates else self.layout
        return Program(needed_operations(operations, [output]), output, self.vocabulary, layout=layout)

    def _symbols(self, marks: Mapping[str | int, Value], as_table: bool) -> Expression:
        """Only a table shows that the other tokens are all numbers."""
        tokens = Variable(TOKENS)
        if as_table:
            return Lookup((tokens,), tuple(((token,), marks.get(token, token)) for token in self.vocabulary), START)
        symbol: Expression = tokens
        for token, mark in marks.items():
            symbol = call("if", call("==", tokens, Constant(token)), Constant(mark), symbol)
        return symbol

    def _answers(self, value: Expression, generates: bool, ends: Sequence[Value]) -> list[Operation]:
        """The operations that leave a blank at every position that is not scored."""
        special, scored = self.special, Variable(_SCORED)
        if generates:
            steps = [((value_of(token),), step) for token, step in ((special.separator, 1), (special.end, -1)) if token]
            operations: list[Operation] = [Map(_MARKS, Lookup((Variable(TOKENS),), tuple(steps), 0))]
            operations.append(Sum(_SCORED, And(()), _MARKS))
            if tests := [call("==", value, Constant(mark)) for mark in ends]:
                has_ended = reduce(lambda first, second: call("or", first, second), tests)
                value = call("if", has_ended, Constant(BLANK if special.end is None else value_of(special.end)), value)
        elif self.mask:
            mask = numbered_variables(self.mask, "mask_")
            operations, scored = list(mask.operations), Variable(str(mask.output))
        else:
            return []
        return [*operations, Map(_ANSWER, call("if", scored, value, Constant(BLANK)))]


def numbered_variables(program: Program, prefix: str) -> Program:
    return rename_variables(program, {op.name: f"{prefix}{number}" for number, op in enumerate(program.operations)})


def _inside(operation: Operation) -> Operation:
    """The operation, passing over the start token."""
    if isinstance(operation, Scan):
        parts = zip(operation.transition, map(Variable, operation.part_names))
        return replace(operation, transition=tuple(call("if", Variable(_INSIDE), new, old) for new, old in parts))
    if isinstance(operation, Head):
        return replace(operation, selector=And((operation.selector, Pairs(_INSIDE, _INSIDE, ((1, 0), (1, 1))))))
    return operation


def _so_far(operation: Operation) -> Operation:
    """The operation as in a causal layout, for a program in which only the mask may look ahead."""
    if isinstance(operation, Head):
        return replace(operation, selector=And((operation.selector, Relation(POSITIONS, POSITIONS, "<="))))
    return operation


def _with_value(operation: Operation, old: Value, new: Value) -> Operation:
    def swapped(values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(new if value == old else value for value in values)

    def in_expression(expression: Expression) -> Expression:
        if isinstance(expression, Lookup):
            expression = replace(expression, rows=tuple((swapped(cell), result) for cell, result in expression.rows))
        parts = map(in_expression, children(expression))
        return Constant(new) if expression == Constant(old) else with_children(expression, parts)

    def in_predicate(predicate: Predicate) -> Predicate:
        if isinstance(predicate, Pairs):
            return replace(predicate, pairs=tuple((key, query) for key, query in map(swapped, predicate.pairs)))
        return predicate

    if isinstance(operation, Head):
        return replace(operation, selector=rewrite_predicates(operation.selector, in_predicate))
    return (
        replace(operation, expression=in_expression(operation.expression)) if isinstance(operation, Map) else operation
    )
