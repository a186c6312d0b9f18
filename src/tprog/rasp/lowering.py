"""From RASP expressions to a `Program`'s operations."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple, assert_never

from tprog import program as core
from tprog.budget import spend
from tprog.errors import TprogError
from tprog.program import BLANK, EVERYTHING, POSITIONS, TOKENS, Call, Constant, Lookup, Mark, Program, Value, Variable
from tprog.program.expressions import TESTS, Comparison, Function, expression_size, substitute, variables_in
from tprog.program.kinds import NUMBER
from tprog.program.operations import IS_START
from tprog.program.states import PART_NAMES
from tprog.program.validation import check_operations
from tprog.program.variables import unused_name
from tprog.rasp import nodes
from tprog.rasp.clashes import LoweredProgram
from tprog.rasp.functions import result_of
from tprog.rasp.nodes import BOOLEANS, ExpressionTree, SelectorTree, Types, to_value, types_of_results

Cells = Mapping[tuple[Value, ...], bool]
"""Combinations of values, each with whether it can occur after position 0."""

CellFinder = Callable[[Program, Sequence[str], bool], Cells]
"""Gives the values to call a Python function on, from its variables and whether all are read at one position."""

_LARGEST_INLINED = 40  # nodes; without a bound, an expression that reuses its parts would grow exponentially
_LARGEST_STEP = 20_000  # nodes of a scan's step, which has no variables to put its parts in


class Lowered(NamedTuple):
    """A program's expression, and what its 0s and 1s stand for."""

    expression: core.Expression
    types: Types = None

    def shows_booleans(self) -> bool:
        if {bool, int} <= (self.types or set()):
            raise TprogError(
                "A Python function puts True or False beside the numbers 0 and 1, which a program cannot tell apart. "
                "Return one kind, or write number(x) to show both as numbers."
            )
        return bool in (self.types or ())

    def shown(self, value: Value) -> Value | bool:
        return bool(value) if value in (0, 1) and self.shows_booleans() else value


