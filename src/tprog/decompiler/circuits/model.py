"""`LanguageModel`: a causal Hugging Face model whose heads can be watched and patched.

A *component* is a head or an MLP. They are numbered through all layers, the heads first.
"""

import contextlib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tprog.budget import bounded, spend
from tprog.decompiler.networks.network import Words, blaming_the_model, in_batches
from tprog.errors import TprogError
from tprog.hugging_face import token_text

Ids = tuple[int, ...]
"""A prompt's tokens, without the start token."""

MAX_TOKENS = 256  # gradients through a longer prompt take gigabytes

_MIXES_HEADS = re.compile(r"(attn|attention)\.(c_proj|o_proj|out_proj|dense)$")
_MLP = re.compile(r"\d\.(mlp|ffn|feed_forward|fc2)$")
_TOKENS_A_BATCH, _TOKENS_WITH_GRADIENTS = 2048, 768
_LIKELIEST = 5


@dataclass(frozen=True, eq=False)
class Reply:
    """What the model does on a prompt. Arrays are [head, query]."""

    ids: Ids
    likeliest: list[int]  # next tokens, the top one first
    distances: NDArray[Any]  # back to the key that gets most attention. The first position, where heads rest, is none
    weights: NDArray[Any]  # the attention to that key


class Pair(NamedTuple):
    """A prompt to run, one of its length to patch from, and the next tokens that are to be compared."""

    base: Ids
    source: Ids
    answer: Ids
    wrong: Ids  # if there are none, all other tokens
    positions: NDArray[Any] | None = None  # at which to patch, or None for all


