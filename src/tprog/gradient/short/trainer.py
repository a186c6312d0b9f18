"""`ShortTrainer`: brief restarts of many short models, until a few after the first that is exact."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tprog.budget import spend
from tprog.data.examples import Dataset
from tprog.data.metrics import score_program
from tprog.gradient.cpu.lanes import LANES
from tprog.gradient.engine import Setup
from tprog.gradient.plan import Plan
from tprog.gradient.population import PopulationTrainer
from tprog.gradient.short.engine import LaneEngine
from tprog.gradient.short.extraction import program_of
from tprog.gradient.short.model import ShortModel
from tprog.gradient.short.starts import fresh_weights, inherited_weights
from tprog.gradient.symbolic import Padded
from tprog.gradient.workload import PRODUCTS_PER_SECOND
from tprog.program import Program
from tprog.program.variables import program_size
from tprog.progress import Monitor
from tprog.simplify.prune import prune
from tprog.simplify.simplify import rewritten
from tprog.training.loop import Validation

_PARENTS, _INHERITING, _BEST_PARENT = 8, 0.7, 0.4  # how many; the share of models that has one; of those, the best
_PATIENCE = 0.75  # restarts after an exact model, for each of its operations
_SCREENED = 96  # examples
_NEAR = 0.02  # a model that comes so near the best on the screened examples is scored on all
_A_VARIABLE = 1e-7  # is taken off a parent's accuracy, so that of two as accurate the shorter leads
_NONE_EXACT = 1000  # in place of the fewest operations of an exact model
_EXACT = 2.0  # the score of a model that is right on the training examples too
_MOST_KEPT, _KEPT_A_RESTART = 8, 3  # exact models, each of which is simplified
_SIMPLIFIED_ON = 8, 96  # examples, on which a simpler wiring is tried first and second


class ShortTrainer(PopulationTrainer[ShortModel]):
    """`parents` has the best weights so far by falling accuracy. `kept` has exact models, of `found` in all."""

    longest_block, cpu_engine = 20, LaneEngine
    shows_total = False  # it usually stops long before its last restart

    def __init__(self, dataset: Dataset, setup: Setup[ShortModel], plan: Plan, monitor: Monitor) -> None:
        self.dataset, self.parents, self.kept = dataset, dict[float, Tensor](), list[Tensor]()
        self.found, self.fewest, self.last_restart = 0, _NONE_EXACT, plan.restarts - 1
        self._validations, self._wiring = dict[Program, Validation](), setup.model.wiring
        super().__init__(setup, plan, monitor)

    def first_weights(self, count: int) -> Tensor:
        random = np.random.default_rng(self.plan.seed_for(self.restart, 1))
        parents, groups = list(self.parents.values()), []
        for _ in range(0, count, LANES):
            if parents and self.recipe.inherits and random.random() < _INHERITING:
                parent = parents[min(len(parents), random.geometric(_BEST_PARENT)) - 1]
                groups.append(inherited_weights(self.model, LANES, random, parent))
            else:
                groups.append(fresh_weights(self.model, LANES, random))
        return torch.cat(groups)[:count]

    def rank(self) -> None:
        """Puts the best first, simplified. The best of each sixteen may become a parent."""
        weights, best = self.population[:, 0], max(self.parents, default=0.0)
        accuracies = self._accuracies(weights, _SCREENED)
        near = np.flatnonzero(accuracies >= max(best, accuracies.max()) - _NEAR)
        accuracies[near] = self._accuracies(weights[near])

        def cost(model: int) -> tuple[int, ...]:
            return self._wiring(weights[model]).cost

        def length(model: int) -> tuple[int, ...]:
            return len(rewritten(prune(program_of(self._wiring(weights[model])))).operations), *cost(model)

        leaders = sorted(np.flatnonzero(accuracies == accuracies.max()).tolist(), key=cost)
        leaders = leaders[: _KEPT_A_RESTART if accuracies.max() == 1 and len(self.kept) < _MOST_KEPT else 1]
        if accuracies.max() >= best:
            weights[leaders] = torch.stack([self._simplified(weights[model]) for model in leaders])
            accuracies[leaders] = self._accuracies(weights[leaders])
        self.found += int((accuracies == 1).sum())
        exact = [model for model in leaders if accuracies[model] == 1]
        self.kept = [*self.kept, *weights[exact]][:_MOST_KEPT]
        leader = min(exact, key=length, default=leaders[0])
        for model in *(n + accuracies[n : n + LANES].argmax() for n in range(0, len(weights), LANES)), leader:
            self.parents[accuracies[model] - _A_VARIABLE * cost(model)[0]] = weights[model].clone()
        self.parents = dict(sorted(self.parents.items(), reverse=True)[:_PARENTS])
        self.keep(sorted(range(len(weights)), key=lambda model: model != leader))

    def validate(self, model: ShortModel) -> Validation:
        """By its program, which takes examples of any length. Of two as accurate, the shorter is better."""
        if (program := prune(model.program())) not in self._validations:
            accuracy = score_program(program, self.dataset.validation).token_accuracy
            shortness = (
                -len((rewritten(program) if accuracy == 1 else program).operations)
                - self._wiring(model.weights()).cost[1] / 100
                - program_size(program) / 10_000
            )
            may_lead = accuracy == 1 and Validation(_EXACT, 1, shortness) >= self.best_validation
            is_exact = may_lead and score_program(program, self.dataset.train).exact
            self._validations[program] = Validation(_EXACT if is_exact else accuracy, accuracy, shortness)
        return self._validations[program]

    def is_exact(self) -> bool:
        """Once one is, it looks on for a shorter one: the longer, the more operations the best has."""
        score, operations = self.best_validation.score, int(-self.best_validation.tie_break)
        if score == _EXACT and operations < self.fewest and self.recipe.stops_when_exact:
            self.fewest = operations
            self.last_restart = min(self.restarts - 1, self.restart + math.ceil(operations * _PATIENCE))
        return False

    @property
    def finished(self) -> bool:
        return self.restart >= self.last_restart and self.step >= self.steps

    def findings(self) -> dict[str, Any]:
        algorithms = [program_of(self._wiring(weights)) for weights in self.kept]
        findings, steps = super().findings(), self._wiring(self.best.weights()).steps.values()
        deciding = {f"slot_{number} {role}" for number, step in enumerate(steps) for role in step.roles}
        sharpness = {name: chances for name, chances in findings["sharpness"].items() if name in deciding}
        return findings | {"sharpness": sharpness, "exact": self.found, "algorithms": algorithms}

    def state(self) -> dict[str, Tensor]:
        weights = torch.stack([self.population[0, 0], *self.parents.values(), *self.kept])[1:]
        counts = torch.tensor([self.found, self.fewest, self.last_restart])
        return super().state() | {
            "weights": weights,
            "accuracies": torch.tensor([*self.parents], dtype=torch.double),
            "counts": counts,
        }

    def load_state(self, tensors: Mapping[str, Tensor]) -> None:
        super().load_state(tensors)
        weights = list(tensors["weights"].to(self.device.name))
        self.parents = dict(zip(tensors["accuracies"].tolist(), weights))
        self.kept = weights[len(self.parents) :]
        self.found, self.fewest, last = tensors["counts"].tolist()
        self.last_restart = max(last, self.last_restart) if self.fewest == _NONE_EXACT else last  # time may be added
        self.restarts = max(self.restarts, last + 1)

    def _accuracies(self, weights: Tensor, most: int | None = None, examples: Padded | None = None) -> Any:
        examples = examples or self.setup.validation
        spend(self.setup.products * len(examples.tokens[:most]) * len(weights) / 3 / PRODUCTS_PER_SECOND)
        return np.array(self.engine.accuracies(weights, examples, most))

    def _simplified(self, weights: Tensor) -> Tensor:
        """With spare slots and idle conditions dropped, one at a time, as far as that costs no accuracy."""
        path, least = [weights], [self._accuracies(weights[None], most)[0] for most in _SIMPLIFIED_ON]
        for of_table in (False, True)[: 1 + int(least[-1] == 1)]:
            while (simpler := self._first_simpler(path[-1], least, of_table)) is not None:
                path.append(simpler)
        if len(path) == 1:
            return weights
        splits = self.setup.validation, self.setup.train
        accuracies = np.array([self._accuracies(torch.stack(path), None, examples) for examples in splits])
        return path[np.flatnonzero((accuracies >= accuracies[:, :1]).all(0))[-1]]

    def _first_simpler(self, weights: Tensor, least: list[float], of_table: bool) -> Tensor | None:
        others, starts = (wiring := self._wiring(weights)).simpler(of_table=of_table), self.model.flat.choices[:, 0]
        for first in range(0, len(others), 2 * LANES):
            tried = weights.repeat(len(some := others[first : first + 2 * LANES]), 1)
            for rewired, other in zip(tried, some):  # in each choice that differs, the two options swap their logits
                old, new = starts + wiring.chosen, starts + other.chosen
                rewired[old], rewired[new] = weights[new], weights[old]
            for most, accuracy in zip(_SIMPLIFIED_ON, least):
                tried = tried[self._accuracies(tried, most) >= accuracy]
            if len(tried):
                return tried[0]
        return None
