"""A program's variables on a sample of examples, and its readout as a regression on those."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from tprog.budget import spend
from tprog.data.examples import Example, target_slots
from tprog.data.metrics import Score, rows_of, score, with_early_ends
from tprog.program import Map, Operation, Program, Readout, Slope, Value, Votes
from tprog.program.columns import Column, encode
from tprog.program.interpreter import Batch, Slots, apply, batches_by_length, execute, output_column, read_slots
from tprog.program.variables import needed_operations
from tprog.regression import FINEST_SCALE, Array, Features, Regression, softmax

_SECONDS_TO_SCORE = 1e-6  # a position
_DOUBT = 0.02  # how much less sure of its answers the trained readout is made than it is right
_SCALES = (2, 4, 16, 64, 256)  # integer steps for each nat, the most readable first
_ROUNDING_LOSS = 0.15  # the share of further errors that smaller integers may bring


@dataclass(frozen=True, eq=False)
class Sample:
    """Variables are computed again only where a removal changes them."""

    program: Program
    operations: Sequence[Operation]  # those of the program, with a constant for each that was taken out
    examples: Sequence[Example]  # in the order of the batches
    batches: Sequence[Batch]
    columns: Sequence[dict[str, Column]]  # for each batch

    @classmethod
    def of(cls, program: Program, examples: Sequence[Example]) -> Self:
        indices, batches = zip(*batches_by_length(program.layout, rows_of(program, examples)))
        ordered = [examples[index] for part in indices for index in part]
        columns = [execute(program.operations, batch) for batch in batches]
        return cls(program, program.operations, ordered, batches, columns)

    def at_slots(self, name: str) -> Column:
        """The variable at all output slots, end to end."""
        codes, values = encode(value for columns in self.columns for value in columns[name].values)
        parts = []
        for batch, columns in zip(self.batches, self.columns):
            parts.append(codes[columns[name].codes[batch.slot_mask]])
            codes = codes[len(columns[name].values) :]
        return Column(np.concatenate(parts), values)

    def commonest(self, name: str) -> Value:
        column = self.at_slots(name)
        return column.values[np.bincount(column.codes, minlength=1).argmax()]

    def without(self, constant: Map) -> tuple[Self, set[str]]:
        """The sample with this constant in place of its variable, and the variables that may have changed."""
        replaced = [constant if operation.name == constant.name else operation for operation in self.operations]
        operations = needed_operations(replaced, self.program.output_variables)
        changed, parts = {constant.name}, [dict(columns) for columns in self.columns]
        for operation in operations:
            if not changed.isdisjoint([operation.name, *operation.inputs]):
                changed.add(operation.name)
                for batch, columns in zip(self.batches, parts):
                    spend(1e-4 + 3e-8 * batch.tokens.codes.size)
                    columns[operation.name] = apply(operation, columns, batch)
        return replace(self, operations=operations, columns=parts), changed

    def score(self, output: str | Readout) -> Score:
        """That of its operations with this output."""
        rows: list[Slots] = []
        for batch, columns in zip(self.batches, self.columns):
            spend(_SECONDS_TO_SCORE * batch.tokens.codes.size)
            rows += read_slots(output_column(output, columns, batch), batch)
        return score(list(map(with_early_ends, rows)) if self.program.layout.generates else rows, self.examples)


class _Term(NamedTuple):
    """Scores are relative to those of the `usual` value, which the bias holds. That halves the work."""

    term: Votes | Slope
    usual: Value
    values: tuple[Value, ...]  # that have a row; a slope's one row is that of 1

    @classmethod
    def of(cls, term: Votes | Slope, sample: Sample) -> Self:
        usual = sample.commonest(term.variable)
        if isinstance(term, Slope):
            return cls(term, usual if isinstance(usual, int) else 0, (1,))
        values = dict.fromkeys([*dict(term.rows), *sample.at_slots(term.variable).values])
        return cls(term, usual, tuple(value for value in values if value != usual))

    def features(self, sample: Sample, answers: Array) -> Features:
        column = sample.at_slots(self.term.variable)
        if isinstance(self.term, Slope):
            return Features.of(0 * answers, answers, (column.numbers() - self.usual).astype(float), 1)
        rows = {value: row for row, value in enumerate(self.values)}
        row_of = np.array([rows.get(value, -1) for value in column.values])
        return Features.of(row_of[column.codes], answers, np.ones(len(answers)), len(rows))


@dataclass(frozen=True, eq=False)
class Refit:
    """A readout that is fitted half to the right answers and half to what the trained one makes of each example.

    Those probabilities keep what training learned from more examples, and from hiding words.
    """

    classes: tuple[Value, ...]
    terms: list[_Term]
    answers: Array  # [slot]: the answer that it counts towards, or -1
    regression: Regression  # the bias, then the terms

    @classmethod
    def of(cls, readout: Readout, sample: Sample) -> Self:
        answers, labels = _answers(readout, sample)
        terms, size = [_Term.of(term, sample) for term in readout.terms], len(readout.classes)
        features = [Features.of(0 * answers, answers, np.ones(len(answers)), 1)]
        scores = [np.array([readout.bias], float)]
        for each in terms:
            rows = np.array(each.term.scores_for([each.usual, *each.values], size), float)
            features.append(each.features(sample, answers))
            scores.append(rows[1:] - rows[0] * isinstance(each.term, Votes))
            scores[0] += rows[0]
        right = labels[:, None] == np.arange(size)
        logits = Regression(features, scores, right).logits()
        wanted = np.mean(logits.argmax(axis=1) == labels) - _DOUBT
        scale = min(2 ** np.arange(-14, 2, 0.5), key=lambda s: abs(softmax(s * logits[:2000]).max(1).mean() - wanted))
        regression = Regression(features, [scale * rows for rows in scores], (right + softmax(scale * logits)) / 2)
        return cls(readout.classes, terms, answers, regression)

    def fitted(self, sample: Sample, changed: Container[str], passes: int, lasso: float) -> Self:
        """Going on from its scores, for a sample in which some variables have changed."""
        bias, *old = self.regression.terms
        new = [t.features(sample, self.answers) if t.term.variable in changed else f for t, f in zip(self.terms, old)]
        return replace(self, regression=replace(self.regression, terms=[bias, *new], lasso=lasso).fitted(passes))

    def rounded(self) -> Readout:
        """The readout with the smallest integers that do about as well."""
        allowed = self.regression.errors() * (1 + _ROUNDING_LOSS)
        for scale in _SCALES:
            fit = self.regression.fitted(1, scale).fitted(1, scale)
            if fit.errors() <= allowed:
                break
        return replace(self, regression=fit).readout(scale)

    def readout(self, scale: int = FINEST_SCALE) -> Readout:
        rounded = [np.round(scale * rows).astype(int) for rows in self.regression.scores]
        bias, terms = rounded[0][0], list[Votes | Slope]()
        for each, rows in zip(self.terms, rounded[1:]):
            listed = tuple((value, tuple(row)) for value, row in zip(each.values, rows.tolist()) if any(row))
            if listed and isinstance(each.term, Slope):
                terms.append(replace(each.term, scores=listed[0][1]))
                bias = bias - each.usual * rows[0]
            elif listed:
                terms.append(Votes(each.term.variable, listed))
        return Readout(self.classes, tuple(bias.tolist()), tuple(terms))


def _answers(readout: Readout, sample: Sample) -> tuple[Array, Array]:
    """The answer that each slot counts towards, and each answer's class."""
    layout, numbers = sample.program.layout, {value: number for number, value in enumerate(readout.classes)}
    answers, labels = list[int](), list[int]()
    sizes = np.concatenate([batch.slot_mask.sum(axis=1) for batch in sample.batches]).tolist()
    for example, size in zip(sample.examples, sizes):
        own = [-1] * size
        for slot, value in enumerate(target_slots(example, layout)[:size]):
            if value in numbers:
                own[-1 if layout.gives_label else slot] = len(labels)
                labels.append(numbers[value])
        answers += own[-1:] * size if layout.answer == "pooled" else own
    return np.array(answers), np.array(labels, int)
