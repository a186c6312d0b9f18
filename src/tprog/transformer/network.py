"""A plain transformer. Compiled programs and the trained baseline are both this module."""

import functools
import math
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NoReturn, cast

import torch
from torch import Tensor, nn

from tprog.budget import spend
from tprog.errors import TprogError
from tprog.training.switches import full_precision
from tprog.transformer.files import Architecture


def _norm(sizes: Architecture) -> nn.Module:
    return nn.LayerNorm(sizes.d_model) if sizes.layer_norm else nn.Identity()


class Attention(nn.Module):
    def __init__(self, sizes: Architecture) -> None:
        super().__init__()
        self.heads = (sizes.n_heads, sizes.d_head)
        self.q, self.k, self.v = (nn.Linear(sizes.d_model, sizes.n_heads * sizes.d_head) for _ in range(3))
        self.o = nn.Linear(sizes.n_heads * sizes.d_head, sizes.d_model)

    def forward(self, x: Tensor, mask: Tensor | None, cache: "Cache | None" = None) -> Tensor:
        pattern, values = self.attend(x, mask, cache)
        return self.o((pattern @ values).transpose(1, 2).flatten(-2))

    def attend(self, x: Tensor, mask: Tensor | None, cache: "Cache | None" = None) -> tuple[Tensor, Tensor]:
        """The attention pattern, and the values."""
        q, k, v = (part(x).unflatten(-1, self.heads).transpose(1, 2) for part in (self.q, self.k, self.v))
        if cache is not None:
            k, v = cache.extended(self, k, v)
        scores = q @ k.transpose(-2, -1) / math.sqrt(self.heads[1])  # [batch, head, query, key]
        if mask is not None:
            scores = scores.masked_fill(mask, -math.inf)
        return scores.softmax(-1), v


class Cache:
    """The keys and values of the positions so far, with which a causal model's next step costs one query."""

    def __init__(self) -> None:
        self.positions = 0
        self._held: dict[Attention, Tensor] = {}  # [2, batch, head, position, width]

    def extended(self, layer: Attention, keys: Tensor, values: Tensor) -> Tensor:
        new = torch.stack([keys, values])
        self._held[layer] = torch.cat([self._held[layer], new], 3) if layer in self._held else new
        return self._held[layer]

    def keep(self, rows: list[int]) -> None:
        self._held = {layer: held[:, rows] for layer, held in self._held.items()}


class Block(nn.Module):
    def __init__(self, sizes: Architecture) -> None:
        super().__init__()
        self.ln1, self.attn, self.ln2 = _norm(sizes), Attention(sizes), _norm(sizes)
        into, out = nn.Linear(sizes.d_model, sizes.d_mlp), nn.Linear(sizes.d_mlp, sizes.d_model)
        self.mlp = nn.Sequential(OrderedDict({"in": into, "relu": nn.ReLU(), "out": out}))

    def forward(self, x: Tensor, mask: Tensor | None, cache: Cache | None = None) -> Tensor:
        x = x + self.attn(self.ln1(x), mask, cache)
        return x + self.mlp(self.ln2(x))


class Transformer(nn.Module):
    def __init__(self, sizes: Architecture) -> None:
        super().__init__()
        self.causal = sizes.causal
        self.embed = nn.Embedding(sizes.d_vocab, sizes.d_model)
        self.pos_embed = nn.Embedding(sizes.n_ctx, sizes.d_model)
        self.blocks = nn.ModuleList(Block(sizes) for _ in range(sizes.n_layers))
        self.ln_final = _norm(sizes)
        self.unembed = nn.Linear(sizes.d_model, sizes.d_vocab_out)

    def block(self, number: int) -> Block:
        return cast(Block, self.blocks[number])

    def forward(self, ids: Tensor, padding: Tensor | None = None, cache: Cache | None = None) -> Tensor:
        """Logits [batch, position, class] for ids [batch, position]. No query sees a key where `padding` is true."""
        keys = torch.arange(ids.shape[1] + (cache.positions if cache else 0), device=ids.device)
        positions = keys[-ids.shape[1] :]
        # True where a query may not see a key; it broadcasts to [batch, head, query, key].
        mask = None if padding is None else padding[:, None, None, :]
        if self.causal:
            later = keys > positions[:, None]
            mask = later if mask is None else mask | later
        x = self.embed(ids) + self.pos_embed(positions)
        for block in self.blocks:
            spend()
            x = block(x, mask, cache)
        if cache is not None:
            cache.positions = len(keys)
        return self.unembed(self.ln_final(x))


def exactly(forward: Callable[..., Any]) -> Any:
    """The forward pass for exact weights, which rely on float32's own rounding."""

    @functools.wraps(forward)
    def exact_forward(model: nn.Module, *arguments: Any, **options: Any) -> Any:
        if others := {parameter.dtype for parameter in model.parameters()} - {torch.float32}:
            raise TprogError(f"Exact weights are right only in float32, and these are {others.pop()}. Load them again.")
        with full_precision():
            return forward(model, *arguments, **options)

    return exact_forward


class ExactTransformer(Transformer):
    forward = exactly(Transformer.forward)


def refuse_processing(*_: Any, **__: Any) -> NoReturn:
    raise TprogError("Centring or folding would spoil exact weights. Leave them as they are (`no_processing=True`).")


def lens_settings(sizes: Architecture) -> dict[str, Any]:
    """The architecture as TransformerLens's configuration."""
    settings = dict(vars(sizes))
    causal, layer_norm = settings.pop("causal"), settings.pop("layer_norm")
    return settings | {
        "act_fn": "relu",
        "normalization_type": "LN" if layer_norm else None,
        "attention_dir": "causal" if causal else "bidirectional",
    }
