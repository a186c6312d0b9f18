"""Whether a program is the rule behind the examples, a rule under some wrong labels, or neither."""

from collections.abc import Sequence

import numpy as np

from tprog.program import Program
from tprog.progress import Monitor
from tprog.search.core.code_lengths import TableScorer, error_bits
from tprog.search.core.codes import BLANK, UNSCORED, Codes, Indices, Mask
from tprog.search.core.corpus import Corpus
from tprog.search.core.grid import Grid
from tprog.search.core.judge import Candidate, Judge
from tprog.search.core.nodes import Node, parts
from tprog.search.core.program_outputs import outputs_on
from tprog.search.core.workers import Workers
from tprog.search.settings import SETTINGS


def outputs_of(program: Node | Program, grid: Grid, corpus: Corpus) -> Codes:
    return outputs_on(program, grid, corpus) if isinstance(program, Program) else grid.outputs(program)


def token_accuracy(outputs: Codes, grid: Grid) -> float:
    """As `data.metrics.score` counts it."""
    wrong = ((grid.target > UNSCORED) & (outputs != grid.target)).sum(axis=0) @ (grid.errors_of(outputs) > 0)
    return 1 - int(wrong) / max(1, grid.scored)


def failures(program: Node | Program, corpus: Corpus, examples: Indices, monitor: Monitor) -> Indices | None:
    """The examples that it gets wrong, or None if time ran out first."""
    failed = [examples[:0]]
    for index, grid in enumerate(corpus.grids(examples)):
        if index > 3 and monitor.expired():
            return None
        failed.append(grid.examples[grid.errors_of(outputs_of(program, grid, corpus)) > 0])
    return np.sort(np.concatenate(failed))


def is_rule(candidate: Candidate, judge: Judge) -> bool:
    """Whether it takes far fewer bits than the labels that it explains. A memorised table takes about as many."""
    if len(judge.corpus.train) < SETTINGS.fewest_examples:
        return False
    if not candidate.node.arguments and not candidate.errors:
        return True
    mistakes = error_bits(candidate.errors, judge.corpus.pool.scored, judge.labels)
    tables = sum(part.table.bits for part in parts(candidate.node) if part.table)
    needed = SETTINGS.table_factor * tables + SETTINGS.operation_factor * (candidate.size - tables)
    return needed + SETTINGS.spare_bits < judge.label_bits - mistakes


def has_few_errors(output: Codes, judge: Judge) -> bool:
    """Whether an output on the pool is wrong, but so seldom that the labels may be to blame."""
    pool = judge.corpus.pool
    errors = pool.errors_of(output)
    if not errors.any() or 0.5 * judge.label_bits < error_bits(int(errors.sum()), pool.scored, judge.labels):
        return False
    return bool(
        (errors > 0).mean() < SETTINGS.most_wrong_examples or errors.sum() < SETTINGS.most_wrong_tokens * pool.scored
    )


def explained_share(output: Codes, corpus: Corpus, variables: Sequence[Node], workers: Workers) -> float:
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
    inspected = np.append(_spread(wrong, SETTINGS.inspected_errors), _spread(~wrong, 20 * SETTINGS.inspected_errors))
    cells, wrong = cells[inspected], wrong[inspected]
    labels, nothing = wrong.astype(np.int16), np.zeros(len(cells), dtype=np.int16)
    scorer = TableScorer(cells, [(nothing, labels), (output.ravel()[cells], labels)])
    unexplained = scorer(np.zeros((1, grid.tokens.size), dtype=np.int16), workers)[0, 0]
    least = min(scorer(grid.values(variable).reshape(1, -1), workers).min() for variable in variables)
    return float(max(0, unexplained - least - SETTINGS.lucky_bits) / unexplained)


def _spread(among: Mask, most: int) -> Indices:
    """Up to `most` evenly spaced indices at which the mask is true."""
    return np.flatnonzero(among)[np.linspace(0, among.sum() - 1, min(most, among.sum()), dtype=np.intp)]
