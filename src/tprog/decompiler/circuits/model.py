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
from torch import Tensor, nn

from tprog.budget import bounded, spend
from tprog.data.encoding import Array as Array
from tprog.decompiler.networks.network import SET_SEPARATOR, Case, Words, blaming_the_model, in_batches
from tprog.errors import TprogError
from tprog.hugging_face import token_text

Ids = tuple[int, ...]
"""A prompt's tokens, without the start token."""

MAX_TOKENS = 256  # gradients through a longer prompt take gigabytes

_MIXES_HEADS = re.compile(r"(attn|attention)\.(c_proj|o_proj|out_proj|dense)$")
_MLP = re.compile(r"\d\.(mlp|ffn|feed_forward|fc2)$")
_TOKENS_A_BATCH, _TOKENS_WITH_GRADIENTS = 2048, 768
_LIKELIEST = 8


class Prompt(NamedTuple):
    """Tokens to run, as many others to patch from, and the next tokens that are to be compared."""

    ids: Ids
    corrupt: Ids = ()
    answer: Ids = ()  # tokens that count as one answer; none if it is whatever the model says
    wrong: Ids = ()  # if there are none, all other tokens
    place: str = ""  # in the user's file
    positions: Array | slice = np.s_[:]  # at which to patch


@dataclass(frozen=True, eq=False, kw_only=True)
class Reply(Case):
    """What the model does on a prompt. Its `answer` is the top token, or all that are expected if that is one of them.

    Arrays are [query, head], by a program's positions.
    """

    prompt: Prompt
    top: str
    top_id: int
    likeliest: dict[int, float]  # next tokens, with their probabilities
    keys: Array  # that get most attention. The model's first position, where heads rest, is none
    weights: Array  # the attention to those

    @property
    def label(self) -> str:
        return self.answer[0]

    @property
    def is_expected(self) -> bool:
        return self.top_id in self.prompt.answer

    def agrees(self, output: str | None) -> bool:
        """A set must hold the model's token, and no unexpected one."""
        tokens = members(output)
        return self.top in tokens and (not self.is_expected or set(tokens) <= set(members(self.label)))


