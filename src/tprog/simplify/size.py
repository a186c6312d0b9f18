"""How much there is to read in a program."""

from tprog.program import Expression, Lookup, Map, Operation, Pairs, Program, Readout, Slope, WordClass
from tprog.program.expressions import subexpressions
from tprog.program.selectors import predicates_in


def program_size(program: Program) -> int:
    """Operations, plus table rows, predicate pairs and listed words, plus readout scores other than 0."""
    size = sum(1 + _cells(operation) for operation in program.operations)
    if isinstance(readout := program.output, Readout):
        rows = [readout.bias]
        for term in readout.terms:
            rows += [term.scores] if isinstance(term, Slope) else [scores for _, scores in term.rows]
        size += sum(score != 0 for row in rows for score in row)
    return size


def expression_size(expression: Expression) -> int:
    return sum(1 for _ in subexpressions(expression))


def tables_in(expression: Expression) -> list[Lookup]:
    return [part for part in subexpressions(expression) if isinstance(part, Lookup)]


def _cells(operation: Operation) -> int:
    if isinstance(operation, Map):
        return sum(len(table.rows) for table in tables_in(operation.expression))
    if isinstance(operation, WordClass):
        return sum(map(len, operation.classes))
    return sum(len(part.pairs) for part in predicates_in(operation.selector) if isinstance(part, Pairs))
