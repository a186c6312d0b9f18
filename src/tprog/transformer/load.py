"""`load_weights`: a stored transformer, ready to run."""

from pathlib import Path
from typing import TYPE_CHECKING

from tprog.store.runs import PathLike
from tprog.transformer.files import read_weights

if TYPE_CHECKING:
    from tprog.transformer.model import CompiledModel


def load_weights(folder: PathLike) -> "CompiledModel":
    """The transformer that `tprog compile` or `tprog baseline` wrote. Loading executes nothing."""
    config, tensors = read_weights(Path(folder))
    from tprog.transformer.model import CompiledModel  # PyTorch loads only once the files have proved sound

    return CompiledModel.from_tensors(config, tensors)
