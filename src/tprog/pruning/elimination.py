"""Backward elimination: the operation that is missed least goes, the readout is fitted again, and so on to none."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, pairwise
from random import Random

import numpy as np

from tprog.data.examples import Dataset, Example, Examples
from tprog.data.metrics import score_program
from tprog.program import Program, Readout
from tprog.program.variables import needed_operations
from tprog.pruning.readouts import Refit, Sample
from tprog.simplify.prune import prune

_WORK = 130_000_000  # positions times classes times the square of the operations, which the time grows with
_FEWEST_POSITIONS, _MOST_POSITIONS = 2000, 40_000
_FIRST_LASSO, _LAST_LASSO = 0.003, 0.017  # the first programs should be faithful, and the small ones easy to read


class Remainder:
    """What is left of a program. An operation that was taken out is a constant in it."""

    def __init__(
        self, sample: Sample, refit: Refit | None, passes: int, lasso: float, changed: Container[str] = ()
    ) -> None:
        self.sample, self.refit = sample, refit and refit.fitted(sample, changed, passes, lasso)

    @cached_property
    def loss(self) -> float:
        if self.refit:
            return self.refit.regression.loss()
        return -score_program(self.program, self.sample.examples).token_accuracy

    @cached_property
    def program(self) -> Program:
        return self._with(self.refit.readout() if self.refit else None)

    def readable(self) -> Program:
        """With small scores, and without the constants."""
        return prune(self._with(self.refit.rounded() if self.refit else None))

    def _with(self, readout: Readout | None) -> Program:
        program = self.sample.program
        read = [term.variable for term in readout.terms] if readout else program.output_variables
        return replace(
            program, operations=needed_operations(self.sample.operations, read), output=readout or program.output
        )


def eliminate(program: Program, dataset: Dataset, seed: int) -> Iterator[tuple[str, Remainder]]:
    """Each operation's name, the least needed first, with what is left without it and all before it.

    Only training examples are read.
    """
    readout, count = program.output if isinstance(program.output, Readout) else None, len(program.operations)
    positions = _WORK // (max(8, len(dataset.classes)) * max(10, count) ** 2)
    positions = min(max(positions, _FEWEST_POSITIONS), _MOST_POSITIONS) if readout else _FEWEST_POSITIONS
    examples = up_to(positions, program, (random := Random(seed)).sample(dataset.train, len(dataset.train)))
    sample = Sample.of(program, _with_new_words(examples, dataset, random) if program.reads_language else examples)
    rest = Remainder(sample, Refit.of(readout, sample) if readout else None, 8, _FIRST_LASSO)
    costs = dict.fromkeys([operation.name for operation in reversed(program.operations)], -math.inf)
    for lasso, next_lasso in pairwise(np.linspace(_FIRST_LASSO, _LAST_LASSO, count + 1)):
        trials: dict[str, Remainder] = {}
        while (name := min(costs, key=costs.__getitem__)) not in trials:  # costs mostly rise, so few need measuring
            sample, changed = rest.sample.without(name)
            trials[name] = Remainder(sample, rest.refit, 2, lasso, changed)
            costs[name] = trials[name].loss - rest.loss
        yield name, (rest := Remainder(trials[name].sample, trials[name].refit, 4, next_lasso))
        del costs[name]
        costs |= dict.fromkeys(costs.keys() - {operation.name for operation in rest.program.operations}, -math.inf)


def _with_new_words(examples: Examples, dataset: Dataset, random: Random) -> Examples:
    """With a letter doubled in some rare words. Otherwise its lists of words would seem to be all that it needs."""
    counts = Counter(word for example in dataset.train for word in example.tokens)

    def spelt(word: str) -> str:
        return word[:3] + word[2:] if word.isalpha() and random.random() < 1 / (1 + counts[word]) else word

    return tuple(replace(example, tokens=tuple(map(spelt, example.tokens))) for example in examples)


def up_to(positions: int, program: Program, examples: Sequence[Example]) -> Examples:
    """The first examples that take this many positions, or the very first."""
    ends = accumulate(program.layout.size(len(example.tokens_read(program.layout))) for example in examples[:positions])
    return tuple(examples[: max(1, bisect([*ends], positions))])
