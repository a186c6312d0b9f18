"""What the examples leave open: other programs that fit them about as well, and short inputs that tell those apart."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain

from tprog.budget import spend
from tprog.data.examples import Example
from tprog.data.metrics import score_program
from tprog.errors import TprogError
from tprog.program import Program
from tprog.program.interpreter import Slots, without_blanks
from tprog.program.values import value_of
from tprog.verification.inputs import Input
from tprog.verification.proof.miter import Effort, solve
from tprog.verification.proof.question import GaveUp, Question

_LONGEST_COMPLETION = 48
_STAGES = (24, 400)  # a program is tried on so many examples before all, as most fail at once
_FIRST_PROBES = 60  # the plainest, which are quick to run
_STAGES_OF_EDITS = (200, 1500)
_MOST_RIVALS = 5
_MOST_SHRUNK = 8
_SOLVED_TOKENS, _SOLVED_LENGTH, _SOLVER_EFFORT = 12, 6, Effort(sweeps=False, conflicts=300, gates=8_000)


@dataclass(frozen=True)
class Rival:
    """An input, the chosen program's output for it, and that of another program which fits the examples."""

    input: Input
    outputs: tuple[list[str], list[str]]

    def as_json(self) -> dict[str, object]:
        return {"input": list(self.input), "outputs": list(self.outputs)}


def is_right_on(program: Program, examples: Sequence[Example], *, quickly: bool = False) -> bool:
    """Whether it takes all of the examples and gets them right, or `quickly` the first few."""
    ends = (0, _STAGES[0]) if quickly else (0, *_STAGES, len(examples))
    try:
        return all(score_program(program, examples[start:end]).exact for start, end in itertools.pairwise(ends))
    except TprogError:
        return False


def find_rivals(
    program: Program,
    others: Iterable[Program],
    examples: Sequence[Example],
    probes: Sequence[Input],
    can_ask: Callable[[Input], bool] = bool,
    solved: Collection[Program] = (),
) -> list[Rival]:
    """The first probes, shortened, on which the program differs from those others that are right on all examples.

    Where no probe tells it from one of those to be `solved`, a solver looks a little further.
    """
    probes = [probe for probe in probes if _admits(program, probe) and can_ask(probe)]
    rivals: dict[Input, Rival] = {}
    for other in others:
        spend()
        if len(rivals) == _MOST_SHRUNK or not is_right_on(other, examples, quickly=True):
            continue
        rival = _first_difference(program, other, probes[:_FIRST_PROBES]) or _first_difference(program, other, probes)
        if rival is None and other in solved:
            rival = _first_difference(program, other, [*filter(can_ask, _solved_difference(program, other, probes))])
        if rival and is_right_on(other, examples):
            while shorter := _first_difference(program, other, list(filter(can_ask, _shortened(rival.input)))):
                rival = shorter
            rivals.setdefault(rival.input, rival)
    return sorted(rivals.values(), key=lambda rival: len(rival.input))[:_MOST_RIVALS]


def rival_on_near_misses(
    program: Program, others: Iterable[Program], examples: Sequence[Example], edits: Sequence[Example]
) -> Rival | None:
    """The first of the edited examples on which a program that fits gives another label. Most show among a few."""
    fitting = list(itertools.islice((other for other in others if is_right_on(other, examples)), _MOST_SHRUNK))
    for start, end in itertools.pairwise((0, *_STAGES_OF_EDITS, len(edits)) if fitting else ()):
        rows = [list(map(value_of, edit.tokens)) for edit in edits[start:end]]
        labels = program.slots(rows)
        for other in fitting:
            for edit, own, its in zip(edits[start:], labels, other.slots(rows)):
                if own != its:
                    return Rival(edit.tokens, (without_blanks(own), without_blanks(its)))
    return None


def _solved_difference(program: Program, other: Program, probes: Sequence[Input]) -> list[Input]:
    """Its effort is bounded in gates and conflicts, not in seconds, so that a seed repeats its result."""
    tokens = Counter(chain.from_iterable(probe for probe in probes if _admits(other, probe)))
    vocabulary = tuple(value_of(token) for token, _ in tokens.most_common(_SOLVED_TOKENS))
    if program.layout.generates or not vocabulary:
        return []
    lengths = range(1, 1 + min(_SOLVED_LENGTH, max(map(len, probes)), other.max_length or _SOLVED_LENGTH))
    question = Question(program, other, vocabulary)
    with contextlib.suppress(GaveUp, TprogError):
        for each in question.programs:
            replace(each, max_length=None).read(vocabulary)
        for length in lengths:
            if found := solve(question, [vocabulary[:1] * length], _SOLVER_EFFORT, symmetric=False):
                return [tuple(map(str, found))]
    return []


def _first_difference(program: Program, other: Program, inputs: Sequence[Input]) -> Rival | None:
    inputs = tuple(tokens for tokens in inputs if _admits(other, tokens))
    others = other.output_slots(inputs, limit=_LONGEST_COMPLETION)
    for tokens, own, its in zip(inputs, _predictions(program, inputs), others):
        if program.layout.generates and None not in own:
            continue  # probably no prompt that anyone would give
        if (outputs := (without_blanks(own), without_blanks(its)))[0] != outputs[1]:
            return Rival(tokens, outputs)
    return None


@lru_cache(maxsize=2)
def _predictions(program: Program, inputs: tuple[Input, ...]) -> list[Slots]:
    return program.output_slots(inputs, limit=_LONGEST_COMPLETION)


def _shortened(tokens: Input) -> list[Input]:
    return [tokens[:index] + tokens[index + 1 :] for index in range(len(tokens) * (len(tokens) > 1))]


def _admits(program: Program, tokens: Input) -> bool:
    try:
        return bool(program.read(tokens))
    except TprogError:
        return False
