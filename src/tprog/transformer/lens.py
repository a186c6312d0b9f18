"""A transformer's weights in TransformerLens 4.5, with its hooks on each head's inputs and result."""

from typing import Any

import torch
from transformer_lens.model_bridge import TransformerBridge
from transformer_lens.model_bridge.generalized_components import AttentionBridge, PositionEmbeddingsAttentionBridge

from tprog.transformer.lens_inputs import TakesText
from tprog.transformer.network import Transformer


class Bridge(TakesText, TransformerBridge):  # type: ignore[misc]
    """The type of a converted model."""


def converted(network: Transformer) -> Any:
    bridge = TransformerBridge.boot_native(network.lens_config(), device="cpu")
    bridge.load_state_dict(network.state_dict())
    bridge.__class__ = Bridge
    for block in bridge.blocks:
        block.attn.__class__ = _AttentionByHead
    return bridge


class _AttentionByHead(PositionEmbeddingsAttentionBridge):
    """TransformerLens allows `use_attn_result` and `use_split_qkv_input` for this base class, not its native one."""

    supports_attn_result = True

    def forward(self, *arguments: Any, **options: Any) -> Any:
        config: Any = self.config
        if not (config.use_attn_result or config.use_split_qkv_input):
            return AttentionBridge.forward(self, *arguments, **options)
        native: Any = self.original_component
        stream, heads = self.hook_in(arguments[0]), config.n_heads
        parts = (self.q, self.hook_q_input), (self.k, self.hook_k_input), (self.v, self.hook_v_input)
        if config.use_split_qkv_input:
            forks = (
                (linear, self._fork_and_norm_per_head(self._fork_source(stream), hook, heads)) for linear, hook in parts
            )
            q, k, v = (self._project_per_head_qkv(linear, fork, heads, config.d_head) for linear, fork in forks)
        else:
            q, k, v = (linear(stream).reshape(*stream.shape[:2], heads, -1) for linear, _ in parts)
        scores = torch.einsum("bqhd,bkhd->bhqk", q, k) / native.scale
        hidden = native.causal_mask[: len(stream[0]), : len(stream[0])] & native.causal
        if (mask := options.get("attention_mask")) is not None:
            hidden = native._combine_attention_mask(hidden, mask, batch=len(stream))
        pattern = self.hook_pattern(self.hook_attn_scores(scores.masked_fill(hidden, -torch.inf)).softmax(-1))
        z = torch.einsum("bhqk,bkhd->bqhd", pattern, v)
        if not config.use_attn_result:
            return self.hook_out(self.o(z.flatten(2))), pattern
        z = self.o.hook_in(z.flatten(2)).reshape(z.shape)
        return self.hook_out(self._compute_per_head_result(z, heads, config.d_head)), pattern
