"""From RASP expressions to a `Program`'s operations."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

from tprog.budget import spend
from tprog.errors import TprogError
from tprog.program import (
    BLANK,
    EVERYTHING,
    POSITIONS,
    TOKENS,
    And,
    Call,
    Constant,
    Copy,
    Expression,
    Extreme,
    Layout,
    Lookup,
    Map,
    Mark,
    Mean,
    Not,
    Operation,
    Or,
    Pairs,
    Program,
    Readout,
    Relation,
    Scan,
    Selector,
    Sum,
    Value,
    Variable,
)
from tprog.program.expressions import (
    TESTS,
    Comparison,
    Function,
    expression_size,
    substitute,
    variables_in,
    with_children,
)
from tprog.program.kinds import NUMBER
from tprog.program.operations import IS_START
from tprog.program.selectors import flattened
from tprog.program.states import PART_NAMES
from tprog.program.validation import check_operations
from tprog.program.values import Cell
from tprog.program.variables import unused_name
from tprog.rasp.clashes import LoweredProgram
from tprog.rasp.functions import result_of
from tprog.rasp.nodes import (
    BOOLEANS,
    OUTPUT,
    ExpressionTree,
    Lowered,
    SelectorTree,
    Types,
    constant_of,
    to_value,
    types_of_results,
)

Cells = Mapping[Cell, bool]
"""Combinations of values, each with whether it can occur after position 0."""

CellFinder = Callable[[Program, Sequence[str], bool], Cells]
"""Gives the values to call a Python function on, from its variables and whether all are read at one position."""

CARRIED = "<carried>"
"""How the name of a part of a scan's state begins, until that scan is lowered."""

_LARGEST_INLINED = 40  # nodes; without a bound, an expression that reuses its parts would grow exponentially
_LARGEST_STEP = 20_000  # nodes of a scan's step, which has no variables to put its parts in


_NO_VALUE = constant_of(None)


