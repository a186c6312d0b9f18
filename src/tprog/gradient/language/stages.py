"""The default recipe: train a relaxed model, then cluster a few variables at a time and fine-tune the rest."""

import copy
import math
from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Generator, Tensor

from tprog.data.examples import Dataset
from tprog.gradient.choices import Gumbel
from tprog.gradient.language.circuits import FOLDED, Classes, Design, design_for
from tprog.gradient.language.clustering import cluster_means, cluster_variables, cluster_words
from tprog.gradient.language.corpus import RESERVED, UNKNOWN_ID, Sentences
from tprog.gradient.language.model import SCORE_SCALE, LanguageModel, RulesBlueprint, RulesModel, Scorer
from tprog.gradient.language.relaxed import RelaxedModel
from tprog.gradient.language.trainer import LanguageTrainer, Objective
from tprog.gradient.language.vectors import WordVectors
from tprog.gradient.plan import Plan, Trained
from tprog.progress import Monitor, Update

MAX_ENTRIES = 30_000  # of one feature, from the training data

_FINE_TUNING_SHARE = 0.2  # of the first stage's steps, after each round of clustering
_FINE_TUNING_RATE = 0.4  # of its learning rate
_POSITIONS_FOR_CLUSTERING, _POSITIONS_WHEN_STOPPED = 150_000, 30_000
_SENTENCES_PER_PASS = 256
_SECONDS_PER_POSITION = 1e-5
_LEANING, _LEANING_CLASSES = "leaning", 16
_LEANING_WEIGHTS = 0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0
_TEMPERATURES = [1.25**power for power in range(-3, 11)]


class _Objective(Objective[RelaxedModel]):
    start: RelaxedModel | None = None  # what a stage after the first continues from

    def __init__(self, dataset: Dataset, design: Design, vectors: WordVectors | None) -> None:
        features = dict.fromkeys(step.feature for step in design.circuit if isinstance(step, Classes))
        super().__init__(dataset, features, vectors, MAX_ENTRIES, list_unseen=True)
        self.design, self.sizes = design, torch.ones_like(self.train.lengths)  # no batch is padded, or needs splitting
        self.usual_length = max(1, self.train.lengths.double().mean().item())
        self.seconds_per_example = _SECONDS_PER_POSITION * self.usual_length

    def build(self) -> RelaxedModel:
        return copy.deepcopy(self.start) or RelaxedModel(self.design, self.problem, self.statistics)

    def loss(self, model: RelaxedModel, batch: Sentences, choose: Gumbel) -> Tensor:
        noise = choose.activation_noise
        scores, _, _ = model(self._with_word_dropout(batch, noise), self.statistics, noise)
        return batch.loss(batch.logits(scores)) + model.penalty()

    def scorer(self, model: RelaxedModel) -> Scorer:
        return lambda batch: model(batch, self.statistics)[0]

    def _with_word_dropout(self, batch: Sentences, generator: Generator | None) -> Sentences:
        """So that training meets new words about as often as the finished program will."""
        draws, strength = torch.rand(len(batch.positions), generator=generator), self.design.word_dropout
        return batch._replace(
            ids={name: self.statistics[name].drop_words(ids, draws, strength) for name, ids in batch.ids.items()}
        )

    def sample(self, most_positions: int, generator: Generator) -> Iterator[Sentences]:
        """Random training batches to measure the Fisher information on."""
        positions, count = 0, min(_SENTENCES_PER_PASS, math.ceil(most_positions / self.usual_length))
        for _ in range(3):
            for rows in torch.randperm(len(self.sizes), generator=generator).split(count):
                yield (batch := self._with_word_dropout(self.train.batch(rows), generator))
                if (positions := positions + len(batch.positions)) > most_positions:
                    return


