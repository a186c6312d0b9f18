"""The words that a model knows, and batches of sentences laid end to end, so that nothing is padded."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor, nn

from tprog.data.encoding import encode_examples
from tprog.data.examples import Example
from tprog.gradient.language.circuits import LAST_PLACE, Classes, Neighbour, Place, Step, Table
from tprog.gradient.language.vectors import WordVectors
from tprog.gradient.symbolic import UNSCORED
from tprog.program import START, Layout, Value, WordClass
from tprog.program.spelling import FEATURES

_POSITIONS_PER_PASS, _PAIRS_PER_PASS = 4096, 1 << 18
START_ID, UNKNOWN_ID = 0, 1
RESERVED = 2
WHOLE_WORDS = ("word", "lowercase", "verbatim", "uncased", "numberless")


@dataclass(frozen=True)
class Lexicon:
    """One feature's entries. Ids are `START_ID`, `UNKNOWN_ID`, the `seen` ones, commonest first, and then the rest."""

    feature: str
    entries: tuple[str, ...]
    seen: int

    def __len__(self) -> int:
        return RESERVED + len(self.entries)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {entry: number for number, entry in enumerate(self.entries, RESERVED)}

    def ids(self, tokens: Iterable[str]) -> list[int]:
        spell = FEATURES[self.feature]
        return [self._ids.get(spell(token), UNKNOWN_ID) for token in tokens]

    def word_class(self, name: str, codes: Sequence[int], count: int) -> WordClass:
        """`codes` has a code for each id: 0 for the start, and otherwise one more than the number of its class."""
        classes: list[list[str]] = [[] for _ in range(count)]
        for entry, code in zip(self.entries, codes[RESERVED:]):
            if code != codes[UNKNOWN_ID]:
                classes[code - 1].append(entry)
        return WordClass(name, self.feature, tuple(map(tuple, classes)), codes[UNKNOWN_ID] - 1)


class Statistics(NamedTuple):
    """What training knows of each id of a lexicon. A finished model does not store it."""

    counts: Tensor  # [ids], in the training data
    pretrained: Tensor  # [ids], True where the pretrained vectors would list the entry even if training had not
    vectors: Tensor  # [ids, width], of width 0 without pretrained vectors; rows of length 1, or 0 where there is none

    def vectors_of(self, cases: Tensor) -> Tensor:
        return self.vectors.index_select(0, cases % len(self.counts))

    def drop_words(self, ids: Tensor, draws: Tensor, strength: float) -> Tensor:
        """Word dropout. A dropped id becomes unknown, or if it is `pretrained`, itself plus the lexicon's size."""
        dropped = (draws < strength / (strength + self.counts[ids])) & (ids >= RESERVED)
        return torch.where(dropped, torch.where(self.pretrained[ids], ids + len(self.counts), UNKNOWN_ID), ids)


def build_lexicon(
    feature: str, words: Mapping[str, int], vectors: WordVectors | None, limit: int, list_unseen: bool
) -> tuple[Lexicon, Statistics]:
    """The `limit` commonest entries among the counted `words`, and with `list_unseen` the vectors' own words too."""
    spell, counts, is_whole = FEATURES[feature], Counter[str](), feature in WHOLE_WORDS
    for word, count in words.items():
        counts[spell(word)] += count
    seen = {entry: count for entry, count in counts.most_common(limit) if is_whole or count > 1}
    listed = dict.fromkeys(map(spell, vectors.common if vectors and is_whole and list_unseen else ()), 0)
    lexicon = Lexicon(feature, tuple(seen | listed), len(seen))
    means = torch.zeros(len(lexicon), 0)
    if vectors and is_whole:  # each entry's vector is the mean over the words that it stands for
        matrix = torch.from_numpy(vectors.matrix)
        means = torch.zeros(len(lexicon), matrix.shape[1])
        means.index_add_(0, torch.tensor(lexicon.ids(vectors.rows)), matrix - matrix.mean(0))[:RESERVED] = 0
        means /= means.norm(dim=1, keepdim=True).clamp(min=1e-9)
    rows = [(0.0, False)] * RESERVED + [(seen.get(entry, 0), entry in listed) for entry in lexicon.entries]
    frequencies, is_listed = map(torch.tensor, zip(*rows))
    return lexicon, Statistics(frequencies, is_listed, means)


