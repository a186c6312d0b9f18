"""The code of the output."""

from tprog.emit.prelude import finishing_word
from tprog.emit.scope import Passage, Scope
from tprog.emit.text import KEEP_LAYOUT, Invocation, collection, fits, indented, invocation, literal
from tprog.program import Copy, Readout, Value, Votes, WordClass

_MEMBERS_IN_COMMENT = 3


def write_output(output: str | Readout, scope: Scope) -> Passage:
    """The return statement of `run` and, for a readout, its scores, by class or by value: whichever is shorter."""
    layout = scope.program.layout
    finish = "return {}[-1]" if layout.generates else f"return {finishing_word(layout)}({{}})"
    if isinstance(output, str):
        return Passage([finish.format(scope.identifiers[output])])
    passage = Passage()
    classes = collection("return (", [literal(value) for value in output.classes], ")", 1)
    bias = collection("return (", [str(score) for score in output.bias], ")", 1)
    passage.definitions += [_function("output_classes", classes), _function("output_bias", bias)]
    votes = [term for term in output.terms if isinstance(term, Votes)]
    forms = [{term: write(term, output, scope) for term in votes} for write in (_by_class, _by_value)]
    tables = min(forms, key=lambda form: sum(map(len, form.values())))
    helper, terms = "class_votes" if tables is forms[0] else "votes", []
    for term in output.terms:
        variable = scope.identifiers[term.variable]
        function = scope.fresh(f"{variable}_scores")
        if isinstance(term, Votes):
            body = _returned(tables[term])
        else:
            body = collection("return (", [str(score) for score in term.scores], ")", 1)
        passage.definitions.append(_function(function, body))
        terms.append(f"{helper if isinstance(term, Votes) else 'slope'}({variable}, {function}())")
    scores = Invocation("add_scores", ["positions", "output_bias()", *terms])
    pooled = "pool(scores)" if layout.answer == "pooled" else "scores"
    passage.statement = [*invocation("scores = ", scores, "", 1), finish.format(f"best(output_classes(), {pooled})")]
    return passage


def _function(name: str, body: list[str]) -> list[str]:
    """Scores are written as functions, because marks are not defined until the prelude has run."""
    short = len(body) == 1 and not body[0].endswith(",)") and body[0].startswith("return (")
    return [f"def {name}():", *indented([f"return {body[0][len('return (') : -1]}"] if short else body)]


def _returned(entries: list[str]) -> list[str]:
    """A formatter leaves alone only whole statements."""
    plain = [line.removesuffix(KEEP_LAYOUT) for line in entries]
    return ["return {", *indented(plain), "}" + KEEP_LAYOUT * (plain != entries)] if entries else ["return {}"]


def _by_value(term: Votes, readout: Readout, scope: Scope) -> list[str]:
    rows = [(literal(value), list(map(str, scores))) for value, scores in term.rows if any(scores)]
    return [line for value, scores in rows for line in collection(f"{value}: (", scores, "),", 2)]


def _by_class(term: Votes, readout: Readout, scope: Scope) -> list[str]:
    """For each class, the values that vote on it, the most in favour first."""
    lines = []
    for number, label in enumerate(readout.classes):
        if votes := sorted(((v, scores[number]) for v, scores in term.rows if scores[number]), key=lambda v: -v[1]):
            items = [f"{literal(value)}: {score}" for value, score in votes]
            first, *rest = collection(f"{literal(label)}: {{", items, "},", 2)
            commented = first + _members(term.variable, votes[0][0], scope)
            lines += [commented if votes[0][1] > 0 and fits(commented, 2) else first, *rest]
    return lines


def _members(variable: str, value: Value, scope: Scope) -> str:
    """A comment with the commonest words that have this value, if the variable is a class of words or copies one."""
    for operation in reversed(scope.program.operations):
        if operation.name == variable and isinstance(operation, Copy):
            variable = operation.values
        elif operation.name == variable and isinstance(operation, WordClass):
            members = dict[Value, tuple[str, ...]](enumerate(operation.classes)).get(value)
            return f"  # {value}: {', '.join(map(literal, members[:_MEMBERS_IN_COMMENT]))}" if members else ""
    return ""
