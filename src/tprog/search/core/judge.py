"""Scoring whole programs by minimum description length on the pool."""

from dataclasses import dataclass

import numpy as np

from tprog.errors import TprogError
from tprog.front import pareto_front
from tprog.search.core import kernels as k
from tprog.search.core import nodes
from tprog.search.core.code_lengths import surprise, total_bits
from tprog.search.core.codes import BLANK, START, UNSCORED, Indices, commonest, distinct
from tprog.search.core.corpus import Corpus
from tprog.search.core.grid import Grid
from tprog.search.core.nodes import Node, choose, constant, make
from tprog.search.core.program_writer import lower

_CACHED_SCORES = 2000


@dataclass(frozen=True)
class Candidate:
    """A whole program, as its output node, with its score."""

    node: Node
    size: float  # bits of the program
    errors: int
    bits: float  # of the program and of its errors


class Judge:
    """Keeps the `best` program that it was shown, and the `front` of size against total bits."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        wanted = corpus.pool.target[corpus.pool.target > UNSCORED]
        self.labels = len(distinct(wanted)[0])
        self.label_bits = float(surprise(wanted).sum())  # of the labels with no program
        self._filler = constant([*commonest(wanted[wanted > BLANK], 1), 0][0])
        self._has_unscored = bool((corpus.pool.target == UNSCORED).any())
        self._scores: dict[Node, Candidate | None] = {}
        self.front: list[Candidate] = []
        self.best = self.measure(self._filler, corpus.pool)
        for node in (self._filler, corpus.tokens):
            self.consider(node)

    def measure(self, node: Node, grid: Grid) -> Candidate:
        size, errors = nodes.bits(node), int(grid.errors(node).sum())
        return Candidate(node, size, errors, total_bits(node, errors, grid.scored, self.labels))

    def consider(self, node: Node) -> Candidate | None:
        """Scores a program on the pool and keeps it if it is good. None if the nodes make no valid program."""
        node = self._filled(node)
        if node not in self._scores:
            if len(self._scores) > _CACHED_SCORES:
                self._scores.clear()
            self._scores[node] = self._admit(self.measure(node, self.corpus.pool))
        return self._scores[node]

    def _admit(self, candidate: Candidate) -> Candidate | None:
        try:
            lower(candidate.node, self.corpus)
        except TprogError:
            return None
        if candidate.bits < self.best.bits:
            self.best = candidate
        self.front = pareto_front([*self.front, candidate], lambda c: (c.size, c.errors), lambda c: c.bits)
        return candidate

    def _filled(self, node: Node) -> Node:
        """The node with a label for any mark at an unscored position, which `run` would drop, shifting the rest."""
        pool = self.corpus.pool
        for mark in (START, BLANK) if self._has_unscored else ():
            if ((pool.values(node) == mark) & (pool.target == UNSCORED)).any():
                node = choose(make(k.EQ, node, constant(mark)), self._filler, node)
        return node

    def learn_from(self, examples: Indices) -> None:
        """Adds examples to the pool, and scores everything anew."""
        self.corpus.pool = self.corpus.grid(np.concatenate([self.corpus.pool.examples, examples]))
        rivals, self.front, self._scores = [self.best, *self.front], [], {}
        self.best = self.measure(self.best.node, self.corpus.pool)
        for rival in rivals:
            self.consider(rival.node)
