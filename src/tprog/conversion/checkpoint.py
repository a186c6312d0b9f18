"""The two files that the authors' code saves: its flags in `args.json`, and its weights in `model.pt`."""

import json
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Annotated

import torch
from pydantic import BaseModel, Field
from torch import Tensor

from tprog.errors import TprogError
from tprog.gradient.settings import MAX_CARDINALITY
from tprog.hugging_face import FIRST_SAFE_TORCH
from tprog.store.stamps import validated

ARGUMENTS, WEIGHTS = "args.json", "model.pt"
_MOST_EXAMPLES, _MOST_SEARCHED = 2_000_000, 5000

# Flags of theirs, each with the one value that a program can follow.
_FOLLOWED = {
    "standard": False,
    "attention_type": "cat",
    "rel_pos_bias": "fixed",
    "count_only": True,
    "n_vars_num": 1,
    "mlp_vars_in": 2,
    "pool_outputs": 0,
}

_Size = Annotated[int, Field(ge=1, le=MAX_CARDINALITY)]


class Flags(BaseModel):
    """Those that decide the examples and where the weights are."""

    dataset: str
    dataset_size: int = Field(ge=1, le=_MOST_EXAMPLES)
    seed: int = Field(ge=0, lt=2**32)
    unique: int
    vocab_size: _Size
    min_length: _Size
    max_length: _Size
    autoregressive: bool
    one_hot_embed: bool
    unembed_mask: int
    n_layers: int
    n_cat_mlps: int
    n_num_mlps: int


def read_flags(folder: Path, tasks: Collection[str]) -> Flags:
    """Refuses a data set other than these, and any option that a program cannot follow."""
    if not all((folder / name).is_file() for name in (ARGUMENTS, WEIGHTS)):
        found = (
            f", such as {path.parent}" for path in islice(folder.rglob("*"), _MOST_SEARCHED) if path.name == WEIGHTS
        )
        raise TprogError(
            f"{folder} is not a folder with {ARGUMENTS} and {WEIGHTS}. Name one that the authors' src/run.py wrote "
            f"with --save{next(found, '')}."
        )
    path = folder / ARGUMENTS
    try:
        given = json.loads(path.read_bytes())
        unfollowed = [name for name, value in _FOLLOWED.items() if given[name] != value]
    except (OSError, ValueError, TypeError, KeyError, RecursionError) as error:
        raise TprogError(
            f"{path} does not list the flags of the authors' src/run.py as JSON ({type(error).__name__}: {error}). "
            "Restore it, or name a folder that their code wrote."
        ) from error
    if (dataset := str(given.get("dataset"))) not in tasks:
        raise TprogError(f"{path} has --dataset {dataset}, and tprog converts only runs on: {', '.join(tasks)}.")
    for name in unfollowed:
        raise TprogError(
            f"{path} has --{name} {given[name]}, which a program cannot follow. Convert a run with {_FOLLOWED[name]}."
        )
    return validated(given, Flags, path)


def read_weights(folder: Path) -> dict[str, Tensor]:
    """In double precision. The file is a pickle, from which PyTorch is allowed to build only tensors."""
    path = folder / WEIGHTS
    if torch.__version__ < FIRST_SAFE_TORCH:
        raise TprogError(f"{path} is a pickle, which can run code in PyTorch before {FIRST_SAFE_TORCH}. Upgrade torch.")
    try:
        weights = {name: tensor.double() for name, tensor in torch.load(path, "cpu", weights_only=True).items()}
    except Exception as error:  # a different class for each way in which a pickle can fail
        raise TprogError(
            f"{path} is damaged, or holds more than the named tensors that the authors' code saves. Restore it."
        ) from error
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise TprogError(f"{path} has weights that are not numbers, so its training failed. Convert another run.")
    return weights
