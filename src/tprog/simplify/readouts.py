"""A readout without the scores that cannot change its answer."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from tprog.program import Constant, Expression, Readout, Slope, Variable, Votes
from tprog.program.expressions import table_of
from tprog.program.readout import Scores
from tprog.simplify.facts import Facts

Term = Votes | Slope


def fold_readout(readout: Readout, facts: Facts) -> Readout:
    """The same readout without constant terms, and with each row of scores shifted to have many zeros."""
    bias, terms = readout.bias, []
    for term in _merged(readout.terms):
        domain = facts.slot_domain(term.variable)
        if isinstance(term, Votes):
            rows = [(value, _shifted(scores)) for value, scores in term.rows if domain is None or value in domain]
            term = Votes(term.variable, tuple(row for row in rows if any(row[1])))
        else:
            term = Slope(term.variable, _shifted(term.scores))
        if domain is not None and len(distinct := set(term.scores_for(domain, len(bias)))) == 1:
            bias = _total([bias, *distinct])
        elif any(term.rows if isinstance(term, Votes) else term.scores):
            terms.append(term)
    return Readout(readout.classes, _shifted(bias), tuple(terms))


def deciding_table(readout: Readout, facts: Facts) -> Expression | None:
    """The answer as a table of one variable, if no scores of the others can outweigh that variable's."""
    size = len(readout.classes)
    domains: list[Any] = [facts.slot_domain(term.variable) for term in readout.terms]
    if None in domains:
        return None
    if not readout.terms:
        return Constant(readout.classes[readout.bias.index(max(readout.bias))])
    tables = [term.scores_for(domain, size) for term, domain in zip(readout.terms, domains)]
    one_case = _total([readout.bias, *(rows[0] for rows in tables)])

    @cache
    def least_leads(winner: int, rival: int) -> list[int]:
        return [min(row[winner] - row[rival] for row in rows) for rows in tables]

    def certain_winner(index: int, row: Scores) -> int | None:
        """The class that wins whatever the other terms add, where this one adds this row."""
        totals = [total - first + score for total, first, score in zip(one_case, tables[index][0], row)]
        winner, scores = totals.index(max(totals)), _total([readout.bias, row])
        for rival in range(size):
            leads = least_leads(winner, rival)
            if scores[winner] - scores[rival] + sum(leads) - leads[index] < (rival < winner):
                return None
        return winner

    for index, (term, domain) in enumerate(zip(readout.terms, domains)):
        cells = {}
        for value, row in zip(domain, tables[index]):
            if (winner := certain_winner(index, row)) is None:
                break
            cells[(value,)] = readout.classes[winner]
        else:
            return table_of([Variable(term.variable)], cells)
    return None


def _merged(terms: Sequence[Term]) -> list[Term]:
    merged: dict[tuple[str, type], Term] = {}
    for term in terms:
        earlier = merged.get((term.variable, type(term)))
        if isinstance(earlier, Slope) and isinstance(term, Slope):
            term = Slope(term.variable, _total([earlier.scores, term.scores]))
        elif isinstance(earlier, Votes) and isinstance(term, Votes):
            rows = dict(earlier.rows)
            rows |= {value: _total([rows[value], scores]) if value in rows else scores for value, scores in term.rows}
            term = Votes(term.variable, tuple(rows.items()))
        merged[term.variable, type(term)] = term
    return list(merged.values())


def _total(rows: Iterable[Scores]) -> Scores:
    return tuple(map(sum, zip(*rows)))


def _shifted(scores: Scores) -> Scores:
    commonest = max(scores, key=lambda score: (scores.count(score), score == 0, -score))
    return tuple(score - commonest for score in scores)
