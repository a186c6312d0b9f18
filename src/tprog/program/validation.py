"""Type checking. A program that passes is defined on every input that it admits."""

from collections.abc import Iterable
from fractions import Fraction
from typing import TYPE_CHECKING

from tprog.errors import TprogError
from tprog.program.expressions import ARITHMETIC, ARITY, COMPARISONS, Constant, Expression, Lookup, Variable
from tprog.program.operations import POSITIONS, TOKENS, Copy, Map, Mean, Operation, WordClass, inputs_of
from tprog.program.readout import Readout, Slope
from tprog.program.selectors import Pairs, Predicate, predicates_in
from tprog.program.spelling import FEATURES, TOKENIZERS
from tprog.program.values import Mark, Value, value_of

if TYPE_CHECKING:
    from tprog.program.definition import Program

Kinds = frozenset[type]
"""Which of `str`, `int` and `Fraction` a variable can hold. Any variable may also hold marks."""

_INTEGER: Kinds = frozenset({int})
_NUMBER: Kinds = frozenset({int, Fraction})
_TOKEN: Kinds = frozenset({int, str})
MAX_SLOTS_ADDED = 1000


def validate(program: "Program") -> None:
    layout = program.layout
    _require(program.tokenizer in TOKENIZERS, f"there is no tokenizer {program.tokenizer!r}")
    _require(program.max_length is None or program.max_length >= 1, "its length limit is below 1")
    _require(layout.answer in ("each", "last", "pooled"), "its layout's answer must be 'each', 'last' or 'pooled'")
    _require(
        1 <= layout.stretch <= MAX_SLOTS_ADDED and 0 <= layout.extra <= MAX_SLOTS_ADDED,
        f"its layout must have a stretch of 1 to {MAX_SLOTS_ADDED} and 0 to {MAX_SLOTS_ADDED} extra slots",
    )
    if program.vocabulary is not None:
        _require(len(program.vocabulary) > 0, "its vocabulary is empty")
        _require(_distinct(program.vocabulary), "its vocabulary lists a token twice")
    kinds = variable_kinds(program)
    for name in program.output_variables:
        _require(name in kinds, f"its output reads {name!r}, which is not defined")
    if isinstance(program.output, Readout):
        _check_readout(program.output, kinds)
    else:
        _require(layout.answer != "pooled", "a pooled answer needs a readout")


def variable_kinds(program: "Program") -> dict[str, Kinds]:
    kinds = {
        TOKENS: _TOKEN if program.vocabulary is None else _kinds_of(program.vocabulary),
        POSITIONS: _INTEGER,
    }
    for operation in program.operations:
        _require(operation.name not in kinds, f"{operation.name!r} is defined twice")
        for name in inputs_of(operation):
            _require(name in kinds, f"{operation.name!r} reads {name!r} before it is defined")
        kinds[operation.name] = _operation_kinds(operation, kinds)
    return kinds


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise TprogError(f"The program is not valid: {fault}.")


def _distinct(items: Iterable[object]) -> bool:
    listed = list(items)
    return len(set(listed)) == len(listed)


def _kinds_of(values: Iterable[Value]) -> Kinds:
    kinds: set[type] = set()
    for kind, value in {(type(value), value) for value in values}:
        _require(kind in (str, int, Fraction, Mark), f"{value!r} is not a symbol, an integer or a fraction")
        _require(kind is not str or value_of(value) == value, f"the symbol {value!r} must be an integer")
        kinds.add(kind)
    return frozenset(kinds - {Mark})


def _operation_kinds(operation: Operation, kinds: dict[str, Kinds]) -> Kinds:
    name = operation.name
    if isinstance(operation, Map):
        return expression_kinds(operation.expression, kinds, name)
    if isinstance(operation, WordClass):
        _require(operation.feature in FEATURES, f"{name!r} uses the unknown feature {operation.feature!r}")
        _require(_distinct(m for members in operation.classes for m in members), f"{name!r} lists a member twice")
        return _INTEGER
    for predicate in predicates_in(operation.selector):
        _check_predicate(predicate, kinds, name)
    if isinstance(operation, Copy):
        return kinds[operation.values]
    added = _INTEGER if operation.values is None else kinds[operation.values]
    _require(str not in added, f"{name!r} adds up symbols; map them to numbers first")
    return _NUMBER | _kinds_of([operation.default]) if isinstance(operation, Mean) else added | _INTEGER


def _check_predicate(predicate: Predicate, kinds: dict[str, Kinds], name: str) -> None:
    if isinstance(predicate, Pairs):
        _kinds_of(value for pair in predicate.pairs for value in pair)
        return
    _require(predicate.comparison in COMPARISONS, f"{name!r} uses the unknown relation {predicate.comparison!r}")
    _require(not predicate.offset or str not in kinds[predicate.queries], f"{name!r} adds an offset to symbols")
    if predicate.comparison not in ("==", "!="):
        _check_order(kinds[predicate.keys] | kinds[predicate.queries], name)


def _check_order(compared: Kinds, name: str) -> None:
    _require(str not in compared or compared == {str}, f"{name!r} orders symbols against numbers; rank them first")


def expression_kinds(expression: Expression, kinds: dict[str, Kinds], name: str) -> Kinds:
    if isinstance(expression, Variable):
        return kinds[expression.name]
    if isinstance(expression, Constant):
        return _kinds_of([expression.value])
    if isinstance(expression, Lookup):
        for key in expression.keys:
            expression_kinds(key, kinds, name)
        _require(len(expression.results) == len(expression.rows), f"a table of {name!r} lists a row twice")
        _require(
            all(len(row) == len(expression.keys) for row in expression.results),
            f"{name!r} has a ragged table",
        )
        _kinds_of(value for row in expression.results for value in row)
        return _kinds_of([expression.default, *expression.results.values()])
    function = expression.function
    arguments = [expression_kinds(argument, kinds, name) for argument in expression.arguments]
    _require(ARITY.get(function) == len(arguments), f"{name!r} calls {function!r} with {len(arguments)} arguments")
    together: Kinds = frozenset().union(*arguments)
    if function in ARITHMETIC:
        _require(str not in together, f"{name!r} applies {function!r} to symbols; map them to numbers first")
        return _NUMBER if function == "/" else _INTEGER if function == "//" else together | _INTEGER
    if function in ("<", "<=", ">", ">=", "min", "max"):
        _check_order(together, name)
    if function == "if":
        return arguments[1] | arguments[2]
    return together if function in ("min", "max") else _TOKEN if function == "join" else _INTEGER


def _check_readout(readout: Readout, kinds: dict[str, Kinds]) -> None:
    _kinds_of(readout.classes)
    _require(len(readout.classes) > 0 and _distinct(readout.classes), "its readout needs distinct classes")
    scores = [readout.bias]
    for term in readout.terms:
        if isinstance(term, Slope):
            _require(kinds[term.variable] <= _INTEGER, f"its readout multiplies {term.variable!r}, not an integer")
            scores.append(term.scores)
        else:
            _kinds_of(value for value, _ in term.rows)
            _require(_distinct(value for value, _ in term.rows), f"its readout scores a {term.variable!r} twice")
            scores.extend(row for _, row in term.rows)
    _require(
        all(len(row) == len(readout.classes) and all(type(score) is int for score in row) for row in scores),
        "its readout needs one integer score per class",
    )
