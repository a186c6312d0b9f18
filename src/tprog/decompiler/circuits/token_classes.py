"""Classes of tokens over a model's whole vocabulary, grown by its embeddings from those that its heads pick out."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from tprog.decompiler.circuits.evidence import Evidence
from tprog.decompiler.circuits.model import LanguageModel
from tprog.program import WordClass
from tprog.program.variables import unused_name

_FEWEST_SEEDS, _MOST_MEMBERS = 3, 10_000
_LIKE, _DOUBT, _MUCH_LIKE = 0.3, 0.1, 0.75  # of the likeness that a seed usually has to the other seeds
_ATTENDED = 0.4  # of the attention that the head's usual token gets
_AKIN, _LEAST_ATTENTION = 0.085, 0.2  # the mean cosine within a cluster, and its share of a head's attention
_MOST_CLASSES, _SAME = 5, 0.7
_SAMPLED = 10_000  # tokens, for the covariance


class Vocabulary:
    """Likeness is the product of two embeddings, after the directions that all tokens vary in are damped."""

    def __init__(self, model: LanguageModel) -> None:
        self.model, self._vectors = model, model.embeddings() - model.embeddings().mean(0)
        self._vectors /= np.linalg.norm(self._vectors, axis=1, keepdims=True) + 1e-9
        spread = np.cov(self._vectors[:: 1 + len(self._vectors) // _SAMPLED].T)
        self._damping = np.linalg.inv(spread + (spread**2).sum() / spread.trace() * np.eye(len(spread))).astype(
            np.float32
        )

    def like(self, seeds: Collection[int], counts: Mapping[int, int]) -> list[int]:
        """The tokens that are like the seeds: first the seeds themselves, but for any stray, and then the nearest.

        `counts` has the number of prompts that hold a token. If it is no seed, each of them speaks against it.
        """
        known = list(seeds)
        if len(known) < _FEWEST_SEEDS:
            return known
        vectors = self._vectors[known]
        likeness = self._vectors @ (self._damping @ vectors.sum(0))
        likeness[known] -= (vectors @ self._damping * vectors).sum(1)  # a seed's likeness to itself says nothing
        doubts = np.zeros(len(likeness))
        doubts[list(counts)], doubts[known] = list(counts.values()), 0
        is_like = likeness > np.minimum(_LIKE + _DOUBT * doubts, _MUCH_LIKE) * abs(np.median(likeness[known]))
        ordered = dict.fromkeys([*known, *np.argsort(-likeness, kind="stable")[:_MOST_MEMBERS].tolist()])
        return [token for token in ordered if is_like[token]] or known

    def _clusters(self, tokens: Sequence[int]) -> Iterator[list[int]]:
        """A head may attend to several kinds of token. Each cluster grows from the first token that is left."""
        products = self._vectors[tokens] @ self._damping @ self._vectors[tokens].T
        cosines, left = products / np.sqrt(np.outer(*[products.diagonal()] * 2)), np.arange(len(tokens))
        while len(left):
            cluster = left[:1]
            for _ in range(3):
                cluster = np.union1d(left[:1], left[cosines[left][:, cluster].mean(1) >= _AKIN])
            yield [tokens[index] for index in cluster]
            left = np.setdiff1d(left, cluster)

    def classes(self, given: Evidence, heads: Sequence[int], known: Sequence[Collection[int]]) -> list[WordClass]:
        """Flags for the `known` groups, and for what each of these heads attends to from the last position."""
        rows = [each.reply.ids for each in given.answered]
        counts = Counter(token for row in rows for token in dict.fromkeys(row))
        keys, weights = (part[given.last[0], :, given.last[1]] for part in given.attention)
        groups = list(map(list, known))
        for head in heads:
            attended = [row[key - 1] for row, key in zip(rows, keys[:, head])]
            totals = np.bincount(attended, weights[:, head])
            rates = {token: totals[token] / counts[token] for token in attended}
            usual = np.median([rates[token] for token in attended])
            seeds = sorted((token for token in rates if rates[token] >= _ATTENDED * usual), key=lambda t: -totals[t])
            groups += (
                some for some in (*self._clusters(seeds), seeds) if totals[some].sum() > _LEAST_ATTENTION * totals.sum()
            )
        found, cells = dict[str, WordClass](), list[Counter[int]]()
        for seeds in groups:
            members = self.like(sorted(seeds, key=lambda token: -counts[token]), counts)
            held = Counter({token: counts[token] for token in members if token in counts})
            if held and all((held & other).total() < _SAME * (held | other).total() for other in cells):
                words = tuple(dict.fromkeys(self.model.words(members)))
                name = unused_name("is_like_" + (re.sub(r"\W", "", words[0], flags=re.ASCII) or "mark"), found)
                found[name] = WordClass(name, "verbatim", ((), words), 0)
                cells.append(held)
        return list(found.values())[:_MOST_CLASSES]
