"""Training the one-hot model on a data set."""

from dataclasses import replace

from torch import Tensor

from tprog.data.examples import Dataset
from tprog.deadline import check_deadline
from tprog.gradient.choices import Gumbel
from tprog.gradient.cpu import kernels
from tprog.gradient.cpu.passes import fused_scores
from tprog.gradient.encoding import cross_entropy
from tprog.gradient.one_hot import Blueprint, OneHotModel
from tprog.gradient.readout import refit_readout
from tprog.gradient.settings import Shape
from tprog.gradient.trainer import Objective, Plan, Trained, train
from tprog.jit import is_compiled
from tprog.progress import Monitor
from tprog.training.loop import Validation

_FEW_MODULES = 2  # a model this small gets more auditions: each is cheap, and few succeed
_IDENTITY_RATE = 0.05  # of the learning rate; any faster, and MLPs that start as the identity merge the rare counts


class OneHotObjective(Objective[OneHotModel]):
    """Cross-entropy of the one-hot model. Examples are sorted by length, so that runs of them need little padding."""

    def __init__(self, dataset: Dataset, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        self.train, self.validation = (
            blueprint.encode(sorted(part, key=lambda example: len(example.tokens)))
            for part in (dataset.train, dataset.validation)
        )
        self.sizes = self.train.exists.sum(1)

    def build(self) -> OneHotModel:
        return OneHotModel(self.blueprint)

    def loss(self, model: OneHotModel, rows: Tensor, choose: Gumbel) -> Tensor:
        batch = self.train[rows].to(model.transformer.votes.device)
        if batch.tokens.device.type != "cpu":
            return cross_entropy(model(batch, choose), batch.targets)
        scores = fused_scores(model.transformer, batch, self.blueprint.layout.causal, choose)
        return cross_entropy(scores, batch.targets)

    def validate(self, model: OneHotModel) -> Validation:
        accuracy = model.discretised().accuracy(self.validation)
        return Validation(accuracy, accuracy)

    def fits_training_data(self, model: OneHotModel) -> bool:
        return model.discretised().accuracy(self.train) == 1


def train_one_hot(dataset: Dataset, shape: Shape, plan: Plan, monitor: Monitor) -> Trained[OneHotModel]:
    """The best model on validation data, discretised, and with its readout refitted if the recipe says so."""
    blueprint = Blueprint.of(dataset, shape, plan.recipe)
    recipe = plan.recipe.for_size(blueprint.size)
    if recipe.auditions > 1 and shape.layers * (shape.heads + shape.mlps) <= _FEW_MODULES:
        recipe = replace(recipe, auditions=4 * recipe.auditions)
    if not recipe.published_layers:
        identities = (f"layers.{shape.layers - 1}.mlps.numerical.network.", _IDENTITY_RATE)
        recipe = replace(recipe, slower_parameters=(identities, *recipe.slower_parameters))
    if plan.device.type == "cpu" and not is_compiled(kernels.matmul):
        monitor.say("Compiling training for this machine. Only the first run has to wait for this.")
    check_deadline()
    objective = OneHotObjective(dataset, blueprint)
    trained = train(objective, replace(plan, recipe=recipe), monitor)
    trained = replace(trained, model=trained.model.discretised())
    if recipe.refits_readout and trained.finished and trained.accuracy < 1:
        refitted = refit_readout(trained.model, objective.train)
        if (accuracy := refitted.accuracy(objective.validation)) > trained.accuracy:
            return replace(trained, model=refitted, accuracy=accuracy)
    return trained
