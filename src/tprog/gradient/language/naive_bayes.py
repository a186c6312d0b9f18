"""A classifier's `leaning` variable: classes of words by their naive Bayes scores.

Counting and gradient descent err on different sentences, so their sum beats either. Training cannot weigh the two,
because the counts have already seen its labels; validation data do.
"""

from dataclasses import replace

import torch
from torch import Tensor

from tprog.gradient.language.circuits import Classes
from tprog.gradient.language.corpus import Corpus
from tprog.gradient.language.kmeans import cluster_means, cluster_words
from tprog.gradient.language.lexicon import RESERVED
from tprog.gradient.language.rules import SCORE_SCALE, RulesModel

_NAME, _CLASSES = "leaning", 16
_WEIGHTS = (0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0)
_TEMPERATURES = tuple(1.25**power for power in range(-3, 11))


def with_naive_bayes(
    rules: RulesModel, feature: str, train: Corpus, validation: Corpus, generator: torch.Generator
) -> RulesModel:
    """The model with the extra variable, or unchanged if that does not help on validation data."""
    logits, weights = _log_ratios(train, feature, len(rules.blueprint.problem.lexicon(feature)), len(rules.bias))
    codes = cluster_words(logits, weights, _CLASSES, generator)
    votes = cluster_means(logits, weights, codes, 1 + _CLASSES)[0]
    weight = _best_weight(rules, feature, votes[codes], validation)
    if not weight:
        return rules
    extended = RulesModel(
        replace(rules.blueprint, circuit=(Classes(_NAME, feature, _CLASSES), *rules.blueprint.circuit))
    )
    extended.load_state_dict(rules.state_dict(), strict=False)
    extended.codes(_NAME).copy_(codes)
    extended.set_votes(_NAME, weight * votes)
    return extended


def _log_ratios(train: Corpus, feature: str, ids: int, classes: int) -> tuple[Tensor, Tensor]:
    """Naive Bayes' scores, [ids, classes], and how much each id matters."""
    counts = torch.zeros(ids, classes)
    for rows in train.by_length():
        batch = train[rows]
        counts.index_put_((batch.ids[feature], batch.targets[batch.sentence]), torch.ones(1), accumulate=True)
    counts[:RESERVED] = 0
    totals = counts.sum(1)
    logits = ((counts + 1) / (counts.sum(0) + (totals > 0).sum())).log()
    return (logits - logits.mean(1, keepdim=True)) * (totals > 0)[:, None], totals + 0.01


def _best_weight(rules: RulesModel, feature: str, by_id: Tensor, validation: Corpus) -> float:
    """The weight of the scores `by_id` with the least log loss at its best temperature: less noisy than accuracy."""
    losses = torch.zeros(len(_WEIGHTS), len(_TEMPERATURES))
    for rows in validation.by_length():
        batch = validation[rows]
        trained = batch.logits(rules.scores(batch) / SCORE_SCALE, True)
        counted = batch.logits(by_id[batch.ids[feature]], True)
        losses += len(rows) * torch.tensor(
            [[batch.loss((trained + weight * counted) / scale) for scale in _TEMPERATURES] for weight in _WEIGHTS]
        )
    return _WEIGHTS[int(losses.amin(1).argmin())]
