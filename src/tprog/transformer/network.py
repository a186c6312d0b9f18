"""A plain transformer that needs only PyTorch and safetensors.

tprog runs this file, and copies it into each folder of weights as `model.py`. There:

    import torch, model

    network = model.load()
    logits = network(torch.tensor([model.encode(["a", "b"])]))  # [input, position, class]

`classes` in `config.json` names the logits. The highest wins, the first of equal ones, and a class of null is a blank.
Position 0 holds the start mark, so the outputs begin at position 1. `layout.answer` says which of them count:

    each    every output slot, of which n tokens have `stretch * n + extra`
    last    the last slot alone
    pooled  the mean of the slots' logits
    next    the last position, whose class is the next id. Append it and run again, until it is 1, the end mark
"""

import itertools
import json
import math
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor, nn

FOLDER = Path(__file__).resolve().parent

Cache = dict[nn.Module, Tensor]
"""Each layer's keys and values so far, as [2, input, head, position, width]. A causal step then costs one query."""


def load(folder: str | Path = FOLDER) -> "Transformer":
    """The module from ids to logits, with the weights in this folder."""
    config, weights = _config(folder), safetensors.torch.load_file(Path(folder, "model.safetensors"))
    return Transformer.from_weights(SimpleNamespace(**config["architecture"]), weights, config.get("realistic"))


def encode(tokens: Iterable[str | int], folder: str | Path = FOLDER) -> list[int]:
    """The ids of a list of tokens, between the marks that the weights expect. An unknown token is a `KeyError`."""
    config = _config(folder)
    known = {None if token is None else str(token): number for number, token in enumerate(config["tokens"])}
    ids = [known.get(token) or known.get(None) or known[token] for token in map(str, tokens)]
    layout = config["layout"]
    ends = [1] * layout["end_marker"]
    blanks = [1 + len(ends)] * ((layout["stretch"] - 1) * len(ids) + layout["extra"] - len(ends))
    return [0, *ids, *ends, *blanks]


def _config(folder: str | Path) -> Any:
    return json.loads(Path(folder, "config.json").read_bytes())


def padding_of(ids: Tensor) -> Tensor:
    """True past the end of each input. Inputs are padded on the right with id 0, the start mark."""
    return (ids == 0) & (torch.arange(ids.shape[-1], device=ids.device) > 0)


def _norm(sizes: Any) -> nn.Module:
    return nn.LayerNorm(sizes.d_model) if sizes.layer_norm else nn.Identity()


def _embedding(rows: int, width: int) -> nn.Embedding:
    """Drawing random numbers on the meta device would import PyTorch's compiler, which takes a second."""
    weight = torch.empty(rows, width)
    return nn.Embedding.from_pretrained(weight if weight.is_meta else weight.normal_(), freeze=False)


class Attention(nn.Module):
    def __init__(self, sizes: Any) -> None:
        super().__init__()
        self.heads = (sizes.n_heads, sizes.d_head)
        self.q, self.k, self.v = (nn.Linear(sizes.d_model, sizes.n_heads * sizes.d_head) for _ in range(3))
        self.o = nn.Linear(sizes.n_heads * sizes.d_head, sizes.d_model)

    def forward(self, x: Tensor, mask: Tensor, cache: Cache | None = None) -> Tensor:
        pattern, values = self.attend(x, mask, cache)
        return self.o((pattern @ values).transpose(1, 2).flatten(-2))

    def attend(self, x: Tensor, mask: Tensor, cache: Cache | None = None) -> tuple[Tensor, Tensor]:
        """The attention pattern as [input, head, query, key], and the values. `mask` is true for hidden keys."""
        q, k, v = (part(x).unflatten(-1, self.heads).transpose(1, 2) for part in (self.q, self.k, self.v))
        if cache is not None:
            new = torch.stack([k, v])
            k, v = cache[self] = torch.cat([cache[self], new], 3) if self in cache else new
        scores = q @ k.mT / math.sqrt(self.heads[1])
        return scores.masked_fill(mask, -math.inf).softmax(-1), v


class Block(nn.Module):
    def __init__(self, sizes: Any) -> None:
        super().__init__()
        self.ln1, self.attn, self.ln2 = _norm(sizes), Attention(sizes), _norm(sizes)
        into, out = nn.Linear(sizes.d_model, sizes.d_mlp), nn.Linear(sizes.d_mlp, sizes.d_model)
        self.mlp = nn.Sequential(OrderedDict({"in": into, "relu": nn.ReLU(), "out": out}))

    def forward(self, x: Tensor, mask: Tensor, cache: Cache | None = None) -> Tensor:
        x = x + self.attn(self.ln1(x), mask, cache)
        return x + self.mlp(self.ln2(x))


