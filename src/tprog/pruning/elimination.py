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
from tprog.program import Constant, Map, Operation, Program, Readout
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
        return self.refit.regression.loss() if self.refit else -self.sample.score(self.output).token_accuracy

    @cached_property
    def output(self) -> str | Readout:
        return self.refit.readout() if self.refit else self.sample.program.output

    @cached_property
    def operations(self) -> tuple[Operation, ...]:
        """Those that the output still reads."""
        read = [self.output] if isinstance(self.output, str) else [term.variable for term in self.output.terms]
        return needed_operations(self.sample.operations, read)

    def readable(self) -> Program:
        """With small scores, and without the constants."""
        output = self.refit.rounded() if self.refit else self.output
        return prune(replace(self.sample.program, operations=tuple(self.sample.operations), output=output))


def eliminate(program: Program, dataset: Dataset, seed: int) -> Iterator[tuple[Map, Remainder]]:
    """Each operation as the constant that replaces it, the least needed first, with what is left then.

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
        trials: dict[str, tuple[Map, Remainder]] = {}
        while (name := min(costs, key=costs.__getitem__)) not in trials:  # costs mostly rise, so few need measuring
            sample, changed = rest.sample.without(constant := Map(name, Constant(rest.sample.commonest(name))))
            trials[name] = constant, (trial := Remainder(sample, rest.refit, 2, lasso, changed))
            costs[name] = trial.loss - rest.loss
        constant, trial = trials[name]
        yield constant, (rest := Remainder(trial.sample, trial.refit, 4, next_lasso))
        del costs[name]
        costs |= dict.fromkeys(costs.keys() - {operation.name for operation in rest.operations}, -math.inf)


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
