"""A question about all inputs of one length, put to the SAT solver as a *miter*: both programs on one unknown input."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import pairwise, zip_longest
from math import inf
from typing import NamedTuple

from tprog.errors import TprogError
from tprog.program import BLANK, Program, Value
from tprog.rasp.nodes import OUTPUT
from tprog.verification.proof.circuit import FALSE, TRUE
from tprog.verification.proof.question import GaveUp, Input, Question, compared_steps, endless, is_true
from tprog.verification.proof.symbolic import SymbolicRun
from tprog.verification.proof.values import Symbolic, SymbolicCircuit, fixed

_NONE = fixed(None)


class TooHard(GaveUp):
    """The solver needs more conflicts than it was allowed."""


class Effort(NamedTuple):
    sweeps: bool  # prove variables equal from the inputs up, which is slow to start and makes the rest easy
    conflicts: float = inf  # for each slot
    gates: float = inf


def solve(question: Question, samples: Sequence[Input], effort: Effort, *, symmetric: bool) -> Input | None:
    """A counterexample as long as the samples, or None if there is none.

    If `symmetric`, as the samples then are too, tokens first appear in the order of the vocabulary.
    """
    with closing(SymbolicCircuit(len(samples), effort.sweeps, effort.gates)) as circuit:
        tokens = _unknown_tokens(circuit, question.vocabulary, samples, symmetric)
        if question.assumption:
            for slot in SymbolicRun(circuit, question.assumption, tokens).slots():
                circuit.require(circuit.holds(is_true, slot))
        miter = _Miter(circuit, question, tokens, effort.conflicts)
        for failure in miter.failures():
            if miter.is_possible(failure):
                false = circuit.false_in_solution(literal for token in tokens for _, literal in token)
                return tuple(next(value for value, literal in token if literal not in false) for token in tokens)
            circuit.require(-failure)
    return None


def _unknown_tokens(
    circuit: SymbolicCircuit, vocabulary: Input, samples: Sequence[Input], symmetric: bool
) -> list[Symbolic]:
    tokens, seen = [], dict.fromkeys(vocabulary, FALSE)
    for position, column in enumerate(zip(*samples)):
        signatures = dict.fromkeys(vocabulary[: position + 1] if symmetric else vocabulary, 0)
        for sample, value in enumerate(column):
            signatures[value] |= 1 << sample
        tokens.append(token := circuit.union(zip(signatures, map(circuit.gate, signatures.values()))))
        earlier = FALSE
        for _, literal in token:  # exactly one holds
            circuit.require(-circuit.all_of(earlier, literal))
            earlier = circuit.any_of(earlier, literal)
        circuit.require(earlier)
        if symmetric:
            for before, value in pairwise(signatures):
                circuit.require(circuit.any_of(-dict(token)[value], seen[before]))
            seen |= {value: circuit.any_of(seen[value], literal) for value, literal in token}
    return tokens


class _Miter(NamedTuple):
    circuit: SymbolicCircuit
    question: Question
    tokens: Sequence[Symbolic]
    conflicts: float

    def is_possible(self, literal: int) -> bool:
        if (answer := self.circuit.is_possible([literal], self.conflicts)) is None:
            raise TooHard("the solver needed more time")
        return answer

    def failures(self) -> Iterator[int]:
        """Literals of which one holds just on a counterexample. The solver does best on one slot at a time."""
        circuit, question, tokens, _ = self
        first, given = SymbolicRun(circuit, question.first, tokens), {}
        if question.is_property:
            held = [circuit.apply(question.value_held, slot) for slot in first.slots()]
            given[OUTPUT] = question.as_variable(held, fixed(BLANK), question.second.layout.size(len(tokens)))
        runs = first, second = first, SymbolicRun(circuit, question.second, tokens, given)
        if question.is_property:
            yield from (-circuit.holds(is_true, slot) for slot in second.slots())
        elif first.layout.generates:
            yield from self._generated_differences(runs)
        else:
            ours, theirs = ([circuit.apply(question.compared_as, slot) for slot in run.slots()] for run in runs)
            # Outputs that are equal slot by slot need no closing up of their blanks, which costs far more.
            has_blanks = any(None in dict(slot) for slot in ours + theirs)
            if not has_blanks or any(map(self.is_possible, self._differences(ours, theirs))):
                yield from self._differences(self._without_blanks(ours), self._without_blanks(theirs))
        for run in runs:
            if run.layout.may_overflow:
                yield circuit.holds(run.layout.overflows, circuit.joined(run.slots()[-1:]))

    def _differences(self, ours: Sequence[Symbolic], theirs: Sequence[Symbolic]) -> Iterator[int]:
        for first, second in zip_longest(ours, theirs, fillvalue=_NONE):
            has = dict(second)
            yield self.circuit.any_of(*(self.circuit.all_of(own, -has.get(token, FALSE)) for token, own in first))

    def _without_blanks(self, slots: Sequence[Symbolic]) -> list[Symbolic]:
        """As many slots, with the blanks moved to the end."""
        circuit, flags = self.circuit, list[Symbolic]()
        options: list[list[tuple[int, Symbolic]]] = [[] for _ in slots]
        for slot in slots:
            flag = circuit.apply(lambda token: int(token is not None), slot)
            for place, literal in circuit.total(flags):
                options[place].append((circuit.all_of(dict(flag).get(1, FALSE), literal), slot))
            flags.append(flag)
        return [circuit.among([*some, (-circuit.any_of(*dict(some)), _NONE)]) for some in options]

    def _generated_differences(self, runs: Sequence[SymbolicRun]) -> Iterator[int]:
        """Each step is asked once those before it are proved alike, so both runs can read the first one's token."""
        circuit, going, steps = self.circuit, [TRUE, TRUE], compared_steps(len(self.tokens))
        for length in range(len(self.tokens), len(self.tokens) + steps):
            going = [FALSE if run.program.max_length == length else goes for run, goes in zip(runs, going)]
            ours, theirs = (circuit.among([(on, run.slots()[0]), (-on, _NONE)]) for run, on in zip(runs, going))
            yield from self._differences([ours], [theirs])
            read = [circuit.apply(partial(self._read_back, run.program), circuit.swept_value(ours)) for run in runs]
            going = [circuit.holds(lambda value: value is not BLANK, value) for value in read]
            if not self.is_possible(circuit.any_of(*going)):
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
