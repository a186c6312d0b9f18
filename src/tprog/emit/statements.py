"""The code of each operation."""

from dataclasses import replace
from functools import partial
from typing import Any, assert_never

from tprog.emit.expressions import PythonPrinter
from tprog.emit.output import finishing_word
from tprog.emit.scope import Scope
from tprog.emit.tables import define_lookup, define_predicate
from tprog.emit.text import (
    WIDTH,
    Invocation,
    clause,
    comprehension,
    filled,
    indented,
    invocation,
    literal,
)
from tprog.emit.words import FEATURE_WORDS, JUNCTIONS, RELATIONS, SIDES, head_word
from tprog.program import (
    BLANK,
    EVERYTHING,
    POSITIONS,
    TOKENS,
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
    Variable,
    WordClass,
)
from tprog.program.selectors import Predicate

_MEMBERS_IN_HEADING = 8
_LONGEST_STEP = 60


def write_operation(operation: Operation, scope: Scope, returned: bool) -> list[str]:
    """The statement of one operation. A `returned` head is written inside `run`'s return statement."""
    opening = f"{scope.identifiers[operation.name]} = "
    match operation:
        case Map():
            return _map(opening, operation, scope)
        case WordClass():
            return invocation(opening, _classify(operation, scope))
        case Scan():
            return invocation(opening, _scan(operation, scope))
        case Copy() | Sum() | Mean() | Extreme():
            code = _head(operation, scope)
            if returned:
                return invocation("return ", Invocation(finishing_word(scope.program.layout), [code]))
            return invocation(opening, code)
    assert_never(operation)


def _map(opening: str, operation: Map, scope: Scope) -> list[str]:
    elements = scope.elements(operation.inputs)
    variables = ", ".join(scope.identifiers[name] for name in elements) or POSITIONS
    loop = f"for {', '.join(elements.values()) or '_'} in {f'zip({variables})' if len(elements) > 1 else variables}"
    return comprehension(opening, PythonPrinter(elements, scope).write(operation.expression), loop)


def _scan(scan: Scan, outer: Scope) -> Invocation:
    """Its step is a table's own function, a short lambda, or else a function of its own."""
    scope, inputs = outer.inside(scan), scan.inputs or (POSITIONS,)
    elements = {part: scope.identifiers[part] for part in scan.part_names} | scope.elements(inputs)
    parameters, result = (
        ", ".join(elements.values()),
        ", ".join(map(PythonPrinter(elements, scope).write, scan.transition)),
    )
    initial, has_parts = ", ".join(map(literal, scan.initial)), len(scan.initial) > 1
    step = f"lambda {parameters}: {f'({result})' if has_parts else result}"
    if isinstance(scan.transition[0], Lookup) and result.partition("(")[2] == f"{parameters})":
        step = result.partition("(")[0]
    elif len(step) > _LONGEST_STEP:
        step = scope.define(scope.helper_name("step"), elements.values(), clause("return", result))
    arguments = [step, f"({initial})" if has_parts else initial, *(scope.identifiers[name] for name in inputs)]
    return Invocation("scan_parts" if has_parts else "scan", arguments + ["backward=True"] * scan.backward)


def _classify(operation: WordClass, scope: Scope) -> Invocation:
    name = scope.identifiers[operation.name]
    constant = scope.fresh(f"{name.upper().removesuffix('_CLASS')}_CLASSES")
    lines = [f"# The classes of {name}, commonest members first. Anything else is in class {operation.default}."]
    lines.append(f"{constant} = by_member({{")
    for number, members in enumerate(operation.classes):
        if listed := list(map(literal, members)):
            heading = f"# Class {number}, {len(members):,} in all: {', '.join(listed[:_MEMBERS_IN_HEADING])}"
            words = indented(filled((f"{member}," for member in listed), 2))
            lines += indented([heading[: WIDTH - 4].rstrip(), f"{number}: (", *words, "),"])
    scope.word_lists.append(([*lines, "})  # fmt: skip"], operation.name))
    return Invocation("classify", [TOKENS, FEATURE_WORDS[operation.feature], constant, f"default={operation.default}"])


def _head(head: Head, scope: Scope) -> Invocation:
    option = [] if head.sees_start == scope.usually_sees_start else [f"sees_start={head.sees_start}"]
    selection = _selection(head.selector, option, scope)
    if isinstance(head, Copy) and selection.function == "select":
        selection = Invocation("select_closest", selection.arguments)
    elif isinstance(head, Copy):
        selection = Invocation("closest", selection.arguments if selection.function == "all_of" else [selection])
    values = [] if head.values is None else [scope.identifiers[head.values]]
    default = [f"default={literal(head.default)}"] if isinstance(head, Mean) and head.default is not BLANK else []
    return Invocation(head_word(head), [selection, *values, *default])


def _selection(selector: Selector, option: list[str], scope: Scope) -> Invocation:
    """`option` is the argument `sees_start`, if the head needs it."""
    inner = partial(_selection, option=option, scope=scope)
    match selector:
        case Not(Relation(comparison="==" | "!=" as comparison) as part):
            return inner(replace(part, comparison="!=" if comparison == "==" else "=="))
        case Not(part):
            return Invocation("none_of", [inner(part), *option])
        case And(()):
            return Invocation("so_far" if scope.program.layout.causal else "select_all", [TOKENS, *option])
        case Or(()):
            return inner(Not(EVERYTHING))
        case And(parts) | Or(parts):
            return Invocation(JUNCTIONS[type(selector)], list(map(inner, parts))) if parts[1:] else inner(*parts)
        case Relation("positions", "positions", comparison, 0) if comparison in SIDES:
            return Invocation(SIDES[comparison], [POSITIONS, *option])
        case Pairs(keys) if _selects_flagged(selector, scope):
            return Invocation("where", [scope.identifiers[keys], *option])
        case Relation(keys) | Pairs(keys):
            return Invocation("select", [scope.identifiers[keys], *_queries_and_predicate(selector, scope), *option])
    assert_never(selector)


def _selects_flagged(predicate: Pairs, scope: Scope) -> bool:
    """Whether the keys are flags, and every query matches just those that hold."""
    keys, queries = scope.domains[predicate.keys], scope.domains[predicate.queries]
    is_flag = keys is not None and set(filter(None, keys)) == {1}
    return is_flag and queries is not None and set(predicate.pairs) == {(1, query) for query in queries}


def _queries_and_predicate(predicate: Predicate, scope: Scope) -> tuple[str, str]:
    queries = scope.identifiers[predicate.queries]
    (query,) = scope.elements([predicate.queries]).values()
    if isinstance(predicate, Relation):
        shifted = f"[{query}{predicate.signed_offset} for {query} in {queries}]" if predicate.offset else queries
        return shifted, RELATIONS[predicate.comparison]
    # Natural-language inputs can be long, and `equal` finds its keys without trying each one.
    wanted = tuple(((value,), key) for key, value in predicate.pairs)
    if scope.program.reads_language and len(dict(wanted)) == len(wanted):
        no_key: Any = None
        function = define_lookup(scope, Lookup((Variable(predicate.queries),), wanted, no_key), "wants")
        return f"[{function}({query}) for {query} in {queries}]", "equal"
    return queries, define_predicate(scope, predicate)
