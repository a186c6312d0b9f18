"""Reading numerals as one does on paper: one above the other, lined up at one end."""

from collections.abc import Callable, Iterator
from functools import partial

from tprog.search.codes import is_number
from tprog.search.enumeration.wide_sample import WideSample
from tprog.search.examples.lists import Items, Lists
from tprog.search.language import numerals as n
from tprog.search.language.leaves import symbol
from tprog.search.language.slices import REVERSE
from tprog.search.language.terms import Term, applied, build
from tprog.search.solvers.fitting.leaves import numeric_input
from tprog.search.term_types import NUMBER

Scans = Callable[[Lists, tuple[Term, ...], bool], Iterator[Term]]
"""Machines that give a goal, from these lists, reading them backwards or not."""


def on_paper(sample: WideSample, scans: Scans) -> Iterator[Term]:
    """For an output of digits. The input is one numeral, or two on either side of a token that every input has once."""
    corpus, inputs, digits = sample.corpus, sample.inputs, numeric_input(sample.corpus)
    if corpus.labelled or corpus.layout.causal or not digits or not is_number(sample.goal.items).all():
        return
    once = (code for code in corpus.common_tokens if (inputs.filtered(inputs.items == code).lengths == 1).all())
    signs = [symbol(code, 3) for code in once][:1]
    at_left, at_right = (n.FIRST_AT_LEFT, n.SECOND_AT_LEFT), (n.FIRST_AT_RIGHT, n.SECOND_AT_RIGHT)
    for ops, is_mirrored in ((at_right, False), (at_left, False), (at_right, True)):
        numerals = tuple(build(op, NUMBER, 6, digits, *signs) for op in ops[: 1 + len(signs)])
        goal = sample.goal.beside(sample.values(numerals[0]), partial(_padded, ops is at_right, is_mirrored))
        for scan in scans(goal, numerals, ops is at_right):
            trimmed = build(n.TRIM_LEFT if ops is at_right else n.TRIM_RIGHT, NUMBER, 6, scan)
            yield applied(REVERSE, NUMBER, trimmed) if is_mirrored else trimmed


def _padded(at_right: bool, is_mirrored: bool, output: Items, slots: Items) -> Items:
    zeros = [0] * (len(slots) - len(output))
    return [*zeros, *output[:: -1 if is_mirrored else 1]] if at_right else [*output, *zeros]
