"""A transformer's weights in the `HookedTransformer` of TransformerLens 2 and 3."""

from typing import Any

import transformer_lens
from torch import Tensor

from tprog.transformer.files import Architecture
from tprog.transformer.network import exactly, lens_settings, refuse_processing

_EMBEDDINGS = {"embed": "W_E", "pos_embed": "W_pos"}

_HookedTransformer: Any = transformer_lens.HookedTransformer


class ExactHookedTransformer(_HookedTransformer):  # type: ignore[misc]
    forward, process_weights_ = exactly(_HookedTransformer.forward), refuse_processing


def converted(sizes: Architecture, weights: dict[str, Tensor], is_exact: bool) -> Any:
    model = (ExactHookedTransformer if is_exact else _HookedTransformer)(lens_settings(sizes) | {"device": "cpu"})
    heads, renamed = (sizes.n_heads, sizes.d_head), {}
    for name, tensor in weights.items():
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
    return model.eval()
