"""The scores of trivial predictors, to compare a program's with."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from tprog.data.examples import Dataset, Example
from tprog.data.metrics import overall_metrics, score
from tprog.program import (
    BLANK,
    TOKENS,
    Constant,
    Layout,
    Lookup,
    Map,
    Operation,
    Program,
    Value,
    Variable,
    WordClass,
)
from tprog.program.interpreter import Slots
from tprog.program.spelling import FEATURES
from tprog.program.values import value_of

_MAX_COUNTS = 50_000_000
_MOST_COUNTED = 3_000_000  # tokens, for a program that is made when time is up


def baselines(train: Sequence[Example], test: Sequence[Example], layout: Layout) -> dict[str, dict[str, Any]]:
    """`most_common` for any data, `unigram` where each token has an output, and `bag_of_words` for classes."""
    labelled = layout.answer != "each"
    commonest = _commonest_output(train, layout)
    predictions = {"most_common": _always(commonest, test, layout)}
    if labelled and (guesses := _naive_bayes(train, test)):
        predictions["bag_of_words"] = guesses
    if not labelled and all(len(example.output) == len(example.tokens) for example in train):
        predictions["unigram"] = _unigram(train, test, commonest)
    return {name: overall_metrics(slots, test, layout) for name, slots in predictions.items()}


def commonest_accuracy(examples: Sequence[Example], layout: Layout) -> float:
    """The token accuracy of always giving these examples' commonest output."""
    return score(_always(_commonest_output(examples, layout), examples, layout), examples).token_accuracy


def _always(output: str | None, examples: Sequence[Example], layout: Layout) -> list[Slots]:
    return [[output] * (layout.slots(len(example.tokens)) if layout.answer == "each" else 1) for example in examples]


def trivial_program(dataset: Dataset) -> Program:
    """The commonest output for each token where each has one, and otherwise the commonest output of all."""
    train, layout = dataset.train[:: 1 + len(dataset.train) * dataset.max_length // _MOST_COUNTED], dataset.layout
    commonest = _commonest_output(train, layout)
    default: Value = BLANK if commonest is None else value_of(commonest)
    operations: tuple[Operation, ...] = (Map("output", Constant(default)),)
    if layout.answer != "each":
        layout = replace(layout, answer="last")
    elif all(len(example.output) == len(example.tokens) for example in train):
        operations = _usual_tags(train, default) if dataset.vocabulary is None else _usual_tokens(train, default)
    return Program(operations, "output", dataset.vocabulary, None, layout, dataset.tokenizer)


def _usual_tokens(train: Sequence[Example], default: Value) -> tuple[Operation, ...]:
    rows = (((value_of(token),), value_of(output)) for token, output in _usual_outputs(train).items())
    return (Map("output", Lookup((Variable(TOKENS),), tuple(row for row in rows if row[1] != default), default)),)


def _usual_tags(train: Sequence[Example], default: Value) -> tuple[Operation, ...]:
    """For natural language: a class of words for each tag."""
    members: dict[Value, list[str]] = {default: []}
    for entry, tag in reversed(_usual_outputs(train, cache(FEATURES["word"])).items()):
        if value_of(tag) != default:
            members.setdefault(value_of(tag), []).append(entry)
    tags = Lookup((Variable("word_kind"),), tuple(((number,), tag) for number, tag in enumerate(members))[1:], default)
    return WordClass("word_kind", "word", tuple(map(tuple, members.values())), 0), Map("output", tags)


def _commonest_output(train: Sequence[Example], layout: Layout) -> str | None:
    counts = Counter(chain.from_iterable(example.output for example in train))
    blanks = sum(layout.slots(len(example.tokens)) - len(example.output) for example in train)
    counts[None] = blanks if layout.answer == "each" else 0
    return counts.most_common(1)[0][0]


def _unigram(train: Sequence[Example], test: Sequence[Example], unseen: str | None) -> list[Slots]:
    """Predicts for each token the output that it had most often in training."""
    usual = _usual_outputs(train)
    return [[usual.get(token, unseen) for token in example.tokens] for example in test]


def _usual_outputs(train: Sequence[Example], spelling: Callable[[str], str] = str) -> dict[str, str]:
    pairs = Counter(chain.from_iterable(zip(map(spelling, example.tokens), example.output) for example in train))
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
