"""Machines of two registers modulo m, for one label that is a remainder. They have too many states to learn as a table.

All numbers update the registers by one pair of formulas, and each other token by a pair of its own. Pairs are chosen a
class of tokens at a time, against the examples that use only the classes so far. Brackets start the machine afresh, and
its answer for what they hold then counts as a number. The registers wait meanwhile as digits of a third, the stack.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tprog.budget import spend
from tprog.data.examples import Example
from tprog.program import Call, Constant, Expression, Lookup, Map, Scan, Variable, call
from tprog.program.expressions import expression_size, substitute, variables_in
from tprog.program.states import PART_NAMES
from tprog.program.values import value_of
from tprog.search.language.terms import Template
from tprog.search.solvers.machines.folds import computed
from tprog.search.solvers.machines.nesting import Nesting
from tprog.search.solvers.machines.templates import FORMULA_PART_BITS, OPERATION_BITS

_A, _B, _X, _ONE = *map(Variable, (*PART_NAMES[:2], "number")), Constant(1)
_ANSWERS = (_A, call("+", _A, _B), call("*", _A, _B))
_MOST_SYMBOLS, _MOST_KEPT, _EXAMPLES_A_STAGE, _LARGEST_MODULUS = 6, 4_000, 60, 64


def _updates(own: Variable, other: Variable, *, reads_number: bool) -> list[Expression]:
    """The formulas for a register, simplest first."""
    operands: list[Expression] = [_X, other, call("*", other, _X)] if reads_number else [other, _ONE]
    combined = [Call(function, (own, operand)) for operand in operands for function in ("+", "-", "*")]
    plain = [_X] if reads_number else [Constant(0), _ONE, Constant(-1), call("-", Constant(0), own)]
    return [own, *plain, other, *(formula for formula in combined if formula != call("*", own, _ONE))]


def register_template(examples: Sequence[Example], modulus: int, must_stop: Callable[[], bool]) -> Template | None:
    """Over the tokens: the simplest such machine that is right on the shortest examples, if there is one."""
    rows = sorted({(tuple(map(value_of, example.tokens)), example.output[0]) for example in examples}, key=_shortest)
    if len({token for tokens, _ in rows for token in tokens if isinstance(token, str)}) > 2 + _MOST_SYMBOLS:
        return None
    nesting = Nesting.of([tokens for tokens, _ in rows])
    rows, brackets = [(nesting.renamed(tokens), label) for tokens, label in rows], nesting.brackets or ()
    used = [{token if isinstance(token, str) else None for token in tokens}.difference(brackets) for tokens, _ in rows]
    remaining = set[str | None]().union(*used)
    if None not in remaining or len(remaining) > 1 + _MOST_SYMBOLS or modulus > _LARGEST_MODULUS:
        return None
    pairs = {
        kind: list(itertools.product(*(_updates(*both, reads_number=kind is None) for both in ((_A, _B), (_B, _A)))))
        for kind in remaining
    }
    # A machine is a row: its answer, its two initial values, and then a pair for each class.
    machines, classes = np.array(list(itertools.product(range(len(_ANSWERS)), (0, 1), (0, 1)))), list[str | None]()
    moves = {kind: _moves(options, modulus if kind is None else 1, modulus) for kind, options in pairs.items()}
    answers = _tables(_ANSWERS, 0, modulus)
    while remaining and len(machines):
        newest = max(sorted(remaining, key=repr), key=lambda kind: sum(kinds <= {*classes, kind} for kinds in used))
        remaining.remove(newest)
        classes.append(newest)
        choices = np.arange(len(pairs[newest]))
        machines = np.column_stack([machines.repeat(len(choices), 0), np.tile(choices, len(machines))])
        usable = (row for row, kinds in zip(rows, used) if {newest, None} <= kinds <= set(classes))
        for tokens, label in itertools.islice(usable, _EXAMPLES_A_STAGE * (1 if remaining else 4)):
            states = [first := machines[:, 1] * modulus + machines[:, 2]]
            for token in tokens:
                if token in brackets[:1]:
                    states.append(first)
                    continue
                kind, number = (token, 0) if isinstance(token, str) else (None, token % modulus)
                if token in brackets:
                    kind, number = None, answers[machines[:, 0], states.pop()]
                states[-1] = moves[kind][number, machines[:, 3 + classes.index(kind)], states[-1]]
            spend(len(tokens) * (5e-6 + 1e-8 * len(machines)))
            machines = machines[answers[machines[:, 0], states[0]] == int(label or 0)]
            if must_stop() or not len(machines):
                return None
        sizes = [np.array([sum(map(expression_size, pair)) for pair in pairs[kind]]) for kind in classes]
        total = machines[:, 0] + sum(size[column] for size, column in zip(sizes, machines[:, 3:].T))
        machines = machines[np.argsort(total, kind="stable")[:_MOST_KEPT]]
    answer, *initial = machines[0, :3].tolist()
    chosen = {kind: pairs[kind][index] for kind, index in zip(classes, machines[0, 3:].tolist())}
    numbers = sorted({token for tokens, _ in rows for token in tokens if isinstance(token, int)})
    return _written(_ANSWERS[answer], initial, chosen, numbers, modulus, nesting)


def _shortest(row: tuple[tuple[str | int, ...], str | None]) -> tuple[int, str]:
    return len(row[0]), repr(row)


def _moves(pairs: Sequence[tuple[Expression, ...]], numbers: int, modulus: int) -> Any:
    """[number, pair, state]: the next state."""
    first, second = ([_tables(side, number, modulus) for number in range(numbers)] for side in zip(*pairs))
    return np.array(first, np.int16) * modulus + np.array(second, np.int16)


def _tables(formulas: Sequence[Expression], number: int, modulus: int) -> Any:
    """[formula, state]: its result. A state is its first register times the modulus, plus its second."""
    first, second = np.divmod(np.arange(modulus**2), modulus)
    values: dict[Expression, Any] = {_A: first, _B: second, _X: number}
    return np.array([np.broadcast_to(computed(formula, values) % modulus, first.shape) for formula in formulas])


def _written(
    answer: Expression,
    initial: Sequence[int],
    pairs: dict[str | None, tuple[Expression, ...]],
    numbers: Sequence[int],
    modulus: int,
    nesting: Nesting,
) -> Template:
    """A scan for each register that the answer reads, which carries the other too if it needs it."""
    token, steps = Variable(Template.argument(0)), list[Expression]()
    renaming, role = nesting.renaming(token, numbers)
    for register in range(2):
        step = pairs[None][register]
        for symbol, pair in reversed(pairs.items()):
            if pair[register] != pairs[None][register]:
                step = call("if", call("==", role, Constant(symbol or "")), pair[register], step)
        steps.append(step)
    size = sum(map(expression_size, steps))
    if nesting.brackets:
        steps, initial = (
            _with_stack(steps, pairs[None], answer, initial, role, nesting.brackets, modulus),
            [*initial, 0],
        )
    steps[:2] = (call("%", step, Constant(modulus)) for step in steps[:2])
    scans = []
    for own, other in ((0, 1), (1, 0)):
        order = (
            (own, other, *range(2, len(steps)))
            if len(steps) > 2 or PART_NAMES[other] in variables_in(steps[own])
            else (own,)
        )
        renamed = {PART_NAMES[old]: Variable(new) for old, new in zip(order, PART_NAMES)}
        transition = tuple(substitute(steps[register], renamed) for register in order)
        scans.append(Scan(f"register {own}", transition, tuple(initial[register] for register in order)))
    result = substitute(answer, {part: Variable(scan.name) for part, scan in zip(PART_NAMES, scans)})
    number = Map(_X.name, Lookup((token,), tuple(((n,), n) for n in numbers if n), 0))
    bits = FORMULA_PART_BITS * size + (len(steps) + len(renaming)) * OPERATION_BITS
    return Template((number, *renaming, *scans, Map("answer", call("%", result, Constant(modulus)))), bits)


def _with_stack(
    steps: Sequence[Expression],
    on_number: Sequence[Expression],
    answer: Expression,
    initial: Sequence[int],
    token: Variable,
    brackets: Sequence[str],
    modulus: int,
) -> list[Expression]:
    """The two registers' steps with cases for brackets, and the stack's step."""
    stack, base, square = Variable(PART_NAMES[2]), Constant(modulus), Constant(modulus**2)
    # These are right modulo the base, which is all that a step needs.
    saved: dict[str, Expression] = {_A.name: call("//", stack, base), _B.name: stack, _X.name: answer}
    opened: list[Expression] = [
        *map(Constant, initial),
        call("+", call("*", call("+", call("*", stack, base), _A), base), _B),
    ]
    closed = [*(substitute(step, saved) for step in on_number), call("//", stack, square)]
    opens, closes = (call("==", token, Constant(bracket)) for bracket in brackets)
    return [call("if", opens, a, call("if", closes, b, c)) for a, b, c in zip(opened, closed, [*steps, stack])]
