"""What elimination gives: smaller programs for the front, and the ranking of the operations."""

import math
from collections.abc import Iterable, Iterator

from tprog.data.examples import Examples
from tprog.data.metrics import score_program
from tprog.program import Program
from tprog.program.ranking import Ranked, Ranking
from tprog.pruning.elimination import Remainder, up_to

_SHARE_KEPT = 0.92  # each smaller program has at most this share of the operations of the one before
_RANKING_POSITIONS = 5000


def smaller_programs(removals: Iterable[tuple[str, Remainder]]) -> Iterator[Program]:
    most = math.inf
    for _, rest in removals:
        if (count := sum(bool(operation.inputs) for operation in rest.program.operations)) <= most:  # not constants
            most = _SHARE_KEPT * count
            yield rest.readable()


def rank_operations(program: Program, removals: Iterable[tuple[str, Remainder]], examples: Examples) -> Ranking:
    examples = up_to(_RANKING_POSITIONS, program, examples)

    def accuracy(program: Program) -> float:
        score = score_program(program, examples)
        return score.filled_right / score.filled if score.filled else score.token_accuracy

    whole = accuracy(program)
    return Ranking(
        tuple(Ranked(name, None, whole - accuracy(rest.program)) for name, rest in removals)[::-1], len(examples)
    )
