"""The default recipe: train a relaxed model, then cluster a few variables at a time and fine-tune the rest."""

import copy
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import torch
from torch import Tensor

from tprog.data.examples import Dataset
from tprog.gradient.choices import Gumbel
from tprog.gradient.language.circuits import FOLDED, Classes, Design, Table, design_for
from tprog.gradient.language.clustering import cluster_variables
from tprog.gradient.language.corpus import Sentences
from tprog.gradient.language.lexicon import RESERVED, UNKNOWN_ID, Statistics, build_lexicon
from tprog.gradient.language.model import LanguageModel, Problem
from tprog.gradient.language.naive_bayes import with_naive_bayes
from tprog.gradient.language.relaxed import RelaxedModel
from tprog.gradient.language.rules import RulesModel
from tprog.gradient.language.trainer import Objective, train
from tprog.gradient.language.vectors import WordVectors
from tprog.gradient.plan import Plan, Trained
from tprog.progress import Monitor, Update
from tprog.training.loop import Validation

MAX_ENTRIES = 30_000  # of one feature, from the training data

_FINE_TUNING_SHARE = 0.2  # of the first stage's steps, after each round of clustering
_FINE_TUNING_RATE = 0.4  # of its learning rate
_POSITIONS_FOR_CLUSTERING, _POSITIONS_WHEN_STOPPED = 150_000, 30_000
_SENTENCES_PER_PASS = 256
_SECONDS_PER_POSITION = 1e-5


class _Objective(Objective[RelaxedModel]):
    def __init__(self, dataset: Dataset, design: Design, words: Mapping[str, int], vectors: WordVectors | None) -> None:
        features = dict.fromkeys(step.feature for step in design.circuit if isinstance(step, Classes))
        built = [build_lexicon(feature, words, vectors, MAX_ENTRIES, list_unseen=True) for feature in features]
        self.design, self.problem = design, Problem.of(dataset, [lexicon for lexicon, _ in built])
        self.statistics = {lexicon.feature: statistics for lexicon, statistics in built}
        self.train, self.validation = self.problem.corpus(dataset.train), self.problem.corpus(dataset.validation)
        self.sizes = torch.ones(len(self.train), dtype=torch.long)  # nothing is padded, so no batch needs splitting
        self.usual_length = max(1.0, float(self.train.lengths.double().mean()))
        self.seconds_per_example = _SECONDS_PER_POSITION * self.usual_length
        self.start: RelaxedModel | None = None  # what a stage after the first continues from

    def build(self) -> RelaxedModel:
        return (
            RelaxedModel(self.design, self.problem, self.statistics)
            if self.start is None
            else copy.deepcopy(self.start)
        )

    def loss(self, model: RelaxedModel, rows: Tensor, choose: Gumbel) -> Tensor:
        noise = choose.activation_noise
        assert noise is not None
        batch = self._with_word_dropout(rows, noise)
        scores = model.scores(model.variables(batch, self.statistics, noise), noise)
        return batch.loss(batch.logits(scores, self.problem.labelled)) + model.penalty()

    def validate(self, model: RelaxedModel) -> Validation:
        return self.problem.validate(
            lambda batch: model.scores(model.variables(batch, self.statistics)), self.validation
        )

    def _with_word_dropout(self, rows: Tensor, generator: torch.Generator) -> Sentences:
        """So that training meets new words about as often as the finished program will."""
        batch = self.train[rows]
        draws = torch.rand(len(batch.positions), generator=generator)
        ids = {
            name: self.statistics[name].drop_words(ids, draws, self.design.word_dropout)
            for name, ids in batch.ids.items()
        }
        return replace(batch, ids=ids)

    def sample(self, most_positions: int, generator: torch.Generator) -> Iterator[Sentences]:
        """Random training batches to measure the Fisher information on."""
        positions, count = 0, min(_SENTENCES_PER_PASS, math.ceil(most_positions / self.usual_length))
        for _ in range(3):
            for rows in torch.randperm(len(self.train), generator=generator).split(count):
                yield (batch := self._with_word_dropout(rows, generator))
                if (positions := positions + len(batch.positions)) > most_positions:
                    return


