"""What holds of a program's variables on every input that it admits."""

from collections.abc import Mapping
from dataclasses import dataclass

from tprog.program import END, POSITIONS, START, TOKENS, Expression, Layout, Program, Value
from tprog.program.domains import Domain, expression_domain
from tprog.program.validation import Kinds, expression_kinds, variable_kinds

AT_START: Mapping[str, Value] = {TOKENS: START, POSITIONS: 0}
"""The inputs' values at position 0, which they have nowhere else."""


@dataclass
class Facts:
    layout: Layout
    domains: dict[str, Domain]
    kinds: dict[str, Kinds]

    @classmethod
    def of(cls, program: Program, domains: dict[str, Domain]) -> "Facts":
        return cls(program.layout, domains, variable_kinds(program))

    def domain_of(self, expression: Expression) -> Domain:
        return expression_domain(expression, self.domains)

    def kinds_of(self, expression: Expression) -> Kinds:
        return expression_kinds(expression, self.kinds, "")

    def key_domain(self, name: str, sees_start: bool) -> Domain:
        domain = self.domains[name]
        if domain is None or sees_start or name not in AT_START:
            return domain
        return tuple(value for value in domain if value != AT_START[name])

    def slot_domain(self, name: str) -> Domain:
        domain = self.key_domain(name, sees_start=False)
        if domain is None or name != TOKENS or self.layout.slots(1) > 1:
            return domain
        return tuple(value for value in domain if value is not END)
