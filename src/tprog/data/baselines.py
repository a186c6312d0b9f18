"""The scores of trivial predictors, to compare a program's with."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from tprog.data.examples import Example
from tprog.data.metrics import overall_metrics
from tprog.program import Layout
from tprog.program.interpreter import Slots

_MAX_COUNTS = 50_000_000


def baselines(train: Sequence[Example], test: Sequence[Example], layout: Layout) -> dict[str, dict[str, Any]]:
    """`most_common` for any data, `unigram` where each token has an output, and `bag_of_words` for classes."""
    labelled = layout.answer != "each"
    commonest = _commonest_output(train, layout)
    predictions: dict[str, list[Slots]] = {
        "most_common": [[commonest] * (1 if labelled else layout.slots(len(example.tokens))) for example in test]
    }
    if labelled and (guesses := _naive_bayes(train, test)):
        predictions["bag_of_words"] = guesses
    if not labelled and all(len(example.output) == len(example.tokens) for example in train):
        predictions["unigram"] = _unigram(train, test, commonest)
    return {name: overall_metrics(slots, test, layout) for name, slots in predictions.items()}


def _commonest_output(train: Sequence[Example], layout: Layout) -> str | None:
    counts = Counter(chain.from_iterable(example.output for example in train))
    blanks = sum(layout.slots(len(example.tokens)) - len(example.output) for example in train)
    counts[None] = blanks if layout.answer == "each" else 0
    return counts.most_common(1)[0][0]


def _unigram(train: Sequence[Example], test: Sequence[Example], unseen: str | None) -> list[Slots]:
    """Predicts for each token the output that it had most often in training."""
    pairs = Counter(chain.from_iterable(zip_longest(example.tokens, example.output) for example in train))
    best = {token: output for (token, output), _ in reversed(pairs.most_common()) if output is not None}
    return [[best.get(token, unseen) for token in example.tokens] for example in test]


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
