"""`prune`: removing what cannot change a program's output."""

from dataclasses import replace

from tprog.budget import spend
from tprog.program import Map, Operation, Program, Readout, Variable
from tprog.program.variables import needed_operations, unused_name
from tprog.simplify.facts import Facts
from tprog.simplify.operations import fold_operation
from tprog.simplify.readouts import deciding_table, fold_readout


def prune(program: Program) -> Program:
    """The same output on every admitted input, without unreachable rows or constant, repeated and unused variables."""
    facts = Facts.of_inputs(program)
    folder = _Folder(facts)
    for operation in needed_operations(program.operations, program.output_variables):
        folder.add(operation)
    output = program.output
    if isinstance(output, Readout):
        terms = tuple(replace(term, variable=folder.resolve(term.variable)) for term in output.terms)
        output = fold_readout(replace(output, terms=terms), facts)
        if program.layout.answer != "pooled" and (table := deciding_table(output, facts)) is not None:
            output = unused_name("output", facts.kinds)
            facts.kinds[output] = facts.kinds_of(table)
            folder.add(Map(output, table))
    if isinstance(output, str):
        output = folder.resolve(output)
    pruned = replace(program, operations=tuple(folder.operations), output=output)
    return replace(pruned, operations=needed_operations(pruned.operations, pruned.output_variables))


class _Folder:
    """Takes operations in order, and keeps those that compute something new."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.operations: list[Operation] = []
        self._aliases: dict[str, str] = {}
        self._names: dict[Operation, str] = {}

    def resolve(self, name: str) -> str:
        return self._aliases.get(name, name)

    def add(self, operation: Operation) -> None:
        name, facts = operation.name, self.facts
        spend(2e-4 + 5e-6 * operation.size)
        operation = fold_operation(operation.with_inputs(self._aliases), facts)
        if isinstance(operation, Map) and isinstance(operation.expression, Variable):
            self._aliases[name] = operation.expression.name
        elif (twin := self._names.setdefault(replace(operation, name=""), name)) != name:
            self._aliases[name] = twin
        else:
            facts.add(operation)
            self.operations.append(operation)