class Lowering:
    """Collects the operations that RASP expressions need.

    `base` has the vocabulary, the length limit and, for a property, the operation `OUTPUT`. `names` are for
    expressions that have none of their own.
    """

    def __init__(self, base: Program, layout: Layout, cells: CellFinder, names: Mapping[ExpressionTree, str]) -> None:
        self.base, self.layout, self.cells, self.names = base, layout, cells, names
        self.operations = {operation: operation for operation in base.operations}  # by the same one without its name
        self._clashes: dict[str, tuple[Copy, Copy]] = {}
        self._lowered: dict[ExpressionTree, Lowered] = {}

    def program(self, output: str | Readout | None = None) -> Program:
        layout = replace(self.layout, answer="each") if output is None else self.layout
        return replace(self.base, operations=tuple(self.operations.values()), output=output or TOKENS, layout=layout)

    def translation(self, program: Program) -> LoweredProgram:
        names = {operation.name for operation in program.operations}
        return LoweredProgram(program, {name: copies for name, copies in self._clashes.items() if name in names})

    def output(self, expression: ExpressionTree) -> tuple[str | Readout, Lowered]:
        """What the program returns, and how its values are shown."""
        if expression.node[0] is Lowering.readout:
            _, readout, inputs = expression.node
            terms = (replace(term, variable=self.variable_of(values)) for term, values in zip(readout.terms, inputs))
            return replace(readout, terms=tuple(terms)), _NO_VALUE
        lowered = self.lower(expression)
        return self.variable(lowered, "output"), lowered

    def variable(self, lowered: Lowered, name: str = "map") -> str:
        _check_stateless(lowered.expression)
        if isinstance(lowered.expression, Variable):
            return lowered.expression.name
        return self._add(Map(name, lowered.expression)).name

    def variable_of(self, expression: ExpressionTree, name: str = "map") -> str:
        return self.variable(self.lower(expression), name)

    def values_of(self, expression: ExpressionTree) -> set[Value] | None:
        """A superset of its values after position 0, or None if they cannot be listed."""
        name = self.variable_of(expression)
        with suppress(TprogError):
            return {value for (value,), occurs in self.cells(self.program(), [name], True).items() if occurs}
        return None

    def _add(self, operation: Operation) -> Operation:
        if (unnamed := replace(operation, name="")) not in self.operations:
            taken = {TOKENS, POSITIONS, *(known.name for known in self.operations.values())}
            self.operations[unnamed] = replace(operation, name=unused_name(operation.name, taken))
        return self.operations[unnamed]

    def result(self, operation: Operation, types: Types = None) -> Lowered:
        return Lowered(Variable(self._add(operation).name), types)

    def lower(self, expression: ExpressionTree) -> Lowered:
        if expression not in self._lowered:
            name = expression.name or self.names.get(expression)
            rule, *arguments = expression.node
            lowered = rule(self, name, *arguments)
            size = expression_size(lowered.expression)
            if (name or size > _LARGEST_INLINED) and not _reads_state(lowered.expression):
                lowered = Lowered(Variable(self.variable(lowered, name or "map")), lowered.types)
            elif size > _LARGEST_STEP:
                raise TprogError(
                    f"A scan's step reuses its own results too often: in full it has over {_LARGEST_STEP:,} terms. "
                    "Use fewer steps in a row, or a table."
                )
            self._lowered[expression] = lowered
        return self._lowered[expression]

    # The rules of expressions. Each is given the expression's name, if it has one, and then its node's arguments.

    def formula(self, name: str | None, formula: Expression, types: Types = None, *keys: ExpressionTree) -> Lowered:
        """An input, a constant, or a table of these keys."""
        if formula == Variable(OUTPUT) and not self.base.operations:
            raise TprogError(
                "`output` stands for another program's output, so it can only be in the property that "
                "`tprog prove PROGRAM PROPERTY` checks."
            )
        return Lowered(with_children(formula, [self.lower(key).expression for key in keys]), types)

    def call(self, name: str | None, function: Function, *arguments: ExpressionTree) -> Lowered:
        return _call(function, *map(self.lower, arguments))

    def number(self, name: str | None, values: ExpressionTree) -> Lowered:
        return Lowered(self.lower(values).expression)

    def length(self, name: str) -> Lowered:
        marks = self.layout.marks
        is_token = Lookup((Variable(TOKENS),), tuple(((mark,), 0) for mark in marks), 1)
        counted = self.variable(Lowered(is_token), "is_token") if marks[1:] else None
        return self.result(Sum(name or "length", EVERYTHING, counted))

    def mapped(self, name: str | None, function: Callable[..., object], *arguments: ExpressionTree) -> Lowered:
        """A Python function, as a table."""
        names, results = self._tabulate(function, arguments, same_position=True)
        rows = tuple((cell, to_value(result)) for cell, result in results.items() if result is not None)
        return Lowered(Lookup(tuple(map(Variable, names)), rows, BLANK), types_of_results(results.values()))

    def operation(self, name: str | None, operation: Operation, *arguments: ExpressionTree) -> Lowered:
        """One operation of a program, whose inputs stand for the arguments, in their order."""
        operation = operation.with_inputs(dict(zip(operation.inputs, map(self.variable_of, arguments))))
        return self.result(replace(operation, name=name or operation.name))

    def readout(self, *_: object) -> Lowered:
        raise TprogError("A readout can only be a program's output. Move what follows it into its terms.")

    def scan(
        self,
        name: str | None,
        state: list[ExpressionTree],
        results: list[ExpressionTree],
        initial: Cell,
        backward: bool,
    ) -> Lowered:
        parts, steps = list(map(self.lower, state)), list(map(self.lower, results))
        own = {variables_in(part.expression)[0]: Variable(new) for part, new in zip(parts, PART_NAMES)}
        transition = tuple(substitute(step.expression, own) for step in steps)
        _check_stateless(*transition)
        return self.result(Scan(name or "state", transition, initial, backward), _either(parts[0], steps[0]))

    def aggregate(
        self, name: str | None, kind: str, keys: SelectorTree, read: ExpressionTree | None = None, default: Any = None
    ) -> Lowered:
        """`kind` is `selector_width`, `sum`, `mean`, `min`, `max`, or `copy`, which takes the mean of several numbers.

        A copy without a `default` reads position 0 where nothing matches.
        """
        selector, sees_start = self.selector(keys), keys.sees_start
        if read is None:
            return self.result(Sum(name or "count", selector, None, sees_start))
        values = self.lower(read)
        selects_one = keys.closest or _selects_one_value(selector, Variable(POSITIONS))
        if kind == "copy" and (selects_one or self._holds_symbols(values)):
            return self._copy(Copy(name or kind, selector, "", sees_start), values, default, selects_one)
        source = self.variable(values)
        if kind == "sum":
            return self.result(Sum(name or kind, selector, source, sees_start))
        if kind in ("min", "max"):
            return self.result(Extreme(name or kind, selector, source, kind == "max", sees_start), values.types)
        return self.result(Mean(name or "mean", selector, source, default.expression.value, sees_start))

    def _copy(self, copy: Copy, values: Lowered, fallback: Lowered | None, selects_one: bool) -> Lowered:
        """`Copy` falls back to position 0, so the default is put there. If position 0 is a key, matches are counted."""
        is_sure = selects_one or _selects_one_value(copy.selector, values.expression)
        if fallback == _NO_VALUE and values.expression == Variable(TOKENS):  # START is shown as None too
            fallback = None
        if fallback and not copy.sees_start:
            values, fallback = _call("if", Lowered(IS_START), fallback, values), None
        head = self._add(replace(copy, values=self.variable(values, f"{copy.name}_source")))
        copied = Lowered(Variable(head.name), values.types)
        if not is_sure and isinstance(head, Copy):
            unlike = And((head.selector, Relation(head.values, head.name, "!=")))
            count = self._add(Sum(f"{copy.name}_clashes", unlike, None, copy.sees_start)).name
            self._clashes[count] = head, replace(head, selector=unlike)
            copied = _call("if", Lowered(Variable(count)), _NO_VALUE, copied)
        if fallback is None:
            return copied
        matches = self.result(Sum(f"{copy.name}_matches", copy.selector, None, copy.sees_start))
        return _call("if", matches, copied, fallback)

    def _holds_symbols(self, lowered: Lowered) -> bool:
        operations = (*self.operations.values(), Map("an expression", lowered.expression))
        return not check_operations(operations, self.base.vocabulary)["an expression"] <= NUMBER

    def selector(self, selector: SelectorTree) -> Selector:
        rule, *arguments = selector.node
        return rule(self, *arguments)

    # The rules of selectors.

    def negation(self, part: SelectorTree) -> Not:
        return Not(self.selector(part))

    def junction(self, kind: type[And | Or], *parts: SelectorTree) -> Selector:
        return kind(flattened(kind, map(self.selector, parts)))

    def pairs(self, keys: ExpressionTree, queries: ExpressionTree, pairs: Any) -> Pairs:
        return Pairs(self.variable_of(keys), self.variable_of(queries), pairs)

    def predicate(self, keys: ExpressionTree, queries: ExpressionTree, function: Callable[..., object]) -> Pairs:
        _, results = self._tabulate(function, (keys, queries), same_position=False)
        return self.pairs(keys, queries, tuple(filter(results.get, results)))

    def relation(self, keys: ExpressionTree, queries: ExpressionTree, comparison: Comparison) -> Relation:
        """Its offset takes up the constants that are added to positions or to the queries."""
        (key, key_offset), (query, offset) = _without_offset(keys), _without_offset(queries)
        if (queries.name or queries in self.names) and not _is_positions(query):
            query, offset = queries, 0
        lowered = self.lower(query)
        if _is_positions(key) and not self._holds_symbols(lowered):
            keys, offset = key, offset - key_offset
        return Relation(self.variable_of(keys, "key"), self.variable(lowered, "query"), comparison, offset)

    def _tabulate(
        self, function: Callable[..., object], arguments: Sequence[ExpressionTree], same_position: bool
    ) -> tuple[list[str], dict[Cell, object]]:
        lowered = [self.lower(argument) for argument in arguments]
        names = [self.variable(argument) for argument in lowered]
        results = {}
        for cell, occurs in self.cells(self.program(), names, same_position).items():
            if any(isinstance(value, Mark) for value in cell):
                continue
            spend()
            given = [side.shown(value) for value, side in zip(cell, lowered)]
            try:
                results[cell] = result_of(function, given)
            except ZeroDivisionError:
                continue
            except Exception as error:
                if occurs:
                    raise TprogError(_failure(function, given, error)) from error
        return names, results


