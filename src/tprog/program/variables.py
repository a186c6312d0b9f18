"""Facts about a whole program's variables, and edits to them, built from what each operation states of itself."""

import itertools
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace

from tprog.errors import TprogError
from tprog.program.domains import MAX_VALUES, Domain, domain_of, operation_domain
from tprog.program.kinds import INTEGER, NUMERAL, TOKEN, misfit
from tprog.program.operations import POSITIONS, TOKENS, Operation
from tprog.program.program import Program
from tprog.program.readout import Readout
from tprog.program.values import Token


def input_domains(program: Program) -> dict[str, Domain]:
    """The values that `tokens` and `positions` can hold."""
    layout, vocabulary = program.layout, program.vocabulary
    size = None if program.max_length is None else layout.size(program.max_length)
    return {
        TOKENS: None if vocabulary is None else domain_of([*layout.marks, *vocabulary]),
        POSITIONS: None if size is None or size > MAX_VALUES else tuple(range(size)),
    }


def sample_tokens(program: Program) -> tuple[Token, ...]:
    """Tokens that it takes in any combination: those that it knows and, without a vocabulary, a few more."""
    known, kinds = program.known_tokens, program.token_kinds
    if program.vocabulary is not None:
        return known
    numeric = kinds in (INTEGER, NUMERAL) or (kinds != TOKEN and bool(known) and misfit([known[0], 0], kinds) is None)
    others: tuple[Token, ...] = (1, 2, 3, 0, -7, 120) if numeric else ("a", "b", "c", "Zq", "<s>", '"')
    return tuple(dict.fromkeys([*known, *others, *([1999] if kinds == TOKEN else [])]))


def variable_domains(program: Program) -> dict[str, Domain]:
    """A superset of the values that each variable can hold, found without running the program."""
    domains = input_domains(program)
    for operation in program.operations:
        domains[operation.name] = operation_domain(operation, domains, program.layout.marks)
    return domains


def program_size(program: Program) -> int:
    """Operations, plus table rows, predicate pairs and listed words, plus readout scores other than 0."""
    rows = program.output.listed_scores if isinstance(program.output, Readout) else []
    return sum(score != 0 for row in rows for score in row) + sum(operation.size for operation in program.operations)


def needed_operations(operations: Sequence[Operation], wanted: Iterable[str]) -> tuple[Operation, ...]:
    """The operations that the wanted variables depend on, in their order."""
    needed = set(wanted)
    for operation in reversed(operations):
        if operation.name in needed:
            needed.update(operation.inputs)
    return tuple(operation for operation in operations if operation.name in needed)


def unused_name(stem: str, taken: Container[str]) -> str:
    """The first of `stem`, `stem_2`, `stem_3`, … that is not taken."""
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)


def rename_variables(program: Program, names: Mapping[str, str]) -> Program:
    operations = tuple(
        replace(operation.with_inputs(names), name=names.get(operation.name, operation.name))
        for operation in program.operations
    )
    output = names.get(output, output) if isinstance(output := program.output, str) else output.with_inputs(names)
    return replace(program, operations=operations, output=output)


def with_operations(program: Program, name: str, *operations: Operation) -> Program | None:
    """The program with these operations in place of the named one, or None if that is not well typed."""
    replaced = [new for old in program.operations for new in (operations if old.name == name else [old])]
    try:
        return replace(program, operations=tuple(replaced))
    except TprogError:
        return None


def read_elsewhere(program: Program) -> set[str]:
    """The variables whose value at one position can reach another."""
    found: set[str] = set()
    for operation in reversed(program.operations):
        is_read = operation.name in found
        found.update(read.variable for read in operation.reads if is_read or read.where != "same position")
    return found
