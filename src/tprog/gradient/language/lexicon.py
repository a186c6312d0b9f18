"""The spellings that a model knows, by feature, with their counts and pretrained vectors."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from tprog.gradient.language.vectors import WordVectors
from tprog.program import WordClass
from tprog.program.spelling import FEATURES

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

    def ids(self, tokens: Sequence[str]) -> Tensor:
        spell = FEATURES[self.feature]
        return torch.tensor([self._ids.get(spell(token), UNKNOWN_ID) for token in tokens], dtype=torch.long)

    def word_class(self, name: str, codes: Sequence[int], count: int) -> WordClass:
        """`codes` has a code for each id: 0 for the start, and otherwise one more than the number of its class."""
        classes: list[list[str]] = [[] for _ in range(count)]
        for entry, code in zip(self.entries, codes[RESERVED:]):
            if code != codes[UNKNOWN_ID]:
                classes[code - 1].append(entry)
        return WordClass(name, self.feature, tuple(map(tuple, classes)), codes[UNKNOWN_ID] - 1)


@dataclass(frozen=True, eq=False)
class Statistics:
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
    spell = FEATURES[feature]
    counts: Counter[str] = Counter()
    for word, count in words.items():
        counts[spell(word)] += count
    whole = feature in WHOLE_WORDS
    seen = [entry for entry, count in counts.most_common(limit) if whole or count > 1]
    vectors = vectors if whole else None
    common = list(map(spell, vectors.common)) if vectors and list_unseen else []
    lexicon = Lexicon(feature, tuple(dict.fromkeys([*seen, *common])), len(seen))
    listed = set(common)
    statistics = Statistics(
        torch.tensor([0.0] * RESERVED + [counts[entry] for entry in seen] + [0] * (len(lexicon.entries) - len(seen))),
        torch.tensor([False] * RESERVED + [entry in listed for entry in lexicon.entries]),
        _mean_vectors(lexicon, vectors) if vectors else torch.zeros(len(lexicon), 0),
    )
    return lexicon, statistics


def _mean_vectors(lexicon: Lexicon, vectors: WordVectors) -> Tensor:
    """Each entry's vector is the mean over the words that it stands for."""
    matrix = torch.from_numpy(vectors.matrix)
    totals = torch.zeros(len(lexicon), matrix.shape[1])
    totals.index_add_(0, lexicon.ids(list(vectors.rows)), matrix - matrix.mean(0))
    totals[:RESERVED] = 0
    return totals.div_(totals.norm(dim=1, keepdim=True).clamp(min=1e-9))
