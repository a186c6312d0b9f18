"""`Evidence`: prompts with the model's replies, laid out so that programs and heads can be compared on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tprog.decompiler.circuits.model import Ids, LanguageModel, Reply
from tprog.decompiler.mechanism.attention import keys_read, read_elsewhere
from tprog.decompiler.networks.network import SET_SEPARATOR, Case, Words
from tprog.program import POSITIONS, Extreme, Head, Layout, Program, Value
from tprog.program.columns import Column, Mask
from tprog.program.interpreter import Batch, execute, make_batch, output_column
from tprog.program.values import spell, value_of

NEXT_TOKEN = Layout("last", causal=True)
_LEAST_WEIGHT = 0.1  # a head that rests on the first position must not fit a selector by the little that is left


@dataclass(frozen=True, eq=False)
class Answered:
    """A prompt and the model's reply."""

    reply: Reply
    tokens: Words
    top: str
    expected: Words = ()  # the user's `answer`

    @classmethod
    def of(cls, model: LanguageModel, reply: Reply, expected: Ids = ()) -> "Answered":
        return cls(reply, model.words(reply.ids), model.texts[reply.likeliest[0]], model.words(expected))

    @property
    def shows_behaviour(self) -> bool:
        return not self.expected or self.top in self.expected

    @property
    def label(self) -> str:
        """The model's answer, with the tokens that count as one with it."""
        return SET_SEPARATOR.join(self.expected) if self.top in self.expected else self.top

    @property
    def case(self) -> Case:
        return Case(self.tokens, None, (self.label,))

    def agrees(self, output: str | None) -> bool:
        """A set must hold the model's token, and no unexpected one."""
        tokens = members(output)
        return self.top in tokens and (self.top not in self.expected or set(tokens) <= set(self.expected))


def members(output: str | None) -> list[str]:
    """The tokens of a program's answer. One that begins or ends with the separator is a single token."""
    tokens = [] if output is None else output.split(SET_SEPARATOR)
    return tokens if all(tokens) else [str(output)]


def tested_heads(program: Program) -> list[Head]:
    """The least position that matches is how a selector takes its first key, and no head of its own."""
    heads = (step for step in program.operations if isinstance(step, Head))
    return [head for head in heads if not (isinstance(head, Extreme) and head.values == POSITIONS)]


class Prompts:
    """A batch for the interpreter. Arrays are [prompt, position], where position 0 is `START`."""

    def __init__(self, rows: Iterable[Words]) -> None:
        self.batch = make_batch(NEXT_TOKEN, [list(map(value_of, row)) for row in rows])
        self.last = np.arange(len(self.batch.lengths)), self.batch.lengths

    def batch_for(self, program: Program) -> Batch:
        """A hypothesis need not be causal."""
        return self.batch if program.layout == NEXT_TOKEN else replace(self.batch, layout=program.layout)

    def columns(self, program: Program) -> dict[str, Column]:
        return execute(program.operations, self.batch_for(program))

    def last_values(self, column: Column) -> list[Value]:
        return [column.values[code] for code in column.codes[self.last].tolist()]

    def outputs(self, program: Program, columns: dict[str, Column] | None = None) -> list[str | None]:
        output = output_column(program.output, columns or self.columns(program), self.batch)
        return list(map(spell, self.last_values(output)))

    def queries(self, name: str, program: Program) -> Mask:
        """Where a variable can reach the answer: at the last position, or at all if a later head reads it."""
        positions, lengths = np.arange(self.batch.shape[1]), self.batch.lengths[:, None]
        return (
            (positions > 0) & (positions <= lengths)
            if name in read_elsewhere(program.operations)
            else positions == lengths
        )

    def keys(self, head: Head, program: Program) -> Mask:
        """[prompt, query, key]: what one of its heads reads, where that can reach the answer."""
        return (
            keys_read(head, self.columns(program), self.batch_for(program))
            & self.queries(head.name, program)[..., None]
        )


class Evidence(Prompts):
    def __init__(self, answered: Sequence[Answered]) -> None:
        super().__init__(each.tokens for each in answered)
        self.answered = answered

    def right(self, program: Program) -> Mask:
        return np.array(list(map(Answered.agrees, self.answered, self.outputs(program))))

    @cached_property
    def attention(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """[prompt, head, query]: the key to which a head attends most, and with what weight."""
        shape = len(self.answered), len(self.answered[0].reply.weights), self.batch.shape[1]
        keys, weights = np.zeros(shape, np.int16), np.zeros(shape, np.float16)
        for row, each in enumerate(self.answered):
            end = 1 + len(each.tokens)
            keys[row, :, 1:end], weights[row, :, 1:end] = np.arange(1, end) - each.reply.distances, each.reply.weights
        return keys, weights

    def overlaps(self, selected: Mask) -> NDArray[Any]:
        """For each of the model's heads, the share of its strongest attention that goes to these `keys`."""
        prompts, queries = np.nonzero(selected.any(-1))
        keys, weights = (part[prompts, :, queries] for part in self.attention)
        return overlap(selected[prompts[:, None], queries[:, None], keys].T, weights.T.astype(np.float32))


def overlap(hits: Mask, weights: NDArray[Any]) -> NDArray[Any]:
    """The weighted share of hits along the last axis."""
    return np.einsum("...n,...n->...", hits, weights) / (weights.sum(-1) + _LEAST_WEIGHT * max(1, weights.shape[-1]))
