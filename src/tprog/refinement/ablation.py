"""Smaller programs made by dropping readout terms, for programs too large for local search, such as taggers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

import numpy as np

from tprog.budget import spend
from tprog.data.encoding import Array
from tprog.data.examples import Dataset, Example, target_slots
from tprog.data.metrics import rows_of
from tprog.program import Program, Readout
from tprog.program.interpreter import batches_by_length, execute, term_scores
from tprog.progress import Monitor
from tprog.simplify.prune import prune

_DESCENT = 0.7  # each smaller member of the front keeps this share of the operations or readout terms
_ABLATION_SCORES = 8_000_000  # held in memory when only readout terms are dropped,
_ABLATION_EXAMPLES = 3000  # from at most this many examples


def ablations(program: Program, dataset: Dataset, monitor: Monitor, seed: int) -> Iterator[Program]:
    """Drops the least useful term, again and again. The bias takes over a dropped term's mean scores."""
    if not isinstance(readout := program.output, Readout) or len(readout.terms) < 2:
        return
    per_example = len(readout.terms) * len(readout.classes) * np.mean([len(e.output) for e in dataset.train])
    count = min(len(dataset.train), _ABLATION_EXAMPLES, int(_ABLATION_SCORES / per_example) + 1)
    scores, slots, targets = _answer_scores(program, readout, Random(seed).sample(dataset.train, count))
    means = np.round(scores.sum(axis=1) / max(1, slots.sum()))
    totals = scores.sum(axis=0) + slots * np.array(readout.bias, dtype=float)
    scores -= means[:, None] * slots
    kept, bias, next_size = list(range(len(scores))), np.array(readout.bias, dtype=object), len(scores) - 1.0
    while len(kept) > 1 and not monitor.expired():
        spend(3e-9 * len(kept) * totals.size)
        dropped = max(kept, key=lambda term: ((totals - scores[term]).argmax(axis=1) == targets).sum())
        kept.remove(dropped)
        totals -= scores[dropped]
        bias += [int(mean) for mean in means[dropped]]
        if len(kept) <= next_size:
            next_size = _DESCENT * len(kept)
            terms = tuple(readout.terms[term] for term in kept)
            yield prune(replace(program, output=Readout(readout.classes, tuple(bias), terms)))


def _answer_scores(program: Program, readout: Readout, examples: Sequence[Example]) -> tuple[Array, Array, Array]:
    """For each scored answer: its scores [term, answer, class], the slots that they add up, and the right class."""
    layout, numbers = program.layout, {value: number for number, value in enumerate(readout.classes)}
    scores, slots, targets = [], [], []
    for indices, batch in batches_by_length(layout, rows_of(program, examples)):
        columns = execute(program.operations, batch)
        by_term = [term_scores(term, columns[term.variable], len(numbers)) for term in readout.terms]
        for row, index in enumerate(indices):
            rows = np.array([term[row, batch.slot_mask[row]] for term in by_term], dtype=float)
            size = rows.shape[1]
            if layout.gives_label:
                rows = rows.sum(axis=1, keepdims=True) if layout.answer == "pooled" else rows[:, -1:]
            wanted = target_slots(examples[index], layout)[: rows.shape[1]]
            scored = [slot for slot, value in enumerate(wanted) if value is not None]
            scores.append(rows[:, scored])
            slots += [size if layout.answer == "pooled" else 1] * len(scored)
            targets += [numbers.get(value, -1) for value in wanted if value is not None]
    return np.concatenate(scores, axis=1), np.array(slots)[:, None], np.array(targets)
