"""Splitting compound labels, such as `a3`, into two goals, and joining their solutions."""

import numpy as np

from tprog.search.codes import BLANK, LARGEST_NUMBER, PAD, START
from tprog.search.examples.corpus import Corpus
from tprog.search.goals import Target
from tprog.search.language.leaves import JOIN
from tprog.search.language.terms import Table, Term
from tprog.search.term_types import COLUMN

_JOIN_BITS = 11


def _joined_rows(corpus: Corpus) -> tuple[tuple[tuple[int, ...], int], ...]:
    return tuple((pair, label) for label, pair in corpus.halves_by_label.items())


def halves(corpus: Corpus, target: Target) -> list[Target]:
    """The first and the second part of each label. Only the first must be blank where the label is."""
    parts = np.full((2, 1 << 16), PAD, dtype=np.int16)
    parts[0, BLANK] = BLANK
    for pair, label in _joined_rows(corpus):
        parts[:, label] = pair
    return [lambda grid: parts[0][target(grid)], lambda grid: parts[1][target(grid)]]


def join(corpus: Corpus, head: Term, tail: Term) -> Term:
    """The halves written together. The kernels give a pair that no label has a code that is always wrong."""
    assert corpus.compound_labels
    tails = dict.fromkeys(pair[1] for pair, _ in _joined_rows(corpus))
    blanks = tuple(((mark, tail), BLANK) for mark in (BLANK, START) for tail in (*tails, 0, BLANK, START))
    table = Table(tuple(dict(blanks + _joined_rows(corpus)).items()), -LARGEST_NUMBER, 0.0)
    return Term(
        JOIN, (head, tail), COLUMN, _JOIN_BITS, corpus.codebook.code(corpus.compound_labels.between), table=table
    )
