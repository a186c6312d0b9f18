"""From a `Program` to a circuit, and back."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tprog.data.encoding import Array
from tprog.program import POSITIONS, TOKENS, Copy, Map, Operation, Pairs, Program, Readout, Sum, Value
from tprog.program.domains import Domain
from tprog.program.expressions import Constant, Expression, Lookup, Variable, call, evaluate, table_of
from tprog.program.selectors import EVERYTHING, NOTHING, Predicate
from tprog.program.variables import unused_name
from tprog.refinement.circuit import INPUTS, ONE, POSITION, TOKEN, Circuit, Gate, State
from tprog.refinement.kernels import COPY, INPUT, MAP, SUM
from tprog.simplify.facts import Facts

_LARGEST_SUM = 64  # larger sums share one code, so that tables that read them stay small

MAX_CODES = 128  # distinct values of a variable, which the kernels hold in a byte


def to_circuit(program: Program, classes: Sequence[Value]) -> Circuit | None:
    """The program's operations with no scores yet, or None unless each is a small table of two variables."""
    domains = Facts.of(program).domains
    if program.layout.answer == "pooled" or not (_is_small(domains[TOKENS]) and _is_small(domains[POSITIONS])):
        return None
    gates = [Gate(INPUT, domain or (), np.zeros(0)) for domain in ((1,), domains[TOKENS], domains[POSITIONS])]
    numbers: dict[str | None, int] = {None: ONE, TOKENS: 1, POSITIONS: 2}
    for operation in program.operations:
        if (gate := _gate(operation, gates, numbers, domains[operation.name])) is None:
            return None
        numbers[operation.name] = len(gates)
        gates.append(replace(gate, name=operation.name))
    return tuple(replace(gate, scores=np.zeros((len(gate.domain), len(classes)))) for gate in gates)


def _is_small(domain: Domain) -> bool:
    return domain is not None and len(domain) <= MAX_CODES


def _gate(operation: Operation, gates: list[Gate], numbers: dict[str | None, int], domain: Domain) -> Gate | None:
    if isinstance(operation, Map):
        names = operation.inputs
        if len(names) > 2 or domain is None or not _is_small(domain):
            return None
        first, second = (numbers[name] for name in (*names, None, None)[:2])
        codes = {value: code for code, value in enumerate(domain)}
        results = [
            [codes.get(evaluate(operation.expression, dict(zip(names, (a, b)))), 0) for b in gates[second].domain]
            for a in gates[first].domain
        ]
        return Gate(MAP, domain, np.zeros(0), np.array(results, np.uint8), first, second)
    if not isinstance(operation, Copy | Sum):  # gradient training makes no others
        return None
    selector, source = operation.selector, numbers[operation.values]
    if isinstance(selector, Predicate):
        queries, keys = numbers[selector.queries], numbers[selector.keys]
        matches = [[selector.holds(key, query) for key in gates[keys].domain] for query in gates[queries].domain]
    elif selector in (EVERYTHING, NOTHING):
        queries, keys, matches = ONE, ONE, [[selector == EVERYTHING]]
    else:
        return None
    if isinstance(operation, Copy):
        kind, domain = COPY, gates[source].domain
    elif source in (ONE, POSITION) or gates[source].kind == SUM:
        size = len(gates[POSITION].domain)
        largest = min(max(size, _LARGEST_SUM), size * max(1, len(gates[source].domain) - 1))
        kind, domain = SUM, tuple(range(1 + largest))
    else:
        return None
    return Gate(kind, domain, np.zeros(0), np.array(matches, np.uint8), queries, keys, source, operation.sees_start)


def to_program(state: State, output: Readout | Expression, template: Program) -> Program:
    """The template with the circuit's operations and this output. Tables keep only the rows that the state reaches."""
    operations: list[Operation] = [Map(variable_name(state, ONE), Constant(1))]
    operations += [_operation(state, index) for index in range(INPUTS, len(state.circuit))]
    if isinstance(output, Readout):
        return replace(template, operations=tuple(operations), output=output)
    name = unused_name("output", {operation.name for operation in operations})
    return replace(template, operations=(*operations, Map(name, output)), output=name)


def variable_name(state: State, index: int) -> str:
    """A gate keeps the name that it came with, so that a run can say what refinement did to each."""
    if index in (TOKEN, POSITION):
        return TOKENS if index == TOKEN else POSITIONS
    return state.circuit[index].name or unused_name(f"v{index}", {gate.name or "" for gate in state.circuit})


def to_lookup(state: State, first: int, second: int, table: Array, results: Sequence[Value], values: Array) -> Lookup:
    """`table` as an expression of two gates, with the combinations that occur in `values`."""
    a, b = state.circuit[first].domain, state.circuit[second].domain
    occurring = (divmod(pair, len(b)) for pair in occurring_codes(values[first].astype(int) * len(b) + values[second]))
    cells: dict[tuple[Value, ...], Value] = {(a[i], b[j]): results[table[i, j]] for i, j in occurring}
    return table_of([_key(state, first), _key(state, second)], cells)


def _key(state: State, index: int) -> Expression:
    """A gate as a table's key. A sum that reached its largest code is capped, as the kernels cap it."""
    gate, variable = state.circuit[index], Variable(variable_name(state, index))
    capped = gate.kind == SUM and gate.source != ONE and state.values[index].max() == len(gate.domain) - 1
    return call("min", variable, Constant(len(gate.domain) - 1)) if capped else variable


def _operation(state: State, index: int) -> Operation:
    gate, name = state.circuit[index], variable_name(state, index)
    if gate.kind == MAP:
        return Map(name, to_lookup(state, gate.first, gate.second, gate.table, gate.domain, state.values))
    queries, keys = state.circuit[gate.first].domain, state.circuit[gate.second].domain
    cases = itertools.product(range(len(queries)), range(len(keys)))
    pairs = tuple((keys[key], queries[query]) for query, key in cases if gate.table[query, key])
    selector = Pairs(variable_name(state, gate.second), variable_name(state, gate.first), pairs)
    return (Copy if gate.kind == COPY else Sum)(name, selector, variable_name(state, gate.source), gate.sees_start)


def occurring_codes(codes: Array) -> list[int]:
    return np.flatnonzero(np.bincount(codes)).tolist()
