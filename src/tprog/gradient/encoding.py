"""Examples as tensors, and the loss on them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from tprog.data.examples import Example, target_slots
from tprog.program import Layout, Value
from tprog.program.interpreter import Batch, make_batch
from tprog.program.values import value_of

UNSCORED = -1
_UNKNOWN_CLASS = -2
_POSITIONS_PER_PART = 4096


@dataclass(frozen=True)
class Encoded:
    tokens: Tensor  # [B, T]
    exists: Tensor  # [B, T], False on padding
    slots: Tensor  # [B, T], True where the output is read
    targets: Tensor  # [B, T] classes; a sequence's one label stands at its last slot

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, rows: Tensor | slice) -> "Encoded":
        """These examples, with no more padding than the longest of them needs."""
        size = int(self.exists[rows].sum(1).max())
        return Encoded(*(tensor[rows, :size] for tensor in (self.tokens, self.exists, self.slots, self.targets)))

    def parts(self) -> Iterator[tuple[slice, "Encoded"]]:
        """Runs of examples that fit a processor's cache."""
        count = max(1, _POSITIONS_PER_PART // self.tokens.shape[1])
        for start in range(0, len(self), count):
            yield (rows := slice(start, start + count)), self[rows]

    def to(self, device: torch.device) -> "Encoded":
        return Encoded(*(tensor.to(device) for tensor in (self.tokens, self.exists, self.slots, self.targets)))


def encode_batch(batch: Batch, codes: Mapping[Value, int]) -> Encoded:
    """With no targets. Padding, and any token without a code, gets code 0."""
    tokens = np.array([codes.get(value, 0) for value in batch.tokens.values], dtype=np.int32)[batch.tokens.codes]
    exists = np.arange(batch.shape[1]) < batch.sizes[:, None]
    targets = np.full(batch.shape, UNSCORED, dtype=np.int32)
    return Encoded(*map(torch.from_numpy, (tokens, exists, batch.slot_mask, targets)))


def encode_examples(
    examples: Sequence[Example], layout: Layout, codes: Mapping[Value, int], classes: Sequence[Value]
) -> Encoded:
    values = {token: value_of(token) for token in {token for example in examples for token in example.tokens}}
    encoded = encode_batch(make_batch(layout, [[values[t] for t in example.tokens] for example in examples]), codes)
    numbers: dict[Value | None, int] = {None: UNSCORED, **{value: number for number, value in enumerate(classes)}}
    for row, example in zip(encoded.targets.numpy(), examples):
        wanted = [numbers.get(value, _UNKNOWN_CLASS) for value in target_slots(example, layout)]
        end = layout.slots(len(example.tokens)) + 1
        row[end - len(wanted) : end] = wanted
    return encoded


def cross_entropy(scores: Tensor, targets: Tensor) -> Tensor:
    """The mean over sequences of the mean over their scored positions."""
    losses = nn.functional.cross_entropy(scores.mT, targets.long(), ignore_index=UNSCORED, reduction="none")
    return (losses.sum(1) / (targets != UNSCORED).sum(1).clamp(min=1)).mean()
