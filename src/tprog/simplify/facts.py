"""What holds of a program's variables on every input that it admits."""

from collections.abc import Mapping
from dataclasses import dataclass

from tprog.program import (
    END,
    POSITIONS,
    START,
    TOKENS,
    Expression,
    Layout,
    Lookup,
    Map,
    Operation,
    Program,
    Scan,
    Value,
)
from tprog.program.domains import Domain, expression_domain
from tprog.program.kinds import Kinds, expression_kinds
from tprog.program.values import sort_key
from tprog.program.variables import input_domains, variable_kinds

AT_START: Mapping[str, Value] = {TOKENS: START, POSITIONS: 0}
"""The inputs' values at position 0, which they have nowhere else."""


@dataclass
class Facts:
    """The domain and the types of each variable so far."""

    layout: Layout
    domains: dict[str, Domain]
    kinds: dict[str, Kinds]

    @classmethod
    def of_inputs(cls, program: Program) -> "Facts":
        return cls(program.layout, input_domains(program), variable_kinds(program))

    @classmethod
    def of(cls, program: Program) -> "Facts":
        facts = cls.of_inputs(program)
        for operation in program.operations:
            facts.add(operation)
        return facts

    def add(self, operation: Operation) -> None:
        """Records its variable's domain. A table is taken to reach all its results, which saves evaluating it."""
        if isinstance(operation, Map) and isinstance(table := operation.expression, Lookup):
            self.domains[operation.name] = tuple(sorted({table.default, *table.results.values()}, key=sort_key))
        else:
            self.domains[operation.name] = operation.domain(self.domains, self.layout.marks)

    def inside(self, scan: Scan) -> "Facts":
        """For a scan's transition, which also reads the parts of its state."""
        return Facts(
            self.layout, self.domains | scan.part_domains(self.domains), self.kinds | scan.part_kinds(self.kinds)
        )

    def domain_of(self, expression: Expression) -> Domain:
        return expression_domain(expression, self.domains)

    def kinds_of(self, expression: Expression) -> Kinds:
        return expression_kinds(expression, self.kinds, "")

    def key_domain(self, name: str, sees_start: bool) -> Domain:
        """The variable's values at the positions that a head can select."""
        domain = self.domains[name]
        if domain is None or sees_start or name not in AT_START:
            return domain
        return tuple(value for value in domain if value != AT_START[name])

    def slot_domain(self, name: str) -> Domain:
        """The variable's values at the output slots."""
        domain = self.key_domain(name, sees_start=False)
        if domain is None or name != TOKENS or self.layout.slots(1) > 1 or self.layout.generates:
            return domain
        return tuple(value for value in domain if value is not END)
