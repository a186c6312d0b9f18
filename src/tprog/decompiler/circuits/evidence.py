"""`Evidence`: prompts with the model's replies, laid out so that programs and heads can be compared on them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from tprog.decompiler.circuits.model import Array, Reply, members
from tprog.decompiler.mechanism.execution import Execution
from tprog.decompiler.networks.network import Words
from tprog.program import POSITIONS, Extreme, Head, Layout, Program
from tprog.program.columns import Column, Mask
from tprog.program.interpreter import Batch, make_batch
from tprog.program.values import spell, value_of

NEXT_TOKEN = Layout("last", causal=True)
ANSWER_GOALS = 2  # the first of `Evidence.goals`, which say where the answer comes from
_LEAST_WEIGHT = 0.1  # a head that rests on the first position must not fit a selector by the little that is left


def tested_heads(program: Program) -> list[Head]:
    """The least position that matches is how a selector takes its first key, and no head of its own."""
    heads = (step for step in program.operations if isinstance(step, Head))
    return [head for head in heads if not (isinstance(head, Extreme) and head.values == POSITIONS)]


def batch_of(rows: Iterable[Words]) -> Batch:
    return make_batch(NEXT_TOKEN, [list(map(value_of, row)) for row in rows])


def at_last(column: Column, batch: Batch) -> list[str | None]:
    """A variable at each prompt's last position, spelled as a token."""
    return [spell(column.values[row[last]]) for row, last in zip(column.codes, batch.lengths)]


def outputs(program: Program, batch: Batch) -> list[str | None]:
    return at_last(Execution(program, batch).output, batch)


class Evidence:
    """Arrays are [prompt, position], where position 0 is `START`."""

    def __init__(self, replies: Sequence[Reply]) -> None:
        self.replies, self.batch = replies, batch_of(reply.tokens for reply in replies)

    def right(self, program: Program) -> Mask:
        return np.array(list(map(Reply.agrees, self.replies, outputs(program, self.batch))))

    def agreeing(self, program: Program) -> list[Reply]:
        return list(compress(self.replies, self.right(program)))

    @cached_property
    def counts(self) -> Counter[int]:
        """For each token, the prompts that hold it."""
        return Counter(token for reply in self.replies for token in dict.fromkeys(reply.prompt.ids))

    @cached_property
    def ids(self) -> Array:
        return _padded((-1, *reply.prompt.ids) for reply in self.replies)

    @cached_property
    def attention(self) -> tuple[Array, Array]:
        """[prompt, query, head]: the key to which a head attends most, and with what weight."""
        return _padded(reply.keys for reply in self.replies), _padded(reply.weights for reply in self.replies)

    def overlaps(self, selected: Mask) -> Array:
        """For each of the model's heads, the share of its strongest attention that goes to the selected keys."""
        cells = selected.any(-1)
        keys, weights = (part[cells] for part in self.attention)
        return (np.take_along_axis(selected[cells], keys, 1) * _shares(weights)).sum(0) / max(1, len(keys))

    def goals(self, heads: Sequence[int]) -> Array:
        """[goal, prompt, key]: what a selector earns for taking that key from the last position.

        The goals are the token that the model answers, a token whose other prompts have this answer too, the tokens
        that the corrupt prompt lacks, and the attention of each of these heads.
        """
        tops, labels = [reply.top for reply in self.replies], [members(reply.label) for reply in self.replies]
        is_answer = self.ids == [[reply.top_id] for reply in self.replies]

        accepts = np.array([np.isin(tops, label) for label in labels], np.float32).T  # [prompt, other prompt]
        np.fill_diagonal(accepts, 0)
        codes, prompts = self.batch.tokens.codes, np.arange(len(tops))[:, None]
        holds = np.zeros((len(tops), codes.max() + 1), np.float32)
        holds[prompts, codes] = 1
        telling = (accepts @ holds / holds.sum(0))[prompts, codes] - accepts.mean(1, keepdims=True)

        is_cue = self.ids != _padded((-1, *(reply.prompt.corrupt or reply.prompt.ids)) for reply in self.replies)

        keys, weights = (part[prompts[:, 0], self.batch.lengths][:, heads] for part in self.attention)
        attended = (keys.T[..., None] == range(codes.shape[1])) * _shares(weights).T[..., None]
        return np.array([is_answer, telling.clip(0), is_cue, *attended], np.float32) * (self.ids >= 0)


def _padded(rows: Iterable[Array | Sequence[int]]) -> Array:
    return pad_sequence(list(map(torch.as_tensor, rows)), batch_first=True, padding_value=-1).numpy()


def _shares(weights: Array) -> Array:
    """[query, head]: against the head's usual weight."""
    return weights / (weights.sum(0) / max(1, len(weights)) + _LEAST_WEIGHT)
