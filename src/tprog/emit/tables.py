"""Tables as functions: equal branches merged, runs of integers as ranges, the commonest result last."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from statistics import mode

from tprog.emit.scope import Block, Scope, first_free
from tprog.emit.text import clause, collection, indented, literal
from tprog.program import POSITIONS, TOKENS, Expression, Lookup, Mark, Pairs, Value, Variable
from tprog.program.domains import expression_domain
from tprog.program.kinds import expression_kinds
from tprog.program.values import Cell, sort_key

Cells = Mapping[Cell, str]
"""The code of the result, for each listed combination of keys."""

_SHORTEST_RANGE = 3
_MOST_RANGES = 3
_FEWEST_BRANCHES_FOR_DICT = 4
_LARGEST_INLINE_DICT = 32
_LONGEST_LAMBDA = 40
_MOST_BRANCH_LINES = 40
_MOST_EXCEPTIONS = 200  # their dictionary is built at each call


class Axis:
    """One parameter of a table's function, with the values that its key can have."""

    def __init__(self, name: str, key: Expression, scope: Scope) -> None:
        self.name, self.domain = name, expression_domain(key, scope.domains)
        self._possible = set(self.domain or ())
        has_ranges = expression_kinds(key, scope.kinds, name) <= {int}  # `<=` would fail on a symbol
        self._integers = [value for value in self.domain or () if has_ranges and isinstance(value, int)]

    def admits(self, value: Value) -> bool:
        return self.domain is None or value in self._possible

    def condition(self, values: Iterable[Value]) -> str:
        """The code of a test that the parameter is one of these values."""
        wanted = set(values)
        if self.domain is not None and len(wanted) > 1:
            if not (others := self._possible - wanted):
                return "True"
            if len(others) == 1:
                return f"{self.name} != {literal(next(iter(others)))}"
        runs = [list(run) for is_wanted, run in groupby(self._integers, wanted.__contains__) if is_wanted]
        runs = [run for run in runs if len(run) >= _SHORTEST_RANGE]
        runs = sorted(sorted(runs, key=len, reverse=True)[:_MOST_RANGES])
        rest = [literal(value) for value in sorted(wanted.difference(*runs), key=sort_key)]
        tests = [self._range(run[0], run[-1]) for run in runs]
        if rest:
            tests.append(f"{self.name} == {rest[0]}" if len(rest) == 1 else f"{self.name} in {{{', '.join(rest)}}}")
        return " or ".join(tests) or "False"

    def _range(self, low: int, high: int) -> str:
        if high == self._integers[-1]:
            return f"{self.name} >= {low}"
        return f"{self.name} <= {high}" if low == self._integers[0] else f"{low} <= {self.name} <= {high}"


def define_lookup(scope: Scope, lookup: Lookup, suffix: str = "of") -> str:
    """Adds the table's function to the file, and returns its name."""
    axes: dict[str, Axis] = {}
    for key in lookup.keys:
        name = first_free(_parameter_names(key, scope), "x", set(axes))
        axes[name] = Axis(name, key, scope)
    listed, code_of = list(axes.values()), cache(literal)
    cells = {row: code_of(result) for row, result in lookup.rows if all(map(Axis.admits, listed, row))}
    writer = _BranchWriter(scope, literal(lookup.default), scope.helper_name(suffix))
    body = writer.branches(listed, cells)
    if len(axes) == 2 and len(body) > _MOST_BRANCH_LINES and not writer.constants:
        excepted = _with_exceptions(cells, writer.default, *listed)
        body = excepted if 0 < len(excepted) < len(body) / 2 else body
    scope.define(writer.function, axes, body)
    scope.definitions += writer.constants
    return writer.function


def define_predicate(scope: Scope, predicate: Pairs) -> str:
    """Adds the predicate's function to the file and returns its name, or returns a short one as a lambda."""
    key, query = Axis("key", Variable(predicate.keys), scope), Axis("query", Variable(predicate.queries), scope)
    matching: dict[Value, set[Value]] = defaultdict(set)
    for key_value, query_value in predicate.pairs:
        if key.admits(key_value) and query.admits(query_value):
            matching[query_value].add(key_value)
    itself = {value for value, keys in matching.items() if keys == {value}}
    cells: Cells = {
        (value,): "key == query" if value in itself and len(itself) >= _SHORTEST_RANGE else key.condition(keys)
        for value, keys in matching.items()
    }
    body = _BranchWriter(scope, "False").branches([query], cells)
    if len(body) == 1 and len(body[0]) <= _LONGEST_LAMBDA:
        return f"lambda key, query: {body[0].removeprefix('return ')}"
    return scope.define(scope.helper_name("matches"), ["key", "query"], body)


