"""The discretised model that a run keeps, so that `verify` can hold the program to it."""

from pathlib import Path

from tprog.gradient.language import LanguageBlueprint, LanguageModel, empty_model
from tprog.gradient.one_hot import Blueprint, OneHotModel
from tprog.store.program_json import from_plain, to_plain
from tprog.training.checkpoints import load_state, load_tensors, save_tensors

TrainedModel = OneHotModel | LanguageModel


def save_model(model: TrainedModel, path: Path) -> None:
    save_tensors(path, "model", model.state_dict(), {"blueprint": to_plain(model.blueprint)})


def load_model(path: Path) -> TrainedModel:
    tensors, header = load_tensors(path, "model")
    blueprint = from_plain(header.get("blueprint"), Blueprint | LanguageBlueprint, path)
    model = OneHotModel(blueprint).discretised() if isinstance(blueprint, Blueprint) else empty_model(blueprint)
    load_state(model, tensors, path)
    return model
