"""A question about all inputs of one length, put to the SAT solver."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from math import inf
from typing import NamedTuple

from tprog.errors import TprogError
from tprog.program import BLANK, Program, Value
from tprog.rasp.nodes import OUTPUT
from tprog.verification.proof.choices import Choice, Choices, fixed
from tprog.verification.proof.circuit import FALSE, TRUE, BooleanCircuit
from tprog.verification.proof.question import TRUE_TOKENS, GaveUp, Input, Question, compared_steps, endless, value_held
from tprog.verification.proof.symbolic import SymbolicRun

_NONE = fixed(None)


class TooHard(GaveUp):
    """The solver needs more conflicts than it was allowed."""


class Effort(NamedTuple):
    merges: bool  # prove variables equal from the inputs up, which is slow to start and makes the rest easy
    conflicts: float = inf  # for each slot
    gates: float = inf


def solve(question: Question, samples: Sequence[Input], effort: Effort, *, symmetric: bool) -> Input | None:
    """An input as long as the samples on which the answer is no, or None if there is none."""
    with BooleanCircuit(len(samples), merges=effort.merges, most_gates=effort.gates) as circuit:
        choices = Choices(circuit)
        tokens = _unknown_tokens(choices, question.vocabulary, samples, symmetric)
        if question.assumption is not None:
            for slot in SymbolicRun(choices, question.assumption, tokens).slots():
                circuit.require(choices.flag(slot, TRUE_TOKENS.__contains__))
        posed = _Posed(choices, question, tokens, effort.conflicts)
        for failure in posed.failures():
            if posed.can(failure):
                chosen = circuit.solution(literal for token in tokens for _, literal in token)
                return tuple(next(value for value, literal in token if literal in chosen) for token in tokens)
            circuit.require(-failure)
    return None


def _unknown_tokens(
    choices: Choices, vocabulary: Sequence[str | int], samples: Sequence[Input], symmetric: bool
) -> list[Choice]:
    """If `symmetric`, as the samples then are too, tokens first appear in the order of the vocabulary."""
    circuit, tokens, seen = choices.circuit, list[Choice](), dict.fromkeys(vocabulary, FALSE)
    for position, column in enumerate(zip(*samples)):
        signatures = dict.fromkeys(vocabulary[: position + 1] if symmetric else vocabulary, 0)
        for sample, value in enumerate(column):
            signatures[value] |= 1 << sample
        tokens.append(token := choices.of({value: [circuit.free(bits)] for value, bits in signatures.items()}))
        earlier = FALSE
        for _, literal in token:
            circuit.require(-circuit.all_of([earlier, literal]))
            earlier = circuit.any_of([earlier, literal])
        circuit.require(earlier)
        if symmetric:
            for before, value in itertools.pairwise(signatures):
                circuit.require(circuit.any_of([-dict(token)[value], seen[before]]))
            seen |= {value: circuit.any_of([seen[value], literal]) for value, literal in token}
    return tokens


class _Posed(NamedTuple):
    choices: Choices
    question: Question
    tokens: Sequence[Choice]
    conflicts: float

    def can(self, literal: int) -> bool:
        if (answer := self.choices.circuit.is_possible([literal], self.conflicts)) is None:
            raise TooHard("the solver needed more time")
        return answer

    def failures(self) -> Iterator[int]:
        """Literals of which one holds just if the answer is no. The solver does best on one slot at a time."""
        choices, question = self.choices, self.question
        first = SymbolicRun(choices, question.first, self.tokens)
        given = {}
        if question.is_property:
            held = [choices.apply(partial(value_held, symbols=question.symbols), slot) for slot in first.slots()]
            given[OUTPUT] = question.as_variable(held, fixed(BLANK), question.second.layout.size(len(self.tokens)))
        second = SymbolicRun(choices, question.second, self.tokens, given)
        if question.is_property:
            yield from (-choices.flag(slot, TRUE_TOKENS.__contains__) for slot in second.slots())
        elif question.first.layout.generates:
            yield from self._generated_differences(first, second)
        else:
            ours, theirs = ([choices.apply(question.compared_as, s) for s in run.slots()] for run in (first, second))
            has_blanks = any(None in dict(slot) for slot in (*ours, *theirs))
            if not has_blanks or any(map(self.can, self._differences(ours, theirs))):
                yield from self._differences(self._without_blanks(ours), self._without_blanks(theirs))
        for run in (first, second):
            if run.program.layout.may_overflow:
                yield choices.flag(choices.joined(run.slots()[-1:]), run.program.layout.overflows)

    def _differences(self, ours: Sequence[Choice], theirs: Sequence[Choice]) -> Iterator[int]:
        circuit = self.choices.circuit
        for first, second in itertools.zip_longest(map(dict, ours), map(dict, theirs), fillvalue=dict(_NONE)):
            yield circuit.any_of(
                circuit.all_of([literal, -second.get(token, FALSE)]) for token, literal in first.items()
            )

    def _without_blanks(self, slots: Sequence[Choice]) -> list[Choice]:
        """As many slots, with the blanks moved to the end."""
        choices, flags = self.choices, list[Choice]()
        options: list[list[tuple[int, Choice]]] = [[] for _ in slots]
        for slot in slots:
            is_token = choices.flag(slot, lambda token: token is not None)
            for place, literal in choices.total(flags):
                options[place].append((choices.circuit.all_of([is_token, literal]), slot))
            flags.append(choices.apply(lambda token: int(token is not None), slot))
        return [
            choices.among([*some, (-choices.circuit.any_of(guard for guard, _ in some), _NONE)]) for some in options
        ]

    def _generated_differences(self, *runs: SymbolicRun) -> Iterator[int]:
        """Each step is asked once those before it are proved alike, so both runs can read the first one's token."""
        choices, going = self.choices, [TRUE, TRUE]
        for step in range(steps := compared_steps(len(self.tokens))):
            going = [FALSE if run.program.max_length == len(self.tokens) + step else g for run, g in zip(runs, going)]
            written = [choices.among([(g, run.slots()[0]), (-g, _NONE)]) for run, g in zip(runs, going)]
            yield from self._differences(written[:1], written[1:])
            token = choices.merged(written[0])
            read = [choices.apply(partial(self._read_back, run.program), token) for run in runs]
            going = [choices.flag(value, lambda value: value is not BLANK) for value in read]
            if not self.can(choices.circuit.any_of(going)):
                return
            for run, value in zip(runs, read):
                run.extend([value])
        raise endless(steps)

    def _read_back(self, program: Program, token: str | None) -> Value:
        """`BLANK` where the program stops."""
        try:
            return BLANK if token is None else program.read([self.question.vocabulary[0], token])[1]
        except TprogError:
            return BLANK
