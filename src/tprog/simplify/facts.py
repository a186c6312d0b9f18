"""What holds of a program's variables on every input that it admits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from tprog.program import (
    END,
    POSITIONS,
    START,
    TOKENS,
    Call,
    Expression,
    Layout,
    Lookup,
    Map,
    Operation,
    Program,
    Scan,
    Value,
    Variable,
    call,
)
from tprog.program.domains import Domain, count_cells, domain_of, expression_domain, operation_domain, state_domains
from tprog.program.expressions import variables_in
from tprog.program.kinds import Kinds, expression_kinds, state_kinds
from tprog.program.variables import input_domains, read_elsewhere

MAX_CELLS = 5_000
"""The most combinations of values that are tried one by one."""
AT_START: Mapping[str, Value] = {TOKENS: START, POSITIONS: 0}
"""The inputs' values at position 0, which they have nowhere else."""


@dataclass
class Facts:
    """The domain and the types of each variable so far."""

    layout: Layout
    domains: dict[str, Domain]
    kinds: dict[str, Kinds]
    read_elsewhere: set[str] = field(default_factory=set)  # the variables that matter outside the output slots
    _known: dict[Expression, Domain] = field(default_factory=dict)

    @classmethod
    def of_inputs(cls, program: Program) -> "Facts":
        return cls(program.layout, input_domains(program), dict(program.kinds))

    @classmethod
    def of(cls, program: Program) -> "Facts":
        facts = cls.of_inputs(program)
        for operation in program.operations:
            facts.add(operation)
        facts.read_elsewhere = read_elsewhere(program)
        return facts

    def add(self, operation: Operation) -> None:
        """Records its variable's domain. A table is taken to reach all its results, which saves evaluating it."""
        match operation:
            case Map(name, Lookup() as table):
                self.domains[name] = domain_of(table.outcomes)
            case Map(name, expression):
                self.domains[name] = self.domain_of(expression)
            case _:
                self.domains[operation.name] = operation_domain(operation, self.domains, self.layout.marks)

    def inside(self, scan: Scan) -> "Facts":
        """For a scan's transition, which also reads the parts of its state."""
        return Facts(
            self.layout, self.domains | state_domains(scan, self.domains), self.kinds | state_kinds(scan, self.kinds)
        )

    def domain_of(self, expression: Expression) -> Domain:
        if expression not in self._known:
            self._known[expression] = self._worked_out(expression)
        return self._known[expression]

    def _worked_out(self, expression: Expression) -> Domain:
        """A formula with many combinations of values goes a call at a time, which is quick and gives a superset."""
        if not isinstance(expression, Call) or _are_few(self.domains[name] for name in variables_in(expression)):
            return expression_domain(expression, self.domains)
        arguments = {str(index): self.domain_of(argument) for index, argument in enumerate(expression.arguments)}
        if not _are_few(arguments.values()):
            arguments["0"] = None  # so that none is tried
        return expression_domain(call(expression.function, *map(Variable, arguments)), arguments)

    def kinds_of(self, expression: Expression) -> Kinds:
        return expression_kinds(expression, self.kinds, "")

    def key_domain(self, name: str, sees_start: bool) -> Domain:
        """The variable's values at the positions that a head can select."""
        domain = self.domains[name]
        if domain is None or sees_start or name not in AT_START:
            return domain
        return tuple(value for value in domain if value != AT_START[name])

    def domain_for(self, operation: Operation, name: str) -> Domain:
        """A variable's values at the positions where the operation's result is read."""
        return self.domains[name] if operation.name in self.read_elsewhere else self.slot_domain(name)

    def slot_domain(self, name: str) -> Domain:
        """The variable's values at the output slots."""
        domain = self.key_domain(name, sees_start=False)
        if domain is None or name != TOKENS or self.layout.slots(1) > 1 or self.layout.generates:
            return domain
        return tuple(value for value in domain if value is not END)


def _are_few(domains: Iterable[Domain]) -> bool:
    return count_cells(domains) <= MAX_CELLS