class Transformer(nn.Module):
    """`sizes` has the fields of `architecture` in `config.json`. They and the tensors have TransformerLens's names."""

    is_exact = False  # exact weights rely on float32's own rounding

    def __init__(self, sizes: Any) -> None:
        super().__init__()
        self.sizes = sizes
        self.embed = _embedding(sizes.d_vocab, sizes.d_model)
        self.pos_embed = _embedding(sizes.n_ctx, sizes.d_model)
        self.blocks: Any = nn.ModuleList(Block(sizes) for _ in range(sizes.n_layers))
        self.ln_final = _norm(sizes)
        self.unembed = nn.Linear(sizes.d_model, sizes.d_vocab_out)

    @classmethod
    def from_weights(cls, sizes: Any, weights: Mapping[str, Tensor], realistic: object) -> Self:
        with torch.device("meta"):  # allocates nothing, as every tensor is about to be replaced
            network = cls(sizes)
        network.load_state_dict(weights, assign=True)
        network.is_exact = not (sizes.layer_norm or realistic)
        return network.eval()

    def forward(self, ids: Tensor, cache: Cache | None = None) -> Tensor:
        """Logits [input, position, class] for ids [input, position]. Pad shorter inputs on the right with 0.

        An empty `cache` is filled. A filled one holds all positions but the last, which alone gets logits.
        """
        if self.is_exact and (
            self.embed.weight.dtype != torch.float32
            or torch.is_autocast_enabled(ids.device.type)
            or torch.get_float32_matmul_precision() != "highest"
        ):
            raise ValueError("Exact weights are right only in float32. Keep that type, and turn autocast and TF32 off.")
        keys = torch.arange(ids.shape[1], device=ids.device)
        queries = keys[-1:] if cache else keys
        mask = padding_of(ids)[:, None, None] | (keys > queries[:, None]) & self.sizes.causal
        x = self.embed(ids[:, queries]) + self.pos_embed(queries)
        for block in self.blocks:
            x = block(x, mask, cache)
        return self.unembed(self.ln_final(x))

    def edges(self) -> list[tuple[str, str]]:
        """Every edge that could be patched: from a node's output to a later node's input, named as in `config.json`."""
        sources, edges = ["embed"], list[tuple[str, str]]()
        for layer in range(self.sizes.n_layers):
            heads = [f"blocks.{layer}.attn.head.{head}" for head in range(self.sizes.n_heads)]
            edges += itertools.product(sources, [f"{head}.{part}" for head in heads for part in "qkv"])
            edges += itertools.product(sources + heads, [mlp := f"blocks.{layer}.mlp"])
            sources += [*heads, mlp]
        return edges + [(source, "unembed") for source in sources]

    def module_inputs(self, ids: Tensor) -> dict[nn.Module, Any]:
        """The arguments that each module gets."""
        given: dict[nn.Module, Any] = {}
        with ExitStack() as hooks:
            for module in self.modules():
                hooks.enter_context(module.register_forward_pre_hook(given.__setitem__))
            self(ids)
        return given

    def node_outputs(self, ids: Tensor) -> dict[str, Tensor]:
        """What the embedding, each head and each MLP add to the residual stream, as [input, position, width]."""
        given, outputs = self.module_inputs(ids), {"embed": self.embed(ids)}
        for layer, block in enumerate(self.blocks):
            by_head = (tensor.unflatten(-1, block.attn.heads) for tensor in (*given[block.attn.o], block.attn.o.weight))
            for head, output in enumerate(torch.einsum("iphd,whd->hipw", *by_head)):
                outputs[f"blocks.{layer}.attn.head.{head}"] = output
            outputs[f"blocks.{layer}.mlp"] = block.mlp(*given[block.mlp])
        return outputs

    def patched(self, ids: Tensor, reader: str, change: Tensor) -> Tensor:
        """The logits when `change` is added to the residual stream that one reader sees. All others see their own."""
        (norm, linear, rows), streams = self.reader(reader), list[Tensor]()

        def read_again(_: nn.Module, __: Any, result: Tensor) -> None:
            result[..., rows] = linear.forward(norm.forward(streams[0] + change))[..., rows]

        with (
            norm.register_forward_pre_hook(lambda _, given: streams.extend(given)),
            linear.register_forward_hook(read_again),
        ):
            return self(ids)

    def reader(self, name: str) -> tuple[nn.Module, Any, slice]:
        """The end of an edge: its layer norm, its linear map, and its rows of that map."""
        match name.split("."):
            case ["unembed"]:
                return self.ln_final, self.unembed, slice(None)
            case ["blocks", layer, "mlp"]:
                return self.blocks[int(layer)].ln2, self.blocks[int(layer)].mlp[0], slice(None)
            case ["blocks", layer, "attn", "head", head, part]:
                block, first = self.blocks[int(layer)], int(head) * self.sizes.d_head
                return block.ln1, getattr(block.attn, part), slice(first, first + self.sizes.d_head)
        raise KeyError(name)

    def lens_config(self) -> dict[str, Any]:
        """The architecture as TransformerLens's configuration."""
        sizes = dict(vars(self.sizes))
        normalization = "LN" if sizes.pop("layer_norm") else None
        direction = "causal" if sizes.pop("causal") else "bidirectional"
        return sizes | {"act_fn": "relu", "normalization_type": normalization, "attention_dir": direction}
