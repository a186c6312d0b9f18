"""Programs as the weights of a plain transformer. PyTorch is imported only to run or to train one."""

from pathlib import Path
from typing import TYPE_CHECKING

from tprog.runs import PathLike
from tprog.weights.compilation import Compilation, compile_program
from tprog.weights.files import CONFIG, WEIGHTS, read_weights

if TYPE_CHECKING:
    from tprog.weights.model import CompiledModel

__all__ = ["CONFIG", "WEIGHTS", "Compilation", "compile_program", "load_weights"]


def load_weights(folder: PathLike) -> "CompiledModel":
    """The transformer that `tprog compile` or `tprog baseline` wrote. Loading executes nothing."""
    config, tensors = read_weights(Path(folder))
    from tprog.weights.model import CompiledModel

    return CompiledModel.from_tensors(config, tensors)
