"""`load_weights`: a stored transformer, ready to run."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from tprog.errors import TprogError
from tprog.store.runs import PathLike
from tprog.transformer.files import read_weights

if TYPE_CHECKING:
    from tprog.transformer.model import CompiledModel


def load_weights(folder: PathLike | Any) -> "CompiledModel":
    """Load a stored transformer. Loading executes nothing from the folder, not even its `model.py`.

    Args:
        folder: Where `tprog compile` or `tprog baseline` wrote `model.safetensors` and `config.json`, or a result
            with such a `folder`.

    Returns:
        A model to call on tokens. Its `transformer` is the PyTorch module, and `matrix(name)` labels a tensor.

    Raises:
        TprogError: If a file is missing or damaged, or the two do not belong together.

    Example:
        >>> _ = tprog.baseline("sort", "standard", examples=50, steps=1)
        >>> tprog.load_weights("standard")
        <CompiledModel: 2 layers, 4 heads, width 64, ... parameters>
    """
    if (folder := getattr(folder, "folder", folder)) is None:
        raise TprogError("That result has no folder to load weights from. Use the `model` of `compile` or `baseline`.")
    stored = read_weights(Path(folder))
    from tprog.transformer.model import CompiledModel  # PyTorch loads only once the files have proved sound

    return CompiledModel.from_tensors(*stored)
