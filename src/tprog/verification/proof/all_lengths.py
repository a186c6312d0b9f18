"""A question about inputs of all lengths, decided where its programs are finite-state."""

import contextlib
from typing import Any

from tprog.budget import spend
from tprog.program import BLANK, START, Program
from tprog.rasp.nodes import OUTPUT
from tprog.verification.proof.automaton import SECONDS_AN_EDGE, Automaton, Cell, check_size
from tprog.verification.proof.counters import Counters, NotFinite
from tprog.verification.proof.finite_run import ABSENT, INPUT, FiniteRun, every_input
from tprog.verification.proof.question import TRUE_TOKENS, GaveUp, Input, Question, value_held

_FIRST, _SECOND, _ASSUMED, _GIVEN = "<first>", "<second>", "<assumed>", "<given>"
_FAILED = None


def shortest_refutation(question: Question) -> Input | None:
    """A shortest input, apart from the empty one, on which the answer is no. None if there is none of any length."""
    *coarser, finest = Counters.candidates(question.programs)
    for counters in coarser:
        with contextlib.suppress(NotFinite):
            return _search(question, _rows(question, counters))
    return _search(question, _rows(question, finest))


def finite_outputs(program: Program, vocabulary: tuple[str | int, ...]) -> list[str] | None:
    """Every token that it can write, if it is finite-state."""
    rows = every_input(vocabulary, max(program.layout.extra, program.layout.end_marker))
    with contextlib.suppress(GaveUp):
        cells = FiniteRun(rows, program, Counters.candidates([program])[-1], {}).with_slots(_FIRST).cells()
        return [token for token in dict.fromkeys(cell[_FIRST] for cell in cells) if isinstance(token, str)]
    return None


def _rows(question: Question, counters: Counters) -> Automaton:
    added = max(max(program.layout.extra, program.layout.end_marker) for program in question.programs)
    rows = FiniteRun(every_input(question.vocabulary, added), question.first, counters, {}).with_slots(_FIRST)
    if question.assumption is not None:
        rows = FiniteRun(rows, question.assumption, counters, {}).with_slots(_ASSUMED)
    if not question.is_property:
        return FiniteRun(rows, question.second, counters, {}).with_slots(_SECOND)
    is_label = question.first.layout.gives_label

    def given(label: Any, cell: Cell) -> tuple[Any, Any]:
        token = label if cell[_FIRST] is ABSENT else cell[_FIRST]
        return token if is_label else None, BLANK if cell[INPUT] is START else value_held(token, question.symbols)

    rows = rows.with_scan(_GIVEN, given, None, backward=True)
    return FiniteRun(rows, question.second, counters, {OUTPUT: _GIVEN}).with_slots(_SECOND)


def _search(question: Question, rows: Automaton) -> Input | None:
    """Breadth first over a state and the *lead*: the tokens that each program has written beyond the other."""
    leaving = rows.leaving()
    paths: list[tuple[int, Any, Input]] = [(state, ((), ()), ()) for state in sorted(rows.first)]
    seen = {(state, lead) for state, lead, _ in paths}
    for state, lead, tokens in paths:
        spend(SECONDS_AN_EDGE * len(leaving[state]))
        if state in rows.last and lead != ((), ()):
            return tokens
        for values, target in leaving[state]:
            cell = dict(zip(rows.names, values))
            if cell.get(_ASSUMED, ABSENT) in (ABSENT, *TRUE_TOKENS):
                after = _lead_after(lead, cell, question)
                if (target, after) not in seen:
                    seen.add((target, after))
                    paths.append((target, after, (*tokens, *[cell[INPUT]] * isinstance(cell[INPUT], str | int))))
        check_size(len(paths))
    return None


def _lead_after(lead: Any, cell: Cell, question: Question) -> Any:
    if lead is _FAILED or question.is_property:
        return lead if cell[_SECOND] in (ABSENT, *TRUE_TOKENS) else _FAILED
    ours, theirs = ((*own, *[cell[name]] * isinstance(cell[name], str)) for own, name in zip(lead, (_FIRST, _SECOND)))
    if ours and theirs:
        return (ours[1:], theirs[1:]) if question.compared_as(ours[0]) == question.compared_as(theirs[0]) else _FAILED
    return ours, theirs
