"""The code of the output."""

from collections.abc import Sequence
from itertools import chain

from tprog.emit.scope import Scope
from tprog.emit.text import KEEP_LAYOUT, Invocation, collection, fits, indented, invocation, literal
from tprog.program import Copy, Layout, Readout, Value, Votes, WordClass
from tprog.program.readout import Scores

_MEMBERS_IN_COMMENT = 3


def finishing_word(layout: Layout) -> str:
    return "finish_last" if layout.gives_label else "finish"


def write_output(output: str | Readout, scope: Scope) -> list[str]:
    """The return statement of `run` and, for a readout, its scores, by class or by value: whichever is shorter."""
    layout = scope.program.layout
    finish = "return {}[-1]" if layout.generates else f"return {finishing_word(layout)}({{}})"
    if isinstance(output, str):
        return [finish.format(scope.identifiers[output])]
    labels = list(map(literal, output.classes))
    votes = [term for term in output.terms if isinstance(term, Votes)]
    by_value, by_class = [_by_value(term, labels) for term in votes], [_by_class(term, labels, scope) for term in votes]
    rows = list(chain(*by_value))
    is_matrix = all(fits(row, 1) for row in rows) and len(rows) < sum(len(lines) + 2 for lines in by_class)
    word, bodies = ("votes", iter(by_value)) if is_matrix else ("class_votes", iter(by_class))
    # Scores are written as functions, because marks are not defined until the prelude has run.
    scope.define("output_classes", [], collection("return [", labels, "]", 1))
    scope.define("output_bias", [], _row(output.bias, labels))
    terms = []
    for term in output.terms:
        variable = scope.identifiers[term.variable]
        called, body = (word, next(bodies)) if isinstance(term, Votes) else ("slope", _row(term.scores, labels))
        terms.append(f"{called}({variable}, {scope.define(scope.fresh(variable + '_scores'), [], body)}())")
    scores = Invocation("add_scores", ["positions", "output_bias()", *terms])
    pooled = "pool(scores)" if layout.answer == "pooled" else "scores"
    return [*invocation("scores = ", scores), finish.format(f"best(output_classes(), {pooled})")]


def _matrix(corner: str, labels: Sequence[str], rows: Sequence[tuple[str, Scores]]) -> list[str]:
    """A comment with the classes, and under it each row's opening and its scores, in columns."""
    table = [[corner, *labels], *([opening, *map(str, scores)] for opening, scores in rows)]
    margin, *widths = (max(map(len, column)) for column in zip(*table))
    (corner, heading), *lines = ((first.ljust(margin), map(str.rjust, rest, widths)) for first, *rest in table)
    return [f"{corner}  {'  '.join(heading)}", *(f"{opening} [{', '.join(scores)}]" for opening, scores in lines)]


def _row(scores: Scores, labels: Sequence[str]) -> list[str]:
    """One score for each class."""
    heading, row = _matrix("# class", labels, [("return", scores)])
    if fits(row + KEEP_LAYOUT, 1):
        return [heading, row + KEEP_LAYOUT]
    return ["return [", *indented(f"{score},  # {label}" for score, label in zip(scores, labels)), "]"]


def _by_value(term: Votes, labels: Sequence[str]) -> list[str]:
    heading, *rows = _matrix("# value \\ class", labels, [(f"{literal(v)}:", row) for v, row in term.rows if any(row)])
    return ["return {", *indented([heading, *(row + "," for row in rows)]), "}" + KEEP_LAYOUT]


def _by_class(term: Votes, labels: Sequence[str], scope: Scope) -> list[str]:
    """For each class, the values that vote on it, the most in favour first."""
    lines = ["# class: {value: score}"]
    for number, label in enumerate(labels):
        if votes := sorted(((v, scores[number]) for v, scores in term.rows if scores[number]), key=lambda v: -v[1]):
            first, *rest = collection(f"{label}: {{", [f"{literal(v)}: {score}" for v, score in votes], "},", 2)
            commented = first + _members(term.variable, votes[0][0], scope)
            lines += [commented if votes[0][1] > 0 and fits(commented, 2) else first, *rest]
    return ["return {", *indented(line.removesuffix(KEEP_LAYOUT) for line in lines), "}" + KEEP_LAYOUT]


def _members(variable: str, value: Value, scope: Scope) -> str:
    """A comment with the commonest words that have this value, if the variable is a class of words or copies one."""
    for operation in reversed(scope.program.operations):
        if operation.name == variable and isinstance(operation, Copy):
            variable = operation.values
        elif operation.name == variable and isinstance(operation, WordClass):
            members = dict[Value, tuple[str, ...]](enumerate(operation.classes)).get(value)
            return f"  # {value}: {', '.join(map(literal, members[:_MEMBERS_IN_COMMENT]))}" if members else ""
    return ""
