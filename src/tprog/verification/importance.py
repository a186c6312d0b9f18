"""Measuring how much accuracy a program loses without each of its operations."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import accumulate, takewhile

import numpy as np

from tprog.budget import spend
from tprog.data.examples import Examples
from tprog.data.metrics import rows_of, score, with_early_ends
from tprog.program import Program, Readout
from tprog.program.columns import Column
from tprog.program.interpreter import (
    Batch,
    Slots,
    apply,
    batches_by_length,
    execute,
    output_column,
    read_slots,
    term_scores,
)
from tprog.program.ranking import Ranked, Ranking

_MOST_POSITIONS = 5000
_SECONDS_AN_OPERATION = 1e-4


def rank_operations(program: Program, examples: Examples, modules: Mapping[str, str]) -> Ranking:
    """Without an operation, its variable always holds its commonest value, and gives the readout its mean scores."""
    ends = accumulate(program.layout.size(len(example.tokens_read(program.layout))) for example in examples)
    trial = _Trial(program, examples[: max(1, len(list(takewhile(lambda end: end <= _MOST_POSITIONS, ends))))])
    whole = trial.accuracy_without(())
    losses = {operation.name: whole - trial.accuracy_without([operation.name]) for operation in program.operations}
    order = sorted(losses, key=lambda name: -losses[name])
    ranking = Ranking(tuple(Ranked(name, modules.get(name), losses[name]) for name in order), 0.0, len(trial.examples))
    return replace(ranking, lost_without_minor=whole - trial.accuracy_without(ranking.minor))


class _Trial:
    def __init__(self, program: Program, examples: Examples) -> None:
        self.program, self.examples = program, examples
        batches = batches_by_length(program.layout, rows_of(program, examples))
        self.batches = [(indices, batch, execute(program.operations, batch)) for indices, batch in batches]

    def accuracy_without(self, names: Collection[str]) -> float:
        predictions: list[Slots] = [[] for _ in self.examples]
        for indices, batch, columns in self.batches:
            for index, slots in zip(indices, self._slots_without(names, batch, columns)):
                predictions[index] = with_early_ends(slots) if self.program.layout.generates else slots
        scored = score(predictions, self.examples)
        return scored.filled_right / scored.filled if scored.filled else scored.token_accuracy

    def _slots_without(self, names: Collection[str], batch: Batch, whole: Mapping[str, Column]) -> list[Slots]:
        columns, changed = dict(whole), set(names)
        for operation in self.program.operations:
            spend(_SECONDS_AN_OPERATION)
            if operation.name in names:
                column = whole[operation.name]
                commonest = np.bincount(column.codes[batch.slot_mask], minlength=1).argmax()
                columns[operation.name] = Column(np.full(batch.shape, commonest), column.values)
            elif not changed.isdisjoint(operation.inputs):
                columns[operation.name] = apply(operation, columns, batch)
                changed.add(operation.name)
        output = self.program.output
        if isinstance(output, Readout) and batch.slot_mask.any():
            gone = [term for term in output.terms if term.variable in names]
            scores = (term_scores(term, whole[term.variable], len(output.bias))[batch.slot_mask] for term in gone)
            bias = sum((rows.sum(0) // len(rows) for rows in scores), np.array(output.bias, dtype=object))
            output = Readout(output.classes, tuple(map(int, bias)), tuple(t for t in output.terms if t not in gone))
        return read_slots(output_column(output, columns, batch), batch)
