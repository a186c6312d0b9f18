"""Classes of tokens over a model's whole vocabulary, grown by its embeddings from those that a goal picks out."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache

import numpy as np

from tprog.decompiler.circuits.evidence import ANSWER_GOALS, Evidence
from tprog.decompiler.circuits.model import Array, LanguageModel
from tprog.program import WordClass
from tprog.program.variables import unused_name

_FEWEST_SEEDS, _MOST_FITTED = 3, 300  # tokens
_DEVIATIONS = 1.5  # by which a member must stand out from ordinary tokens
_CONTEXT_WEIGHT, _PLACES = 5, 500  # for each unit of the variance of likeness; positions of the given prompts
_LEAST_LIKE, _DOUBT, _MUCH_LIKE, _RARITY = (
    0.25,
    0.1,
    0.75,
    0.1,
)  # of the likeness that a seed usually has to the other seeds
_LEAST_GOAL, _STRONGEST, _USUALLY = 0.15, 0.8, 0.4  # a goal's mean; of its most in a prompt; of its usual token's rate
_AKIN, _LEAST_SHARE = 0.085, 0.2  # the mean cosine within a cluster, and its share of a goal
_MOST_CLASSES, _SAME, _NEIGHBOURS = 6, 0.85, 24
_ORDINARY, _FIRST_WORD = 8000, 0.006  # tokens in the sample; the share of a vocabulary that is single bytes


class Vocabulary:
    """The model's embeddings, with the directions in which ordinary tokens vary damped.

    Tokenizers number their tokens roughly by frequency, so a sample that is even in the log of the id is like text.
    """

    def __init__(self, model: LanguageModel, given: Evidence) -> None:
        self.model, self.given, embeddings = model, given, model.embeddings()
        self._ordinary = np.geomspace(1 + _FIRST_WORD * len(embeddings), len(embeddings), _ORDINARY).astype(int) - 1
        self._vectors = embeddings - embeddings[self._ordinary].mean(0)
        self._vectors /= np.linalg.norm(self._vectors, axis=1, keepdims=True) + 1e-9
        spread = np.cov(self._vectors[self._ordinary].T)
        self._damping = np.linalg.inv(spread + (spread**2).sum() / spread.trace() * np.eye(len(spread)))
        some = [reply.prompt.ids for reply in given.replies[: 1 + _PLACES // given.batch.shape[1]]]
        self._placed, self._expected = np.concatenate(some), np.concatenate(list(map(model.expectations, some)))
        self.neighbours = cache(self._neighbours)

    def _neighbours(self, token: int) -> list[int]:
        """Itself and the nearest tokens, which could mostly take its place in a text."""
        nearest = np.argsort(self._vectors @ -self._vectors[token])[:_NEIGHBOURS].tolist()
        return [other for other in nearest if _shape(self.model.texts[other]) == _shape(self.model.texts[token])]

    def _products(self, tokens: Sequence[int]) -> Array:
        return self._vectors[tokens] @ self._damping @ self._vectors[tokens].T

    def like(self, seeds: Collection[int]) -> list[int]:
        """The seeds, and then the tokens that are like them, the nearest and commonest first.

        Likeness is a ridge regression of the seeds against the other tokens of the given prompts. Each prompt that
        holds one of those speaks against it. The less that likeness tells, as of so loose a class as the nouns, the
        more it counts whether the model expects a token where the seeds stand, or elsewhere.
        """
        if len(seeds) < _FEWEST_SEEDS:
            return list(seeds)
        others = {token: count for token, count in self.given.counts.most_common() if token not in seeds}
        fitted = [*list(seeds)[:_MOST_FITTED], *list(others)[:_MOST_FITTED]]
        products, is_seed = self._products(fitted), np.isin(fitted, list(seeds))
        inverse = np.linalg.inv(products + products.diagonal().mean() * np.eye(len(fitted)))
        weights = inverse @ is_seed
        likeness = self._vectors @ (self._damping @ (weights @ self._vectors[fitted])).astype(np.float32)
        likeness[fitted] = is_seed - weights / inverse.diagonal()  # as if each had been left out

        low, middle = np.percentile(likeness[self._ordinary], [16, 50])
        usual = max(np.median(likeness[fitted][is_seed]), spread := middle - low + 1e-9)
        if (is_held := np.isin(self._placed, list(seeds))).any() and not is_held.all():
            inside, outside = (np.log(self._expected[some].mean(0) + 1e-12) for some in (is_held, ~is_held))
            inside[fitted] = outside[fitted]  # the prompts themselves show where these stand
            likeness += _CONTEXT_WEIGHT * spread**2 / usual * (inside - outside)
        least = np.full(len(likeness), max(_LEAST_LIKE * usual, middle + _DEVIATIONS * spread))
        least[list(others)] += usual * np.minimum(_DOUBT * np.array(list(others.values())), _MUCH_LIKE - _LEAST_LIKE)
        like = np.flatnonzero(likeness > least)
        order = np.argsort(_RARITY * usual * np.log1p(like) - likeness[like], kind="stable")
        return list(dict.fromkeys([*seeds, *like[order].tolist()]))

    def seeds(self, goals: Array) -> Iterator[list[int]]:
        """The tokens that each goal picks out. One that is not the answer's may pick out several kinds."""
        for number, goal in enumerate(goals):
            if goal.max(1).mean() < _LEAST_GOAL:
                continue
            is_picked = goal > _STRONGEST * goal.max(1, keepdims=True)
            picked = self.given.ids[is_picked].tolist()
            totals = np.bincount(picked, goal[is_picked])
            rates = {token: totals[token] / self.given.counts[token] for token in picked}
            least = _USUALLY * np.median([rates[token] for token in picked])
            seeds = sorted((token for token in rates if rates[token] >= least), key=lambda token: -totals[token])
            groups = [seeds] if number < ANSWER_GOALS else [*self._clusters(seeds), seeds]
            yield from (group for group in groups if totals[group].sum() > _LEAST_SHARE * totals.sum())

    def _clusters(self, tokens: Sequence[int]) -> Iterator[list[int]]:
        """Each grows from the first token that is left."""
        products = self._products(tokens)
        cosines, left = products / np.sqrt(np.outer(*[products.diagonal()] * 2)), np.arange(len(tokens))
        while len(left):
            cluster = left[:1]
            for _ in range(3):
                cluster = np.union1d(left[:1], left[cosines[left][:, cluster].mean(1) >= _AKIN])
            yield [tokens[index] for index in cluster]
            left = np.setdiff1d(left, cluster)

    def classes(self, groups: Iterable[Collection[int]]) -> list[WordClass]:
        """A flag for each of the first groups of seeds, unless an earlier one flags about the same in the prompts."""
        counts, found = self.given.counts, dict[WordClass, Counter[int]]()
        for seeds in groups:
            members = self.like(seeds)
            held = Counter({token: counts[token] for token in members if token in counts})
            if held and all((held & other).total() < _SAME * (held | other).total() for other in found.values()):
                words = tuple(dict.fromkeys(self.model.words(members)))
                stem = re.sub(r"\W", "", words[0], flags=re.ASCII) or "mark"
                name = unused_name(f"is_like_{stem}", [each.name for each in found])
                found[WordClass(name, "verbatim", ((), words), 0)] = held
            if len(found) == _MOST_CLASSES:
                break
        return list(found)


def _shape(text: str) -> tuple[bool, bool]:
    return text.startswith(" "), text.islower()
