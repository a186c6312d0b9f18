"""A transformer's weights in the `HookedTransformer` of TransformerLens 2 and 3."""

from typing import Any

import transformer_lens

from tprog.transformer.lens_inputs import TakesText
from tprog.transformer.network import Transformer

_EMBEDDINGS = {"embed": "W_E", "pos_embed": "W_pos"}


class HookedTransformer(TakesText, transformer_lens.HookedTransformer):  # type: ignore[misc, name-defined]
    """The type of a converted model."""


def converted(network: Transformer) -> Any:
    model = HookedTransformer(network.lens_config() | {"device": "cpu"})
    heads, renamed = network.block(0).attn.heads, {}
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
