"""Local search on a whole program: rewire it, cut parts out, and edit constants and learned tables."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tprog.progress import Monitor
from tprog.search.core import kernels as k
from tprog.search.core import nodes
from tprog.search.core.codes import BLANK, FIRST_SYMBOL
from tprog.search.core.corpus import Corpus
from tprog.search.core.grid import Grid
from tprog.search.core.judge import Candidate, Judge
from tprog.search.core.nodes import Node, constant, make
from tprog.search.settings import SETTINGS

_NEIGHBOURING_SCOPES = {
    k.BEFORE: (k.UP_TO,),
    k.UP_TO: (k.BEFORE, k.ALL),
    k.ALL: (k.UP_TO,),
    k.AFTER: (k.ONWARD,),
    k.ONWARD: (k.AFTER,),
}


def polish(
    start: Candidate, judge: Judge, sample: Grid, lookalikes: Mapping[Node, Sequence[Node]], monitor: Monitor
) -> Candidate:
    """Hill climbing from `start`. An edit that shortens the code on the sample is kept if it does so on the pool too.

    `lookalikes` gives, for some of its parts, variables with the same or nearly the same values.
    """
    best, trials, confirmations = start, 0, 0
    while True:
        before, bar = best, judge.measure(best.node, sample)
        hopeful = []
        for edited in itertools.islice(_edits(best.node, judge.corpus, lookalikes), SETTINGS.most_edits - trials):
            if monitor.expired():
                return best
            trials += 1
            if bar.errors or nodes.bits(edited) < bar.size:
                trial = judge.measure(edited, sample)
                if trial.bits < bar.bits - 1e-6:
                    hopeful.append(trial)
        hopeful.sort(key=lambda trial: trial.bits)
        for trial in hopeful[: min(8, SETTINGS.most_confirmations - confirmations)]:
            confirmations += 1
            if (confirmed := judge.consider(trial.node)) and confirmed.bits < best.bits:
                best = confirmed
                break
        if best is before:
            return best


def _edits(root: Node, corpus: Corpus, lookalikes: Mapping[Node, Sequence[Node]]) -> Iterator[Node]:
    parts = nodes.parts(root)
    seen = {root}
    changes = itertools.chain(
        ((part, new) for part in parts for new in _table_edits(part, corpus)),
        ((part, new) for part in parts[::-1] for new in (*part.arguments, *lookalikes.get(part, ()))),
        ((part, new) for part in parts for new in _tweaks(part, corpus)),
        ((part, new) for part in parts[::-1] for new in _substitutes(part, parts)),
    )
    for part, new in changes:
        if (edited := nodes.substitute(root, part, new)) not in seen:
            seen.add(edited)
            yield edited


def _substitutes(part: Node, parts: Sequence[Node]) -> Iterator[Node]:
    """The program's other parts of the same type that could take this one's place."""
    if part.arguments:
        kind = part.traits & (nodes.FLAG | nodes.NUMBER | nodes.TOKEN)
        for other in (*parts, nodes.POSITION):
            if other.traits & kind and other.op != nodes.CONSTANT and part not in nodes.parts(other):
                yield other


def _tweaks(part: Node, corpus: Corpus) -> Iterator[Node]:
    """The part with one argument simplified, a constant off by one, or another scope or rule for ties."""
    if part.op >= nodes.TOKENS:
        return
    for index, argument in enumerate(part.arguments):
        others = list(argument.arguments)
        if argument.op == nodes.CONSTANT and BLANK < argument.mode < FIRST_SYMBOL:
            others = [constant(argument.mode - 1), constant(argument.mode + 1)]
        for other in others:
            yield make(part.op, *part.arguments[:index], other, *part.arguments[index + 1 :], mode=part.mode)
    if part.op == k.IF and (negated := nodes.negate(part.arguments[2])).op != k.NOT:
        yield nodes.choose(negated, part.arguments[1], part.arguments[0])
    if part.op in (k.TOTAL, k.COUNT, k.GROUP_TOTAL, k.NEAREST, k.FIND, k.BEST) and not part.mode & k.FARTHEST:
        for scope in _NEIGHBOURING_SCOPES[part.mode & k.ALL]:
            impossible = scope == k.ALL and (corpus.layout.causal or part.op == k.NEAREST)
            if not impossible and (part.op != k.BEST or scope & k.SELF):
                yield make(part.op, *part.arguments, mode=part.mode & ~k.ALL | scope)
    if part.op in (k.BEST, k.RANK):
        yield make(part.op, *part.arguments, mode=part.mode ^ k.LATER_WINS)


def _table_edits(part: Node, corpus: Corpus) -> Iterator[Node]:
    """Moves a token to another class, changes its weight, or moves it a few places in an order."""
    table = part.table
    if table is None or part.arguments != (corpus.tokens,) or not part.traits & (nodes.FLAG | nodes.NUMBER):
        return
    cells = dict(table.rows)
    if table.default == BLANK:
        order = sorted(cells, key=cells.__getitem__)
        moves = [(old, old + step) for step in (1, 2, -2, 3, -3) for old in range(len(order[: SETTINGS.edited_tokens]))]
        edited = [{key: rank for rank, key in enumerate(_moved(order, *move), 1)} for move in moves if move[1] >= 0]
    else:
        edited = [
            cells | {(token,): result}
            for token in corpus.common_tokens[: SETTINGS.edited_tokens]
            for old in [cells.get((token,), table.default)]
            for result in ([1 - old] if part.traits & nodes.FLAG else [old - 1, old + 1])
        ]
    for new in edited:
        rows = tuple(sorted(row for row in new.items() if row[1] != table.default))
        yield replace(part, table=replace(table, rows=rows))


def _moved(order: Sequence[tuple[int, ...]], old: int, new: int) -> list[tuple[int, ...]]:
    moved = list(order)
    moved.insert(new, moved.pop(old))
    return moved
