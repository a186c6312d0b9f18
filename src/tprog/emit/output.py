"""The code of the output."""

from collections.abc import Sequence

from tprog.emit.scope import Passage, Scope
from tprog.emit.text import KEEP_LAYOUT, Invocation, collection, fits, indented, invocation, literal
from tprog.program import Copy, Layout, Readout, Value, Votes, WordClass
from tprog.program.readout import Scores

_MEMBERS_IN_COMMENT = 3


def finishing_word(layout: Layout) -> str:
    return "finish_last" if layout.gives_label else "finish"


def write_output(output: str | Readout, scope: Scope) -> Passage:
    """The return statement of `run` and, for a readout, its scores, by class or by value: whichever is shorter."""
    layout = scope.program.layout
    finish = "return {}[-1]" if layout.generates else f"return {finishing_word(layout)}({{}})"
    if isinstance(output, str):
        return Passage([finish.format(scope.identifiers[output])])
    labels, passage, terms = list(map(literal, output.classes)), Passage(), []
    votes = [term for term in output.terms if isinstance(term, Votes)]
    by_value = {term: _by_value(term, labels) for term in votes}
    by_class = {term: _by_class(term, labels, scope) for term in votes}
    is_narrow = all(fits(line, 1) for lines in by_value.values() for line in lines)
    is_matrix = is_narrow and sum(map(len, by_value.values())) < sum(len(lines) + 2 for lines in by_class.values())
    bodies = {"output_classes": collection("return [", labels, "]", 1), "output_bias": _row(output.bias, labels)}
    for term in output.terms:
        variable = scope.identifiers[term.variable]
        function = scope.fresh(f"{variable}_scores")
        if isinstance(term, Votes):
            word, bodies[function] = ("votes", by_value[term]) if is_matrix else ("class_votes", by_class[term])
        else:
            word, bodies[function] = "slope", _row(term.scores, labels)
        terms.append(f"{word}({variable}, {function}())")
    # Scores are written as functions, because marks are not defined until the prelude has run.
    passage.definitions = [[f"def {name}():", *indented(body)] for name, body in bodies.items()]
    scores = Invocation("add_scores", ["positions", "output_bias()", *terms])
    pooled = "pool(scores)" if layout.answer == "pooled" else "scores"
    passage.statement = [*invocation("scores = ", scores, "", 1), finish.format(f"best(output_classes(), {pooled})")]
    return passage


def _matrix(corner: str, labels: Sequence[str], rows: Sequence[tuple[str, Scores]]) -> list[str]:
    """A comment with the classes, and under it each row's opening and its scores, in columns."""
    cells = [(corner, labels), *((opening, list(map(str, scores))) for opening, scores in rows)]
    margin = max(len(opening) for opening, _ in cells)
    widths = [max(map(len, column)) for column in zip(*(row for _, row in cells))]
    lines = [(opening.ljust(margin), map(str.rjust, row, widths)) for opening, row in cells]
    return [f"{lines[0][0]}  {'  '.join(lines[0][1])}", *(f"{a} [{', '.join(b)}]" for a, b in lines[1:])]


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
