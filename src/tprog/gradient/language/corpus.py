"""Batches of sentences laid end to end, each led by its start mark, so that nothing is padded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import assert_never

import torch
from torch import Tensor, nn

from tprog.data.encoding import encode_examples
from tprog.data.examples import Example
from tprog.gradient.encoding import UNSCORED
from tprog.gradient.language.circuits import LAST_PLACE, Classes, First, Neighbour, Place, Step, Table
from tprog.gradient.language.lexicon import START_ID, Lexicon
from tprog.program import START, Layout, Value

_POSITIONS_PER_PASS = 4096
_PAIRS_PER_PASS = 1 << 18


@dataclass(frozen=True)
class Sentences:
    """B sentences over P positions."""

    ids: Mapping[str, Tensor]  # [P] for each feature
    positions: Tensor  # [P], 0 at each start
    sentence: Tensor  # [P], the one that each position belongs to
    lengths: Tensor  # [B], in tokens
    targets: Tensor  # [P] tags or [B] labels

    def cases(self, step: Step, codes: Mapping[str, Tensor], counts: Mapping[str, int]) -> Tensor:
        """[P]: the index of the position that a head copies from, or the row that another step looks up.

        `codes` [P] are the variables before the step, and `counts` the numbers of codes that they can take.
        """
        match step:
            case Classes():
                return self.ids[step.feature]
            case Place():
                return self.positions.clamp(max=LAST_PLACE)
            case Table():
                return codes[step.first] * counts[step.second] + codes[step.second]
            case Neighbour() | First():
                # With no token at the wanted position, a head copies from the start of the sentence.
                wanted = self.positions + step.offset if isinstance(step, Neighbour) else 1
                exists = (wanted >= 1) & (wanted <= self.lengths[self.sentence])
                return torch.arange(len(exists)) - self.positions + wanted * exists
            case _:
                assert_never(step)

    def pooled(self, scores: Tensor) -> Tensor:
        """[P, classes] summed over each sentence's tokens."""
        totals = scores.new_zeros(len(self.lengths), scores.shape[1])
        return totals.index_add(0, self.sentence, scores * (self.positions > 0)[:, None])

    def logits(self, scores: Tensor, labelled: bool) -> Tensor:
        """[targets, classes]. Dividing a label's by the root of the length changes no answer, and steadies training."""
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
