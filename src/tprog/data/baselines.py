"""The scores of trivial predictors, to compare a program's with."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from tprog.data.examples import Dataset, Example, count_outputs
from tprog.data.metrics import overall_metrics
from tprog.program import BLANK, TOKENS, Constant, Layout, Lookup, Map, Operation, Program, Value, Variable, WordClass
from tprog.program.interpreter import Slots
from tprog.program.values import value_of

_MAX_COUNTS = 50_000_000

_PairCounts = Counter[tuple[str, str | None]]


def baselines(dataset: Dataset, test: Sequence[Example]) -> dict[str, dict[str, Any]]:
    """`most_common` for any data, `unigram` where each token has an output, and `bag_of_words` for classes."""
    layout, commonest = dataset.layout, _commonest(dataset.output_counts)
    predictions = {"most_common": _always(commonest, test, layout)}
    if commonest is None:  # the blank, which scores 0 in the figures that lead
        commonest = _commonest(dataset.output_counts - Counter({None: dataset.output_counts[None]}))
        predictions["most_common_token"] = _always(commonest, test, layout)
    if layout.gives_label and (guesses := _naive_bayes(dataset.train, test)):
        predictions["bag_of_words"] = guesses
    if dataset.pair_counts:
        usual = _usual_outputs(dataset.pair_counts)
        predictions["unigram"] = [[usual.get(token, commonest) for token in example.tokens] for example in test]
    return {name: overall_metrics(slots, test, layout) for name, slots in predictions.items()}


def commonest_metrics(examples: Sequence[Example], layout: Layout) -> dict[str, Any]:
    """The scores of always giving these examples' own commonest output."""
    return overall_metrics(_always(_commonest(count_outputs(examples, layout)), examples, layout), examples, layout)


def _always(output: str | None, examples: Sequence[Example], layout: Layout) -> list[Slots]:
    return [[output] * example.slots(layout) for example in examples]


def trivial_program(dataset: Dataset) -> Program:
    """The commonest output for each token, if examples repeat one, and otherwise the commonest output of all."""
    layout, commonest = dataset.layout, _commonest(dataset.output_counts)
    pairs = Counter({pair: count for pair, count in dataset.pair_counts.items() if count > 1})
    default: Value = BLANK if commonest is None else value_of(commonest)
    operations: tuple[Operation, ...] = (Map("output", Constant(default)),)
    if layout.gives_label:
        layout = replace(layout, answer="last")
    elif pairs:
        operations = _usual_tags(pairs, default) if dataset.vocabulary is None else _usual_tokens(pairs, default)
    return Program(operations, "output", None, None, layout, dataset.tokenizer)


def _usual_tokens(pairs: _PairCounts, default: Value) -> tuple[Operation, ...]:
    rows = (((value_of(token),), value_of(output)) for token, output in _usual_outputs(pairs).items())
    return (Map("output", Lookup((Variable(TOKENS),), tuple(row for row in rows if row[1] != default), default)),)


def _usual_tags(pairs: _PairCounts, default: Value) -> tuple[Operation, ...]:
    """For natural language: a class of words for each tag."""
    members: dict[Value, list[str]] = {default: []}
    for entry, tag in reversed(_usual_outputs(pairs).items()):
        if value_of(tag) != default:
            members.setdefault(value_of(tag), []).append(entry)
    tags = Lookup((Variable("word_kind"),), tuple(((number,), tag) for number, tag in enumerate(members))[1:], default)
    return WordClass("word_kind", "verbatim", tuple(map(tuple, members.values())), 0), Map("output", tags)


def _commonest(counts: Counter[str | None]) -> str | None:
    return max(counts, key=counts.__getitem__, default=None)


def _usual_outputs(pairs: _PairCounts) -> dict[str, str]:
    """For each token, the output that it had most often."""
    return {token: output for (token, output), _ in reversed(pairs.most_common()) if output is not None}


def _naive_bayes(train: Sequence[Example], test: Sequence[Example]) -> list[Slots]:
    """Multinomial naive Bayes with add-one smoothing. It predicts nothing if its table would not fit in memory."""
    texts: dict[str | None, list[tuple[str, ...]]] = {}
    for example in train:
        texts.setdefault(example.output[0], []).append(example.tokens)
    words = {word: row for row, word in enumerate(dict.fromkeys(chain.from_iterable(e.tokens for e in train)))}
    if len(words) * len(texts) > _MAX_COUNTS:
        return []
    counts = np.ones((len(words), len(texts)))
    for column, members in enumerate(texts.values()):
        for word, count in Counter(chain.from_iterable(members)).items():
            counts[words[word], column] += count
    weights = np.log(counts / counts.sum(axis=0))
    prior = np.log([len(members) for members in texts.values()])
    labels = list(texts)
    rows = ([words[word] for word in example.tokens if word in words] for example in test)
    return [[labels[int((prior + weights[known].sum(axis=0)).argmax())]] for known in rows]
