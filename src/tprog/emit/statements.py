"""The code of each operation."""

from dataclasses import replace
from typing import assert_never

from tprog.emit.expressions import PythonPrinter
from tprog.emit.output import finishing_word
from tprog.emit.scope import Passage, Scope
from tprog.emit.tables import define_lookup, define_predicate, define_wanted_key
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
        case Copy() | Sum() | Mean() | Extreme():
            code = _head(operation, scope, passage)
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
    writer = PythonPrinter(elements, scope.kinds, lambda lookup: define_lookup(lookup, operation.name, scope, passage))
    variables = ", ".join(scope.identifiers[name] for name in elements) or POSITIONS
    loop = f"for {', '.join(elements.values()) or '_'} in {f'zip({variables})' if len(elements) > 1 else variables}"
    return comprehension(opening, writer.write(operation.expression), loop, 1)


def _scan(scan: Scan, outer: Scope, passage: Passage) -> Invocation:
    """Its step is a table's own function, a short lambda, or else a function of its own."""
    scope, inputs = outer.inside(scan), scan.inputs or (POSITIONS,)
    elements = {part: scope.identifiers[part] for part in scan.part_names} | scope.elements(inputs)
    writer = PythonPrinter(elements, scope.kinds, lambda lookup: define_lookup(lookup, scan.name, scope, passage))
    parameters, result = ", ".join(elements.values()), ", ".join(map(writer.write, scan.transition))
    initial, has_parts = ", ".join(map(literal, scan.initial)), len(scan.initial) > 1
    step = f"lambda {parameters}: {f'({result})' if has_parts else result}"
    if isinstance(scan.transition[0], Lookup) and result.partition("(")[2] == f"{parameters})":
        step = result.partition("(")[0]
    elif len(step) > _LONGEST_STEP:
        step = scope.fresh(f"{scope.identifiers[scan.name]}_step")
        passage.definitions.append([f"def {step}({parameters}):", *indented(clause("return", result, "", 1))])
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
    return Invocation("classify", [TOKENS, FEATURE_WORDS[operation.feature], constant, f"default={operation.default}"])


def _head(head: Head, scope: Scope, passage: Passage) -> Invocation:
    selection = _selection(head.selector, head, scope, passage)
    if isinstance(head, Copy) and selection.function == "select":
        selection = Invocation("select_closest", selection.arguments)
    elif isinstance(head, Copy):
        selection = Invocation("closest", selection.arguments if selection.function == "all_of" else [selection])
    values = [] if head.values is None else [scope.identifiers[head.values]]
    default = [f"default={literal(head.default)}"] if isinstance(head, Mean) and head.default is not BLANK else []
    return Invocation(head_word(head), [selection, *values, *default])


def _selection(selector: Selector, head: Head, scope: Scope, passage: Passage) -> Invocation:
    option = [] if head.sees_start == scope.usually_sees_start else [f"sees_start={head.sees_start}"]
    match selector:
        case Not(Relation(comparison="==" | "!=" as comparison) as part):
            return _selection(replace(part, comparison="!=" if comparison == "==" else "=="), head, scope, passage)
        case Not(part):
            return Invocation("none_of", [_selection(part, head, scope, passage), *option])
        case And(()):
            return Invocation("so_far" if scope.program.layout.causal else "select_all", [TOKENS, *option])
        case Or(()):
            return _selection(Not(EVERYTHING), head, scope, passage)
        case And(parts) | Or(parts):
            selections = [_selection(part, head, scope, passage) for part in parts]
            return Invocation(JUNCTIONS[type(selector)], selections) if parts[1:] else selections[0]
        case Relation("positions", "positions", comparison, 0) if comparison in SIDES:
            return Invocation(SIDES[comparison], [POSITIONS, *option])
        case Pairs(keys) if _selects_flagged(selector, scope):
            return Invocation("where", [scope.identifiers[keys], *option])
        case Relation() | Pairs():
            return Invocation("select", [*_select_arguments(selector, head, scope, passage), *option])
        case _:
            assert_never(selector)


def _selects_flagged(predicate: Pairs, scope: Scope) -> bool:
    """Whether the keys are flags, and every query matches just those that hold."""
    keys, queries = scope.domains[predicate.keys], scope.domains[predicate.queries]
    is_flag = keys is not None and set(filter(None, keys)) == {1}
    return is_flag and queries is not None and set(predicate.pairs) == {(1, query) for query in queries}


def _select_arguments(predicate: Predicate, head: Head, scope: Scope, passage: Passage) -> list[str]:
    """The code of `select`'s keys, queries and predicate."""
    keys, queries = scope.identifiers[predicate.keys], scope.identifiers[predicate.queries]
    (query,) = scope.elements([predicate.queries]).values()
    if isinstance(predicate, Relation):
        shifted = f"[{query}{predicate.signed_offset} for {query} in {queries}]" if predicate.offset else queries
        return [keys, shifted, RELATIONS[predicate.comparison]]
    # Natural-language inputs can be long, and `equal` finds its keys without trying each one.
    if scope.program.reads_language and is_distinct(value for _, value in predicate.pairs):
        function = define_wanted_key(predicate, head.name, scope, passage)
        return [keys, f"[{function}({query}) for {query} in {queries}]", "equal"]
    return [keys, queries, define_predicate(predicate, head.name, scope, passage)]