class Lowering:
    """Collects the operations that RASP expressions need. `frame` has the vocabulary, and a property's `OUTPUT`."""

    def __init__(
        self, frame: Program, layout: core.Layout, cells: CellFinder, names: Mapping[ExpressionTree, str] | None = None
    ) -> None:
        self.frame, self.layout, self.cells, self.names = frame, layout, cells, names or {}
        # By the same operation without its name.
        self.operations = {operation: operation for operation in frame.operations}
        self._clashes: dict[str, tuple[core.Copy, core.Copy]] = {}
        self._lowered: dict[ExpressionTree, Lowered] = {}
        self._state_names: set[str] = set()  # one for each `Carried`, until its own scan renames it

    def program(self, output: str | core.Readout | None = None) -> Program:
        layout = replace(self.layout, answer="each") if output is None else self.layout
        return replace(self.frame, operations=tuple(self.operations.values()), output=output or TOKENS, layout=layout)

    def translation(self, program: Program) -> LoweredProgram:
        names = {operation.name for operation in program.operations}
        return LoweredProgram(program, {name: copies for name, copies in self._clashes.items() if name in names})

    def output(self, expression: ExpressionTree) -> tuple[str | core.Readout, Lowered]:
        """What the program returns, and how its values are shown."""
        if not isinstance(node := expression.node, nodes.Voted):
            lowered = self.lower(expression)
            return self.variable(lowered, "output"), lowered
        terms = (
            core.Votes(name, tuple(scores.items())) if isinstance(scores, dict) else core.Slope(name, scores)
            for values, scores in node.terms
            for name in [self.variable_of(values)]
        )
        return core.Readout(node.classes, node.bias, tuple(terms)), Lowered(Constant(BLANK))

    def variable(self, lowered: Lowered, name: str = "map") -> str:
        self._check_stateless(lowered.expression)
        if isinstance(lowered.expression, Variable):
            return lowered.expression.name
        return self._add(core.Map(name, lowered.expression)).name

    def variable_of(self, expression: ExpressionTree, name: str = "map") -> str:
        return self.variable(self.lower(expression), name)

    def values_of(self, expression: ExpressionTree) -> set[Value] | None:
        """A superset of its values after position 0, or None if they cannot be listed."""
        name = self.variable_of(expression)
        with suppress(TprogError):
            return {value for (value,), occurs in self.cells(self.program(), [name], True).items() if occurs}
        return None

    def _reads_state(self, expression: core.Expression) -> bool:
        return not self._state_names.isdisjoint(variables_in(expression))

    def _check_stateless(self, *expressions: core.Expression) -> None:
        if any(map(self._reads_state, expressions)):
            raise TprogError(
                "A scan's state is known only inside its step, one position at a time. There, use operators, "
                "where, minimum, maximum and table on it, not map, a selector or another scan."
            )

    def _add(self, operation: core.Operation) -> core.Operation:
        if (unnamed := replace(operation, name="")) not in self.operations:
            taken = {TOKENS, POSITIONS, *(known.name for known in self.operations.values())}
            self.operations[unnamed] = replace(operation, name=unused_name(operation.name, taken))
        return self.operations[unnamed]

    def _result(self, operation: core.Operation, types: Types = None) -> Lowered:
        return Lowered(Variable(self._add(operation).name), types)

    def lower(self, expression: ExpressionTree) -> Lowered:
        if expression not in self._lowered:
            name = expression.name or self.names.get(expression)
            lowered = self._node(expression.node, name)
            size = expression_size(lowered.expression)
            if (name or size > _LARGEST_INLINED) and not self._reads_state(lowered.expression):
                lowered = Lowered(Variable(self.variable(lowered, name or "map")), lowered.types)
            elif size > _LARGEST_STEP:
                raise TprogError(
                    f"A scan's step reuses its own results too often: in full it has over {_LARGEST_STEP:,} terms. "
                    "Use fewer steps in a row, or a table."
                )
            self._lowered[expression] = lowered
        return self._lowered[expression]

    def _node(self, node: nodes.Node, name: str | None) -> Lowered:
        match node:
            case nodes.Given("length"):
                marks = self.layout.marks
                is_token = Lookup((Variable(TOKENS),), tuple(((mark,), 0) for mark in marks), 1)
                counted = self.variable(Lowered(is_token), "is_token") if marks[1:] else None
                return self._result(core.Sum(name or "length", EVERYTHING, counted))
            case nodes.Given(nodes.OUTPUT) if not self.frame.operations:
                raise TprogError(
                    "`output` stands for another program's output, so it can only be in the property that "
                    "`tprog prove PROGRAM PROPERTY` checks."
                )
            case nodes.Given(variable):
                return Lowered(Variable(variable))
            case nodes.Fixed(value, types):
                return Lowered(Constant(value), types)
            case nodes.Numeric(argument):
                return Lowered(self.lower(argument).expression)
            case nodes.Applied(function, arguments):
                return _call(function, *map(self.lower, arguments))
            case nodes.LookedUp(keys, rows, default, types):
                return Lowered(
                    Lookup(tuple(self.lower(k).expression for k in keys), tuple(rows.items()), default), types
                )
            case nodes.Mapped(function, arguments):
                names, results = self._tabulate(function, arguments, same_position=True)
                rows = {cell: to_value(result) for cell, result in results.items() if result is not None}
                types = types_of_results(results.values())
                return Lowered(Lookup(tuple(map(Variable, names)), tuple(rows.items()), BLANK), types)
            case nodes.Primitive(build, default_name, arguments):
                return self._result(build(name or default_name, *map(self.variable_of, arguments)))
            case nodes.Aggregated():
                return self._aggregate(node, name)
            case nodes.Carried(boolean):
                self._state_names.add(part := f"<carried {len(self._state_names)}>")
                return Lowered(Variable(part), BOOLEANS if boolean else None)
            case nodes.Scanned():
                return self._scan(node, name)
            case nodes.Deferred(build):
                return self.lower(build(self))
            case nodes.Voted():
                raise TprogError("A readout can only be a program's output. Move what follows it into its terms.")
            case _:
                assert_never(node)

    def _scan(self, node: nodes.Scanned, name: str | None) -> Lowered:
        state, steps = list(map(self.lower, node.state)), list(map(self.lower, node.transition))
        own = {variables_in(part.expression)[0]: Variable(new) for part, new in zip(state, PART_NAMES)}
        transition = tuple(substitute(step.expression, own) for step in steps)
        self._check_stateless(*transition)
        scan = core.Scan(name or "state", transition, node.initial, node.backward)
        return self._result(scan, _either(state[0], steps[0]))

    def _aggregate(self, node: nodes.Aggregated, name: str | None) -> Lowered:
        selector, sees_start = self.selector(node.selector), node.selector.sees_start
        if node.values is None:
            return self._result(core.Sum(name or "count", selector, None, sees_start))
        kind, values = node.kind, self.lower(node.values)
        selects_one = node.selector.closest or _selects_one_value(selector, Variable(POSITIONS))
        if kind == "any" and (selects_one or self._holds_symbols(values)):
            return self._copy(core.Copy(name or "copy", selector, "", sees_start), values, node.default, selects_one)
        read = self.variable(values)
        if kind == "sum":
            return self._result(core.Sum(name or kind, selector, read, sees_start))
        if node.default is None:
            return self._result(core.Extreme(name or kind, selector, read, kind == "max", sees_start), values.types)
        return self._result(core.Mean(name or "mean", selector, read, node.default.value, sees_start))

    def _copy(self, copy: core.Copy, values: Lowered, default: nodes.Fixed | None, selects_one: bool) -> Lowered:
        """A copy with a default. A copy falls back to position 0, so the default goes there, unless that is a key."""
        is_sure = selects_one or _selects_one_value(copy.selector, values.expression)
        fallback = None if default is None else self._node(default, None)
        if fallback and fallback.expression == Constant(BLANK) and values.expression == Variable(TOKENS):
            fallback = None
        if fallback and not copy.sees_start:
            values, fallback = _call("if", Lowered(IS_START), fallback, values), None
        head = self._add(replace(copy, values=self.variable(values, f"{copy.name}_source")))
        copied = Lowered(Variable(head.name), values.types)
        if not is_sure and isinstance(head, core.Copy):
            unlike = core.And((head.selector, core.Relation(head.values, head.name, "!=")))
            count = self._add(core.Sum(f"{copy.name}_clashes", unlike, None, copy.sees_start)).name
            self._clashes[count] = head, replace(head, selector=unlike)
            copied = _call("if", Lowered(Variable(count)), Lowered(Constant(BLANK), frozenset()), copied)
        if fallback is None:
            return copied
        matches = self._result(core.Sum(f"{copy.name}_matches", copy.selector, None, copy.sees_start))
        return _call("if", matches, copied, fallback)

    def _holds_symbols(self, lowered: Lowered) -> bool:
        operations = (*self.operations.values(), core.Map("an expression", lowered.expression))
        return not check_operations(operations, self.frame.vocabulary)["an expression"] <= NUMBER

    def selector(self, selector: SelectorTree) -> core.Selector:
        if isinstance(node := selector.node, nodes.Combined):
            parts = [self.selector(part) for part in node.parts]
            if node.function == "not":
                return core.Not(parts[0])
            kind = core.And if node.function == "and" else core.Or
            flat = [inner for part in parts for inner in (part.parts if isinstance(part, kind) else [part])]
            return kind(tuple(flat))
        if isinstance(node.predicate, str):
            return self._relation(node.keys, node.queries, node.predicate)
        if isinstance(node.predicate, tuple):
            return core.Pairs(self.variable_of(node.keys), self.variable_of(node.queries), node.predicate)
        (keys, queries), results = self._tabulate(node.predicate, (node.keys, node.queries), same_position=False)
        return core.Pairs(keys, queries, tuple((key, query) for (key, query), holds in results.items() if holds))

    def _relation(self, keys: ExpressionTree, queries: ExpressionTree, comparison: Comparison) -> core.Relation:
        """A relation, whose offset takes up the constants that are added to positions or to the queries."""
        (base, key_offset), (query, offset) = _without_offset(keys), _without_offset(queries)
        if (queries.name or queries in self.names) and not _is_positions(query):
            query, offset = queries, 0
        lowered = self.lower(query)
        if _is_positions(base) and not self._holds_symbols(lowered):
            keys, offset = base, offset - key_offset
        return core.Relation(self.variable_of(keys, "key"), self.variable(lowered, "query"), comparison, offset)

    def _tabulate(
        self, function: Callable[..., object], arguments: Sequence[ExpressionTree], same_position: bool
    ) -> tuple[list[str], dict[tuple[Value, ...], object]]:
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
    return isinstance(expression.node, nodes.Given) and expression.node.name == POSITIONS


def _without_offset(expression: ExpressionTree) -> tuple[ExpressionTree, int]:
    """An expression and an integer whose sum is this one."""
    match expression.node:
        case nodes.Applied("+" | "-" as sign, (first, ExpressionTree(nodes.Fixed(int(added))))):
            added, (base, offset) = added if sign == "+" else -added, _without_offset(first)
            if _is_positions(base):
                return base, offset + added
            if added:
                return first, added
    return expression, 0


def _selects_one_value(selector: core.Selector, values: core.Expression) -> bool:
    """Whether the keys that one query selects are sure to be equal in these values."""
    if isinstance(selector, core.And):
        return any(_selects_one_value(part, values) for part in selector.parts)
    return isinstance(selector, core.Relation) and (Variable(selector.keys), selector.comparison) == (values, "==")
