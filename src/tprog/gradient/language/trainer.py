"""The steps that train a language model: Adam on Gumbel-softmax samples, at a falling temperature."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection
from contextvars import copy_context
from typing import Generic

import torch
from torch import Tensor

from tprog.budget import spend
from tprog.data.examples import Dataset
from tprog.data.metrics import overall_metrics
from tprog.gradient.choices import Gumbel
from tprog.gradient.language.corpus import Sentences, build_lexicon
from tprog.gradient.language.model import Problem, Scorer
from tprog.gradient.language.vectors import WordVectors
from tprog.gradient.plan import BETA1, Plan, RecipeTrainer
from tprog.progress import Monitor
from tprog.training.devices import seeded
from tprog.training.loop import Model, Validation
from tprog.training.single_model import SingleModelTrainer

POSITIONS_PER_PART = 2048  # a CPU splits a batch into parts of about this size, which threads take one at a time
_STEPS_BETWEEN_REPORTS = 10
_MOST_BAD_LOSSES = 10  # in a row


def word_counts(dataset: Dataset) -> Counter[str]:
    return Counter(word for example in dataset.train for word in example.tokens)


class Objective(ABC, Generic[Model]):
    """One kind of model, with its words and its examples. `build_lexicon` says what the last arguments are."""

    sizes: Tensor  # [training examples]: the positions that each takes in a batch
    seconds_per_example: float  # of a step

    def __init__(
        self, dataset: Dataset, features: Collection[str], vectors: WordVectors | None, limit: int, list_unseen: bool
    ) -> None:
        words = word_counts(dataset)
        lexicons, statistics = zip(*(build_lexicon(each, words, vectors, limit, list_unseen) for each in features))
        self.problem = Problem(lexicons, dataset.classes, dataset.layout, dataset.tokenizer)
        self.statistics = dict(zip(features, statistics))
        self.train, self.validation = map(self.problem.corpus, (dataset.train, dataset.validation))

    @abstractmethod
    def build(self) -> Model:
        """A newly initialised model. PyTorch's global generator is seeded during the call."""

    @abstractmethod
    def loss(self, model: Model, batch: Sentences, choose: Gumbel) -> Tensor:
        """The mean over these training examples."""

    @abstractmethod
    def scorer(self, model: Model) -> Scorer:
        """What the model is validated by."""

    def validate(self, scorer: Scorer) -> Validation:
        answers = self.problem.answers(scorer, self.validation)
        return Validation.of(overall_metrics(answers, self.validation.examples, self.problem.layout))


class LanguageTrainer(RecipeTrainer[Model], SingleModelTrainer[Model]):
    bad_losses = 0

    def __init__(self, objective: Objective[Model], plan: Plan, monitor: Monitor) -> None:
        spend()  # a process's first optimiser takes seconds to load
        self.objective = objective
        super().__init__(objective.sizes, plan, monitor)

    def build(self) -> tuple[Model, torch.optim.Adam]:
        with seeded(self.plan.seed_for(self.restart, 0)):
            model = self.objective.build().to(self.device.name)
        self.learned = [parameter for parameter in model.parameters() if parameter.requires_grad]
        return model, torch.optim.Adam(self.learned, betas=(BETA1, self.recipe.beta2), fused=True)

    def take_step(self) -> None:
        recipe, device, progress, rows = self.recipe, self.device, self.progress(self.step), self.batch_at(self.step)
        spend(len(rows) * self.objective.seconds_per_example)
        sizes, order = self.sizes[rows].sort(descending=True, stable=True)  # similar lengths pad less
        count = math.ceil(len(rows) * int(sizes[0]) / POSITIONS_PER_PART) if device.type == "cpu" else 1

        def loss_and_gradients(number: int, part: Tensor) -> tuple[Tensor, ...]:
            seeds = (self.plan.seed_for(self.restart, 0, self.step, key) for key in (0, 1 + number))
            shared, own = (torch.Generator(device.name).manual_seed(seed) for seed in seeds)
            choose = Gumbel(recipe.temperature(progress), *recipe.noise(progress), shared, own)
            batch = self.objective.train.batch(part, device.name)
            loss = self.objective.loss(self.model, batch, choose) * (len(part) / len(rows))
            return loss.detach(), *torch.autograd.grad(loss, self.learned, materialize_grads=True)

        # A copy of the context carries the deadline to a thread.
        parts = enumerate(rows[order].chunk(count))
        by_part = [self.plan.pool.submit(copy_context().run, loss_and_gradients, *part) for part in parts]
        loss, *gradients = (sum(terms[1:], terms[0]) for terms in zip(*(future.result() for future in by_part)))
        self.loss, self.bad_losses = float(loss), 0 if loss.isfinite() else self.bad_losses + 1
        if self.bad_losses == _MOST_BAD_LOSSES:
            self.monitor.say("The loss is no longer a number, so this training ends. The best model so far is kept.")
            self.step = self.steps - 1
        if not self.bad_losses:  # such a step would spoil every weight, and the next batch may do better
            for parameter, gradient in zip(self.learned, gradients):
                parameter.grad = gradient.contiguous()
            self.optimiser.param_groups[0]["lr"] = recipe.rate_at(progress)
            self.optimiser.step()

    def is_validation_due(self) -> bool:
        return self.step * self.recipe.validations % self.steps < self.recipe.validations

    def validate(self, model: Model) -> Validation:
        return self.objective.validate(self.objective.scorer(model))

    def report(self, validated: bool) -> None:
        if validated or self.step % _STEPS_BETWEEN_REPORTS == 1:
            super().report(validated)
