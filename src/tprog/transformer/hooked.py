"""A transformer's weights in the `HookedTransformer` of TransformerLens 2 and 3."""

import math
from contextlib import ExitStack
from typing import Any

import transformer_lens
from torch import Tensor

from tprog.transformer.lens_inputs import TakesText
from tprog.transformer.network import Transformer

_EMBEDDINGS = {"embed": "W_E", "pos_embed": "W_pos"}


class _Masked(transformer_lens.HookedTransformer):  # type: ignore[misc]
    """These versions apply an attention mask only to causal attention, so hooks apply it."""

    def forward(self, *arguments: Any, **options: Any) -> Any:
        def masked(_: object, scores: tuple[Tensor]) -> Tensor:
            return scores[0].masked_fill(mask[:, None, None] == 0, -math.inf)

        with ExitStack() as hooks:
            mask: Any = options.get("attention_mask")
            for block in () if mask is None else self.blocks:
                hooks.enter_context(block.attn.hook_attn_scores.register_forward_pre_hook(masked))
            return super().forward(*arguments, **options)


class HookedTransformer(TakesText, _Masked):
    """The type of a converted model."""


def converted(network: Transformer) -> Any:
    model = HookedTransformer(network.lens_config() | {"device": "cpu"})
    heads, renamed = network.blocks[0].attn.heads, {}
    for name, tensor in network.state_dict().items():
        module, _, kind = name.rpartition(".")
        owner, _, part = module.rpartition(".")
        letter = "b" if kind == "bias" else "W"
        if part in ("q", "k", "v"):
            by_head = tensor.unflatten(0, heads)
            renamed[f"{owner}.{letter}_{part.upper()}"] = by_head if kind == "bias" else by_head.mT
        elif part == "o":
            renamed[f"{owner}.{letter}_O"] = tensor if kind == "bias" else tensor.T.unflatten(0, heads)
        elif part in ("in", "out"):
            renamed[f"{owner}.{letter}_{part}"] = tensor.t()
        elif part == "unembed":
            renamed[f"unembed.{letter}_U"] = tensor.t()
        else:  # an embedding or a layer norm
            renamed[f"{module}.{_EMBEDDINGS.get(module, letter.lower())}"] = tensor
    model.load_state_dict(dict(model.named_buffers()) | renamed)
    return model
