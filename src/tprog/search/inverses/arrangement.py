"""Outputs made by keeping some positions, putting them in order, and writing one or more values for each.

Which positions are kept is inferred from the outputs' lengths, and their order from where the tokens end up. The values
then become ordinary goals at the positions that they come from. An *item* is what one kept position writes, and a
*stream* is a target whose row r is one of the values of item r.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tprog.search.core import kernels as k
from tprog.search.core import nodes
from tprog.search.core.codes import BLANK, PAD, UNSCORED, Codes, Floats, Indices
from tprog.search.core.corpus import Corpus
from tprog.search.core.goals import Goal, Plan, Target
from tprog.search.core.grid import Grid
from tprog.search.core.nodes import POSITION, Node, choose, constant, make
from tprog.search.core.score_kernels import align
from tprog.search.enumeration.bank import Batch
from tprog.search.enumeration.screens import Screen
from tprog.search.inverses.halves import halves, join
from tprog.search.inverses.plans import labels
from tprog.search.settings import SETTINGS

_ORDERS = (k.LESS, k.GREATER, k.LESS | k.LATER_WINS, k.GREATER | k.LATER_WINS)


@dataclass(frozen=True)
class Selection:
    """Each position is written `times` times (most often 0 or 1), as `width` output tokens."""

    times: Node
    width: int


class Arranger:
    """Makes plans of this kind anew each round, from the best filters and sort keys that its screens have seen."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        pool = corpus.pool
        filled, lengths = pool.output_lengths, pool.has_token.sum(axis=0)
        possible = not corpus.labelled and not (pool.target == UNSCORED).any() and filled.any()
        widths = [width for width in (1, 2, 3, 4) if possible and (filled % width == 0).mean() > SETTINGS.shape_share]
        widths = [width for width in widths if width == 1 or not corpus.layout.causal]
        whole = [width for width in widths if (filled == width * lengths).mean() > SETTINGS.shape_share]
        self._fixed = [Selection(corpus.present, width) for width in whole]
        self._widths = [] if whole else widths
        self._plans: dict[tuple[Selection, Node], Plan] = {}
        self._selections = self._fixed
        self._keeping: Screen | None = None
        self._ordering: list[Screen] = []
        self.goals = list(self._keep_goals())

    def _keep_goals(self) -> Iterator[Goal]:
        """Where the output's tokens all come from the input, the kept positions can be read off the examples."""
        for width in self._widths[-1:]:
            if (stream := self._token_stream(Selection(self.corpus.present, width))) is not None:
                in_order = _aligned_share(self.corpus.pool, self.corpus.present, stream, True) > SETTINGS.shape_share
                yield Goal(partial(_kept, self.corpus.present, stream, in_order))

    def screens(self, grid: Grid) -> list[Screen]:
        """New screens for a round: for filters that predict the output's length, and for sort keys."""
        self._keeping = Screen(partial(self._miscounts, grid), 8, varied=False) if self._widths else None
        self._ordering = []
        for selection in self._selections[:2]:
            if (pairs := self._successors(selection, grid)) is not None:
                self._ordering.append(Screen(partial(_disorder_of_batch, pairs), 8))
        return [self._keeping, *self._ordering] if self._keeping else self._ordering

    def leads(self) -> list[list[Node]]:
        """The variables that came closest to telling which positions are kept, and their order."""
        return [screen.found(3) for screen in (*self._ordering, self._keeping) if screen]

    def plans(self, variables: Sequence[Node], grid: Grid) -> list[Plan]:
        """A plan for each good selection. One that an earlier round made is reused, with its goals' solutions."""
        if self._keeping:
            self._selections = self._best_selections(self._keeping, grid)
        plans: dict[tuple[Selection, Node], Plan] = {}
        for selection in self._selections:
            for place in self._places(selection, variables, grid):
                if selection.width > 1 or selection.times != self.corpus.present or place != POSITION:
                    plans[selection, place] = self._plans.get((selection, place)) or self._plan(selection, place)
        self._plans = plans
        return list(plans.values())

    def _miscounts(self, grid: Grid, batch: Batch) -> Floats:
        scores = np.full((len(batch.columns), len(self._widths)), np.inf)
        rows = np.flatnonzero(batch.traits & (nodes.FLAG | nodes.NUMBER))
        amounts = np.maximum(batch.columns[rows].reshape(-1, *grid.tokens.shape), 0)
        totals = np.einsum("vpe,pe->ve", amounts, grid.has_token.astype(np.int16))
        for question, width in enumerate(self._widths):
            scores[rows, question] = SETTINGS.misplaced_bits * (totals * width != grid.output_lengths).sum(axis=1)
        return scores

    def _best_selections(self, screen: Screen, grid: Grid) -> list[Selection]:
        solved = [goal.best for goal in self.goals if goal.best and goal.best.traits & nodes.FLAG]
        scored = []
        for question, width in enumerate(self._widths):
            for times in dict.fromkeys([*solved, *screen.ranked(question)]):
                selection = Selection(self._on_tokens(times, grid), width)
                counted = _amounts(grid, selection.times).sum(axis=0) * width == grid.output_lengths
                if counted.mean() > SETTINGS.selection_share or times in solved:
                    shares = [_aligned_share(grid, times, stream, False) for stream in self._streams(width)]
                    misses = (~counted).sum() + (1 - max(shares)) * grid.width / 4
                    scored.append((nodes.bits(times) + SETTINGS.misplaced_bits * misses, selection))
        scored.sort(key=lambda entry: entry[0])
        return [selection for bits, selection in scored[:4] if bits < scored[0][0] + SETTINGS.close_bits]

    def _on_tokens(self, times: Node, grid: Grid) -> Node:
        if not (_amounts(grid, times) * (grid.tokens == BLANK)).any():
            return times
        return make(k.AND if times.traits & nodes.FLAG else k.MUL, times, self.corpus.present)

    def _streams(self, width: int) -> list[Target]:
        streams: list[Target] = [partial(_every, width, offset) for offset in range(width)]
        return halves(self.corpus, streams[0]) if self.corpus.compound_labels and width == 1 else streams

    def _token_stream(self, selection: Selection) -> Target | None:
        """The stream that consists of the kept positions' tokens, if one does."""
        for stream in self._streams(selection.width):
            if _aligned_share(self.corpus.pool, selection.times, stream, False) > 0.85:
                return stream
        return None

    def _successors(self, selection: Selection, grid: Grid) -> Indices | None:
        """[(earlier, later), pair]: cells whose tokens follow each other in the output, unless none has moved."""
        if self.corpus.layout.causal or (stream := self._token_stream(selection)) is None:
            return None
        if _aligned_share(grid, selection.times, stream, True) > 0.97:
            return None
        sources = _sources(grid, selection.times, stream, False).T
        cells = sources * grid.width + np.arange(grid.width)[:, None]
        both = (sources[:, :-1] > 0) & (sources[:, 1:] > 0)
        pairs = np.stack([cells[:, :-1][both], cells[:, 1:][both]])
        # Which of several equal tokens went where is a guess, so the pairs with the fewest such rivals come first.
        rivals = ((grid.tokens[:, None] == grid.tokens) & (grid.values(selection.times) > 0)).sum(axis=1).ravel()
        return pairs[:, np.argsort(rivals[pairs].sum(axis=0), kind="stable")] if both.any() else None

    def _places(self, selection: Selection, variables: Sequence[Node], grid: Grid) -> list[Node]:
        """Variables that give each kept position its place among the items, counting from 1."""
        times = selection.times
        if (pairs := self._successors(selection, grid)) is None:
            return [POSITION if times == self.corpus.present else make(k.TOTAL, times, mode=k.UP_TO)]
        stream = self._token_stream(selection)
        assert stream is not None
        keys = [node for node in variables if node.traits & (nodes.ORDERED | nodes.FLAG)]
        scored = {}
        samples = _samples(pairs, 2 * SETTINGS.screen_pairs)
        for place in dict.fromkeys(place for some in samples for place in _rankings(times, keys, grid, some)):
            wanted = _at_sources(times, place, stream, grid)
            misplaced = ((wanted != grid.tokens) & (wanted != PAD)).sum()
            scored[place] = nodes.bits(place) + SETTINGS.misplaced_bits * misplaced
        return sorted(scored, key=scored.__getitem__)[:1]

    def _plan(self, selection: Selection, place: Node) -> Plan:
        streams = self._streams(selection.width)
        goals = [Goal(partial(_at_sources, selection.times, place, stream)) for stream in streams]
        return Plan(goals, partial(self._assemble, selection, place))

    def _assemble(self, selection: Selection, place: Node, values: Sequence[Node]) -> Iterator[Node]:
        times, width, blank = selection.times, selection.width, constant(BLANK)
        values = [join(self.corpus, *values)] if len(values) > width else values
        once = times == self.corpus.present or times.traits & nodes.FLAG
        if once and width == 1 and place.op != k.RANK:
            yield choose(times, values[0], blank)  # `run` drops blanks, so nothing has to move
        elif not self.corpus.layout.causal:
            item = POSITION if width == 1 else make(k.DIV, make(k.ADD, POSITION, constant(width - 1)), constant(width))
            if once:
                key, query = place if times == self.corpus.present else choose(times, place, constant(0)), item
            else:
                key, query = POSITION, make(k.ADD, make(k.COUNT, place, item, mode=k.ALL | k.LESS), constant(1))
            output = _interleave([make(k.FIND, value, key, query, mode=k.ALL | k.EQUAL) for value in values])
            yield output
            yield choose(make(k.LT, make(k.TOTAL, times, mode=k.ALL), item), blank, output)


