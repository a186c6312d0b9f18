"""Whether a program is the rule behind the examples, a rule under some wrong labels, or neither."""

from collections.abc import Sequence

import numpy as np

from tprog.progress import Monitor
from tprog.search.codes import BLANK, UNSCORED, Indices
from tprog.search.corpus import Corpus
from tprog.search.judge import Candidate, Judge
from tprog.search.nodes import Node
from tprog.search.tables import TableScorer, error_bits
from tprog.search.workers import Workers

FEWEST_EXAMPLES = 10
_COMPRESSION = 2.5
_SPARE_BITS = 20
_MOST_WRONG_TOKENS, _MOST_WRONG_EXAMPLES = 0.05, 0.06
_LUCKY_BITS = 8
_INSPECTED_CELLS = 30_000


def failures(node: Node, corpus: Corpus, examples: Indices, monitor: Monitor) -> Indices | None:
    """The examples that the node gets wrong, or None if time ran out first."""
    failed = [examples[:0]]
    for index, grid in enumerate(corpus.grids(examples)):
        if index > 3 and monitor.expired():
            return None
        failed.append(grid.examples[grid.errors(node) > 0])
    return np.sort(np.concatenate(failed))


def is_rule(candidate: Candidate, judge: Judge) -> bool:
    """A rule takes far fewer bits than the labels that it explains. A memorised table takes about as many."""
    if len(judge.corpus.train) < FEWEST_EXAMPLES:
        return False
    if not candidate.node.arguments and not candidate.errors:
        return True
    mistakes = error_bits(candidate.errors, judge.corpus.pool.scored, judge.labels)
    return _COMPRESSION * candidate.size + _SPARE_BITS < judge.label_bits - mistakes


def has_few_errors(candidate: Candidate, judge: Judge) -> bool:
    pool = judge.corpus.pool
    if 0.5 * judge.label_bits < error_bits(candidate.errors, pool.scored, judge.labels):
        return False
    wrong_examples = (pool.errors(candidate.node) > 0).mean()
    return candidate.errors < _MOST_WRONG_TOKENS * pool.scored or bool(wrong_examples < _MOST_WRONG_EXAMPLES)


def explained_share(node: Node, corpus: Corpus, variables: Sequence[Node], workers: Workers) -> float:
    """How much of where the node's mistakes fall some variable can tell, given the node's own output.

    Wrong labels fall anywhere, while a flawed program's mistakes go with something that it overlooks.
    """
    grid = corpus.grid(corpus.pool.examples[: max(8, 4 * _INSPECTED_CELLS // corpus.pool.size)])
    failed = grid.errors(node) > 0
    output = np.maximum(grid.values(node), BLANK)
    slot_by_slot = (output != grid.target) & (grid.target > UNSCORED)
    if (slot_by_slot.any(axis=0) == failed).all():
        cells = np.flatnonzero(grid.target > BLANK)[:_INSPECTED_CELLS]
        wrong = slot_by_slot.ravel()[cells]
    else:  # the program leaves blanks between its outputs, so only whole examples can be compared
        cells, wrong = (corpus.lengths[grid.examples] * grid.width + np.arange(grid.width)), failed
    if not wrong.any():
        return 0.0
    labels, nothing = wrong.astype(np.int16), np.zeros(len(cells), dtype=np.int16)
    scorer = TableScorer(cells, [(nothing, labels), (output.ravel()[cells], labels)])
    unexplained = scorer(np.zeros((1, grid.tokens.size), dtype=np.int16), workers)[0, 0]
    least = min(scorer(grid.values(variable).reshape(1, -1), workers).min() for variable in variables)
    return float(max(0, unexplained - least - _LUCKY_BITS) / unexplained)
