"""The code of each operation, and of the output."""

from tprog.emit.expressions import ExpressionWriter
from tprog.emit.prelude import RELATIONS
from tprog.emit.scope import Passage, Scope
from tprog.emit.tables import define_lookup, define_predicate, define_wanted_key
from tprog.emit.text import WIDTH, Invocation, collection, comprehension, filled, indented, invocation, literal
from tprog.program import (
    BLANK,
    POSITIONS,
    And,
    Copy,
    Head,
    Map,
    Mean,
    Not,
    Operation,
    Or,
    Pairs,
    Readout,
    Relation,
    Selector,
    Slope,
    Votes,
    WordClass,
)
from tprog.program.expressions import variables_in

_MEMBERS_INTRODUCED = 8


def write_operation(operation: Operation, scope: Scope, *, returned: bool = False) -> Passage:
    """A `returned` head is written inside `run`'s return statement."""
    passage = Passage()
    opening = f"{scope.identifiers[operation.name]} = "
    if isinstance(operation, Map):
        passage.statement = _map(opening, operation, scope, passage)
        return passage
    code = (
        _classify(operation, scope, passage) if isinstance(operation, WordClass) else _head(operation, scope, passage)
    )
    if returned:
        opening, code = "return ", Invocation("finish", [code])
    passage.statement = invocation(opening, code, "", 1)
    return passage


def write_output(output: str | Readout, scope: Scope) -> Passage:
    if isinstance(output, str):
        return Passage([f"return finish({scope.identifiers[output]})"])
    passage = Passage()
    classes = collection("return (", [literal(value) for value in output.classes], ")", 1)
    bias = collection("return (", [str(score) for score in output.bias], ")", 1)
    passage.definitions += [_function("output_classes", classes), _function("output_bias", bias)]
    terms = [_term(term, scope, passage) for term in output.terms]
    scores = Invocation("add_scores", ["positions", "output_bias()", *terms])
    pooled = "pool(scores)" if scope.program.layout.answer == "pooled" else "scores"
    passage.statement = [*invocation("scores = ", scores, "", 1), f"return finish(best(output_classes(), {pooled}))"]
    return passage


def _function(name: str, body: list[str]) -> list[str]:
    """Scores are written as functions, because marks are not defined until the prelude has run."""
    short = len(body) == 1 and not body[0].endswith(",)") and body[0].startswith("return (")
    return [f"def {name}():", *indented([f"return {body[0][len('return (') : -1]}"] if short else body)]


def _term(term: Votes | Slope, scope: Scope, passage: Passage) -> str:
    variable = scope.identifiers[term.variable]
    function = scope.fresh(f"{variable}_scores")
    if isinstance(term, Slope):
        body = collection("return (", [str(score) for score in term.scores], ")", 1)
    else:
        rows = [
            line
            for value, scores in term.rows
            if any(scores)
            for line in collection(f"{literal(value)}: (", [str(score) for score in scores], "),", 2)
        ]
        body = ["return {", *indented(rows), "}"] if rows else ["return {}"]
    passage.definitions.append(_function(function, body))
    return f"{'slope' if isinstance(term, Slope) else 'votes'}({variable}, {function}())"


def _map(opening: str, operation: Map, scope: Scope, passage: Passage) -> list[str]:
    elements = scope.elements(variables_in(operation.expression))
    writer = ExpressionWriter(elements, lambda lookup: define_lookup(lookup, operation.name, scope, passage))
    variables = ", ".join(scope.identifiers[name] for name in elements) or POSITIONS
    loop = f"for {', '.join(elements.values()) or '_'} in {f'zip({variables})' if len(elements) > 1 else variables}"
    return comprehension(opening, writer.write(operation.expression), loop, 1)