def _interleave(values: Sequence[Node]) -> Node:
    """Each of the values in turn, by position."""
    output = values[-1]
    if len(set(values)) > 1:
        for offset, value in list(enumerate(values[:-1], start=1))[::-1]:
            turn = make(k.EQ, make(k.MOD, POSITION, constant(len(values))), constant(offset))
            output = choose(make(k.ODD, POSITION) if len(values) == 2 else turn, value, output)
    return output


def _rankings(times: Node, keys: Sequence[Node], grid: Grid, pairs: Indices) -> Iterator[Node]:
    """Stable orders by the cheapest keys and by the most fitting ones, and by a second key among their ties."""
    columns = np.stack([grid.values(key).ravel()[pairs] for key in keys])
    prices = np.array([nodes.bits(key) for key in keys])[:, None]
    later = pairs[0] > pairs[1]
    scores = SETTINGS.misplaced_bits * _disorder(columns, later) + prices
    for index in np.argsort(prices[:, 0], kind="stable")[:6].tolist():
        yield from (make(k.RANK, times, keys[index], POSITION, mode=order) for order in _ORDERS)
    for best in np.argsort(scores, axis=None, kind="stable")[:8].tolist():
        yield make(k.RANK, times, keys[best // 4], POSITION, mode=_ORDERS[best % 4])
    first, second = columns[:, 0], columns[:, 1]
    rising, falling = (first < second).sum(axis=1), (first > second).sum(axis=1)
    evidence = np.abs(rising - falling) - SETTINGS.misplaced_bits * np.minimum(rising, falling) - prices[:, 0]
    for index in np.argsort(-evidence, kind="stable")[:4].tolist():
        tied = first[index] == second[index]
        order = k.LESS if rising[index] > falling[index] else k.GREATER
        tie_scores = SETTINGS.misplaced_bits * _disorder(columns[:, :, tied], later[tied])[:, :2] + prices
        for best in np.argsort(tie_scores, axis=None, kind="stable")[:2].tolist():
            yield make(k.RANK, times, keys[index], keys[best // 2], mode=order | k.LATER_WINS * (best % 2))


def _disorder(keys: Codes, later: Codes) -> Floats:
    """[variable, order]: the pairs that each of `_ORDERS` would swap. `keys` is [variable, 2, pair]."""
    tied = keys[:, 0] == keys[:, 1]
    falling = (keys[:, 0] > keys[:, 1]).sum(axis=1)
    ties, backward = tied.sum(axis=1), (tied & later).sum(axis=1)
    rising = keys.shape[2] - ties - falling
    return np.stack([falling + backward, rising + backward, falling + ties - backward, rising + ties - backward], 1)


def _samples(pairs: Indices, count: int) -> tuple[Indices, Indices]:
    """The surest pairs, and an even spread, since only that shows an order that depends on repeated tokens."""
    return pairs[:, :count], pairs[:, :: 1 + pairs.shape[1] // count]


def _disorder_of_batch(pairs: Indices, batch: Batch) -> Floats:
    samples = _samples(pairs, SETTINGS.screen_pairs)
    scores = [_disorder(batch.columns.take(some, axis=1), some[0] > some[1]) for some in samples]
    return SETTINGS.misplaced_bits * np.stack(scores, axis=1).min(axis=2)


def _amounts(grid: Grid, times: Node) -> Codes:
    return np.maximum(grid.values(times), 0) * (np.arange(grid.size) > 0)[:, None]


def _every(width: int, offset: int, grid: Grid) -> Codes:
    rows = labels(grid)[1 + offset :: width]
    return np.vstack([rows, np.full((1, grid.width), PAD, dtype=np.int16)])


def _sources(grid: Grid, times: Node, stream: Target, in_order: bool) -> Indices:
    """[item, example]: the kept position whose token the stream has there, or 0."""
    wanted = stream(grid)
    sources = np.empty(wanted.shape, dtype=np.intp)
    align(np.where(grid.values(times) > 0, grid.tokens, np.int16(PAD)), wanted, in_order, sources)
    return sources


def _aligned_share(grid: Grid, times: Node, stream: Target, in_order: bool) -> float:
    return float((_sources(grid, times, stream, in_order) > 0).sum() / max(1, (stream(grid) > BLANK).sum()))


def _kept(present: Node, stream: Target, in_order: bool, grid: Grid) -> Codes:
    kept = np.zeros_like(grid.tokens)
    np.put_along_axis(kept, _sources(grid, present, stream, in_order), 1, axis=0)
    return np.where(grid.has_token, kept, np.int16(PAD))


def _at_sources(times: Node, place: Node, stream: Target, grid: Grid) -> Codes:
    """The stream's values, moved back to the kept positions that they come from."""
    wanted = stream(grid)
    values = np.take_along_axis(wanted, np.clip(grid.values(place), 1, len(wanted)) - 1, axis=0)
    return np.where(grid.has_token & (grid.values(times) > 0) & (values > BLANK), values, np.int16(PAD))