@contextmanager
def refusing_deep_nesting() -> Iterator[None]:
    try:
        yield
    except RecursionError as error:
        raise TprogError("The expression is nested too deeply to lower. Use fewer steps in a row.") from error


def _reads_state(expression: Expression) -> bool:
    return any(name.startswith(CARRIED) for name in variables_in(expression))


def _check_stateless(*expressions: Expression) -> None:
    if any(map(_reads_state, expressions)):
        raise TprogError(
            "A scan's state is known only inside its step, one position at a time. There, use operators, "
            "where, minimum, maximum and table on it, not map, a selector or another scan."
        )


def _failure(function: Callable[..., object], given: Sequence[object], error: Exception) -> str:
    code = getattr(function := inspect.unwrap(function), "__code__", None)
    # The code of a function that was copied from its file's process no longer names the file.
    file = code and getattr(function, "__globals__", {}).get("__file__", code.co_filename)
    which = f"The function at {file}, line {code.co_firstlineno}," if code else repr(function)
    shown = ", ".join(str(value) if isinstance(value, Fraction) else repr(value) for value in given)
    return (
        f"{which} failed on ({shown}): {type(error).__name__}: {error}. "
        "Make it handle those values; it may return None for ones that cannot occur."
    )


def _call(function: Function, *arguments: Lowered) -> Lowered:
    types = _either(*arguments[-2:]) if function in ("if", "min", "max") else BOOLEANS if function in TESTS else None
    return Lowered(Call(function, tuple(argument.expression for argument in arguments)), types)


def _either(first: Lowered, second: Lowered) -> Types:
    return None if first.types is None or second.types is None else first.types | second.types


def _is_positions(expression: ExpressionTree) -> bool:
    return expression.node[0] is Lowering.formula and expression.node[1] == Variable(POSITIONS)


def _without_offset(expression: ExpressionTree) -> tuple[ExpressionTree, int]:
    """An expression and an integer whose sum is this one."""
    match expression.node:
        case Lowering.call, "+" | "-" as sign, first, ExpressionTree((_, Constant(int(added)), _)):
            added, (base, offset) = added if sign == "+" else -added, _without_offset(first)
            if _is_positions(base):
                return base, offset + added
            if added:
                return first, added
    return expression, 0


def _selects_one_value(selector: Selector, values: Expression) -> bool:
    """Whether the keys that one query selects are sure to be equal in these values."""
    if isinstance(selector, And):
        return any(_selects_one_value(part, values) for part in selector.parts)
    return isinstance(selector, Relation) and (Variable(selector.keys), selector.comparison) == (values, "==")
