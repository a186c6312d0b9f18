"""Examples as padded tensors, and the loss on them. B is the number of examples, and T of positions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from tprog.data.encoding import encode_examples
from tprog.data.examples import Example
from tprog.program import Layout, Value

UNSCORED = -1
_UNKNOWN_CLASS = -2  # a validation target that training never saw: scored, and always wrong
_POSITIONS_PER_PART = 4096
_NUMBERS_PER_PART = 1 << 23


@dataclass(frozen=True)
class Padded:
    tokens: Tensor  # [B, T]
    exists: Tensor  # [B, T], False on padding
    targets: Tensor  # [B, T] classes; a sequence's one label stands at its last slot

    @classmethod
    def of(
        cls, examples: Sequence[Example], layout: Layout, tokens: Sequence[Value], classes: Sequence[Value]
    ) -> "Padded":
        """Codes are indices into `tokens` and `classes`. Padding, and any token not listed, gets code 0."""
        codes = {value: code for code, value in enumerate(tokens)}
        numbers = {None: UNSCORED} | {value: number for number, value in enumerate(classes)}
        encoded = encode_examples(
            examples, layout, lambda v: codes.get(v, 0), lambda v: numbers.get(v, _UNKNOWN_CLASS), UNSCORED
        )
        rows, targets = encoded.padded(np.arange(len(examples)), 0, UNSCORED)
        return cls(*map(torch.from_numpy, (rows, np.arange(rows.shape[1]) < encoded.sizes[:, None], targets)))

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, rows: Tensor | slice) -> "Padded":
        """These examples, with no more padding than the longest of them needs."""
        size = int(self.exists[rows].sum(1).max())
        return Padded(self.tokens[rows, :size], self.exists[rows, :size], self.targets[rows, :size])

    def whole_rows(self, rows: Tensor | slice) -> "Padded":
        """These examples with all their padding, which takes no look at the device's data."""
        return Padded(self.tokens[rows], self.exists[rows], self.targets[rows])

    def parts(self, width: int) -> Iterator[tuple[slice, "Padded"]]:
        """Runs of examples that take little memory in a stream of this width, each with its rows."""
        count = max(1, min(_POSITIONS_PER_PART, _NUMBERS_PER_PART // width) // self.tokens.shape[1])
        for start in range(0, len(self), count):
            yield (rows := slice(start, start + count)), self[rows]

    def to(self, device: torch.device) -> "Padded":
        return Padded(self.tokens.to(device), self.exists.to(device), self.targets.to(device))


def cross_entropy(scores: Tensor, targets: Tensor) -> Tensor:
    """Each sequence's mean over its scored positions."""
    losses = nn.functional.cross_entropy(scores.mT, targets.long(), ignore_index=UNSCORED, reduction="none")
    return losses.sum(1) / (targets != UNSCORED).sum(1).clamp(min=1)