def train_in_stages(
    dataset: Dataset, vectors: WordVectors | None, plan: Plan, monitor: Monitor
) -> Trained[LanguageModel]:
    """If the monitor stops it, the remaining variables are clustered at once, with no fine-tuning."""
    # Models that fold digits keep their checkpoint under the plan's own name, so a run goes on as it began.
    layout, folded = dataset.layout, dataset.as_published or bool(plan.checkpoint and plan.checkpoint.exists())
    plan = plan if folded else _with_suffix(plan, "unfolded")
    design = design_for(len(dataset.classes), labelled=layout.gives_label, causal=layout.causal, folded=folded)
    objective, generator = _Objective(dataset, design, vectors), Generator().manual_seed(plan.seed)
    first = plan.recipe.total_steps(len(dataset.train))
    done, each = first * plan.restarts, max(1, round(first * _FINE_TUNING_SHARE))
    total = done + each * len(design.rounds)

    def train(plan: Plan, stage: str, before: int) -> Trained[RelaxedModel]:
        """Progress counts steps across stages. There is no discrete program yet, and so no accuracy to show."""
        shown = replace(monitor, report=lambda at: monitor.report(Update(stage, before + at.step, total, loss=at.loss)))
        return LanguageTrainer(objective, plan, shown).trained()

    model, _, finished, _ = train(plan, "training", 0)
    rates = tuple((at, rate * _FINE_TUNING_RATE) for at, rate in plan.recipe.learning_rates)
    tuning = replace(plan, recipe=replace(plan.recipe, steps=each, learning_rates=rates, validations=1), restarts=1)
    for number, names in enumerate(design.rounds, 1):
        sample = objective.sample(_POSITIONS_FOR_CLUSTERING if finished else _POSITIONS_WHEN_STOPPED, generator)
        cluster_variables(model, names, sample, objective.statistics, generator)
        if finished:
            objective.start, staged = model, _with_suffix(replace(tuning, seed=plan.seed + 1_000_003 * number), number)
            model, _, finished, _ = train(staged, "sorting into classes", done + (number - 1) * each)
    rules = model.rules(objective.problem)
    if layout.gives_label:
        rules = _with_leaning(rules, FOLDED["uncased"] if folded else "uncased", objective, generator)
    for step in rules.circuit:
        # A numeral that occurs once may be someone's private number, so the program knows it by its form alone.
        if isinstance(step, Classes) and step.feature in FOLDED:
            entries, codes = rules.problem.lexicon(step.feature).entries, rules.codes(step.name)
            has_digit = torch.tensor([False] * RESERVED + [any(map(str.isdigit, entry)) for entry in entries])
            codes[has_digit & (objective.statistics[step.feature].counts == 1)] = int(codes[UNKNOWN_ID])
    accuracy = objective.validate(rules.scores).accuracy
    monitor.report(Update("sorting into classes", total, total, accuracy, len(rules.circuit)))
    return Trained(rules, accuracy, finished, {})


def _with_suffix(plan: Plan, suffix: object) -> Plan:
    return replace(plan, checkpoint=plan.checkpoint and plan.checkpoint.with_stem(f"{plan.checkpoint.stem}-{suffix}"))


def _with_leaning(rules: RulesModel, feature: str, objective: _Objective, generator: Generator) -> RulesModel:
    """A classifier with classes of words by their naive Bayes scores, or unchanged if those do not help.

    Counting and gradient descent err on different sentences, so their sum beats either. Training cannot weigh the two,
    because the counts have already seen its labels. Validation data do, by log loss, which is less noisy than accuracy.
    """
    counts = torch.zeros(len(rules.problem.lexicon(feature)), len(rules.bias))
    for _, batch in objective.train.by_length():
        counts.index_put_((batch.ids[feature], batch.targets[batch.sentence]), torch.ones(1), accumulate=True)
    counts[:RESERVED] = 0
    totals = counts.sum(1)
    logits = ((counts + 1) / (counts.sum(0) + (totals > 0).sum())).log()
    logits = (logits - logits.mean(1, keepdim=True)) * (totals > 0)[:, None]
    codes = cluster_words(logits, totals + 0.01, _LEANING_CLASSES, generator)
    votes, _ = cluster_means(logits, totals + 0.01, codes, 1 + _LEANING_CLASSES)

    losses = torch.zeros(len(_LEANING_WEIGHTS), len(_TEMPERATURES))
    for rows, batch in objective.validation.by_length():
        trained, counted = map(batch.logits, (rules.scores(batch) / SCORE_SCALE, votes[codes[batch.ids[feature]]]))
        sums = (trained + weight * counted for weight in _LEANING_WEIGHTS)
        losses += len(rows) * torch.tensor([[batch.loss(each / scale) for scale in _TEMPERATURES] for each in sums])
    if not (weight := _LEANING_WEIGHTS[losses.amin(1).argmin()]):
        return rules
    extended = RulesModel(RulesBlueprint(rules.problem, (Classes(_LEANING, feature, _LEANING_CLASSES), *rules.circuit)))
    extended.load_state_dict(rules.state_dict(), strict=False)
    extended.codes(_LEANING).copy_(codes)
    extended.set_votes(_LEANING, weight * votes)
    return extended
