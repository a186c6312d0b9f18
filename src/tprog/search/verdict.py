"""Whether a program is the rule behind the examples, a rule under some wrong labels, or neither."""

from collections.abc import Sequence

import numpy as np

from tprog.progress import Monitor
from tprog.search.core.codes import BLANK, UNSCORED, Indices
from tprog.search.core.corpus import Corpus
from tprog.search.core.judge import Candidate, Judge
from tprog.search.core.nodes import Node, parts
from tprog.search.core.tables import TableScorer, error_bits
from tprog.search.core.workers import Workers

FEWEST_EXAMPLES = 10
_TABLE_FACTOR, _OPERATION_FACTOR = 3.0, 1.5
_SPARE_BITS = 20
_MOST_WRONG_TOKENS, _MOST_WRONG_EXAMPLES = 0.05, 0.06
_LUCKY_BITS = 8
_INSPECTED = 500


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
    tables = sum(part.table.bits for part in parts(candidate.node) if part.table)
    return (
        _TABLE_FACTOR * tables + _OPERATION_FACTOR * (candidate.size - tables) + _SPARE_BITS
        < judge.label_bits - mistakes
    )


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
    grid = corpus.pool
    failed = grid.errors(node) > 0
    output = np.maximum(grid.values(node), BLANK)
    slot_by_slot = (output != grid.target) & (grid.target > UNSCORED)
    if (slot_by_slot.any(axis=0) == failed).all():
        cells = np.flatnonzero(grid.target > BLANK)
        wrong = slot_by_slot.ravel()[cells]
    else:  # the program leaves blanks between its outputs, so only whole examples can be compared
        cells, wrong = (corpus.lengths[grid.examples] * grid.width + np.arange(grid.width)), failed
    if not wrong.any() or wrong.all():
        return 1.0
    inspected = [
        group[np.linspace(0, len(group) - 1, min(most, len(group)), dtype=np.intp)]
        for group, most in ((np.flatnonzero(wrong), _INSPECTED), (np.flatnonzero(~wrong), 20 * _INSPECTED))
    ]
    cells, wrong = cells[np.concatenate(inspected)], wrong[np.concatenate(inspected)]
    labels, nothing = wrong.astype(np.int16), np.zeros(len(cells), dtype=np.int16)
    scorer = TableScorer(cells, [(nothing, labels), (output.ravel()[cells], labels)])
    unexplained = scorer(np.zeros((1, grid.tokens.size), dtype=np.int16), workers)[0, 0]
    least = min(scorer(grid.values(variable).reshape(1, -1), workers).min() for variable in variables)
    return float(max(0, unexplained - least - _LUCKY_BITS) / unexplained)
