"""`Wiring`: the option that a short model takes in each of its choices, and simpler wirings near it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from torch import Tensor

from tprog.data.encoding import Array
from tprog.gradient.flat_weights import FlatWeights
from tprog.gradient.short.blueprint import GIVEN, ShortBlueprint
from tprog.gradient.short.domain import RELATIONS, Kind

_ALWAYS = list(RELATIONS).index("always")


class Step(NamedTuple):
    """The choices of one slot. Variables are numbered, inputs first."""

    kind: int
    query: int
    key: int
    value: int
    relation: int
    mask: int
    filter: int  # 0 for no filter, 2v + 1 where variable v is true, and 2v + 2 where it is false

    @property
    def roles(self) -> list[str]:
        """Those of its choices that can change its result."""
        compares = ["query", "key"] * (self.relation != _ALWAYS)
        if self.kind >= Kind.COMPARISON:
            return ["query", "key"] if self.kind == Kind.DIFFERENCE else ["relation", *compares]
        return ["relation", *compares, "mask", "filter", *["value"] * (self.kind != Kind.COUNT)]

    @property
    def reads(self) -> list[int]:
        roles = self.roles
        read = [getattr(self, role) for role in ("query", "key", "value") if role in roles]
        return read + [(self.filter - 1) // 2] * ("filter" in roles and self.filter > 0)


ROLES = Step._fields


@dataclass(frozen=True, eq=False)
class Wiring:
    """`chosen` has a number for each row of each parameter: the output's, the token tables', and last the slots'."""

    blueprint: ShortBlueprint
    chosen: Array

    @classmethod
    def of(cls, blueprint: ShortBlueprint, flat: FlatWeights, weights: Tensor) -> Self:
        return cls(
            blueprint, np.concatenate([part.argmax(-1).numpy().ravel() for part in flat.split(weights).values()])
        )

    @cached_property
    def steps(self) -> list[Step]:
        return [Step(*row) for row in self.chosen[self._first_step :].reshape(-1, len(ROLES)).tolist()]

    @property
    def token_tables(self) -> Array:
        """[table, token]"""
        return self.chosen[self._first_table : self._first_step].reshape(len(self.blueprint.table_widths), -1)

    @property
    def output_keys(self) -> list[int]:
        return self.chosen[: min(2, self._first_table)].tolist()

    @property
    def output_cells(self) -> Array:
        """[first key, second key], or empty without a table."""
        return self.chosen[2 : self._first_table].reshape(-1, self.blueprint.table_shape[1])

    @cached_property
    def used(self) -> set[int]:
        """The variables that the output can depend on."""
        cells, inputs = self.output_cells, self.blueprint.inputs
        used = {self.blueprint.variables - 1} if not cells.size or not cells.all() else set()
        used.update(key for key, table in zip(self.output_keys, (cells, cells.T)) if (table != table[0]).any())
        for variable, step in reversed(list(enumerate(self.steps, inputs))):
            used.update(step.reads if variable in used else ())
        return used

    @cached_property
    def cost(self) -> tuple[int, ...]:
        """Lowest for the fewest operations, then the fewest variables and conditions, then the plainest options."""
        steps = {
            variable: step for variable, step in enumerate(self.steps, self.blueprint.inputs) if variable in self.used
        }
        heads = [step for step in steps.values() if step.kind < Kind.COMPARISON]
        mlps = {GIVEN, GIVEN + 1, *(variable for variable, step in steps.items() if step.kind >= Kind.COMPARISON)}
        # An MLP that no head reads merges with its reader, and a filter is an MLP too.
        written = {read for step in heads for read in step.reads if read in mlps}
        written.update((step.filter - 1) // 2 for step in heads if step.filter)
        chosen = [(role, getattr(step, role)) for step in steps.values() for role in step.roles]
        conditions = sum(role in ("query", "value") or (role in ("mask", "filter") and n > 0) for role, n in chosen)
        cells = self.output_cells
        changes = sum(int(np.count_nonzero(rows[1:] != rows[:-1])) for rows in (cells, cells.T)) if cells.size else 0
        options = sum(option for _, option in chosen) + sum(self.output_keys)
        return (
            len(heads) + len(written) + (GIVEN - 1 in self.used and not self.blueprint.layout.causal),
            len(self.used) + conditions + changes,
            options,
        )

    def simpler(self, *, of_table: bool) -> list["Wiring"]:
        """Those that cost less and differ in one choice or slot, or in a row `of_table`. The cheapest come first."""
        others = self._other_tables() if of_table else self._other_choices()
        return sorted((other for other in others if other.cost < self.cost), key=lambda other: other.cost)

    def _other_choices(self) -> Iterator["Wiring"]:
        last = len(self.chosen) - len(ROLES)
        for slot, step in enumerate(self.steps):
            if slot + self.blueprint.inputs in self.used:
                yield self._with(slice(last, None), step)
                yield self._with(self._first_step + slot * len(ROLES), Kind.COMPARISON)
                for role in step.roles:
                    place = self._first_step + slot * len(ROLES) + ROLES.index(role)
                    options = [*range(self.chosen[place]), *[_ALWAYS] * (role == "relation")]
                    yield from (self._with(place, option) for option in options)
        for place, key in enumerate(self.output_keys):
            yield from (self._with(place, option) for option in range(key))

    def _other_tables(self) -> Iterator["Wiring"]:
        places = np.arange(2, self._first_table).reshape(self.output_cells.shape)
        for lines in (places, places.T, places.reshape(-1, 1)) if places.size else ():
            for source in {self.chosen[line].tobytes(): line for line in lines}.values():
                yield from (self._with(line, self.chosen[source]) for line in [*lines, lines])

    def _with(self, places: int | slice | Array, options: object) -> "Wiring":
        chosen = self.chosen.copy()
        chosen[places] = options
        return replace(self, chosen=chosen)

    @property
    def _first_step(self) -> int:
        return len(self.chosen) - self.blueprint.slots * len(ROLES)

    @property
    def _first_table(self) -> int:
        return self._first_step - len(self.blueprint.table_widths) * len(self.blueprint.vocabulary)
