"""`prune`: removing what cannot change a program's output."""

from dataclasses import replace

from tprog.budget import spend
from tprog.program import Map, Operation, Program, Readout, Variable
from tprog.program.variables import needed_operations, unused_name
from tprog.simplify.facts import Facts
from tprog.simplify.fold import fold_operation
from tprog.simplify.readouts import deciding_table, fold_readout


def prune(program: Program) -> Program:
    """The same output on every admitted input, without unreachable rows or constant, repeated and unused variables."""
    facts = Facts.of_inputs(program)
    aliases: dict[str, str] = {}
    kept: dict[Operation, Operation] = {}  # by the same operation without its name

    def add(operation: Operation) -> None:
        """Keeps it if it computes something new."""
        spend(2e-4 + 5e-6 * operation.size)
        match operation := fold_operation(operation.with_inputs(aliases), facts):
            case Map(name, Variable(source)):
                aliases[name] = source
            case _ if (twin := kept.setdefault(replace(operation, name=""), operation)) is not operation:
                aliases[operation.name] = twin.name
            case _:
                facts.add(operation)

    for operation in needed_operations(program.operations, program.output_variables):
        add(operation)
    if isinstance(output := program.output, Readout):
        output = fold_readout(output.with_inputs(aliases), facts)
        if program.layout.answer != "pooled" and (table := deciding_table(output, facts)):
            facts.kinds[output := unused_name("output", facts.kinds)] = facts.kinds_of(table)
            add(Map(output, table))
    if isinstance(output, str):
        output = aliases.get(output, output)
    pruned = replace(program, operations=tuple(kept.values()), output=output)
    return replace(pruned, operations=needed_operations(pruned.operations, pruned.output_variables))
