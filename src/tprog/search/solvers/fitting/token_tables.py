"""Classes, weights and orders of tokens, estimated from statistics of the examples. Edits correct them later."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tprog.search.codes import BLANK, UNSCORED, Floats, Indices, Mask, commonest, frequency_ranks, is_number
from tprog.search.cost import choice_bits
from tprog.search.examples.corpus import Corpus, Subset
from tprog.search.examples.lists import Lists
from tprog.search.language.leaves import X, lookup
from tprog.search.language.terms import Table, Term
from tprog.search.term_types import NUMBER

_ALL_CLASSES_UP_TO = 5  # with this few tokens, every class is cheap enough to try
_MOST_TOKEN_TABLES = 8  # that a round starts from, as each multiplies the terms
_FEATURE_VALUES = 25  # distinct labels from which tables are estimated; rarer ones say too little


class TokenTables:
    """Tokens are numbered by their place in `codes`, with one more number for all others.

    Each estimate comes as (confidence up to 1, term).
    """

    def __init__(self, corpus: Corpus, subset: Subset) -> None:
        _, self.inputs, self.goal = subset
        self.corpus, self.width, longest = corpus, len(self.goal), int(corpus.sizes[subset.examples].max())
        self.given = self.inputs.padded(longest)
        self.target = (self.goal.at_ends_of(self.inputs) if corpus.labelled else self.goal).padded(longest)
        self.codes = sorted(corpus.common_tokens)
        self.size = len(self.codes)
        self._numbering = np.full(1 << 16, self.size)
        self._numbering[self.codes] = np.arange(self.size)
        self.tokens = self._numbering[self.given]
        self.counts = self._histogram(self.tokens)
        self._fixed = [*self._orders(), *self._from_counts(), *self._from_labels()] if self.size > 2 else []

    def likeliest(self, outputs: Lists) -> list[Term]:
        """Also those that tell where these outputs are wrong."""
        pairs = itertools.combinations(range(self.size), 2) if 3 < self.size <= _ALL_CLASSES_UP_TO else ()
        every = (self._class(np.isin(np.arange(self.size), pair)) for pair in pairs)
        wrong = self.goal.having(self.goal.wrong(outputs), self.goal.items != UNSCORED).padded(len(self.given) - 2)
        found = [*self._fixed, *self._from_feature(wrong, wrong >= 0)] if self.size > 2 else []
        ranked = dict.fromkeys(term for _, term in sorted(found, key=lambda entry: -entry[0]))
        return list(dict.fromkeys([*list(ranked)[:_MOST_TOKEN_TABLES], *every]))

    def _histogram(self, numbers: Indices) -> Floats:
        """How often each token occurs, as [example, token]."""
        cells = np.arange(self.width) * (self.size + 1) + numbers
        counts = np.bincount(cells.ravel(), minlength=self.width * (self.size + 1))
        return counts.reshape(self.width, -1)[:, :-1].astype(float)

    def _table(self, results: Sequence[int], default: int, size: float) -> Term:
        rows = tuple(((code,), int(result)) for code, result in zip(self.codes, results) if result != default)
        return lookup(Table(rows, default, 4 + size), X)

    def _class(self, members: Mask) -> Term:
        members = members if (2 * members.sum(), members[-1]) < (self.size, True) else ~members
        return self._table(members.tolist(), 0, choice_bits(int(members.sum()), self.size) + members.sum())

    def _weights(self, weights: Indices) -> Term:
        return self._table(weights.tolist(), 0, self.size * math.log2(2 + np.ptp(weights)))

    def _from_labels(self) -> Iterator[tuple[float, Term]]:
        """Classes of tokens that occur at or beside the same labels, or changes of label."""
        target, previous = self.target, np.roll(self.target, 1, axis=0)
        scored, both = target > UNSCORED, np.minimum(target, previous) > UNSCORED
        for feature, known in (
            (target, scored),
            (target == self.given, scored),
            (target == previous, both),
            (target * 31 + previous, both),
        ):
            yield from self._from_feature(feature, known)

    def _from_feature(self, feature: Any, known: Mask) -> Iterator[tuple[float, Term]]:
        values = frequency_ranks(feature[known].astype(np.int16), _FEATURE_VALUES)
        for shift in (0, 1, -1):
            yield from self._from_contingency(np.roll(self.tokens, shift, axis=0)[known], values)

    def _from_contingency(self, tokens: Indices, values: Indices) -> Iterator[tuple[float, Term]]:
        width = _FEATURE_VALUES
        table = np.bincount(tokens * width + values, minlength=(self.size + 1) * width).reshape(-1, width)[:-1]
        table = table[:, table.any(axis=0)]
        if table.shape[1] > 1:
            visits, overall = table.sum(axis=1), table.sum(axis=0) / table.sum()
            profiles = (table + overall) / (visits[:, None] + 1) / np.sqrt(overall)
            yield from self._clusters(profiles, visits + 1e-9, 30 + 2 * self.size)

    def _from_counts(self) -> Iterator[tuple[float, Term]]:
        """Weights and classes from regressing the last label and the output's length on the counts of tokens."""
        lengths, last = self.counts.sum(axis=1), self.goal.at(np.arange(self.width), self.goal.lengths - 1)
        responses = [self.goal.lengths, *[last.astype(np.intp)] * bool(is_number(last).all())]
        for response in responses:
            weights = np.linalg.lstsq(self.counts, response.astype(float))[0]
            rounded = np.rint(weights).astype(np.intp)
            if np.abs(weights - rounded).max() < 0.25 and np.ptp(rounded) > 1 and np.abs(rounded).max() < 1000:
                yield 1.0, self._weights(rounded)
        one_hot = np.eye(_FEATURE_VALUES)[frequency_ranks(last, _FEATURE_VALUES)]
        shortest = np.argsort(lengths, kind="stable")
        design = np.column_stack([self.counts, np.ones(self.width)])
        for columns in (one_hot, *(response[:, None].astype(float) for response in responses)):
            for rows in (shortest, shortest[: 2 * self.size], shortest[: self.width // 4]):
                weights = np.linalg.lstsq(design[rows], columns[rows])[0][:-1]
                yield from self._clusters(weights, np.ones(self.size), 1e-3)
        written = self._histogram(self._numbering[self.target]).sum(axis=0) / (self.counts.sum(axis=0) + 1)
        yield from self._clusters(written[:, None], np.ones(self.size), 0.01)

    def _clusters(self, profiles: Floats, weights: Floats, least_spread: float) -> Iterator[tuple[float, Term]]:
        """Two or three classes along the profiles' first principal component, if they explain most of the variance."""
        centred = profiles - np.average(profiles, axis=0, weights=weights)
        spread = float(weights @ (centred**2).sum(axis=1))
        if spread < least_spread or self.size < 4:
            return
        direction = np.linalg.svd(centred * np.sqrt(weights)[:, None], full_matrices=False)[2][0]
        order = np.argsort(centred @ direction, kind="stable")
        sums = np.vstack([np.zeros(centred.shape[1]), np.cumsum((centred * weights[:, None])[order], axis=0)])
        mass = np.append(0, np.cumsum(weights[order]))
        norms = (sums**2).sum(axis=1)
        between = (norms[:, None] + norms - 2 * sums @ sums.T) / (np.abs(mass[:, None] - mass) + 1e-6) / spread
        explained = np.triu(between[0][:, None] + between + between[-1])[1:-1, 1:-1]  # [first cut, second cut]
        place, cut = np.argsort(order), int(explained.diagonal().argmax()) + 1
        if (share := explained.diagonal().max()) > 0.55 and 1 < cut < self.size - 1:
            yield share, self._class(place < cut)
        low, high = (int(index) + 1 for index in np.unravel_index(explained.argmax(), explained.shape))
        if explained.max() > max(0.93, share + 0.05):
            groups = [place < low, place >= high, (place >= low) & (place < high)]
            yield from ((explained.max() - 0.1, self._class(group)) for group in groups if group.sum() > 1)

    def _orders(self) -> Iterator[tuple[float, Term]]:
        """Tables that rank the tokens, where nearly all pairs of some kind agree on an order."""
        for first, second, counted in self._precedences():
            cells = np.broadcast_arrays(first * (self.size + 1) + second, counted)
            wins = np.bincount(cells[0][cells[1]], minlength=(self.size + 1) ** 2).reshape(self.size + 1, -1)[:-1, :-1]
            np.fill_diagonal(wins, 0)
            if wins.sum() < 5 * self.size:
                continue
            ranks = _ranks(wins)
            agreeing = wins[ranks[:, None] < ranks].sum() / wins.sum()
            natural = self.corpus.is_ordered and (np.abs(np.diff(ranks)) == 1).all()
            if agreeing > 0.9 and not natural:
                ranks = ranks if ranks[0] < ranks[-1] else self.size - 1 - ranks
                table = self._table((ranks + 1).tolist(), BLANK, math.lgamma(self.size + 1) / math.log(2))
                yield agreeing, replace(table, type=NUMBER)

    def _precedences(self) -> Iterator[tuple[Indices, Indices, Mask]]:
        """Kinds of pairs in which a hidden order would put one token before the other: (first, second, which count)."""
        target, tokens = self.target[:24], self.tokens[:24]
        written, scored = self._numbering[target], target > BLANK
        earlier = np.tri(len(target), k=-1, dtype=bool).T[:, :, None]
        yield written[:, None], written[None], earlier
        yield tokens[:, None], written[None], earlier | np.eye(len(target), dtype=bool)[:, :, None]
        if is_number(target[scored]).all():
            yield tokens[:, None], tokens[None], (target[:, None] < target[None]) & scored[:, None]
        for label in commonest(target[scored], 2):
            chosen = (target == label).any(axis=0) if self.corpus.labelled else target == label
            for shift in (1, -1):
                yield np.roll(tokens, shift, axis=0), tokens, chosen


def _ranks(wins: Indices) -> Indices:
    """An order that few pairs contradict: repeatedly takes the token that the others left precede least."""
    lead = (wins - wins.T) / (wins + wins.T + 1.0)
    left, order = list(range(len(wins))), []
    while left:
        among = lead[np.ix_(left, left)]
        order.append(left.pop(int((np.maximum(among, 0).sum(axis=0) - 0.01 * among.sum(axis=1)).argmin())))
    return np.argsort(order)
