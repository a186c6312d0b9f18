"""Whether renaming the tokens can change a question's answer. If not, one input stands for all its renamings."""

import contextlib
from collections.abc import Container, Iterator, Sequence
from typing import assert_never

from tprog.program import (
    POSITIONS,
    TOKENS,
    Call,
    Constant,
    Copy,
    Expression,
    Head,
    Lookup,
    Map,
    Mark,
    Program,
    Relation,
    Scan,
    Variable,
    WordClass,
)
from tprog.program.values import meaning_of
from tprog.verification.proof.question import GaveUp, Input, Question

Holds = frozenset[str]
"""Which of `_TOKEN` and `_OTHER` a variable can hold, beside values that no token equals."""

_TOKEN, _OTHER, _NEITHER = frozenset({"token"}), frozenset({"other"}), frozenset[str]()


def is_symmetric(question: Question) -> bool:
    """True if the programs only copy tokens, and test whether two are equal."""
    with contextlib.suppress(GaveUp):
        meanings = {meaning_of(str(token)) for token in question.vocabulary}
        first, second, *assumption = (_output(program, meanings) for program in question.programs)
        is_plain = not (question.is_property or question.first.layout.generates or _TOKEN in assumption)
        return is_plain and len(first | second) < 2
    return False


def up_to_renaming(vocabulary: Sequence[str | int], length: int, start: Input = ()) -> Iterator[Input]:
    """The inputs whose tokens first appear in the order of the vocabulary."""
    if len(start) == length:
        yield start
        return
    for token in vocabulary[: len(set(start)) + 1]:
        yield from up_to_renaming(vocabulary, length, (*start, token))


def count_up_to_renaming(symbols: int, length: int) -> int:
    by_used = [1]
    for _ in range(length):
        by_used = [used * a + b for used, (a, b) in enumerate(zip([*by_used, 0], [0, *by_used]))][: symbols + 1]
    return sum(by_used)


def _output(program: Program, meanings: Container[str | None]) -> Holds:
    holds: dict[str, Holds] = {TOKENS: _TOKEN, POSITIONS: _OTHER}

    def of(expression: Expression) -> Holds:
        match expression:
            case Variable(name):
                return holds.get(name, _OTHER)  # or it is a scan's state
            case Constant(value):
                is_apart = isinstance(value, Mark) or (isinstance(value, str) and meaning_of(value) not in meanings)
                return _NEITHER if is_apart else _OTHER
            case Call("if", (condition, then, otherwise)):
                _no_tokens(of(condition))
                return _unmixed(of(then) | of(otherwise))
            case Call("==" | "!=", (first, second)):
                _unmixed(of(first) | of(second))
                return _OTHER
            case Lookup((key,), rows) if all(of(Constant(cell)) == _NEITHER for (cell,), _ in rows):
                of(key)
                return _OTHER
            case Call(_, parts) | Lookup(parts):
                return _no_tokens(*map(of, parts))
            case _:
                assert_never(expression)

    for operation in program.operations:
        match operation:
            case Map(name, expression):
                holds[name] = of(expression)
            case Scan(name, transition):
                holds[name] = _no_tokens(*map(of, transition))
            case WordClass():
                raise GaveUp
            case _:
                holds[operation.name] = _of_head(operation, holds)
    return (
        holds[program.output]
        if isinstance(program.output, str)
        else _no_tokens(*map(of, map(Variable, program.output_variables)))
    )


def _of_head(head: Head, holds: dict[str, Holds]) -> Holds:
    for part in head.parts:
        both = _unmixed(holds[part.keys] | holds[part.queries])
        if not isinstance(part, Relation) or part.comparison not in ("==", "!=") or part.offset:
            _no_tokens(both)
    values = holds[head.values or POSITIONS]
    return values if isinstance(head, Copy) else _no_tokens(values)


def _unmixed(holds: Holds) -> Holds:
    if len(holds) > 1:
        raise GaveUp
    return holds


def _no_tokens(*arguments: Holds) -> Holds:
    return _unmixed(_OTHER.union(*arguments))
