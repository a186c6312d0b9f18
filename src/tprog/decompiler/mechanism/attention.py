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
from tprog.program import BLANK, END, START, Head, Operation, Program, Value
from tprog.program.columns import Mask
from tprog.program.interpreter import Batch, Columns, closest_keys, matching_keys
from tprog.program.operations import reads_one_key
from tprog.transformer.network import Attention

_COMPARED, _SHOWN_POSITIONS, _MOST_HEADS = 200, 13, 48
_SECONDS_A_PAIR = 5e-9
_MARKS: dict[Value | None, str] = {START: "<s>", END: "</s>", BLANK: "<pad>"}


def compare_heads(program: Program, network: Network, cases: Sequence[Case]) -> dict[str, Any] | None:
    """None without attention.

    `overlap` is the attention that a head and a selector share, on average over queries, and `chance` is what a head
    that attends evenly would share. A head's selector is the one with which it is farthest above chance.
    """
    cases = cases[:_COMPARED]
    inputs, heads = Inputs(program, network, cases), [op for op in program.operations if isinstance(op, Head)]
    selected = [_selected(head, inputs) for head in heads]
    shared, even, rows, shown = torch.zeros(()), torch.zeros(()), torch.zeros(()), None
    for group in sorted(inputs.batches, key=lambda group: -abs(inputs.ids_of(group).shape[1] - _SHOWN_POSITIONS)):
        if (patterns := _patterns(network, inputs.ids_of(group))) is None:
            return None
        size, varied = patterns.shape[-1], int(np.argmax([len(set(cases[n].tokens)) for n in group.tolist()]))
        shown = patterns[:, varied], int(group[varied])
        if heads:
            wanted = torch.stack([keys[group, :size, :size] for keys in selected])
            shared = shared + torch.stack([_overlap(patterns, keys) for keys in wanted], -1)
            seen = torch.ones(size, size).tril(0 if network.layout.causal else size)
            flat = (seen / seen.sum(-1, keepdim=True)).expand(1, len(group), 1, -1, -1)
            even = even + torch.stack([_overlap(flat, keys)[0, 0] for keys in wanted])
            rows = rows + (wanted.sum(-1) > 0).sum((1, 2))
    assert shown is not None
    patterns, index = shown
    size = min(patterns.shape[-1], 2 * _SHOWN_POSITIONS)
    overlaps, chances = shared / rows.clamp(min=1), even / rows.clamp(min=1)
    excess, closest = (overlaps - chances).max(-1) if heads else (torch.zeros(patterns.shape[:2]), None)

    def resemblance(layer: int, head: int) -> dict[str, Any]:
        if closest is None:
            return {"selector": None, "overlap": 0.0, "chance": 0.0}
        best = closest[layer, head]
        shares = {"overlap": overlaps[layer, head, best], "chance": chances[best]}
        return {"selector": heads[best].name} | {key: round(float(share), 3) for key, share in shares.items()}

    kept = excess.flatten().argsort(descending=True, stable=True)[:_MOST_HEADS].sort().values.tolist()
    return {
        "tokens": [str(_MARKS.get(token := network.tokens[n], token)) for n in inputs.ids[index, :size].tolist()],
        "selectors": {head.name: _listed(keys[index, :size, :size] > 0) for head, keys in zip(heads, selected)},
        "heads": [
            {
                "layer": layer,
                "head": head,
                **resemblance(layer, head),
                "percent": _listed(100 * patterns[layer, head, :size, :size]),
            }
            for layer, head in (divmod(number, patterns.shape[1]) for number in kept)
        ],
        "of": excess.numel(),
    }


def _listed(matrix: Tensor) -> list[str]:
    return [" ".join(map(str, row)) for row in matrix.float().round().int().tolist()]


def keys_read(head: Head, columns: Columns, batch: Batch) -> Mask:
    """[input, query, key]: all that match, or for a head that copies, the closest of them."""
    matches = matching_keys(head, columns, batch)
    return matches & (closest_keys(matches)[..., None] == range(batch.shape[1])) if reads_one_key(head) else matches


def read_elsewhere(operations: Sequence[Operation]) -> set[str]:
    """The variables whose value at one position can reach another position."""
    names = set[str]()
    for step in reversed(operations):
        names.update(read.variable for read in step.reads if read.where != "same position" or step.name in names)
    return names


def _selected(head: Head, inputs: Inputs) -> Tensor:
    """[input, query, key], by the network's positions: equal shares for the keys read, where the answer uses them."""
    used = inputs.exists if head.name in read_elsewhere(inputs.program.operations) else inputs.scored
    matches = torch.from_numpy(keys_read(head, inputs.columns, inputs.batch) & used[..., None])
    shift, size = inputs.network.shift, inputs.ids.shape[1]
    keys = matches[:, shift:, shift:][:, :size, :size].float()
    keys = torch.nn.functional.pad(keys, (0, size - keys.shape[-1]) * 2)
    return keys / keys.sum(-1, keepdim=True).clamp(min=1)


def _overlap(patterns: Tensor, keys: Tensor) -> Tensor:
    """[layer, head]. A head that counts rests on the first position, so that is left out unless it is selected."""
    spend(_SECONDS_A_PAIR * patterns.numel())
    attended = patterns.clone()
    attended[..., 0] *= keys[:, None, :, 0] > 0
    attended /= attended.sum(-1, keepdim=True).clamp(min=0.05)
    return torch.minimum(attended, keys[:, None]).sum((1, 3, 4))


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