def _classify(operation: WordClass, scope: Scope, passage: Passage) -> Invocation:
    name = scope.identifiers[operation.name]
    constant = scope.fresh(f"{name.upper().removesuffix('_CLASS')}_CLASSES")
    body = []
    for number, members in enumerate(operation.classes):
        if members:
            listed = [literal(member) for member in members]
            heading = f"# Class {number}, {len(members):,} in all: {', '.join(listed[:_MEMBERS_INTRODUCED])}"
            body += [
                heading[: WIDTH - 4].rstrip(),
                f"{number}: (",
                *indented(filled((m + "," for m in listed), 2)),
                "),",
            ]
    passage.word_list = [
        f"# The classes of {name}, commonest members first. Anything else is in class {operation.default}.",
        f"{constant} = by_member({{",
        *indented(body),
        "})  # fmt: skip",
    ]
    return Invocation("classify", ["tokens", f"{operation.feature}_of", constant, f"default={operation.default}"])


def _head(head: Head, scope: Scope, passage: Passage) -> Invocation:
    selection = _selection(head.selector, False, head, scope, passage)
    if head.values is None:
        return Invocation("count", [selection])
    values = scope.identifiers[head.values]
    if isinstance(head, Copy):
        simple = selection.function == "select"
        chosen = Invocation("select_closest", selection.arguments) if simple else Invocation("closest", [selection])
        return Invocation("aggregate", [chosen, values])
    if isinstance(head, Mean):
        default = [] if head.default is BLANK else [f"default={literal(head.default)}"]
        return Invocation("aggregate_mean", [selection, values, *default])
    return Invocation("aggregate_sum", [selection, values])


def _selection(selector: Selector, negated: bool, head: Head, scope: Scope, passage: Passage) -> Invocation:
    """Negation is pushed down to the predicates, so only `select` has to know which keys a query can see."""
    option = [] if head.sees_start == scope.usually_sees_start else [f"sees_start={head.sees_start}"]
    match selector:
        case Not(part):
            return _selection(part, not negated, head, scope, passage)
        case And(parts) | Or(parts):
            conjunction = isinstance(selector, And) != negated
            selections = [_selection(part, negated, head, scope, passage) for part in parts]
            if not selections and conjunction:
                return Invocation("select_all", ["tokens", *option])
            if not selections:
                return Invocation("select", ["tokens", "tokens", "lambda key, query: False"])
            return Invocation("all_of" if conjunction else "any_of", selections) if parts[1:] else selections[0]
    keys, queries = scope.identifiers[selector.keys], scope.identifiers[selector.queries]
    if scope.program.vocabulary is None and not negated and (wanted := _wanted_key(selector, head, scope, passage)):
        # Text can be long, and `equal` finds its keys without trying each one.
        queries, predicate = f"[{wanted} for query in {queries}]", "equal"
    elif isinstance(selector, Pairs):
        function = define_predicate(selector, head.name, scope, passage, may_inline=not negated)
        predicate = f"lambda key, query: not {function}(key, query)" if negated else function
    else:
        predicate = _relation(selector, negated)
    return Invocation("select", [keys, queries, predicate, *option])


def _wanted_key(predicate: Relation | Pairs, head: Head, scope: Scope, passage: Passage) -> str | None:
    """The code of the one key value that `query` matches, where there is only one and it is not `query` itself."""
    if isinstance(predicate, Relation):
        return f"query{_signed(predicate.offset)}" if predicate.comparison == "==" and predicate.offset else None
    if len({query for _, query in predicate.pairs}) < len(predicate.pairs):
        return None
    return f"{define_wanted_key(predicate, head.name, scope, passage)}(query)"


def _relation(relation: Relation, negated: bool) -> str:
    comparison = relation.comparison
    if negated and comparison in ("==", "!="):
        comparison, negated = "!=" if comparison == "==" else "==", False
    if not relation.offset and not negated:
        return RELATIONS[comparison]
    return f"lambda key, query: {'not ' * negated}key {comparison} query{_signed(relation.offset)}"


def _signed(offset: int) -> str:
    return f" {'-' if offset < 0 else '+'} {abs(offset)}" if offset else ""
