"""Reading and writing a folder of weights, without PyTorch."""

import json
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from tprog.errors import TprogError
from tprog.program import Layout, Value
from tprog.store.atomic import replacing, write_atomically
from tprog.store.folder import settle
from tprog.store.migrations import current_weights
from tprog.store.program_json import from_plain, to_plain
from tprog.store.runs import CONFIG, MODULE, PAIRS, SUBSPACES, WEIGHTS
from tprog.store.stamps import damaged, read_stamped, stamp, unstamped

VERSION = 4
MAX_PARAMETERS = 200_000_000

Floats = NDArray[np.float32]
Tensors = dict[str, Floats]
Pairs = Sequence[dict[str, Any]]


@dataclass(frozen=True)
class Architecture:
    """The sizes of a transformer. They and its tensors have TransformerLens's names."""

    n_layers: int
    n_heads: int
    d_model: int
    d_head: int
    d_mlp: int
    n_ctx: int
    d_vocab: int
    d_vocab_out: int
    causal: bool
    layer_norm: bool = False

    def shapes(self) -> dict[str, tuple[int, ...]]:
        width, heads = self.d_model, self.n_heads * self.d_head
        block: dict[str, tuple[int, ...]] = {f"attn.{part}": (heads, width) for part in "qkv"}
        block |= {"attn.o": (width, heads), "mlp.in": (self.d_mlp, width), "mlp.out": (width, self.d_mlp)}
        modules: dict[str, tuple[int, ...]] = {"unembed": (self.d_vocab_out, width)}
        if self.layer_norm:
            block |= {"ln1": (width,), "ln2": (width,)}
            modules["ln_final"] = (width,)
        modules |= {f"blocks.{layer}.{name}": shape for layer in range(self.n_layers) for name, shape in block.items()}
        return {
            "embed.weight": (self.d_vocab, width),
            "pos_embed.weight": (self.n_ctx, width),
            **{f"{name}.weight": shape for name, shape in modules.items()},
            **{f"{name}.bias": shape[:1] for name, shape in modules.items()},
        }

    @property
    def parameters(self) -> int:
        return sum(map(math.prod, self.shapes().values()))


@dataclass(frozen=True)
class Realism:
    """How well trained weights follow their program, as shares of whole sequences on inputs that chose nothing."""

    seed: int
    sequences: float
    interchanges: float  # with a variable swapped, on average over the variables
    strictness: float  # with what the heads or neurons outside the circuit write swapped
    with_noise: float  # of 1% of each matrix's spread


@dataclass(frozen=True)
class Subspace:
    """Where a variable is. Its matrix in `subspaces.safetensors` has a row for each of the `values`."""

    name: str
    layer: int  # the block that completes it, or -1 for the embeddings
    values: tuple[Value, ...] = ()


@dataclass(frozen=True)
class Config:
    """`tokens` and `classes` name the embedding's and the classifier's rows. A class of None is a blank.

    A generator's classes start with its tokens, in the same order, so that an argmax is the next id.
    """

    architecture: Architecture
    tokens: tuple[Value | None, ...]  # None stands for every token that is not listed
    classes: tuple[str | None, ...]
    max_length: int
    layout: Layout  # a "pooled" answer here is the mean of the logits over the slots
    tokenizer: str
    residual: tuple[str, ...] = ()  # a label for each dimension
    heads: tuple[tuple[str, ...], ...] = ()  # for each layer, the labels of its first heads; the rest are zero
    mlps: tuple[tuple[str, ...], ...] = ()  # for each layer, the variables of its MLP
    variables: tuple[Subspace, ...] = ()
    edges: tuple[tuple[str, str], ...] = ()  # from a node to one that reads it
    edge_effects: tuple[float, ...] = ()  # for each edge, the share of the pairs whose output a patch of it changes
    realistic: Realism | None = None


def save_weights(
    folder: Path, config: Config, tensors: Tensors, subspaces: Tensors | None = None, pairs: Pairs = ()
) -> None:
    """Weights that were compiled from a program have `subspaces` and `pairs`."""
    _save_tensors(folder / WEIGHTS, tensors, config)
    if subspaces:
        _save_tensors(folder / SUBSPACES, subspaces, config)
        write_atomically(folder / PAIRS, "".join(json.dumps(pair) + "\n" for pair in pairs))
    write_atomically(folder / MODULE, Path(__file__).with_name("network.py").read_bytes())
    write_atomically(folder / CONFIG, json.dumps(stamp("weights", VERSION, to_plain(config)), indent=1) + "\n")


def read_weights(folder: Path) -> tuple[Config, Tensors, Tensors, Pairs]:
    """What `save_weights` was given. The folder's `model.py` is not even read."""
    settle(folder)
    if not (folder / WEIGHTS).is_file():
        raise TprogError(f"{folder} holds no {WEIGHTS}. Name a folder that `tprog compile` or `tprog baseline` wrote.")
    document = current_weights(read_stamped(folder / CONFIG, "weights", VERSION))
    config: Config = from_plain(unstamped(document), Config, folder / CONFIG)
    sizes, tensors = config.architecture, _read_tensors(folder / WEIGHTS, config)
    listed = (len(config.tokens), len(config.classes), config.layout.size(config.max_length))
    fits = listed == (sizes.d_vocab, sizes.d_vocab_out, sizes.n_ctx) and sizes.n_layers < len(tensors)
    if not fits or {name: tensor.shape for name, tensor in tensors.items()} != sizes.shapes():
        raise _mismatch(folder / WEIGHTS)
    # The weights run without these two, so a user may have left them behind.
    if not all((folder / name).exists() for name in (SUBSPACES, PAIRS)):
        return config, tensors, {}, ()
    try:
        pairs = list(map(json.loads, (folder / PAIRS).read_bytes().splitlines()))
    except (ValueError, OSError) as error:
        raise damaged(folder / PAIRS, error) from error
    return config, tensors, _read_tensors(folder / SUBSPACES, config), pairs


def _save_tensors(path: Path, tensors: Tensors, config: Config) -> None:
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}  # safetensors ignores strides
    with replacing(path) as draft:
        try:  # straight to the file, since making its bytes first takes twice their size again
            safetensors.numpy.save_file(tensors, draft, {"config": _checksum(config)})
        except safetensors.SafetensorError as error:
            raise TprogError(f"Cannot write {path}: {error}. Choose another place.") from error


def _read_tensors(path: Path, config: Config) -> Tensors:
    try:
        file: Any
        with safetensors.safe_open(path, "numpy") as file:
            checksum, tensors = (file.metadata() or {}).get("config"), safetensors.numpy.load_file(path)
    except (safetensors.SafetensorError, OSError, TypeError) as error:
        raise damaged(path, error) from error
    if any(tensor.dtype != np.float32 for tensor in tensors.values()):
        raise TprogError(f"{path} holds tensors that are not float32. Save them as float32.")
    if checksum not in (None, _checksum(config)):
        raise _mismatch(path)
    return tensors


def _mismatch(path: Path) -> TprogError:
    return TprogError(f"{path} does not belong with the {CONFIG} beside it. Make both again.")


def _checksum(config: Config) -> str:
    """Ties a file of tensors to the labels of its rows and columns."""
    return f"{zlib.crc32(json.dumps([config.classes, to_plain(config.tokens), config.residual]).encode()):08x}"