def members(*answers: str | None) -> list[str]:
    """The tokens of a program's answers. One that begins or ends with the separator is a single token."""
    split = ((answer, answer.split(SET_SEPARATOR)) for answer in answers if answer is not None)
    return list(dict.fromkeys(token for answer, tokens in split for token in (tokens if all(tokens) else [answer])))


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
        unembedding = module.get_output_embeddings()
        unembedding.register_forward_pre_hook(lambda _, given: given[0][:, -1:].contiguous())
        key = torch.randn(1 << 16, 2, generator=torch.Generator().manual_seed(0)).to(device)
        for name, part in parts:
            is_linear = type(part).__name__.endswith(("Linear", "Conv1D")) and not re.search(r"\.mlp\.", name)
            if (is_linear and part is not unembedding) or name.endswith(".mlp"):
                part.forward = partial(_on_distinct_rows, part.forward, key)

    def words(self, ids: Iterable[int]) -> Words:
        return tuple(self.texts[number] for number in ids)

    def ids(self, words: Iterable[str]) -> Ids:
        """Of those that are tokens."""
        return tuple(self._ids[word] for word in words if word in self._ids)

    def name(self, component: int) -> str:
        """Such as `9.6` or `MLP 0`, counted from 0."""
        mlp = component - len(self.all_heads)
        return f"MLP {mlp}" if mlp >= 0 else "{}.{}".format(*divmod(component, self.heads))

    def embeddings(self) -> Array:
        """[token, width]"""
        return self.module.get_input_embeddings().weight[: len(self.texts)].cpu().numpy()

    def attention(self, rows: Sequence[Ids]) -> tuple[Tensor, Tensor]:
        """For rows of one length: the next token's logits, and the attention as [row, query, head, key].

        Positions are a program's, in which the prompt begins at 1.
        """
        with torch.no_grad():
            result, shift = self._run(rows, output_attentions=True), 1 - len(self.start)
        patterns = nn.functional.pad(torch.cat(result.attentions, 1), (shift, 0, shift, 0))
        return result.logits[:, -1, : len(self.texts)], patterns.transpose(1, 2).cpu()

    @torch.no_grad()
    def expectations(self, ids: Ids) -> Array:
        """[position, token]: how likely it finds each token in the place of each of these. The first may have none."""
        stream = self._run([ids], output_hidden_states=True).hidden_states[-1][0, :-1]
        expected = self.module.get_output_embeddings().forward(stream)[:, : len(self.texts)].softmax(-1)
        return nn.functional.pad(expected, (0, 0, 1 - len(self.start), 0)).cpu().numpy()

    def ask(self, prompts: Sequence[Prompt]) -> list[Reply]:
        replies: dict[Ids, Reply] = {}
        ordered = sorted(prompts, key=lambda prompt: prompt.ids)
        for batch in in_batches(ordered, lambda prompt: len(prompt.ids), lambda size: _TOKENS_A_BATCH // (size + 1)):
            logits, patterns = self.attention([prompt.ids for prompt in batch])
            patterns[..., 1 - len(self.start)] = 0
            likeliest = logits.softmax(-1).topk(min(_LIKELIEST, len(self.texts)))
            for prompt, chances, tops, weights, keys in zip(batch, *map(Tensor.tolist, likeliest), *patterns.max(-1)):
                label = SET_SEPARATOR.join(self.words(prompt.answer if tops[0] in prompt.answer else tops[:1]))
                replies[prompt.ids] = Reply(
                    self.words(prompt.ids), answer=(label,), prompt=prompt, top=self.texts[tops[0]], top_id=tops[0],
                    likeliest=dict(zip(tops, chances)), keys=keys.short().numpy(), weights=weights.numpy(),
                )  # fmt: skip
        return [replies[prompt.ids] for prompt in prompts]

    def patch(self, pairs: Sequence[Prompt], gates: Tensor) -> tuple[Tensor, Tensor]:
        """The logit difference and the top token of each prompt, as [pair, 1 + gate], after its corrupt prompt's.

        `gates` is [gate, component]: 1 where it runs as it is, and 0 where its output is from the corrupt prompt.
        If they require a gradient, they get that of the sum of the differences.
        """
        differences = torch.zeros(len(pairs), 1 + len(gates))
        tops = differences.long()
        room = (_TOKENS_WITH_GRADIENTS if gates.requires_grad else _TOKENS_A_BATCH) // max(len(p.ids) for p in pairs)
        order = sorted(range(len(pairs)), key=lambda index: pairs[index].ids)
        for some in torch.arange(len(gates)).split(step := max(1, min(len(gates), room - 1))):
            for batch in in_batches(order, lambda index: len(pairs[index].ids), lambda _: room // (1 + step)):
                logits = self._patched([pairs[index] for index in batch], gates[some].to(self.device))
                found = torch.stack([_difference(rows, pairs[index]) for rows, index in zip(logits, batch)])
                if gates.requires_grad:
                    bounded(found[:, 1:].sum().backward)
                cells = torch.tensor(batch)[:, None], nn.functional.pad(some + 1, (1, 0))
                differences[cells], tops[cells] = found.detach().cpu(), logits.argmax(-1).cpu()
        return differences, tops

    def _patched(self, pairs: Sequence[Prompt], gates: Tensor) -> Tensor:
        """The logits as [pair, 1 + gate, token]. Each corrupt prompt runs in the row before those that it patches."""
        is_patched = torch.zeros(len(pairs), len(self.start) + len(pairs[0].ids), dtype=torch.bool, device=self.device)
        for row, pair in zip(is_patched[:, len(self.start) :], pairs):
            row[pair.positions] = True

        def mixed(written: Tensor, gate: Tensor) -> Tensor:
            rows = written.reshape(len(pairs), 1 + len(gate), is_patched.shape[1], gate.shape[1], -1)
            kept = torch.where(is_patched[:, None, :, None], gate[None, :, None], 1)[..., None]
            source = rows[:, :1].detach()
            return torch.cat([source, source.lerp(rows[:, 1:], kept)], 1).reshape(written.shape)

        def after_mlp(gate: Tensor, _: nn.Module, given: tuple[Tensor, ...], result: Tensor) -> Tensor:
            stream = sum(given[1:])  # some MLPs are given the stream too, and add to it
            return result if gate.min() == 1 and not gate.requires_grad else stream + mixed(result - stream, gate)

        with contextlib.ExitStack() as hooks:
            by_layer = gates.split([self.heads] * self.layers + [1] * self.layers, 1)
            for mixer, mlp, heads, gate in zip(self._mixers, self._mlps, by_layer, by_layer[self.layers :]):
                hooks.enter_context(mixer.register_forward_pre_hook(lambda _, x, heads=heads: mixed(x[0], heads)))
                hooks.enter_context(mlp.register_forward_hook(partial(after_mlp, gate)))
            logits = self._run([row for pair in pairs for row in (pair.corrupt, *[pair.ids] * len(gates))]).logits
        return logits[:, -1, : len(self.texts)].unflatten(0, (len(pairs), -1))

    def gates(self, patched: Iterable[Iterable[int]]) -> Tensor:
        """For each list of components, the gates with which those alone are patched."""
        components = range(len(self.all_heads) + self.layers)
        return torch.tensor([[float(part not in some) for part in components] for some in map(set, patched)])

    def gradients(self, pairs: Sequence[Prompt], patched: Iterable[int], share: float) -> tuple[Array, Array]:
        """Attribution patching: the mean logit differences as in `patch`, and the slope in each component's gate.

        Both are taken where the `patched` components give that share of their own output.
        """
        gates = self.gates([patched]).clamp(min=share).requires_grad_()
        differences = self.patch(pairs, gates)[0].mean(0).numpy()
        assert gates.grad is not None
        return differences, gates.grad[0].numpy() / len(pairs)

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
    # The last of equal rows gets their gradient, since a corrupt prompt comes first and has no use for it.
    chosen = torch.zeros_like(distinct).scatter_reduce_(0, numbers, torch.arange(len(rows)).to(numbers), "amax")
    return forward(rows[chosen][None])[0].index_select(0, numbers).unflatten(0, given.shape[:-1])


def _difference(logits: Tensor, pair: Prompt) -> Tensor:
    answer = torch.tensor(pair.answer, device=logits.device)
    wrong = logits[:, list(pair.wrong)] if pair.wrong else logits.index_fill(1, answer, -torch.inf)
    return logits[:, answer].logsumexp(1) - wrong.logsumexp(1)