class LanguageModel:
    def __init__(self, module: Any, tokenizer: Any, device: str) -> None:
        self.module, self.tokenizer, self.device = module.to(device), tokenizer, device
        self.start = () if tokenizer.bos_token_id is None else (tokenizer.bos_token_id,)
        self.texts = [token_text(tokenizer.backend_tokenizer, number) for number in range(len(tokenizer))]
        self._ids = {text: number for number, text in reversed(list(enumerate(self.texts)))}
        parts, config = list(module.named_modules()), module.config.get_text_config()
        self._mixers, self._mlps = (
            [part for name, part in parts if kind.search(name)] for kind in (_MIXES_HEADS, _MLP)
        )
        self.layers, self.heads = config.num_hidden_layers, getattr(config, "num_attention_heads", 0)
        if not module.can_generate() or not len(self._mixers) == len(self._mlps) == self.layers:
            raise TprogError(
                f"Prompts as text need a causal language model with attention and an MLP in every layer, and a "
                f'{type(module).__name__} is none. Give its inputs as ids: {{"input": [2, 0, 1]}}.'
            )
        self.longest = min(MAX_TOKENS, getattr(config, "max_position_embeddings", 1 << 20) - len(self.start))
        self.all_heads = range(self.layers * self.heads)
        self._components = np.c_[
            np.reshape(self.all_heads, (self.layers, -1)), len(self.all_heads) + np.arange(self.layers)
        ]
        unembedding = module.get_output_embeddings()
        unembedding.register_forward_pre_hook(lambda _, given: given[0][:, -1:].contiguous())
        key = torch.randn(1 << 16, 2, generator=torch.Generator().manual_seed(0)).to(device)
        for name, part in parts:
            is_linear = type(part).__name__.endswith(("Linear", "Conv1D")) and not re.search(r"\.mlp\.", name)
            if (is_linear and part is not unembedding) or name.endswith(".mlp"):
                part.forward = partial(_on_distinct_rows, part.forward, key)

    def words(self, ids: Sequence[int]) -> Words:
        return tuple(self.texts[number] for number in ids)

    def ids(self, words: Iterable[str]) -> Ids:
        """Of those that are tokens."""
        return tuple(self._ids[word] for word in words if word in self._ids)

    def name(self, component: int) -> str:
        """Such as `9.6` or `MLP 0`, counted from 0."""
        mlp = component - len(self.all_heads)
        return f"MLP {mlp}" if mlp >= 0 else "{}.{}".format(*divmod(component, self.heads))

    def embeddings(self) -> NDArray[Any]:
        """[token, width]"""
        return self.module.get_input_embeddings().weight[: len(self.texts)].cpu().numpy()

    def attention(self, rows: Sequence[Ids]) -> tuple[Tensor, Tensor]:
        """For rows of one length: the next token's logits, and the attention as [row, head, query, key]."""
        with torch.no_grad():
            result = self._run(rows, output_attentions=True)
        return result.logits[:, -1, : len(self.texts)], torch.cat(result.attentions, 1)

    def ask(self, rows: Sequence[Ids]) -> list[Reply]:
        replies: dict[Ids, Reply] = {}
        for batch in in_batches(sorted(set(rows)), len, lambda length: _TOKENS_A_BATCH // (length + 1)):
            logits, patterns = self.attention(batch)
            patterns[..., 0] = 0
            weights, keys = (part.cpu().numpy() for part in patterns[:, :, len(self.start) :].max(-1))
            distances = (np.arange(len(self.start), patterns.shape[-1]) - keys).astype(np.int16)
            likeliest = logits.topk(min(_LIKELIEST, len(self.texts))).indices.tolist()
            replies |= {parts[0]: Reply(*parts) for parts in zip(batch, likeliest, distances, weights)}
        return [replies[row] for row in rows]

    def patch(self, pairs: Sequence[Pair], gates: Tensor) -> tuple[Tensor, Tensor]:
        """The logit difference and the top token of each base, as [pair, 1 + gate], after those of its source.

        `gates` is [gate, layer, head], with the MLP as one more head: 1 where a component runs as it is, and 0 where
        its output is the source's. If they require a gradient, they get that of the sum of the bases' differences.
        """
        differences = torch.zeros(len(pairs), 1 + len(gates))
        tops = differences.long()
        room = (_TOKENS_WITH_GRADIENTS if gates.requires_grad else _TOKENS_A_BATCH) // max(len(p.base) for p in pairs)
        order = sorted(range(len(pairs)), key=lambda index: pairs[index].base)
        for some in torch.arange(len(gates)).split(step := max(1, min(len(gates), room - 1))):
            for batch in in_batches(order, lambda index: len(pairs[index].base), lambda _: room // (1 + step)):
                logits = self._patched([pairs[index] for index in batch], gates[some].to(self.device))
                found = torch.stack([_difference(rows, pairs[index]) for rows, index in zip(logits, batch)])
                if gates.requires_grad:
                    bounded(found[:, 1:].sum().backward)
                cells = torch.tensor(batch)[:, None], nn.functional.pad(some + 1, (1, 0))
                differences[cells], tops[cells] = found.detach().cpu(), logits.argmax(-1).cpu()
        return differences, tops

    def _patched(self, pairs: Sequence[Pair], gates: Tensor) -> Tensor:
        """The logits as [pair, 1 + gate, token]. Each source runs in the row before those of its base."""
        is_patched = torch.zeros(len(pairs), len(self.start) + len(pairs[0].base), dtype=torch.bool, device=self.device)
        for row, pair in zip(is_patched[:, len(self.start) :], pairs):
            row[slice(None) if pair.positions is None else pair.positions] = True

        def mixed(written: Tensor, gate: Tensor) -> Tensor:
            rows = written.reshape(len(pairs), 1 + len(gate), is_patched.shape[1], gate.shape[1], -1)
            kept = torch.where(is_patched[:, None, :, None], gate[None, :, None], 1)[..., None]
            source = rows[:, :1].detach()
            return torch.cat([source, source.lerp(rows[:, 1:], kept)], 1).reshape(written.shape)

        def after_mlp(gate: Tensor, _: nn.Module, given: tuple[Tensor, ...], result: Tensor) -> Tensor:
            stream = sum(given[1:])  # some MLPs are given the stream too, and add to it
            return result if gate.min() == 1 and not gate.requires_grad else stream + mixed(result - stream, gate)

        with contextlib.ExitStack() as hooks:
            for mixer, mlp, gate in zip(self._mixers, self._mlps, gates.unbind(1)):
                hooks.enter_context(mixer.register_forward_pre_hook(lambda _, x, g=gate: mixed(x[0], g[:, :-1])))
                hooks.enter_context(mlp.register_forward_hook(partial(after_mlp, gate[:, -1:])))
            logits = self._run([row for pair in pairs for row in (pair.source, *[pair.base] * len(gates))]).logits
        return logits[:, -1, : len(self.texts)].unflatten(0, (len(pairs), -1))

    def gates(self, patched: Iterable[Iterable[int]]) -> Tensor:
        """For each list of components, the gates with which those alone are patched."""
        return torch.tensor(np.array([~np.isin(self._components, list(some)) for some in patched])).float()

    def gradients(self, pairs: Sequence[Pair], shares: Sequence[float]) -> NDArray[Any]:
        """Attribution patching, as [share, component]: the summed logit difference's slope in each component's gate.

        It is taken where every head gives that share of its own output, and the rest of the source's.
        """
        gates = self.gates([self.all_heads]).lerp(torch.ones(()), torch.tensor(shares)[:, None, None]).requires_grad_()
        self.patch(pairs, gates)
        assert gates.grad is not None
        return gates.grad.flatten(1).numpy()[:, self._components.argsort(axis=None)]

    def _run(self, rows: Sequence[Ids], **options: bool) -> Any:
        spend()
        ids = torch.tensor([(*self.start, *row) for row in rows], device=self.device)
        with blaming_the_model(f"a prompt of {len(rows[0])} tokens"):
            return bounded(partial(self.module, ids, **options))


def _on_distinct_rows(forward: Callable[..., Tensor], key: Tensor, given: Tensor, *more: Any, **options: Any) -> Tensor:
    """A part that treats each position alone, run once for each distinct vector.

    So a prefix that prompts share is paid for once, and a patched prompt pays only for what its patch changes.
    """
    if more or options:
        return forward(given, *more, **options)
    rows = given.flatten(0, -2)
    distinct, numbers = (rows.detach() @ key[: rows.shape[1]]).view(torch.int64)[:, 0].unique(return_inverse=True)
    chosen = torch.empty_like(distinct).scatter_(0, numbers, torch.arange(len(rows), device=rows.device))
    return forward(rows[chosen][None])[0].index_select(0, numbers).unflatten(0, given.shape[:-1])


def _difference(logits: Tensor, pair: Pair) -> Tensor:
    answer = torch.tensor(pair.answer, device=logits.device)
    wrong = logits[:, list(pair.wrong)] if pair.wrong else logits.index_fill(1, answer, -torch.inf)
    return logits[:, answer].logsumexp(1) - wrong.logsumexp(1)
