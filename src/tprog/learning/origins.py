"""What refinement did to each operation of a trained program."""

from collections import defaultdict
from collections.abc import Mapping

from tprog.data.examples import Examples
from tprog.data.metrics import rows_of
from tprog.program import Program, Value
from tprog.program.interpreter import batches_by_length, execute

_MOST_EXAMPLES = 300


def origins_of(
    program: Program, trained: Program, first_names: Mapping[str, str], examples: Examples
) -> dict[str, str]:
    """For each variable: `added`, `edited`, or `trained` if on the examples it has its trained values, by any names."""
    after, before = (_values(each, examples[:_MOST_EXAMPLES]) for each in (program, trained))

    def origin(name: str) -> str:
        if first_names[name] not in before:
            return "added"
        new, old = after[name], before[first_names[name]]
        return "trained" if len(set(zip(new, old))) == len(set(new)) == len(set(old)) else "edited"

    return {operation.name: origin(operation.name) for operation in program.operations}


def _values(program: Program, examples: Examples) -> dict[str, list[Value]]:
    """Each variable at each output slot."""
    values: dict[str, list[Value]] = defaultdict(list)
    for _, batch in batches_by_length(program.layout, rows_of(program, examples)):
        for name, column in execute(program.operations, batch).items():
            values[name] += [column.values[code] for code in column.codes[batch.slot_mask].tolist()]
    return dict(values)
