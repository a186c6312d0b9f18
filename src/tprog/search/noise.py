"""Whether a term's errors are wrong labels, or a flaw in the term."""

import numpy as np

from tprog.search.codes import UNSCORED
from tprog.search.context import Context
from tprog.search.enumeration.wide_sample import WideSample
from tprog.search.estimates import TableScorer

_FEWEST_IDLE_ROUNDS, _BITS_PER_IDLE_ROUND = 4, 10.0  # a long term waits longer, being more likely a pile of patches
_EXPLAINED_PER_ROUND, _MOST_EXPLAINED = 0.007, 0.3  # the share of the errors that a variable may predict
_LUCKY_BITS = 8.0  # the best of a few hundred variables explains about this much by chance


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
    explained = _explained_share(context, context.wide_sample) if context.wide_sample else 0
    return explained < min(_MOST_EXPLAINED, _EXPLAINED_PER_ROUND * idle)


def _explained_share(context: Context, sample: WideSample) -> float:
    """The share of the information in where the best term is wrong that the most telling variable explains.

    Wrong labels fall anywhere, while a flawed program's mistakes go with something that it overlooks.
    """
    goal, outputs = sample.goal, context.judge.outputs(context.judge.best.term, sample.inputs)
    failed = goal.errors(outputs) > 0
    if (failed & (goal.lengths != outputs.lengths)).sum() > failed.sum() / 2:  # so items cannot be compared
        goal, outputs = goal.constant(0), goal.constant(0).having(failed)
    cells = np.flatnonzero(goal.items != UNSCORED)
    wrong = goal.wrong(outputs)[cells].astype(np.int16)
    if not wrong.any() or wrong.all():
        return 1.0
    given = outputs.at(goal.example, goal.place)[cells] * (goal is sample.goal)
    scorer = TableScorer(np.arange(len(cells)), [(0 * wrong, wrong), (given, wrong)])
    columns = [0 * wrong, *(sample.column(variable, goal, cells) for variable in context.variables)]
    scores = scorer(np.array(columns), context.workers)
    return float(max(0, scores[0, 0] - scores.min() - _LUCKY_BITS) / scores[0, 0])
