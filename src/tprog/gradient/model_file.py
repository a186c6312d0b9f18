"""The discretised model that a run keeps, so that `verify` can compare the program with it."""

from pathlib import Path

from tprog.gradient.language.model import LanguageModel, RulesBlueprint, RulesModel
from tprog.gradient.language.paper import PaperBlueprint, PaperModel
from tprog.gradient.one_hot import Blueprint, OneHotModel
from tprog.gradient.short.blueprint import ShortBlueprint
from tprog.gradient.short.model import ShortModel
from tprog.store.program_json import from_plain, to_plain
from tprog.training.checkpoints import load_state, load_tensors, save_tensors
from tprog.training.devices import seeded
from tprog.training.switches import default_switches

TrainedModel = OneHotModel | ShortModel | LanguageModel
AnyBlueprint = Blueprint | ShortBlueprint | RulesBlueprint | PaperBlueprint


def save_model(model: TrainedModel, path: Path) -> None:
    save_tensors(path, "model", model.state_dict(), {"blueprint": to_plain(model.blueprint)})


@default_switches()
@seeded(0)
def load_model(path: Path) -> TrainedModel:
    tensors, header = load_tensors(path, "model")
    model = empty_model(from_plain(header.get("blueprint"), AnyBlueprint, path))
    load_state(model, tensors, path)
    return model


def empty_model(blueprint: AnyBlueprint) -> TrainedModel:
    """A discretised model to load stored weights into."""
    if isinstance(blueprint, RulesBlueprint):
        return RulesModel(blueprint)
    if isinstance(blueprint, ShortBlueprint):
        return ShortModel(blueprint)
    return (OneHotModel(blueprint) if isinstance(blueprint, Blueprint) else PaperModel(blueprint)).discretised()
