"""`BoundedChecker`: decides a question one length at a time, by the quicker of enumeration and the solver."""

from contextlib import suppress
from itertools import islice, product
from random import Random

from tprog.budget import current_budget
from tprog.program import Readout
from tprog.sampling import draw_inputs
from tprog.verification.proof.miter import Effort, TooHard, solve
from tprog.verification.proof.question import GaveUp, Input, Question
from tprog.verification.proof.symmetry import count_up_to_renaming, is_symmetric, up_to_renaming

_SAMPLES = 512
_MOMENT = 0.1  # seconds
_INPUTS_AT_A_TIME = 4096
_PLAIN_CONFLICTS = 1000  # before the solver turns to sweeping


class BoundedChecker:
    """`methods` names those that have decided a length so far."""

    def __init__(self, question: Question) -> None:
        self.question, self.vocabulary, self.methods = question, question.vocabulary, dict[str, None]()
        self._symmetric = is_symmetric(question)
        self._effort, self._solver_lost = Effort(False, _PLAIN_CONFLICTS), False

    def is_quick(self, length: int) -> bool:
        """Whether there are so few inputs of this length that all are run."""
        return self._count(length) <= _SAMPLES

    def counterexample(self, length: int) -> Input | None:
        """One of this length, or None if there is none."""
        if self.is_quick(length):
            return self._enumerated(length)
        samples, budget = self.samples(length), current_budget()
        watch = budget.stopwatch()
        if found := self.question.counterexample(samples):
            return found
        seconds_to_enumerate = watch.seconds * min(self._count(length), 10**18) / _SAMPLES
        if seconds_to_enumerate >= _MOMENT:
            if seconds_to_enumerate > 2 * budget.seconds_left():  # the estimate is on the high side
                return self._solved(samples)
            # The solver gets the time that enumeration would take, or a tenth of it where it is unlikely to win.
            is_hard = self._solver_lost or any(isinstance(each.output, Readout) for each in self.question.programs)
            with budget.within(seconds_to_enumerate / (10 if is_hard else 1)).enforced(), suppress(GaveUp):
                found, self._solver_lost = self._solved(samples), False
                return found
            self._solver_lost = True
        return self._enumerated(length)

    def samples(self, length: int) -> list[Input]:
        samples = draw_inputs(self.vocabulary, [length] * _SAMPLES, Random(length))
        if not self._symmetric:
            return samples
        return [tuple(map(dict(zip(dict.fromkeys(tokens), self.vocabulary)).__getitem__, tokens)) for tokens in samples]

    def _count(self, length: int) -> int:
        symbols = len(self.vocabulary)
        return count_up_to_renaming(symbols, length) if self._symmetric else symbols**length

    def _enumerated(self, length: int) -> Input | None:
        inputs = up_to_renaming(self.vocabulary, length) if self._symmetric else product(self.vocabulary, repeat=length)
        while some := list(islice(inputs, _INPUTS_AT_A_TIME)):
            if found := self.question.counterexample(some):
                return found
        self.methods["enumeration"] = None
        return None

    def _solved(self, samples: list[Input]) -> Input | None:
        try:
            found = solve(self.question, samples, self._effort, symmetric=self._symmetric)
        except TooHard:
            self._effort = Effort(sweeps=True)
            return self._solved(samples)
        self.methods["solver"] = None
        return found
