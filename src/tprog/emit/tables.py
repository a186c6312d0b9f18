"""Tables as functions: equal branches merged, runs of integers as ranges, the commonest result last."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import mode

from tprog.emit.scope import Passage, Scope, first_free
from tprog.emit.text import clause, collection, indented, literal
from tprog.program import POSITIONS, TOKENS, Expression, Lookup, Mark, Pairs, Value, Variable
from tprog.program.domains import Domain, expression_domain
from tprog.program.kinds import expression_kinds
from tprog.program.values import sort_key

Cells = Mapping[tuple[Value, ...], str]
"""The code of the result, for each listed combination of keys."""

_SHORTEST_RANGE = 3
_MOST_RANGES = 3
_FEWEST_BRANCHES_FOR_DICT = 4
_LARGEST_INLINE_DICT = 32
_LONGEST_LAMBDA = 40
_MOST_BRANCH_LINES = 40
_MOST_EXCEPTIONS = 200  # their dictionary is built at each call


@dataclass(frozen=True)
class Axis:
    """One parameter of a table function."""

    name: str
    domain: Domain
    integral: bool  # its domain lists only integers and marks, so `<=` can test for a range

    @cached_property
    def _possible(self) -> frozenset[Value]:
        return frozenset(self.domain or ())

    @cached_property
    def _integers(self) -> dict[int, int]:
        """Each integer that it can hold, with its rank."""
        return {value: rank for rank, value in enumerate(v for v in self.domain or () if isinstance(v, int))}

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
        runs = [run for run in self._runs(wanted) if len(run) >= _SHORTEST_RANGE]
        runs = sorted(sorted(runs, key=len, reverse=True)[:_MOST_RANGES])
        rest = [literal(value) for value in sorted(wanted.difference(*runs), key=sort_key)]
        tests = [self._range(run[0], run[-1]) for run in runs]
        if rest:
            tests.append(f"{self.name} == {rest[0]}" if len(rest) == 1 else f"{self.name} in {{{', '.join(rest)}}}")
        return " or ".join(tests) or "False"

    def _runs(self, values: set[Value]) -> list[list[int]]:
        runs: dict[int, list[int]] = defaultdict(list)
        if self.integral:
            for index, value in enumerate(sorted(value for value in values if isinstance(value, int))):
                runs[self._integers[value] - index].append(value)
        return list(runs.values())

    def _range(self, low: int, high: int) -> str:
        if self._integers.get(high) == len(self._integers) - 1:
            return f"{self.name} >= {low}"
        return f"{self.name} <= {high}" if self._integers.get(low) == 0 else f"{low} <= {self.name} <= {high}"


def define_lookup(lookup: Lookup, owner: str, scope: Scope, passage: Passage) -> str:
    """Adds the table's function to the passage, and returns its name."""
    axes: list[Axis] = []
    for key in lookup.keys:
        name = first_free(_parameter_names(key, scope), "x", {axis.name for axis in axes})
        axes.append(_axis(name, key, scope))
    codes = {result: literal(result) for result in set(lookup.results.values())}
    cells = {row: codes[result] for row, result in lookup.rows if all(map(Axis.admits, axes, row))}
    function = scope.fresh(f"{scope.identifiers[owner]}_of")
    writer = _BranchWriter(function, literal(lookup.default), scope)
    header = collection(f"def {function}(", [axis.name for axis in axes], "):", 0)
    body = writer.branches(axes, cells, 1)
    if len(axes) == 2 and len(body) > _MOST_BRANCH_LINES:
        excepted = _with_exceptions(axes, cells, writer)
        body = excepted if excepted and len(excepted) < len(body) / 2 else body
    passage.definitions += [[header[0].replace(",)", ")"), *header[1:], *indented(body)], *writer.constants]
    return function


def define_predicate(predicate: Pairs, owner: str, scope: Scope, passage: Passage) -> str:
    """Adds the predicate's function to the passage and returns its name, or returns a short one as a lambda."""
    key, query = _axis("key", Variable(predicate.keys), scope), _axis("query", Variable(predicate.queries), scope)
    matching: dict[Value, set[Value]] = defaultdict(set)
    for key_value, query_value in predicate.pairs:
        if key.admits(key_value) and query.admits(query_value):
            matching[query_value].add(key_value)
    cells: dict[tuple[Value, ...], str] = {(value,): key.condition(keys) for value, keys in matching.items()}
    if len(itself := [value for value, keys in matching.items() if keys == {value}]) >= _SHORTEST_RANGE:
        cells |= {(value,): "key == query" for value in itself}
    body = _BranchWriter("", "False", scope, constant_results=False).branches([query], cells, 1)
    if len(body) == 1 and len(body[0]) <= _LONGEST_LAMBDA:
        return f"lambda key, query: {body[0].removeprefix('return ')}"
    function = scope.fresh(f"{scope.identifiers[owner]}_matches")
    passage.definitions.append([f"def {function}(key, query):", *indented(body)])
    return function