def _with_exceptions(cells: Cells, default: str, first: Axis, second: Axis) -> list[str]:
    """The usual result for each value of the first key, and the cells that differ. Empty if those are many."""
    if first.domain is None or second.domain is None:
        return []
    usual, exceptions = [], []
    for value in first.domain:
        row = {other: cells.get((value, other), default) for other in second.domain}
        usual.append(f"{literal(value)}: {(commonest := mode(row.values()))}")
        exceptions += [f"({literal(value)}, {literal(b)}): {code}" for b, code in row.items() if code != commonest]
    if len(usual) + len(exceptions) > _MOST_EXCEPTIONS:
        return []
    return [
        *collection("usual = {", usual, "}", 1),
        *collection("exceptions = {", exceptions, "}", 1),
        *clause("return", f"exceptions.get(({first.name}, {second.name}), usual[{first.name}])"),
    ]


def _parameter_names(key: Expression, scope: Scope) -> list[str]:
    if not isinstance(key, Variable):
        return list("abcxyz")
    return [{TOKENS: "token", POSITIONS: "position"}.get(key.name, scope.identifiers[key.name])]


@dataclass
class _BranchWriter:
    """Writes a table as nested `if` statements, one level for each key.

    The table of a named `function` has only constants as results, so its last level may be a dictionary.
    """

    scope: Scope
    default: str
    function: str = ""
    constants: list[Block] = field(default_factory=list)  # the dictionaries that are too large to stand inline

    def branches(self, axes: Sequence[Axis], cells: Cells, depth: int = 1) -> list[str]:
        if not axes:
            return clause("return", cells.get((), self.default), depth)
        *groups, (usual, otherwise) = self._groups(axes[0], cells)
        are_small = sum(len(values) for values, _ in groups) < 2 * len(groups)
        if len(axes) == 1 and self.function and len(groups) >= _FEWEST_BRANCHES_FOR_DICT and are_small:
            if len(unmarked := set(usual).difference(Mark)) == 1:
                groups.append(([*unmarked], otherwise))  # it is no commoner than the others
            results = {value: rest.get((), self.default) for values, rest in groups for value in values}
            return self._dictionary(axes[0].name, results, otherwise.get((), self.default), depth)
        lines = []
        for values, rest in groups:
            lines += clause("if", axes[0].condition(values), depth)
            lines += indented(self.branches(axes[1:], rest, depth + 1))
        return lines + self.branches(axes[1:], otherwise, depth)

    def _groups(self, axis: Axis, cells: Cells) -> list[tuple[list[Value], Cells]]:
        """The axis's values, grouped by the rest of the table. The last group takes every value not listed."""
        rests: dict[Value, dict[Cell, str]] = {value: {} for value in axis.domain or ()}
        for row, result in cells.items():
            if result != self.default:
                rests.setdefault(row[0], {})[row[1:]] = result
        groups: dict[frozenset[tuple[Cell, str]], list[Value]] = defaultdict(list)
        for value in sorted(rests, key=sort_key):
            groups[frozenset(rests[value].items())].append(value)
        last = frozenset() if axis.domain is None else max(reversed(groups), key=lambda rest: len(groups[rest]))
        final = groups.pop(last, [])
        return [*((values, dict(rest)) for rest, values in groups.items()), (final, dict(last))]

    def _dictionary(self, name: str, results: dict[Value, str], otherwise: str, depth: int) -> list[str]:
        items = {value: f"{literal(value)}: {results[value]}" for value in sorted(results, key=sort_key)}
        if len(items) <= _LARGEST_INLINE_DICT:
            return collection("return {", list(items.values()), f"}}.get({name}, {otherwise})", depth)
        # A constant is built before the prelude has defined marks and fractions, so those get a branch each.
        lines = []
        for value, result in results.items():
            if not isinstance(value, str | int) or result.startswith(("Fraction", *Mark.__members__)):
                del items[value]
                lines += [f"if {name} == {literal(value)}:", *indented([f"return {result}"])]
        constant = self.scope.fresh(self.function.upper())
        self.constants.append((collection(f"{constant} = {{", list(items.values()), "}", 0), self.scope.owner))
        return [*lines, f"return {constant}.get({name}, {otherwise})"]
