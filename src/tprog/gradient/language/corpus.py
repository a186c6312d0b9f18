"""Sentences as one flat run of positions, each sentence led by its start, so that nothing is padded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from tprog.data.encoding import encode_examples
from tprog.data.examples import Example
from tprog.gradient.encoding import UNSCORED
from tprog.gradient.language.lexicon import START_ID, Lexicon
from tprog.program import START, Layout, Value

_POSITIONS_PER_PASS = 4096
_PAIRS_PER_PASS = 1 << 18


@dataclass(frozen=True)
class Sentences:
    """B sentences over P positions."""

    ids: Mapping[str, Tensor]  # [P] for each feature
    positions: Tensor  # [P], 0 at each start
    sentence: Tensor  # [P]
    lengths: Tensor  # [B], in tokens
    targets: Tensor  # [P] tags or [B] labels

    def neighbours(self, offset: int) -> Tensor:
        """[P]: the index of the token that far away, or of the sentence's start if there is none."""
        wanted = self.positions + offset
        exists = (wanted >= 1) & (wanted <= self.lengths[self.sentence])
        return torch.arange(len(wanted), device=wanted.device) + torch.where(exists, offset, -self.positions)

    def firsts(self) -> Tensor:
        """[P]: the index of the sentence's first token, or of its start if it is empty."""
        starts = torch.arange(len(self.positions), device=self.positions.device) - self.positions
        return starts + (self.lengths[self.sentence] > 0)

    def pooled(self, scores: Tensor) -> Tensor:
        """[P, classes] summed over each sentence's tokens."""
        totals = scores.new_zeros(len(self.lengths), scores.shape[1])
        return totals.index_add(0, self.sentence, scores * (self.positions > 0)[:, None])

    def logits(self, scores: Tensor, labelled: bool) -> Tensor:
        """One row for each target. Dividing by the root of the length changes no answer, and steadies training."""
        return self.pooled(scores) / self.lengths[:, None].sqrt() if labelled else scores

    def loss(self, logits: Tensor) -> Tensor:
        total = nn.functional.cross_entropy(logits, self.targets, ignore_index=UNSCORED, reduction="sum")
        return total / (self.targets != UNSCORED).sum().clamp(min=1)

    def to(self, device: torch.device) -> "Sentences":
        rest = (tensor.to(device) for tensor in (self.positions, self.sentence, self.lengths, self.targets))
        return Sentences({feature: ids.to(device) for feature, ids in self.ids.items()}, *rest)


class Corpus:
    """Encoded examples. Indexing it by rows gives a batch."""

    def __init__(
        self, examples: Sequence[Example], lexicons: Sequence[Lexicon], classes: Sequence[Value], labelled: bool
    ) -> None:
        words: dict[Value, int] = {START: 0}
        numbers: dict[Value | None, int] = {value: number for number, value in enumerate(classes)}
        self.encoded = encode_examples(
            examples,
            Layout("last" if labelled else "each"),
            lambda word: words.setdefault(word, len(words)),
            lambda target: numbers.get(target, UNSCORED),
            UNSCORED,
        )
        spellings = [str(word) for word in words][1:]
        self.ids = {each.feature: torch.cat([torch.tensor([START_ID]), each.ids(spellings)]) for each in lexicons}
        self.examples, self.labelled, self.lengths = examples, labelled, torch.from_numpy(self.encoded.sizes - 1)

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, rows: Tensor) -> Sentences:
        lengths, starts = self.lengths[rows], torch.from_numpy(self.encoded.bounds)[rows]
        cells, sentence = torch.from_numpy(self.encoded.cells_of(rows.numpy())), torch.repeat_interleave(lengths + 1)
        words = torch.from_numpy(self.encoded.tokens)[cells]
        targets = torch.from_numpy(self.encoded.targets)[starts + lengths if self.labelled else cells]
        ids = {feature: table[words] for feature, table in self.ids.items()}
        return Sentences(ids, cells - starts[sentence], sentence, lengths, targets.long())

    def by_length(self) -> Iterator[Tensor]:
        """The rows of all sentences, longest first, in batches that stay small even when padded."""
        order = self.lengths.argsort(descending=True, stable=True)
        while len(order):
            size = int(self.lengths[order[0]]) + 1
            count = max(1, min(_POSITIONS_PER_PASS // size, _PAIRS_PER_PASS // size**2))
            yield order[:count]
            order = order[count:]
