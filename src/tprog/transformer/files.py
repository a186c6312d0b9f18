"""Reading and writing a transformer's `config.json` and `model.safetensors`, without PyTorch."""

import json
import math
import zlib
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
from tprog.store.program_json import from_plain, to_plain
from tprog.store.runs import CONFIG, WEIGHTS
from tprog.store.stamps import read_stamped, stamp, unstamped

VERSION = 3
MAX_PARAMETERS = 200_000_000

Tensors = dict[str, NDArray[np.float32]]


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


EMBED, POSITION_EMBED, UNEMBED = "embed", "pos_embed", "unembed"


def head_name(block: int, head: int) -> str:
    """As an edge's source. As its end, `.q`, `.k` or `.v` follows."""
    return f"blocks.{block}.attn.head.{head}"


def mlp_name(block: int) -> str:
    return f"blocks.{block}.mlp"


@dataclass(frozen=True)
class Realism:
    """How well trained weights follow their program, as shares of whole sequences on inputs that chose nothing."""

    seed: int
    sequences: float
    interchanges: float  # with a variable swapped, on average over the variables
    strictness: float  # with a head or neurons outside the circuit swapped
    with_noise: float  # of 1% of each matrix's spread
    layers: tuple[tuple[str, int], ...]  # each variable's, from 1, or 0 for the embeddings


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
    edges: tuple[tuple[str, str], ...] = ()  # from each node to those that read it
    realistic: Realism | None = None


def save_weights(folder: Path, config: Config, tensors: Tensors) -> None:
    text = json.dumps(stamp("weights", VERSION, to_plain(config)), indent=1) + "\n"
    with replacing(folder / WEIGHTS) as draft:
        try:  # straight to the file, since making its bytes first takes twice their size again
            safetensors.numpy.save_file(tensors, draft, {"config": _checksum(config)})
        except safetensors.SafetensorError as error:
            raise TprogError(f"Cannot write {folder / WEIGHTS}: {error}. Choose another place.") from error
    write_atomically(folder / CONFIG, text)


def read_weights(folder: Path) -> tuple[Config, Tensors]:
    settle(folder)
    if not (folder / WEIGHTS).is_file():
        raise TprogError(f"{folder} holds no {WEIGHTS}. Name a folder that `tprog compile` or `tprog baseline` wrote.")
    document = read_stamped(folder / CONFIG, "weights", VERSION)
    config: Config = from_plain(unstamped(document), Config, folder / CONFIG)
    try:
        file: Any
        with safetensors.safe_open(folder / WEIGHTS, "numpy") as file:
            checksum, tensors = (file.metadata() or {}).get("config"), {k: file.get_tensor(k) for k in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, OSError, TypeError) as error:
        raise TprogError(
            f"{folder / WEIGHTS} is cut short or damaged ({error}). Restore it or make it again."
        ) from error
    if any(tensor.dtype != np.float32 for tensor in tensors.values()):
        raise TprogError(f"{folder / WEIGHTS} holds tensors that are not float32. Save them as float32.")
    shapes = {name: tensor.shape for name, tensor in tensors.items()}
    sizes = config.architecture
    listed = (len(config.tokens), len(config.classes), config.layout.size(config.max_length))
    fits = listed == (sizes.d_vocab, sizes.d_vocab_out, sizes.n_ctx) and sizes.n_layers < len(shapes)
    if checksum not in (None, _checksum(config)) or not fits or shapes != sizes.shapes():
        raise TprogError(f"{folder / WEIGHTS} does not belong with the {CONFIG} beside it. Make both again.")
    return config, tensors


def _checksum(config: Config) -> str:
    """Ties the two files together, since a kill between their writes would leave one old and one new."""
    return f"{zlib.crc32(json.dumps([config.classes, to_plain(config.tokens), config.residual]).encode()):08x}"
