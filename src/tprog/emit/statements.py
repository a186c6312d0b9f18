"""The code of each operation."""

from typing import assert_never

from tprog.emit.expressions import ExpressionWriter
from tprog.emit.prelude import finishing_word
from tprog.emit.scope import Passage, Scope
from tprog.emit.selection import RELATIONS, SIDES, Shortcut
from tprog.emit.tables import define_lookup, define_predicate, define_wanted_key
from tprog.emit.text import (
    WIDTH,
    Invocation,
    clause,
    comprehension,
    filled,
    fits,
    indented,
    invocation,
    literal,
)
from tprog.program import (
    BLANK,
    POSITIONS,
    And,
    Copy,
    Extreme,
    Head,
    Lookup,
    Map,
    Mean,
    Not,
    Operation,
    Or,
    Pairs,
    Relation,
    Scan,
    Selector,
    Sum,
    WordClass,
)
from tprog.program.kinds import is_distinct
from tprog.program.selectors import Predicate

_MEMBERS_IN_HEADING = 8
_LONGEST_STEP = 60


def write_operation(operation: Operation, scope: Scope, *, returned: bool = False) -> Passage:
    """The code of one operation. A `returned` head is written inside `run`'s return statement."""
    passage, opening = Passage(), f"{scope.identifiers[operation.name]} = "
    match operation:
        case Map():
            passage.statement = _map(opening, operation, scope, passage)
            return passage
        case WordClass():
            code = _classify(operation, scope, passage)
        case Copy(values=values):
            selection = _selection(operation.selector, False, operation, scope, passage)
            if selection.function == "select":
                chosen = Invocation("select_closest", selection.arguments)
            else:
                chosen = Invocation("closest", selection.arguments if selection.function == "all_of" else [selection])
            code = Invocation("aggregate", [chosen, scope.identifiers[values]])
        case Sum(values=values):
            selection = _selection(operation.selector, False, operation, scope, passage)
            added = [] if values is None else [scope.identifiers[values]]
            code = Invocation("aggregate_sum" if added else "count", [selection, *added])
        case Mean(values=values, default=default):
            selection = _selection(operation.selector, False, operation, scope, passage)
            option = [] if default is BLANK else [f"default={literal(default)}"]
            code = Invocation("aggregate_mean", [selection, scope.identifiers[values], *option])
        case Extreme(values=values, greatest=greatest):
            selection = _selection(operation.selector, False, operation, scope, passage)
            code = Invocation("aggregate_max" if greatest else "aggregate_min", [selection, scope.identifiers[values]])
        case Scan():
            code = _scan(operation, scope, passage)
        case _:
            assert_never(operation)
    if returned:
        opening, code = "return ", Invocation(finishing_word(scope.program.layout), [code])
    passage.statement = invocation(opening, code, "", 1)
    return passage


def _map(opening: str, operation: Map, scope: Scope, passage: Passage) -> list[str]:
    elements = scope.elements(operation.inputs)
    writer = ExpressionWriter(
        elements, scope.kinds, lambda lookup: define_lookup(lookup, operation.name, scope, passage)
    )
    variables = ", ".join(scope.identifiers[name] for name in elements) or POSITIONS
    loop = f"for {', '.join(elements.values()) or '_'} in {f'zip({variables})' if len(elements) > 1 else variables}"
    return comprehension(opening, writer.write(operation.expression), loop, 1)


