"""`Problem`: a goal for a term, with the limits on solving it and the means to pose smaller ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from tprog.search.enumeration.bank import Bank
from tprog.search.enumeration.sample import Sample
from tprog.search.examples.lists import Lists
from tprog.search.kernels import rows as bank_rows
from tprog.search.language.leaves import literal
from tprog.search.language.slices import TAKE
from tprog.search.language.terms import Term, build
from tprog.search.solvers.inverses.items import LEAST_INVERSE_COST, ItemSolver

_KEPT_ITEM_SOLVERS = 8  # each holds millions of cells
_FEWEST_ROWS = 3000  # of the bank that a smaller problem looks through, however deep it lies
_SOURCE_ROWS = 30_000  # among which an inverse looks for the list that it takes items from
Inverse = Callable[["Problem"], Iterator[Term]]
"""Works back from what an operator must give to what its arguments must be, and yields terms that give the goal."""


@dataclass
class Effort:
    """The steps that are left. They are counted, not timed, so that a result repeats."""

    steps: int
    is_out_of_time: Callable[[], bool]

    def is_spent(self) -> bool:
        """Takes a step."""
        self.steps -= 1
        return self.steps < 0 or self.is_out_of_time()


@dataclass
class BankSearch:
    """What all problems on one bank share. `expired` is called before each step.

    The `direct` solvers pose no smaller problems, and so are tried at any depth.
    """

    sample: Sample
    bank: Bank
    expired: Callable[[], bool]
    direct: Sequence[Inverse]
    solved: dict[object, tuple[float, Term | None]] = field(default_factory=dict)  # with the bound that held
    _item_solvers: dict[bytes, ItemSolver] = field(default_factory=dict)

    def item_solver(self, goal: Lists, rows: int) -> ItemSolver:
        """For goals with these lengths, over at least the first `rows` rows of the bank."""
        key = goal.shape
        if key not in self._item_solvers or self._item_solvers[key].rows < rows:
            if len(self._item_solvers) >= _KEPT_ITEM_SOLVERS:
                del self._item_solvers[list(self._item_solvers)[-1]]
            self._item_solvers[key] = ItemSolver(self.bank, goal, rows, self.expired)
        return self._item_solvers[key]


@dataclass
class Problem:
    """A solution must cost less than `bound`, be made of the bank's first `rows` rows, and nest `depth` inverses."""

    search: BankSearch
    inverses: Sequence[Inverse]
    goal: Lists
    bound: float
    rows: int
    depth: int

    @property
    def bank(self) -> Bank:
        return self.search.bank

    @property
    def inputs(self) -> Lists:
        return self.search.sample.inputs

    def solutions(self, slack: float = 0) -> Iterator[Term]:
        """Terms that give the goal. Each costs less than `slack` more than the cheapest before it."""
        self.rows = min(self.rows, self.bank.rows_below(self.bound))
        direct = self.search.direct
        for inverse in (*direct, *self.inverses) if self.depth else direct:
            if self.search.expired() or self.bound <= LEAST_INVERSE_COST * (inverse not in direct):
                return
            for term in inverse(self):
                if term.cost < self.bound:
                    self.bound = min(self.bound, term.cost + slack)
                    yield term

    def part(
        self, goal: Lists, spent: float, share: int, without: Sequence[Inverse] = (), depth: int | None = None
    ) -> Term | None:
        """The cheapest term found for a smaller goal, when `spent` is spent already, with a share of the effort."""
        inverses = tuple(inverse for inverse in self.inverses if inverse not in without)
        rows, bound = max(_FEWEST_ROWS, self.rows // share), self.bound - spent
        depth = self.depth - 1 if depth is None else depth
        key = goal, inverses, rows, depth
        earlier_bound, term = self.search.solved.get(key, (0, None))
        if term is None and bound > earlier_bound:
            smaller = replace(self, inverses=inverses, goal=goal, bound=bound, rows=rows, depth=depth)
            term = min(smaller.solutions(), key=lambda found: found.cost, default=None)
            self.search.solved[key] = bound, term
        return term if term is not None and term.cost < bound else None

    def items(self, like: Lists) -> ItemSolver:
        return self.search.item_solver(like, self.rows)

    def sources(self, relation: int, most: int) -> list[int]:
        """The cheapest lists that stand in this relation to the goal."""
        return list(self.bank.related(relation, self.goal, min(self.rows, _SOURCE_ROWS), most).tolist())


def enumerated(problem: Problem) -> Iterator[Term]:
    """The terms of the bank that are the goal as they stand."""
    bank, goal = problem.bank, problem.goal
    if not len(goal.items):
        yield build(TAKE, bank.term(0).item_type, -1, bank.term(0), literal(0))  # as cheap as any constant
    yield from map(bank.term, bank.related(bank_rows.SAME, goal, problem.rows, 8).tolist())
