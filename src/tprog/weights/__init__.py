"""Programs as the weights of a plain transformer. Names load on first use, and PyTorch only to run or train one."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tprog.runs import PathLike
    from tprog.weights.baseline import train_baseline as train_baseline
    from tprog.weights.compilation import compile_program as compile_program
    from tprog.weights.files import CONFIG as CONFIG
    from tprog.weights.files import WEIGHTS as WEIGHTS
    from tprog.weights.model import CompiledModel

_HOMES = {"CONFIG": "files", "WEIGHTS": "files", "compile_program": "compilation", "train_baseline": "baseline"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tprog.weights' has no attribute {name!r}")
    return getattr(importlib.import_module(f"tprog.weights.{_HOMES[name]}"), name)


def load_weights(folder: "PathLike") -> "CompiledModel":
    """The transformer that `tprog compile` or `tprog baseline` wrote. Loading executes nothing."""
    from tprog.weights.files import read_weights

    config, tensors = read_weights(Path(folder))
    from tprog.weights.model import CompiledModel

    return CompiledModel.from_tensors(config, tensors)
