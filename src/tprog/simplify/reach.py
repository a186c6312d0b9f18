"""Which cells of a map can be reached at a position where its result is read."""

from tprog.program import Map, Operation, Program, Value
from tprog.program.domains import Domain
from tprog.simplify.facts import Facts, cells_of


class Reach:
    """The values that can matter to each operation."""

    def __init__(self, program: Program) -> None:
        self.facts = Facts.of(program)
        self._read_elsewhere: set[str] = set()  # the variables whose values outside the output slots can matter
        for operation in reversed(program.operations):
            anywhere = operation.name in self._read_elsewhere
            self._read_elsewhere.update(r.variable for r in operation.reads if anywhere or r.where != "same position")

    def domain_for(self, operation: Operation, name: str) -> Domain:
        """A variable's values at the positions where the operation's result is read."""
        return self.facts.domains[name] if operation.name in self._read_elsewhere else self.facts.slot_domain(name)

    def cells(self, operation: Map) -> list[tuple[Value, ...]]:
        """Every combination of the map's inputs that can matter, and perhaps more; none if they are too many."""
        return cells_of(self.domain_for(operation, name) for name in operation.inputs)
