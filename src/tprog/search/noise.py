"""Whether a term's errors are wrong labels, or a flaw in the term."""

from collections.abc import Sequence

import numpy as np

from tprog.search.codes import BLANK, UNSCORED, Codes, Indices, Mask
from tprog.search.context import Context
from tprog.search.estimates import TableScorer
from tprog.search.examples.corpus import Corpus
from tprog.search.language.terms import Term
from tprog.search.workers import Workers

_FEWEST_IDLE_ROUNDS, _BITS_PER_IDLE_ROUND = 4, 16.0  # a long term waits longer, being more likely a pile of patches
_EXPLAINED_PER_ROUND, _MOST_EXPLAINED = 0.007, 0.3  # the share of the errors that a column may predict
_LUCKY_BITS = 8.0  # the best of a few hundred columns explains about this much by chance
_INSPECTED_ERRORS = 500


def errors_are_noise(context: Context, idle: int) -> bool:
    """Of the leader. The more rounds it has led, the more pattern they may show."""
    judge, corpus, best = context.judge, context.corpus, context.judge.best
    fewest = _FEWEST_IDLE_ROUNDS + corpus.labelled  # so that annealing, the last solver to start, has had its turn
    if judge.fits or idle < max(fewest, best.size / _BITS_PER_IDLE_ROUND):
        return False
    if not (best.errors and judge.has_few_errors(best) and judge.is_rule(best)):
        return False
    held_out, expected = judge.failures(best.term, corpus.validation), best.failing * len(corpus.validation)
    if held_out is None or len(held_out) > expected + 4 * expected**0.5 + 2:
        return False
    variables = context.variables or [corpus.tokens]
    explained = _explained_share(judge.outputs(best.term, corpus.pool), corpus, variables, context.workers)
    return explained < min(_MOST_EXPLAINED, _EXPLAINED_PER_ROUND * idle)


def _explained_share(output: Codes, corpus: Corpus, variables: Sequence[Term], workers: Workers) -> float:
    """The share of the information in where an output on the pool is wrong that the most telling variable explains.

    Wrong labels fall anywhere, while a flawed program's mistakes go with something that it overlooks.
    """
    grid = corpus.pool
    failed = grid.errors_of(output) > 0
    slot_by_slot = (output != grid.target) & (grid.target > UNSCORED)
    if (slot_by_slot.any(axis=0) == failed).all():
        cells = np.flatnonzero(grid.target > BLANK)
        wrong = slot_by_slot.ravel()[cells]
    else:  # the program leaves blanks between its outputs, so only whole examples can be compared
        cells, wrong = grid.has_token.sum(axis=0) * grid.width + np.arange(grid.width), failed
    if not wrong.any() or wrong.all():
        return 1.0
    inspected = np.append(_spread(wrong, _INSPECTED_ERRORS), _spread(~wrong, 20 * _INSPECTED_ERRORS))
    cells, wrong = cells[inspected], wrong[inspected]
    labels, nothing = wrong.astype(np.int16), np.zeros(len(cells), dtype=np.int16)
    scorer = TableScorer(cells, [(nothing, labels), (output.ravel()[cells], labels)])
    unexplained = scorer(np.zeros((1, grid.tokens.size), dtype=np.int16), workers)[0, 0]
    least = min(scorer(grid.values(variable).reshape(1, -1), workers).min() for variable in variables)
    return float(max(0, unexplained - least - _LUCKY_BITS) / unexplained)


def _spread(among: Mask, most: int) -> Indices:
    """Up to `most` evenly spaced indices at which the mask is true."""
    return np.flatnonzero(among)[np.linspace(0, among.sum() - 1, min(most, among.sum()), dtype=np.intp)]
