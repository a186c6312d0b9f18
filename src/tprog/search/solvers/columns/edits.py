"""Local search on a whole program: rewire it, cut parts out, and edit constants and learned tables."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from tprog.budget import spend
from tprog.errors import TprogError
from tprog.search.codes import BLANK, END, FIRST_SYMBOL, START
from tprog.search.context import Context
from tprog.search.examples.corpus import Corpus
from tprog.search.examples.grid import Grid
from tprog.search.judge import Candidate
from tprog.search.kernels import columns as k
from tprog.search.language.arithmetic import NOT, WHERE
from tprog.search.language.characters import LOWER, UPPER
from tprog.search.language.columns import (
    POSITION_COLUMN,
    column_parts,
    constant,
    is_compiled,
    make,
    negate,
    substitute,
    where,
)
from tprog.search.language.heads import BEST, FETCH, GROUP_TOTAL, MATCHES, NEAREST, RANK, TOTAL
from tprog.search.language.leaves import CONSTANT
from tprog.search.language.terms import Table, Term, bits
from tprog.search.solvers.enumeration.column_grammar import AGAIN, Production
from tprog.search.term_types import FLAG, NUMBER, TOKEN
from tprog.search.turns import by_turns

_MOST_CONFIRMATIONS = 40  # edits that a round checks on the pool, which is far larger than its sample
_EDITED_TOKENS = 64  # the commonest tokens whose table rows are edited
_SECONDS_AN_EDIT = 1.5e-4
_NEIGHBOURING_SCOPES = {
    k.BEFORE: (k.UP_TO,),
    k.UP_TO: (k.BEFORE, k.ALL),
    k.ALL: (k.UP_TO,),
    k.AFTER: (k.ONWARD,),
    k.ONWARD: (k.AFTER,),
}


def polish(start: Candidate, context: Context, sample: Grid, lookalikes: Mapping[Term, Sequence[Term]]) -> Candidate:
    """Hill climbing from `start`. An edit that shortens the code on the sample is kept if it does so on the pool too.

    `lookalikes` gives, for some of its parts, columns that may take their place.
    """
    judge, best, trials, confirmations = context.judge, start, 0, 0
    while True:
        before, bar = best, judge.measure(best.term, sample)
        hopeful = []
        for edited in islice(_edits(best.term, context.corpus, lookalikes), context.settings.most_edits - trials):
            if context.monitor.expired():
                return best
            trials += 1
            spend(_SECONDS_AN_EDIT)
            with contextlib.suppress(TprogError):
                if (bar.errors or bits(edited) < bar.size) and (
                    trial := judge.measure(edited, sample)
                ).bits < bar.bits - 1e-6:
                    hopeful.append(trial)
                    if bar.errors and not trial.errors and not is_compiled(edited):
                        break  # the interpreter is too slow to look for a cheaper cure
        hopeful.sort(key=lambda trial: trial.bits)
        for trial in hopeful[: min(8, _MOST_CONFIRMATIONS - confirmations)]:
            confirmations += 1
            if (confirmed := judge.consider(trial.term)) and confirmed.bits < best.bits:
                best = confirmed
                break
        if best is before:
            return best


def rewritings(step: Term, grammar: Sequence[Production], sample: Grid) -> list[Term]:
    """What a guess may have meant by one of its steps: an operator on its result, or another on its arguments."""
    operands, found = list(dict.fromkeys([step, *step.arguments])), dict[bytes, Term]()
    for rule in sorted(grammar, key=lambda rule: rule.cost):
        choices = [
            [wanted] if isinstance(wanted, Term) else [each for each in operands if each.type & wanted]
            for wanted in rule.arguments
            if wanted != AGAIN
        ]
        for chosen in itertools.product(*choices):
            term = make(rule.op, *(*chosen, chosen[-1], chosen[-1])[: len(rule.arguments)], mode=rule.mode)
            found.setdefault(sample.values(term).tobytes(), term)
    return [term for term in found.values() if term.type & step.type & (FLAG | NUMBER | TOKEN)]


def _edits(root: Term, corpus: Corpus, lookalikes: Mapping[Term, Sequence[Term]]) -> Iterator[Term]:
    parts = column_parts(root)
    seen = {root}
    changes = itertools.chain(
        ((part, new) for part in parts if part.table for new in _table_edits(part, part.table, corpus)),
        by_turns([(part, new) for new in (*part.arguments, *lookalikes.get(part, ()))] for part in parts[::-1]),
        ((part, new) for part in parts for new in _tweaks(part, corpus)),
        ((part, new) for part in parts[::-1] for new in _substitutes(part, parts)),
    )
    for part, new in changes:
        if new.is_column and (edited := substitute(root, part, new)) not in seen:
            seen.add(edited)
            yield edited


def _substitutes(part: Term, parts: Sequence[Term]) -> Iterator[Term]:
    """The program's other parts of the same type that could take this one's place."""
    if part.arguments:
        kind = part.type & (FLAG | NUMBER | TOKEN)
        for other in (*parts, POSITION_COLUMN):
            if other.type & kind and other.op is not CONSTANT and part not in column_parts(other):
                yield other


def _tweaks(part: Term, corpus: Corpus) -> Iterator[Term]:
    """The part with one argument simplified, a constant off by one, or another scope or rule for ties."""
    if not part.op.on_columns:
        return
    for index, argument in enumerate(part.arguments):
        others = [other for other in argument.arguments if other.is_column]
        if argument.op is CONSTANT and BLANK < argument.parameter < FIRST_SYMBOL:
            others = [constant(argument.parameter - 1), constant(argument.parameter + 1)]
        for other in others:
            yield make(part.op, *part.arguments[:index], other, *part.arguments[index + 1 :], mode=part.parameter)
    if part.op is WHERE and (negated := negate(part.arguments[2])).op is not NOT:
        yield where(negated, part.arguments[1], part.arguments[0])
    if part.op in (TOTAL, MATCHES, GROUP_TOTAL, NEAREST, FETCH, BEST) and not part.parameter & k.FARTHEST:
        for scope in _NEIGHBOURING_SCOPES[part.parameter & k.ALL]:
            impossible = scope == k.ALL and (corpus.layout.causal or part.op is NEAREST)
            if not impossible and (part.op is not BEST or scope & k.SELF):
                yield make(part.op, *part.arguments, mode=part.parameter & ~k.ALL | scope)
    if part.op in (BEST, RANK):
        yield make(part.op, *part.arguments, mode=part.parameter ^ k.LATER_WINS)


def _table_edits(part: Term, table: Table, corpus: Corpus) -> Iterator[Term]:
    """Moves a token to another class, changes its weight, or moves it a few places in an order."""
    if not part.type & (FLAG | NUMBER):
        yield from _changes_of_case(part, table, corpus)
        return
    if part.arguments != (corpus.tokens,):
        return
    cells = dict(table.rows)
    if table.default == BLANK:
        order = sorted(cells, key=cells.__getitem__)
        moves = [(old, old + step) for step in (1, 2, -2, 3, -3) for old in range(len(order[:_EDITED_TOKENS]))]
        edited = [{key: rank for rank, key in enumerate(_moved(order, *move), 1)} for move in moves if move[1] >= 0]
    else:
        edited = [
            cells | {(token,): result}
            for token in corpus.common_tokens[:_EDITED_TOKENS]
            for old in [cells.get((token,), table.default)]
            for result in ([1 - old] if part.type & FLAG else [old - 1, old + 1])
        ]
    for new in edited:
        rows = tuple(sorted(row for row in new.items() if row[1] != table.default))
        yield replace(part, table=replace(table, rows=rows))


def _changes_of_case(part: Term, table: Table, corpus: Corpus) -> Iterator[Term]:
    """In the place of a table that lists one. The new term has a table too, but only for the grid to compute it by."""
    for op in (UPPER, LOWER):
        results = corpus.token_functions.get(op, {}) | {START: START, END: END}
        rows = tuple(((code,), result) for code, result in results.items())
        if len(table.rows) > 2 and set(table.rows) < set(rows):
            yield replace(part, op=op, price=op.price, table=Table(rows, BLANK, 0))


def _moved(order: Sequence[tuple[int, ...]], old: int, new: int) -> list[tuple[int, ...]]:
    moved = list(order)
    moved.insert(new, moved.pop(old))
    return moved
