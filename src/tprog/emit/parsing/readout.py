"""The words of a readout."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from tprog.emit.parsing.formulas import Listed, Refusal, expected
from tprog.errors import TprogError
from tprog.program import Readout, Slope, Votes
from tprog.program.values import sort_key


@dataclass(frozen=True)
class Term:
    word: str
    variable: str
    scores: Any


@dataclass(frozen=True)
class Scores:
    bias: tuple[int, ...]
    terms: tuple[Term, ...]
    is_pooled: bool = False
    readout: Readout | None = None  # once `best` has named the classes


def readout_of(word: str, given: Mapping[str, Any], variable: Callable[[Any], str]) -> Term | Scores:
    if word == "add_scores":
        terms = (expected(term, Term, "votes, class_votes or slope as each term") for term in given.get("terms", ()))
        return Scores(given["bias"], tuple(terms))
    if word not in ("pool", "best"):
        return Term(word, variable(given["values"]), given["scores"])
    scores = expected(given["scores"], Scores, "the result of add_scores")
    if word == "pool":
        return replace(scores, is_pooled=True)
    classes = tuple(expected(given["classes"], tuple, "a list of classes"))
    bias = _row(scores.bias, classes, "The bias")
    return replace(scores, readout=Readout(classes, bias, tuple(_term(term, classes) for term in scores.terms)))


def _term(term: Term, classes: tuple[Any, ...]) -> Votes | Slope:
    if term.word == "slope":
        return Slope(term.variable, _row(term.scores, classes, f"The slope of {term.variable}"))
    rows = expected(term.scores, dict, f"a dictionary as the scores of {term.variable}")
    if term.word == "votes":
        rows = {value: _row(row, classes, f"Row {value!r} of {term.variable}") for value, row in rows.items()}
    elif unknown := set(rows).difference(classes):
        raise TprogError(f"The scores of {term.variable} name {unknown.pop()!r}, which is not an output class.")
    else:
        values = {value for table in rows.values() for value in table}
        rows = {value: tuple(rows.get(label, {}).get(value, 0) for label in classes) for value in values}
    return Votes(term.variable, tuple((value, rows[value]) for value in sorted(rows, key=sort_key)))


def _row(scores: Any, classes: tuple[Any, ...], which: str) -> tuple[int, ...]:
    if list(map(type, expected(scores, Listed, "a list of scores in each row"))) != [int] * len(classes):
        raise Refusal(scores.node, f"{which} needs one whole number for each of the {len(classes)} classes.")
    return tuple(scores)