def train_in_stages(
    dataset: Dataset, words: Mapping[str, int], vectors: WordVectors | None, plan: Plan, monitor: Monitor
) -> Trained[LanguageModel]:
    """If the monitor stops it, the remaining variables are clustered at once, with no fine-tuning."""
    # Models that fold digits keep their checkpoint under the plan's own name, so a run goes on as it began.
    layout, folded = dataset.layout, dataset.as_published or bool(plan.checkpoint and plan.checkpoint.exists())
    if plan.checkpoint and not folded:
        plan = replace(plan, checkpoint=plan.checkpoint.with_stem(f"{plan.checkpoint.stem}-unfolded"))
    design = design_for(len(dataset.classes), labelled=layout.gives_label, causal=layout.causal, folded=folded)
    objective = _Objective(dataset, design, words, vectors)
    problem, generator = objective.problem, torch.Generator().manual_seed(plan.seed)
    first = plan.recipe.total_steps(len(dataset.train))
    done, each = first * plan.restarts, max(1, round(first * _FINE_TUNING_SHARE))
    total = done + each * len(design.rounds)

    trained = train(objective, plan, _stage_monitor(monitor, "training", 0, total))
    model, finished = trained.model, trained.finished
    for number, names in enumerate(design.rounds):
        steps = [step for step in design.circuit if step.name in names and isinstance(step, Classes | Table)]
        sample = objective.sample(_POSITIONS_FOR_CLUSTERING if finished else _POSITIONS_WHEN_STOPPED, generator)
        cluster_variables(model, steps, sample, objective.statistics, problem.labelled, generator)
        if finished:
            objective.start = model
            stage_monitor = _stage_monitor(monitor, "sorting into classes", done + number * each, total)
            trained = train(objective, _fine_tuning(plan, number + 1, each), stage_monitor)
            model, finished = trained.model, trained.finished
    rules = model.rules(problem)
    if problem.labelled:
        rules = with_naive_bayes(
            rules, FOLDED["uncased"] if folded else "uncased", objective.train, objective.validation, generator
        )
    _forget_rare_numerals(rules, objective.statistics)
    accuracy = problem.validate(rules.scores, objective.validation).accuracy
    monitor.report(Update("sorting into classes", total, total, accuracy, len(rules.blueprint.circuit)))
    return Trained(rules, accuracy, finished)


def _forget_rare_numerals(rules: RulesModel, statistics: Mapping[str, Statistics]) -> None:
    """One that occurs once may be someone's private number, so the program knows it by its form alone."""
    for step in rules.blueprint.circuit:
        if isinstance(step, Classes) and step.feature in FOLDED:
            entries, codes = rules.blueprint.problem.lexicon(step.feature).entries, rules.codes(step.name)
            has_digit = torch.tensor([False] * RESERVED + [any(map(str.isdigit, entry)) for entry in entries])
            codes[has_digit & (statistics[step.feature].counts == 1)] = int(codes[UNKNOWN_ID])


def _fine_tuning(plan: Plan, stage: int, steps: int) -> Plan:
    rates = tuple((at, rate * _FINE_TUNING_RATE) for at, rate in plan.recipe.learning_rates)
    recipe = replace(plan.recipe, steps=steps, learning_rates=rates, validations=1)
    checkpoint = plan.checkpoint and plan.checkpoint.with_stem(f"{plan.checkpoint.stem}-{stage}")
    return replace(plan, recipe=recipe, seed=plan.seed + 1_000_003 * stage, restarts=1, checkpoint=checkpoint)


def _stage_monitor(monitor: Monitor, stage: str, before: int, total: int) -> Monitor:
    """Counts steps across stages. There is no discrete program yet, and so no accuracy to show."""
    return replace(
        monitor, report=lambda update: monitor.report(Update(stage, before + update.step, total, loss=update.loss))
    )
