"""`LengthByLength`: decides a question for one length after another, each in whichever way is quickest."""

import contextlib
import itertools
from collections.abc import Iterable
from random import Random

from tprog.budget import current_budget
from tprog.program import Readout
from tprog.sampling import draw_inputs
from tprog.verification.proof.question import GaveUp, Input, Question
from tprog.verification.proof.solving import Effort, TooHard, solve
from tprog.verification.proof.symmetry import count_up_to_renaming, is_symmetric, up_to_renaming

_SAMPLES = 512
_MOMENT = 0.1  # seconds
_INPUTS_AT_A_TIME = 4096
_PLAIN_CONFLICTS = 1000  # before variables are merged


class LengthByLength:
    """`methods` names those that have decided a length so far."""

    def __init__(self, question: Question) -> None:
        self.question, self.methods = question, dict[str, None]()
        self._symmetric = is_symmetric(question)
        self._merges = False
        self._solver_lost = False

    def is_quick(self, length: int) -> bool:
        """Whether there are so few inputs of this length that all are run."""
        return self._count(length) <= _SAMPLES

    def _count(self, length: int) -> int:
        symbols = len(self.question.vocabulary)
        return count_up_to_renaming(symbols, length) if self._symmetric else symbols**length

    def refutation(self, length: int) -> Input | None:
        """An input of this length on which the answer is no, or None if there is none."""
        question, count = self.question, self._count(length)
        if count <= _SAMPLES:
            return self._listed(length)
        samples, watch = self.samples(length), current_budget().stopwatch()
        if (found := question.refutation(samples)) is not None:
            return found
        seconds_to_list = watch.seconds * min(count, 10**18) / len(samples)
        if seconds_to_list < _MOMENT:
            return self._listed(length)
        if seconds_to_list > 2 * current_budget().seconds_left():  # the estimate is on the high side
            return self._solved(samples)
        is_hopeless = self._solver_lost or any(isinstance(program.output, Readout) for program in question.programs)
        budget = current_budget().within(seconds_to_list / (10 if is_hopeless else 1))
        with budget.enforced(), contextlib.suppress(GaveUp):
            found, self._solver_lost = self._solved(samples), False
            return found
        self._solver_lost = True
        return self._listed(length)

    def _listed(self, length: int) -> Input | None:
        vocabulary = self.question.vocabulary
        inputs: Iterable[Input] = itertools.product(vocabulary, repeat=length)
        inputs = iter(up_to_renaming(vocabulary, length) if self._symmetric else inputs)
        while some := list(itertools.islice(inputs, _INPUTS_AT_A_TIME)):
            if (found := self.question.refutation(some)) is not None:
                return found
        self.methods["enumeration"] = None
        return None

    def _solved(self, samples: list[Input]) -> Input | None:
        try:
            effort = Effort(merges=True) if self._merges else Effort(merges=False, conflicts=_PLAIN_CONFLICTS)
            found = solve(self.question, samples, effort, symmetric=self._symmetric)
        except TooHard:
            self._merges = True
            return self._solved(samples)
        self.methods["solver"] = None
        return found

    def samples(self, length: int) -> list[Input]:
        samples = draw_inputs(self.question.vocabulary, [length] * _SAMPLES, Random(length))
        if not self._symmetric:
            return samples
        names = (dict(zip(dict.fromkeys(tokens), self.question.vocabulary)) for tokens in samples)
        return [tuple(map(renamed.__getitem__, tokens)) for renamed, tokens in zip(names, samples)]