class Sentences(NamedTuple):
    """B sentences over P positions, each led by its start mark."""

    ids: Mapping[str, Tensor]  # [P] for each feature
    positions: Tensor  # [P], 0 at each start
    sentence: Tensor  # [P], the one that each position belongs to
    lengths: Tensor  # [B], in tokens
    targets: Tensor  # [P] tags or [B] labels
    labelled: bool

    def cases(self, step: Step, codes: Mapping[str, Tensor], values: Mapping[str, Sequence[Value]]) -> Tensor:
        """[P]: the index of the position that a head copies from, or the row that another step looks up.

        `codes` [P] are the variables before the step, and `values` what their codes stand for.
        """
        match step:
            case Classes():
                return self.ids[step.feature]
            case Place():
                return self.positions.clamp(max=LAST_PLACE)
            case Table():
                return codes[step.first] * len(values[step.second]) + codes[step.second]
        # With no token at the wanted position, a head copies from the start of the sentence.
        wanted = self.positions + step.offset if isinstance(step, Neighbour) else 1
        exists = (wanted >= 1) & (wanted <= self.lengths[self.sentence])
        return torch.arange(len(exists)) - self.positions + wanted * exists

    def pooled(self, scores: Tensor) -> Tensor:
        """[P, classes] summed over each sentence's tokens."""
        totals = scores.new_zeros(len(self.lengths), scores.shape[1])
        return totals.index_add(0, self.sentence, scores * (self.positions > 0)[:, None])

    def logits(self, scores: Tensor) -> Tensor:
        """[targets, classes]. Dividing a label's by the root of the length changes no answer, and steadies training."""
        return self.pooled(scores) / self.lengths[:, None].sqrt() if self.labelled else scores

    def loss(self, logits: Tensor) -> Tensor:
        total = nn.functional.cross_entropy(logits, self.targets, ignore_index=UNSCORED, reduction="sum")
        return total / (self.targets != UNSCORED).sum().clamp(min=1)


class Corpus:
    """Encoded examples, from which batches are taken."""

    def __init__(
        self, examples: Sequence[Example], lexicons: Sequence[Lexicon], classes: Sequence[Value], labelled: bool
    ) -> None:
        words: dict[Value, int] = {START: 0}
        numbers: dict[object, int] = {value: number for number, value in enumerate(classes)}
        self.encoded = encode_examples(
            examples,
            Layout("last" if labelled else "each"),
            lambda word: words.setdefault(word, len(words)),
            lambda target: numbers.get(target, UNSCORED),
            UNSCORED,
        )
        spellings = list(map(str, words))[1:]
        self.ids = {each.feature: torch.tensor([START_ID, *each.ids(spellings)]) for each in lexicons}
        self.examples, self.labelled, self.lengths = examples, labelled, torch.from_numpy(self.encoded.sizes - 1)

    def batch(self, rows: Tensor, device: str = "cpu") -> Sentences:
        encoded, chosen = self.encoded, rows.numpy()
        cells, lengths = encoded.cells_of(chosen), self.lengths[rows]
        targets = encoded.targets[encoded.bounds[chosen + 1] - 1 if self.labelled else cells]
        ids = {feature: table[encoded.tokens[cells]].to(device) for feature, table in self.ids.items()}
        parts = encoded.positions[cells], torch.repeat_interleave(lengths + 1), lengths, targets
        positions, sentence, lengths, targets = (torch.as_tensor(part, device=device).long() for part in parts)
        return Sentences(ids, positions, sentence, lengths, targets, self.labelled)

    def by_length(self) -> Iterator[tuple[list[int], Sentences]]:
        """All sentences and their rows, longest first, in batches that stay small even when padded."""
        order = self.lengths.argsort(descending=True, stable=True)
        while len(order):
            size = int(self.lengths[order[0]]) + 1
            count = max(1, min(_POSITIONS_PER_PASS // size, _PAIRS_PER_PASS // size**2))
            yield order[:count].tolist(), self.batch(order[:count])
            order = order[count:]
