"""A question about inputs of all lengths, decided where its programs are finite-state."""

from contextlib import suppress
from typing import Any

from tprog.budget import spend
from tprog.program import BLANK, START, Program
from tprog.rasp.nodes import OUTPUT
from tprog.verification.proof.automaton import SECONDS_AN_EDGE, Automaton, Cell, check_size
from tprog.verification.proof.counters import Counters, NotFinite
from tprog.verification.proof.finite_run import ABSENT, INPUT, FiniteRun, every_input
from tprog.verification.proof.question import GaveUp, Input, Question, is_true

_FIRST, _SECOND, _ASSUMED = object(), object(), object()  # the outputs of the question's programs
_IN_STEP, _FAILED = ((), ()), None  # delays


def shortest_counterexample(question: Question) -> Input | None:
    """Apart from the empty input. None if there is none of any length."""
    *coarser, finest = Counters.candidates(question.programs)
    for counters in coarser:
        with suppress(NotFinite):
            return _search(question, _rows(question, counters))
    return _search(question, _rows(question, finest))


def finite_outputs(program: Program, vocabulary: Input) -> list[str] | None:
    """Every token that it can write, if it is finite-state."""
    with suppress(GaveUp):
        run = FiniteRun(every_input(vocabulary, [program]), program, Counters.candidates([program])[-1])
        tokens = dict.fromkeys(cell[_FIRST] for cell in run.with_output(_FIRST).cells())
        return [token for token in tokens if isinstance(token, str)]
    return None


def _rows(question: Question, counters: Counters) -> Automaton:
    def output_held(label: Any, cell: Cell) -> tuple[Any, Any]:
        token = label if cell[_FIRST] is ABSENT else cell[_FIRST]
        label = token if question.first.layout.gives_label else None
        return label, BLANK if cell[INPUT] is START else question.value_held(token)

    rows = FiniteRun(every_input(question.vocabulary, question.programs), question.first, counters).with_output(_FIRST)
    if question.assumption:
        rows = FiniteRun(rows, question.assumption, counters).with_output(_ASSUMED)
    if question.is_property:
        rows = rows.with_scan(OUTPUT, output_held, None, backward=True)
    return FiniteRun(rows, question.second, counters).with_output(_SECOND)


def _search(question: Question, rows: Automaton) -> Input | None:
    """Breadth first over a state and the *delay*: the tokens that each program has written beyond the other."""
    leaving, paths = rows.leaving(), dict[Any, Input]({(state, _IN_STEP): () for state in sorted(rows.initial)})
    queue = list(paths)
    for state, delay in queue:
        spend(SECONDS_AN_EDGE * len(leaving[state]))
        if state in rows.final and delay != _IN_STEP:
            return tuple(token for token in paths[state, delay] if isinstance(token, str | int))
        for row, target in leaving[state]:
            cell = rows.cell(row)
            if _holds(cell.get(_ASSUMED, ABSENT)) and (reached := (target, _after(delay, cell, question))) not in paths:
                paths[reached] = (*paths[state, delay], cell[INPUT])
                queue.append(reached)
        check_size(len(queue))
    return None


def _holds(slot: object) -> bool:
    return slot is ABSENT or is_true(slot)


def _after(delay: Any, cell: Cell, question: Question) -> Any:
    if delay is _FAILED or question.is_property:
        return delay if _holds(cell[_SECOND]) else _FAILED
    ours, theirs = ((*own, *[cell[name]] * isinstance(cell[name], str)) for own, name in zip(delay, (_FIRST, _SECOND)))
    if ours and theirs:
        return (ours[1:], theirs[1:]) if question.compared_as(ours[0]) == question.compared_as(theirs[0]) else _FAILED
    return ours, theirs
