"""Local search on a whole term: cut parts out, edit constants and learned tables, and replace a guess's steps."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tprog.search.codes import BLANK, START
from tprog.search.context import Context
from tprog.search.cost import total_bits
from tprog.search.enumeration.wide_sample import WideSample
from tprog.search.judge import Candidate
from tprog.search.kernels.rows import ALIGNED
from tprog.search.language.arithmetic import EQUAL, WHERE
from tprog.search.language.leaves import CONSTANT, X, given, literal, symbol, without_given
from tprog.search.language.terms import Table, Term, bits, elementwise, parts, substituted
from tprog.search.term_types import FLAG, NUMBER, SYMBOL
from tprog.search.turns import by_turns

_TRIAL_ITEMS = 1500  # on which an edit is tried first, a quarter of them in examples that the term gets wrong
_MOST_CONFIRMATIONS = 6  # of the edits in one step, on the pool
_EDITED_TOKENS = 64  # the commonest tokens whose table rows are edited
_REWRITINGS = 60


def polished(best: Candidate, context: Context, others: Mapping[Term, Sequence[Term]], most: int) -> None:
    """Hill climbing for `most` trials. An edit that pays on a sample goes to the judge. `others` may replace a part."""
    judge, corpus = context.judge, context.corpus
    while most > 0:
        some = [*corpus.holding(best.failures, _TRIAL_ITEMS // 4), *corpus.holding(corpus.pool.examples, _TRIAL_ITEMS)]
        sample = WideSample(corpus, np.unique(some), [X])
        cells, trials = corpus.subset(sample.examples).scored, dict[Term, float]()
        for term in (best.term, *itertools.islice(_edits(best, corpus.common_tokens, others), most)):
            if context.monitor.expired():
                return
            if best.errors or bits(term) <= best.size:
                most -= 1
                trials[term] = total_bits(term, sample.errors(term), cells, judge.labels)
        hopeful = sorted((term for term in trials if trials[term] < trials[best.term]), key=trials.__getitem__)
        confirmed = filter(None, map(judge.consider, hopeful[:_MOST_CONFIRMATIONS]))
        if (better := next((each for each in confirmed if each.bits < best.bits), None)) is None:
            return
        best = better


def rewritings(step: Term, context: Context) -> list[Term]:
    """What a guess may have meant by one of its steps: an operator on its result, or another on its arguments."""
    corpus = context.corpus
    sample = WideSample(corpus, corpus.pool.examples[:20], [X, *map(given, (step, *step.arguments))])
    bank = sample.narrow_bank(200, 1000, context.monitor.expired)
    terms = (without_given(bank.term(row)) for row in bank.related(ALIGNED, sample.inputs, bank.count, 1000).tolist())
    own = (term for term in terms if term.type == step.type and {step, *step.arguments}.intersection(parts(term)))
    return list(itertools.islice(own, _REWRITINGS))


def _edits(best: Candidate, tokens: Sequence[int], others: Mapping[Term, Sequence[Term]]) -> Iterator[Term]:
    every, seen = parts(best.term), {best.term}
    tables = (part for part in every if best.errors and part.arguments == (X,) and part.type != SYMBOL)
    numbers = (part for part in every if best.errors and part.op is CONSTANT and part.item_type == NUMBER)
    choices, missing = (part.arguments for part in every if part.op is WHERE), symbol(START, 1)
    for old, edit in itertools.chain(
        ((flag, elementwise(EQUAL, FLAG, usual, missing)) for _, usual, flag in choices),  # where a head finds nothing
        by_turns([(part, new) for new in (*part.arguments, *others.get(part, ()))] for part in every[::-1]),
        ((part, literal(part.parameter + step)) for part in numbers for step in (1, -1)),
        ((part, replace(part, table=new)) for part in tables if part.table for new in _table_edits(part.table, tokens)),
        ((part, new) for part in every[::-1] for new in every if part.arguments and _may_replace(new, part)),
    ):
        is_alike = edit.is_single == old.is_single and (edit.op is CONSTANT) == (old.op is CONSTANT)
        if is_alike and (edited := substituted(best.term, {old: edit})) not in seen:
            seen.add(edited)
            yield edited


def _may_replace(new: Term, part: Term) -> bool:
    return new.type == part.type and part not in parts(new)


def _table_edits(table: Table, tokens: Sequence[int]) -> Iterator[Table]:
    """Moves a token to another class, changes its weight, or moves it a few places in an order."""
    cells, is_class = dict(table.rows), {table.default, *dict(table.rows).values()} <= {0, 1}
    if table.default == BLANK:
        order = sorted(cells, key=cells.__getitem__)
        moves = ((key, cells[key] + step) for step in (1.5, 2.5, -2.5, 3.5, -3.5) for key in order[:_EDITED_TOKENS])
        orders = (sorted(order, key=(cells | {key: rank}).__getitem__) for key, rank in moves)
        edited = ({key: rank for rank, key in enumerate(each, 1)} for each in orders)
    else:
        olds = (((token,), cells.get((token,), table.default)) for token in tokens[:_EDITED_TOKENS])
        edited = (cells | {key: new} for key, old in olds for new in ([1 - old] if is_class else [old - 1, old + 1]))
    for new in edited:
        yield replace(table, rows=tuple(sorted(row for row in new.items() if row[1] != table.default)))
