"""The words of a readout."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tprog.emit.parsing.formulas import Items, ParseError, expected
from tprog.errors import TprogError
from tprog.program import Readout, Slope, Votes
from tprog.program.values import sort_key


@dataclass(frozen=True)
class ReadoutCall:
    """A call of one of `READOUT_WORDS`, with its arguments by name. It is read once `best` has named the classes."""

    word: str
    given: Mapping[str, Any]


def readout_of(best: ReadoutCall, variable: Callable[[Any], str]) -> tuple[Readout, bool]:
    """The readout, and whether its scores are pooled."""
    match best:
        case ReadoutCall("best", {"classes": [*classes], "scores": ReadoutCall("pool", {"scores": total}) | total}):
            match total:
                case ReadoutCall("add_scores", given):
                    terms = tuple(_term(term, classes, variable) for term in given.get("terms", ()))
                    readout = Readout(tuple(classes), _row(given["bias"], classes, "The bias"), terms)
                    return readout, total is not best.given["scores"]
    raise TprogError("A readout is `best(classes, scores)`, where the scores are add_scores(...) or pool of that.")


def _term(term: Any, classes: list[Any], variable: Callable[[Any], str]) -> Votes | Slope:
    if not isinstance(term, ReadoutCall) or "values" not in term.given:
        raise TprogError("Each term of add_scores must be votes, class_votes or slope.")
    name, rows = variable(term.given["values"]), term.given["scores"]
    if term.word == "slope":
        return Slope(name, _row(rows, classes, f"The slope of {name}"))
    expected(rows, dict, f"a dictionary as the scores of {name}")
    if term.word == "votes":
        rows = {value: _row(row, classes, f"Row {value!r} of {name}") for value, row in rows.items()}
    elif unknown := set(rows).difference(classes):
        raise TprogError(f"The scores of {name} name {unknown.pop()!r}, which is not an output class.")
    else:
        values = {value for table in rows.values() for value in table}
        rows = {value: tuple(rows.get(label, {}).get(value, 0) for label in classes) for value in values}
    return Votes(name, tuple((value, rows[value]) for value in sorted(rows, key=sort_key)))


def _row(scores: Any, classes: list[Any], which: str) -> tuple[int, ...]:
    if list(map(type, expected(scores, Items, "a list of scores in each row"))) != [int] * len(classes):
        raise ParseError(scores.node, f"{which} needs one whole number for each of the {len(classes)} classes.")
    return tuple(scores)