def _scan(scan: Scan, outer: Scope, passage: Passage) -> Invocation:
    """Its step is a table's own function, a short lambda, or else a function of its own."""
    scope, inputs = outer.inside(scan), scan.inputs or (POSITIONS,)
    elements = {part: scope.identifiers[part] for part in scan.part_names} | scope.elements(inputs)
    writer = ExpressionWriter(elements, scope.kinds, lambda lookup: define_lookup(lookup, scan.name, scope, passage))
    parts = list(map(writer.write, scan.transition))
    parameters, result = ", ".join(elements.values()), ", ".join(parts)
    initial, has_parts = ", ".join(map(literal, scan.initial)), len(scan.initial) > 1
    step = f"lambda {parameters}: {f'({result})' if has_parts else result}"
    if isinstance(scan.transition[0], Lookup) and result.partition("(")[2] == f"{parameters})":
        step = result.partition("(")[0]
    elif len(step) > _LONGEST_STEP:
        step = scope.fresh(f"{scope.identifiers[scan.name]}_step")
        body = clause("return", result, "", 1)
        if has_parts and not fits(f"return {result}", 1):
            names = [f"new_{elements[part]}" for part in scan.part_names]
            body = [line for name, part in zip(names, parts) for line in clause(f"{name} =", part, "", 1)]
            body.append(f"return {', '.join(names)}")
        passage.definitions.append([f"def {step}({parameters}):", *indented(body)])
    arguments = [step, f"({initial})" if has_parts else initial, *(scope.identifiers[name] for name in inputs)]
    return Invocation("scan_parts" if has_parts else "scan", arguments + ["backward=True"] * scan.backward)


def _classify(operation: WordClass, scope: Scope, passage: Passage) -> Invocation:
    name = scope.identifiers[operation.name]
    constant = scope.fresh(f"{name.upper().removesuffix('_CLASS')}_CLASSES")
    body = []
    for number, members in enumerate(operation.classes):
        if members:
            listed = [literal(member) for member in members]
            heading = f"# Class {number}, {len(members):,} in all: {', '.join(listed[:_MEMBERS_IN_HEADING])}"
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
                return Invocation("so_far" if scope.program.layout.causal else "select_all", ["tokens", *option])
            if not selections:
                return Invocation("select", ["tokens", "tokens", "lambda key, query: False"])
            return Invocation("all_of" if conjunction else "any_of", selections) if parts[1:] else selections[0]
        case Relation("positions", "positions", comparison, 0) if comparison in SIDES and not (negated or option):
            return Invocation(SIDES[comparison], [scope.identifiers[POSITIONS]])
        case Pairs(keys) if _selects_flagged(selector, scope) and not option:
            flags = scope.identifiers[keys]
            return Invocation("where", [f"[not flag for flag in {flags}]" if negated else flags])
        case Relation() | Pairs():
            return Invocation("select", [*_select_arguments(selector, negated, head, scope, passage), *option])
        case _:
            assert_never(selector)


def _selects_flagged(predicate: Pairs, scope: Scope) -> bool:
    """Whether the keys are flags, and every query matches just those that hold."""
    queries = scope.domains[predicate.queries]
    return scope.domains[predicate.keys] == (0, 1) and set(predicate.pairs) == {
        (1, query) for query in queries or [None]
    }


def _select_arguments(predicate: Predicate, negated: bool, head: Head, scope: Scope, passage: Passage) -> list[str]:
    """The code of `select`'s keys, queries and predicate."""
    keys, queries = scope.identifiers[predicate.keys], scope.identifiers[predicate.queries]
    # Natural-language inputs can be long, and `equal` finds its keys without trying each one.
    by_equality = scope.program.reads_language and not negated
    match predicate:
        case Relation(_, _, "==", offset) if by_equality and offset:
            return [keys, f"[query{predicate.signed_offset} for query in {queries}]", "equal"]
        case Relation():
            return [keys, queries, _relation(predicate, negated, scope)]
        case Pairs(_, _, pairs) if by_equality and is_distinct(query for _, query in pairs):
            function = define_wanted_key(predicate, head.name, scope, passage)
            return [keys, f"[{function}(query) for query in {queries}]", "equal"]
        case Pairs():
            function = define_predicate(predicate, head.name, scope, passage, may_inline=not negated)
            return [keys, queries, f"lambda key, query: not {function}(key, query)" if negated else function]
        case _:
            assert_never(predicate)


def _relation(relation: Relation, negated: bool, scope: Scope) -> str:
    comparison = relation.comparison
    if negated and comparison in ("==", "!="):
        comparison, negated = "!=" if comparison == "==" else "==", False
    if not relation.offset and not negated:
        return RELATIONS[comparison]
    code = f"lambda key, query: {'not ' * negated}key {comparison} query{relation.signed_offset}"
    scope.shortcuts[code] = Shortcut(RELATIONS[comparison], relation.offset, negated)
    return code
