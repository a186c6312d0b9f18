"""`Wiring`: the option that a short model takes in each of its choices, and simpler wirings near it."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from tprog.data.encoding import Array
from tprog.gradient.short.blueprint import ALWAYS, GIVEN, INPUTS, TABLE_COLUMNS, Kind, ShortBlueprint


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
        compares = ["query", "key"] * (self.relation != ALWAYS)
        if self.kind >= Kind.COMPARISON:
            return ["query", "key"] if self.kind == Kind.DIFFERENCE else ["relation", *compares]
        return ["relation", *compares, "mask", "filter", *["value"] * (self.kind != Kind.COUNT)]

    @property
    def reads(self) -> list[int]:
        roles = self.roles
        read = [getattr(self, role) for role in ("query", "key", "value") if role in roles]
        return read + [(self.filter - 1) // 2] * ("filter" in roles and self.filter > 0)


class Wiring:
    """`chosen` has a number for each row of each parameter: the output's, the token tables', and last the slots'."""

    def __init__(self, blueprint: ShortBlueprint, chosen: Array) -> None:
        self.blueprint, self.chosen = blueprint, chosen
        keys, self._cells, tables, self._steps = _places(blueprint.slots, len(blueprint.vocabulary), len(chosen))
        self.output_keys, self.output_cells = chosen[keys].tolist(), chosen[self._cells]  # empty without a table
        self.token_tables = chosen[tables]  # [table, token]
        self.steps = dict(enumerate(map(Step._make, chosen[self._steps].tolist()), INPUTS))  # by their variables

    @cached_property
    def used(self) -> set[int]:
        """The variables that the output can depend on."""
        cells = self.output_cells
        used = set() if cells.size and cells.all() else {max(self.steps)}
        used.update(key for key, table in zip(self.output_keys, (cells, cells.T)) if (table != table[0]).any())
        for variable, step in reversed(self.steps.items()):
            used.update(step.reads if variable in used else ())
        return used

    @cached_property
    def cost(self) -> tuple[Any, ...]:
        """Lowest for the fewest operations, then the fewest variables and conditions, then the plainest options."""
        steps = {variable: step for variable, step in self.steps.items() if variable in self.used}
        heads = [step for step in steps.values() if step.kind < Kind.COMPARISON]
        mlps = {GIVEN, GIVEN + 1, *(variable for variable, step in steps.items() if step.kind >= Kind.COMPARISON)}
        # An MLP that no head reads merges with its reader, and a filter is an MLP too.
        written = {read for step in heads for read in step.reads if read in mlps}
        written.update((step.filter - 1) // 2 for step in heads if step.filter)
        chosen = [(role, getattr(step, role)) for step in steps.values() for role in step.roles]
        conditions = sum(role in ("query", "value") or (role in ("mask", "filter") and n > 0) for role, n in chosen)
        cells = self.output_cells
        changes = sum(np.count_nonzero(rows[1:] != rows[:-1]) for rows in (cells, cells.T))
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
        for (variable, step), places in zip(self.steps.items(), self._steps):
            if variable in self.used:
                yield self._with(self._steps[-1], step)
                yield self._with(places[0], Kind.COMPARISON)
                for role in step.roles:
                    options = [*range(getattr(step, role)), *[ALWAYS] * (role == "relation")]
                    yield from (self._with(places[Step._fields.index(role)], option) for option in options)
        for place, key in enumerate(self.output_keys):
            yield from (self._with(place, option) for option in range(key))

    def _other_tables(self) -> Iterator["Wiring"]:
        places = self._cells
        for lines in (places, places.T, places.reshape(-1, 1)) if places.size else ():
            for source in {self.chosen[line].tobytes(): line for line in lines}.values():
                yield from (self._with(line, self.chosen[source]) for line in [*lines, lines])

    def _with(self, places: int | Array, options: object) -> "Wiring":
        chosen = self.chosen.copy()
        chosen[places] = options
        return Wiring(self.blueprint, chosen)


@cache
def _places(slots: int, tokens: int, count: int) -> tuple[Array, ...]:
    """Where each part lies among so many choices."""
    output, tables, steps = np.split(np.arange(count), count - len(Step._fields) * slots - np.array([2 * tokens, 0]))
    return output[:2], output[2:].reshape(-1, TABLE_COLUMNS), tables.reshape(2, -1), steps.reshape(slots, -1)
