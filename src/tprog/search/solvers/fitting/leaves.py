"""The terms that a wide sample starts from, with their costs."""

from dataclasses import replace

from tprog.search.codes import END, is_small
from tprog.search.examples.corpus import Corpus
from tprog.search.language.arithmetic import ADD, BELOW, EQUAL, MODULO, MULTIPLY, SIGN, SUBTRACT
from tprog.search.language.counts import INDEX, SUM_SO_FAR
from tprog.search.language.heads import RECALL, SUM_BY_KEY
from tprog.search.language.leaves import X, given, input_list, literal, lookup, symbol
from tprog.search.language.prompts import END_PLACE, READ, READ_BACKWARD
from tprog.search.language.terms import Table, Term, applied, build
from tprog.search.term_types import FLAG, NUMBER

_MOST_NUMBERS = 100  # among other tokens, that a table turns into their values
_COUNTED_TOKENS = 16
_PERIODS = (2, 3)  # of a prompt whose tokens come in pairs or triples


def numeric_input(corpus: Corpus) -> Term | None:
    """The tokens as numbers, if they spell any. Other tokens are 0."""
    numbers = sorted(int(value) for value in corpus.token_values if is_small(value))
    if corpus.has_arithmetic and len(numbers) == len(corpus.token_values):
        return input_list(NUMBER)
    rows = tuple(((corpus.codebook.token_code(number),), number) for number in numbers if number)
    return replace(lookup(Table(rows, 0, 6), X), type=NUMBER) if 1 < len(numbers) <= _MOST_NUMBERS else None


def starting_terms(corpus: Corpus) -> list[Term]:
    inputs = list(filter(None, (X, numeric_input(corpus))))
    costs = dict.fromkeys(inputs[1:], 2) | (
        _of_prompt(inputs, corpus.common_tokens[0]) if corpus.layout.generates else {}
    )
    return [X, *(given(term, cost) for term, cost in costs.items())]


def running_counts(corpus: Corpus) -> list[Term]:
    """Of each common token. A rule for a rare count hinges on one, which predicts too little to pass a screen."""
    tests = (applied(EQUAL, FLAG, X, symbol(code, 3)) for code in corpus.common_tokens[:_COUNTED_TOKENS])
    return [applied(SUM_SO_FAR, NUMBER, test) for test in tests]


def _of_prompt(inputs: list[Term], commonest: int) -> dict[Term, int]:
    """How a generator finds its way between the prompt and what it has written. Counts hold from `END` on."""
    end, index, one = build(END_PLACE, NUMBER, 2), applied(INDEX, NUMBER, X), literal(1)
    in_prompt, written = applied(EQUAL, FLAG, end, literal(0)), applied(SUBTRACT, NUMBER, index, end)
    length, step = applied(SUBTRACT, NUMBER, end, one), applied(ADD, NUMBER, written, one)
    unwritten = applied(SUM_BY_KEY, NUMBER, applied(SIGN, NUMBER, in_prompt), X)
    costs = {applied(EQUAL, FLAG, X, literal(END)): 2, in_prompt: 2, written: 2, step: 2, length: 2, unwritten: 4}
    costs |= {applied(SUBTRACT, NUMBER, length, written): 3, applied(BELOW, FLAG, literal(0), unwritten): 4}
    costs |= {applied(MODULO, NUMBER, index, literal(period)): 3 for period in _PERIODS}
    vote = applied(SIGN, NUMBER, applied(EQUAL, FLAG, X, symbol(commonest, 1)))
    costs[applied(MULTIPLY, NUMBER, vote, in_prompt)] = 3
    for each in inputs:
        costs |= {build(op, each.type, 4, each): 2 for op in (READ, READ_BACKWARD)}
        costs[applied(RECALL, each.type, each, length)] = 3
    return costs
