"""From a `Program` to a circuit, and back."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tprog.program import (
    POSITIONS,
    TOKENS,
    Constant,
    Copy,
    Expression,
    Lookup,
    Map,
    Operation,
    Pairs,
    Program,
    Readout,
    Slope,
    Sum,
    Value,
    Variable,
    Votes,
    WordClass,
    call,
)  # fmt: skip
from tprog.program.domains import Domain
from tprog.program.expressions import evaluate
from tprog.program.selectors import EVERYTHING, Or, Predicate
from tprog.search.local.cells import Array
from tprog.search.local.circuit import INPUTS, ONE, POSITION, Circuit, Node, State
from tprog.search.local.kernels import COPY, INPUT, MAP, SUM
from tprog.simplify.facts import Facts
from tprog.simplify.fold import table_of

MAX_CODES = 128
_LARGEST_SUM = 64  # larger sums share one code


def to_circuit(program: Program, classes: Sequence[Value]) -> Circuit | None:
    """The program's operations with no scores yet, or None unless each is a small table of two variables."""
    domains = Facts.of(program).domains
    if program.layout.answer == "pooled" or not (_is_small(domains[TOKENS]) and _is_small(domains[POSITIONS])):
        return None
    nodes = [Node(INPUT, domain or (), np.zeros(0)) for domain in ((1,), domains[TOKENS], domains[POSITIONS])]
    numbers: dict[str | None, int] = {None: ONE, TOKENS: 1, POSITIONS: 2}
    for operation in program.operations:
        if (node := _node(operation, nodes, numbers, domains[operation.name])) is None:
            return None
        numbers[operation.name] = len(nodes)
        nodes.append(node)
    return tuple(replace(node, scores=np.zeros((len(node.domain), len(classes)))) for node in nodes)


def _is_small(domain: Domain) -> bool:
    return domain is not None and len(domain) <= MAX_CODES


def _node(operation: Operation, nodes: list[Node], numbers: dict[str | None, int], domain: Domain) -> Node | None:
    if isinstance(operation, Map):
        names = operation.inputs
        if len(names) > 2 or domain is None or not _is_small(domain):
            return None
        first, second = (numbers[name] for name in (*names, None, None)[:2])
        codes = {value: code for code, value in enumerate(domain)}
        results = [
            [codes.get(evaluate(operation.expression, dict(zip(names, (a, b)))), 0) for b in nodes[second].domain]
            for a in nodes[first].domain
        ]
        return Node(MAP, domain, np.zeros(0), np.array(results, np.uint8), first, second)
    if isinstance(operation, WordClass) or not isinstance(operation, Copy | Sum):
        return None
    selector, source = operation.selector, numbers[operation.values]
    if isinstance(selector, Predicate):
        queries, keys = numbers[selector.queries], numbers[selector.keys]
        matches = [[selector.holds(key, query) for key in nodes[keys].domain] for query in nodes[queries].domain]
    elif selector in (EVERYTHING, Or(())):
        queries, keys, matches = ONE, ONE, [[selector == EVERYTHING]]
    else:
        return None
    if isinstance(operation, Copy):
        kind, domain = COPY, nodes[source].domain
    elif source in (ONE, POSITION) or nodes[source].kind == SUM:
        size = len(nodes[POSITION].domain)
        kind, domain = SUM, tuple(range(1 + min(max(size, _LARGEST_SUM), size * max(1, len(nodes[source].domain) - 1))))
    else:
        return None
    return Node(kind, domain, np.zeros(0), np.array(matches, np.uint8), queries, keys, source, operation.sees_start)


def to_program(state: State, output: Readout | Expression, template: Program) -> Program:
    """Tables keep only what the state's examples reach."""
    operations = [
        Map(variable_name(ONE), Constant(1)),
        *(_operation(state, i) for i in range(INPUTS, len(state.circuit))),
    ]
    if isinstance(output, Readout):
        return replace(template, operations=tuple(operations), output=output)
    return replace(template, operations=(*operations, Map("output", output)), output="output")


def variable_name(index: int) -> str:
    return ("one", TOKENS, POSITIONS)[index] if index < INPUTS else f"v{index}"


def integer_readout(state: State, scale: float, classes: Sequence[Value]) -> Readout:
    terms: list[Votes | Slope] = []
    for index, node in enumerate(state.circuit):
        codes = _occurring(state.scored_values[index])
        rows = tuple(
            (node.domain[code], tuple(rounded(node.scores, scale)[code].astype(int).tolist())) for code in codes
        )
        terms.append(Votes(variable_name(index), rows))
    return Readout(tuple(classes), (0,) * len(classes), tuple(terms))


def rounded(scores: Array, scale: float) -> Array:
    return np.round(scale * (scores - np.quantile(scores, 0.5, axis=1, keepdims=True, method="lower")))


def plain_table(state: State, first: int, second: int, table: Array, results: Sequence[Value], values: Array) -> Lookup:
    """`table` over the combinations that occur in `values`."""
    a, b = state.circuit[first].domain, state.circuit[second].domain
    occurring = (divmod(joint, len(b)) for joint in _occurring(values[first].astype(int) * len(b) + values[second]))
    cells: dict[tuple[Value, ...], Value] = {(a[i], b[j]): results[table[i, j]] for i, j in occurring}
    return table_of([_key(state, first), _key(state, second)], cells)


def _key(state: State, index: int) -> Expression:
    node, variable = state.circuit[index], Variable(variable_name(index))
    capped = node.kind == SUM and node.source != ONE and state.values[index].max() == len(node.domain) - 1
    return call("min", variable, Constant(len(node.domain) - 1)) if capped else variable


def _operation(state: State, index: int) -> Operation:
    node, name = state.circuit[index], variable_name(index)
    if node.kind == MAP:
        return Map(name, plain_table(state, node.first, node.second, node.table, node.domain, state.values))
    queries, keys = state.circuit[node.first].domain, state.circuit[node.second].domain
    cases = itertools.product(range(len(queries)), range(len(keys)))
    pairs = tuple((keys[key], queries[query]) for query, key in cases if node.table[query, key])
    selector = Pairs(variable_name(node.second), variable_name(node.first), pairs)
    return (Copy if node.kind == COPY else Sum)(name, selector, variable_name(node.source), node.sees_start)


def _occurring(codes: Array) -> list[int]:
    return np.flatnonzero(np.bincount(codes)).tolist()
