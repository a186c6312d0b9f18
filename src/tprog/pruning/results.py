"""What elimination gives: smaller programs for the front, and the ranking of the operations."""

import math
from collections.abc import Iterable, Iterator

from tprog.data.examples import Examples
from tprog.data.metrics import Score
from tprog.program import Map, Program
from tprog.program.ranking import Ranked, Ranking
from tprog.pruning.elimination import Remainder, up_to
from tprog.pruning.readouts import Sample

_SHARE_KEPT = 0.92  # each smaller program has at most this share of the operations of the one before
_RANKING_POSITIONS = 5000


def smaller_programs(removals: Iterable[tuple[Map, Remainder]]) -> Iterator[Program]:
    most = math.inf
    for _, rest in removals:
        if (count := sum(bool(operation.inputs) for operation in rest.operations)) <= most:  # not constants
            most = _SHARE_KEPT * count
            yield rest.readable()


def rank_operations(program: Program, removals: Iterable[tuple[Map, Remainder]], examples: Examples) -> Ranking:
    """Each with the accuracy on these examples that is lost without it and all that are needed less."""
    sample, ranked = Sample.of(program, up_to(_RANKING_POSITIONS, program, examples)), []
    whole = _accuracy(sample.score(program.output))
    for constant, rest in removals:
        sample, _ = sample.without(constant)
        ranked.append(Ranked(constant.name, None, whole - _accuracy(sample.score(rest.output))))
    return Ranking(tuple(ranked[::-1]), len(sample.examples))


def _accuracy(score: Score) -> float:
    return score.filled_right / score.filled if score.filled else score.token_accuracy
