"""Each of a network's heads, beside the program's selector whose keys it attends to most."""

import contextlib
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tprog.budget import spend
from tprog.decompiler.mechanism.interchanges import Inputs
from tprog.decompiler.networks.network import Case, Network, call_model
from tprog.program import BLANK, END, START, Head, Program, Value
from tprog.transformer.network import Attention

_COMPARED, _SHOWN_POSITIONS, _MOST_HEADS = 200, 13, 48
_SECONDS_A_PAIR = 5e-9
_MARKS: dict[Value | None, str] = {START: "<s>", END: "</s>", BLANK: "<pad>"}


def compare_heads(program: Program, network: Network, cases: Sequence[Case]) -> dict[str, Any] | None:
    """None without attention.

    `overlap` is the attention that a head and a selector share, on average over queries, and `chance` is what a head
    that attends evenly would share. A head's selector is the one with which it is farthest above chance.
    """
    inputs = Inputs(program, network, cases[:_COMPARED])
    selected = {step.name: _selected(step, inputs) for step in program.operations if isinstance(step, Head)}
    shared = dict.fromkeys(selected, torch.zeros(()))  # [head], with one more that attends evenly
    for group in sorted(inputs.batches, key=lambda group: -abs(inputs.ids_of(group).shape[1] - _SHOWN_POSITIONS)):
        if (layers := _patterns(network, ids := inputs.ids_of(group))) is None:
            return None
        seen = torch.ones_like(layers[0, :, :1]).tril(0 if network.layout.causal else ids.shape[1])
        patterns, (per_layer, size) = torch.cat([*layers, seen / seen.sum(-1, True)], 1), layers.shape[2:4]
        for name, keys in selected.items():
            shared[name] = shared[name] + _overlap(patterns, keys[group, :size, :size]) / keys.any(-1).sum().clamp(1)
    row, shown = np.argmax([len(set(some)) for some in ids.tolist()]), slice(min(size, 2 * _SHOWN_POSITIONS))

    def described(number: int) -> dict[str, Any]:
        name = max(shared, key=lambda name: shared[name][number] - shared[name][-1], default=None)
        overlap, chance = (round(float(shared[name][at] if name else 0), 3) for at in (number, -1))
        place = dict(zip(("layer", "head"), divmod(number, per_layer)))
        percent = _listed(100 * patterns[row, number, shown, shown])
        return place | {"selector": name, "overlap": overlap, "chance": chance, "percent": percent}

    heads = list(map(described, range(patterns.shape[1] - 1)))
    kept = sorted(heads, key=lambda head: head["chance"] - head["overlap"])[:_MOST_HEADS]
    return {
        "tokens": [str(_MARKS.get(token := network.tokens[n], token)) for n in ids[row, shown].tolist()],
        "selectors": {name: _listed(keys[group[row], shown, shown] > 0) for name, keys in selected.items()},
        "heads": list(filter(kept.__contains__, heads)),
        "of": len(heads),
    }


def _listed(matrix: Tensor) -> list[str]:
    return [" ".join(map(str, row)) for row in matrix.float().round().int().tolist()]


def _selected(head: Head, inputs: Inputs) -> Tensor:
    """[input, query, key], by the network's positions: equal shares for the keys read, where the answer uses them."""
    shift, size = inputs.network.shift, inputs.ids.shape[1]
    keys = torch.from_numpy(inputs.keys(head))[:, shift:, shift:][:, :size, :size].float()
    keys = torch.nn.functional.pad(keys, (0, size - keys.shape[-1]) * 2)
    return keys / keys.sum(-1, keepdim=True).clamp(min=1)


def _overlap(patterns: Tensor, keys: Tensor) -> Tensor:
    """[head]. A head that counts rests on the first position, so that is left out unless it is selected."""
    spend(_SECONDS_A_PAIR * patterns.numel())
    attended = patterns.clone()
    attended[..., 0] *= keys[:, None, :, 0] > 0
    attended /= attended.sum(-1, keepdim=True).clamp(min=0.05)
    return torch.minimum(attended, keys[:, None]).sum((0, 2, 3))


@torch.no_grad()
def _patterns(network: Network, ids: Tensor) -> Tensor | None:
    """[layer, input, head, query, key], from tprog's or PyTorch's layers, TransformerLens or Hugging Face."""
    module: Any = network.module
    patterns = []

    def record(layer: Any, given: tuple[Any, ...], options: dict[str, Any]) -> None:
        if isinstance(layer, Attention):
            patterns.append(layer.attend(*given)[0])
        else:
            patterns.append(layer.forward(*given, **options | {"need_weights": True, "average_attn_weights": False})[1])

    with contextlib.ExitStack() as hooks, contextlib.suppress(TypeError, AttributeError, RuntimeError):
        if layers := [part for part in module.modules() if isinstance(part, Attention | torch.nn.MultiheadAttention)]:
            for layer in layers:
                hooks.enter_context(layer.register_forward_pre_hook(record, with_kwargs=True))
            call_model(module, ids)
        elif hasattr(module, "run_with_cache"):
            cache = call_model(module, ids, module.run_with_cache)[1]
            patterns = [cache[f"blocks.{n}.attn.hook_pattern"] for n in range(module.cfg.n_layers)]
        else:
            patterns = call_model(module, ids, partial(module, output_attentions=True)).attentions
        if all(pattern.shape[-2:] == (ids.shape[1],) * 2 for pattern in patterns):
            return torch.stack(patterns).float()
    return None