def define_wanted_key(predicate: Pairs, owner: str, scope: Scope, passage: Passage) -> str:
    """A predicate that matches at most one key value to a query, as a function from the query to that value."""
    query = _axis("query", Variable(predicate.queries), scope)
    cells: Cells = {(value,): literal(key) for key, value in predicate.pairs if query.admits(value)}
    writer = _BranchWriter(scope.fresh(f"{scope.identifiers[owner]}_wants"), "None", scope)
    body = writer.branches([query], cells, 1)
    passage.definitions += [[f"def {writer.function}(query):", *indented(body)], *writer.constants]
    return writer.function


def _with_exceptions(axes: Sequence[Axis], cells: Cells, writer: "_BranchWriter") -> list[str] | None:
    """The usual result for each value of the first key, and the cells that differ, unless those are many."""
    first, second = axes
    if first.domain is None or second.domain is None or writer.constants:
        return None
    usual, exceptions = [], []
    for value in first.domain:
        row = {other: cells.get((value, other), writer.default) for other in second.domain}
        usual.append(f"{literal(value)}: {(commonest := mode(row.values()))}")
        exceptions += [f"({literal(value)}, {literal(b)}): {code}" for b, code in row.items() if code != commonest]
    if len(usual) + len(exceptions) > _MOST_EXCEPTIONS:
        return None
    return [
        *collection("usual = {", usual, "}", 1),
        *collection("exceptions = {", exceptions, "}", 1),
        *clause("return", f"exceptions.get(({first.name}, {second.name}), usual[{first.name}])", "", 1),
    ]


def _axis(name: str, key: Expression, scope: Scope) -> Axis:
    domain = expression_domain(key, scope.domains)
    return Axis(name, domain, domain is not None and expression_kinds(key, scope.kinds, name) <= {int})


def _parameter_names(key: Expression, scope: Scope) -> list[str]:
    if not isinstance(key, Variable):
        return list("abcxyz")
    return [{TOKENS: "token", POSITIONS: "position"}.get(key.name, scope.identifiers[key.name])]


class _BranchWriter:
    """Writes a table as nested `if` statements, one level for each key, or as a dictionary."""

    def __init__(self, function: str, default: str, scope: Scope, constant_results: bool = True) -> None:
        self.function, self.default, self.scope, self.constant_results = function, default, scope, constant_results
        self.constants: list[list[str]] = []

    def branches(self, axes: Sequence[Axis], cells: Cells, depth: int) -> list[str]:
        if not axes:
            return clause("return", cells.get((), self.default), "", depth)
        *groups, (usual, otherwise) = self._groups(axes[0], cells)
        if len(axes) == 1 and self.constant_results and _reads_better_as_dict([values for values, _ in groups]):
            if len(unmarked := _without_marks(usual)) == 1:
                groups.append((unmarked, otherwise))  # it is no commoner than the others
            results = {value: rest.get((), self.default) for values, rest in groups for value in values}
            return self._dictionary(axes[0].name, results, otherwise.get((), self.default), depth)
        lines = []
        for values, rest in groups:
            lines += clause("if", axes[0].condition(values), ":", depth)
            lines += indented(self.branches(axes[1:], rest, depth + 1))
        return lines + self.branches(axes[1:], otherwise, depth)

    def _groups(self, axis: Axis, cells: Cells) -> list[tuple[list[Value], Cells]]:
        """The axis's values, grouped by the rest of the table. The last group takes every value not listed."""
        rests: dict[Value, dict[tuple[Value, ...], str]] = {value: {} for value in axis.domain or ()}
        for row, result in cells.items():
            if result != self.default:
                rests.setdefault(row[0], {})[row[1:]] = result
        groups: dict[frozenset[tuple[tuple[Value, ...], str]], list[Value]] = defaultdict(list)
        for value in sorted(rests, key=sort_key):
            groups[frozenset(rests[value].items())].append(value)
        last = frozenset() if axis.domain is None else max(reversed(groups), key=lambda rest: len(groups[rest]))
        final = groups.pop(last, [])
        return [*((values, dict(rest)) for rest, values in groups.items()), (final, dict(last))]

    def _dictionary(self, name: str, results: dict[Value, str], otherwise: str, depth: int) -> list[str]:
        items = {value: f"{literal(value)}: {results[value]}" for value in sorted(results, key=sort_key)}
        if len(items) <= _LARGEST_INLINE_DICT:
            return collection("return {", list(items.values()), f"}}.get({name}, {otherwise})", depth)
        # A constant is built once, but before the prelude has defined marks and fractions.
        late = [
            v for v in items if not isinstance(v, str | int) or results[v].startswith(("Fraction", *Mark.__members__))
        ]
        lines = []
        for value in late:
            del items[value]
            lines += [f"if {name} == {literal(value)}:", *indented([f"return {results[value]}"])]
        constant = self.scope.fresh(self.function.upper())
        self.constants.append(collection(f"{constant} = {{", list(items.values()), "}", 0))
        return [*lines, f"return {constant}.get({name}, {otherwise})"]


def _without_marks(values: Iterable[Value]) -> list[Value]:
    return [value for value in values if not isinstance(value, Mark)]


def _reads_better_as_dict(groups: Sequence[Sequence[Value]]) -> bool:
    return len(groups) >= _FEWEST_BRANCHES_FOR_DICT and sum(map(len, groups)) < 2 * len(groups)
