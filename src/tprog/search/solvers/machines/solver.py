"""`MachineSolver`: looks for a term with a scan, while none of fixed depth fits."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tprog.search.codes import distinct
from tprog.search.compression import FEWEST_EXAMPLES
from tprog.search.context import Context, Round
from tprog.search.examples.corpus import Corpus
from tprog.search.examples.grid import Grid
from tprog.search.goals import Goal
from tprog.search.language.arithmetic import BELOW, EQUAL, SUBTRACT
from tprog.search.language.columns import column_parts, make
from tprog.search.language.heads import OFFSET
from tprog.search.language.leaves import filled
from tprog.search.language.terms import Term, bits
from tprog.search.solvers.columns.plans import plans
from tprog.search.solvers.machines.annealing import annealed_moves
from tprog.search.solvers.machines.composition import lists_on_folds, machines_under_inverses
from tprog.search.solvers.machines.fitting import Machines, fitted_machines
from tprog.search.solvers.machines.numerals import ways_to_line_up
from tprog.search.solvers.machines.prefix_tree import PrefixTree
from tprog.search.solvers.machines.recurrences import recurrence_template
from tprog.search.solvers.machines.registers import register_template
from tprog.search.solvers.machines.templates import machine_template
from tprog.search.term_types import COLUMN, FLAG, ORDERED
from tprog.search.turns import by_turns

_SCANNED_COLUMNS, _MOST_SCANNED_VALUES = 24, 12  # that a turn tries as a machine's input
_ANNEALED_EXAMPLES, _MOST_ANNEALED_CELLS = 400, 10_000  # the shortest, unless they have more cells than this
_ANNEALED_STATES = 16  # spare states smooth the way, and are merged afterwards
_MOST_ANNEALED_SYMBOLS, _ANNEALINGS = 6, 5
_FOLDED_EXAMPLES = 16


class MachineSolver:
    """Its turns try ever dearer ways, and it rests once a term fits inputs of any length."""

    def __init__(self, context: Context, random: np.random.Generator) -> None:
        self.context, self.corpus, self.random = context, context.corpus, random
        self._rounds, self._tried = 0, set[tuple[Goal, tuple[Term, ...], bool]]()
        self._directions = (False,) if self.corpus.layout.causal or self.corpus.labelled else (False, True)

    def solve(self, round: Round) -> None:
        self._rounds += 1
        if not self.context.settings.machine_rounds or len(self.corpus.train) < FEWEST_EXAMPLES:
            return
        judge, terms = self.context.judge, self._terms()
        while all(shape.has_length_limit for shape in judge.fits) and not self.context.monitor.expired():
            if (term := next(terms, None)) is None:
                return
            judge.consider(term)

    def _terms(self) -> Iterator[Term]:
        corpus, rounds, monitor = self.corpus, self.context.settings.machine_rounds, self.context.monitor
        if self._rounds == 1:
            yield from self._recurrences()
        if self._rounds not in rounds:
            return
        turn, self.context.plans = rounds.index(self._rounds), self.context.plans or plans(corpus, 1)
        yield from self._machines([(corpus.tokens,)])  # in each turn, for plans that are new or nearly solved
        if turn == 0:
            yield from itertools.chain(self._on_paper(), self._registers())
        if turn < 4 and not corpus.layout.causal:
            examples = [corpus.examples[index] for index in self.random.permutation(corpus.pool.examples)]
            short = [example for example in examples if 0 < len(example.output) < 30 > len(example.tokens)]
            if turn != 1:
                yield from machines_under_inverses(corpus, examples, 1 + turn // 2, monitor)
            if turn % 2:
                yield from lists_on_folds(corpus, short[:_FOLDED_EXAMPLES], turn, monitor)
        if turn:
            yield from self._machines([(corpus.tokens,)], bears_noise=True)
        if turn > 1:
            yield from itertools.chain(self._annealed(), self._machines(self._promising_inputs()))

    def _recurrences(self) -> Iterator[Term]:
        for backward in () if self.corpus.labelled or self.corpus.prompt else self._directions:
            tokens = sorted(map(str, self.corpus.token_values))
            if template := recurrence_template(self.corpus.examples, tokens, backward=backward):
                yield filled(template, COLUMN, self.corpus.tokens)

    def _registers(self) -> Iterator[Term]:
        corpus, train = self.corpus, self.corpus.examples[: len(self.corpus.train)]
        modulus = corpus.labelled and corpus.modulus()
        if modulus and (template := register_template(train, modulus, self.context.monitor.expired)):
            yield filled(template, COLUMN, corpus.tokens)

    def _on_paper(self) -> Iterator[Term]:
        for way in ways_to_line_up(self.corpus):
            for solution in self._solutions(way.plan.goals[0], way.numerals, [way.at_right]):
                yield from way.plan.assemble([solution])

    def _promising_inputs(self) -> Iterator[tuple[Term, ...]]:
        """Columns of few values, alone and with the token."""
        context, grid = self.context, self._sample(2_000)
        leads = by_turns([goal.leads for plan in context.plans for goal in plan.goals])
        tests = sorted((term for term in context.variables if term.type & FLAG), key=bits)
        read = self.corpus.prompt.read_out() if self.corpus.prompt else ()
        offered = by_turns(
            [read, context.guess, _neighbour_tests(self.corpus), context.token_tables, column_parts(*leads), tests]
        )
        few = [
            term for term in offered if 1 < len(distinct(grid.values(term)[grid.has_token])[0]) <= _MOST_SCANNED_VALUES
        ]
        few = few[:_SCANNED_COLUMNS]
        yield from ((term,) for term in few)
        yield from ((self.corpus.tokens, term) for term in few[: len(few) // 4])

    def _machines(self, choices: Iterable[tuple[Term, ...]], *, bears_noise: bool = False) -> Iterator[Term]:
        """A machine for one goal of a plan, whose other goals have been solved as columns."""
        for inputs, plan in itertools.product(choices, self.context.plans[: 1 if bears_noise else None]):
            for goal in plan.goals:
                others = [other for other in plan.goals if other is not goal]
                if all(other.best is not None and other.error_rate == 0 for other in others):
                    for solution in self._solutions(goal, inputs, self._directions, bears_noise=bears_noise):
                        yield from plan.assemble(
                            [solution if each is goal else each.best or solution for each in plan.goals]
                        )

    def _solutions(
        self, goal: Goal, inputs: tuple[Term, ...], directions: Sequence[bool], *, bears_noise: bool = False
    ) -> Iterator[Term]:
        corpus, settings = self.corpus, self.context.settings
        if (goal, inputs, bears_noise) in self._tried or self.context.monitor.expired():
            return
        self._tried.add((goal, inputs, bears_noise))
        grid, most = self._sample(settings.machine_cells), settings.most_states
        is_numeral = corpus.labelled and inputs == (corpus.tokens,) and goal is self.context.plans[0].goals[0]
        sought = Machines(most, range(2, most + 1) if is_numeral and corpus.has_arithmetic else (), bears_noise)
        values = list(map(grid.values, inputs))
        for backward in directions:
            for template in fitted_machines(values, goal.target(grid), corpus.codebook, sought, backward=backward):
                yield filled(template, COLUMN, *inputs)

    def _annealed(self) -> Iterator[Term]:
        corpus = self.corpus
        cells = int(np.sort(corpus.sizes[corpus.pool.examples])[:_ANNEALED_EXAMPLES].sum())
        if not corpus.labelled or len(corpus.token_values) > _MOST_ANNEALED_SYMBOLS or cells > _MOST_ANNEALED_CELLS:
            return
        grids = self._sample(cells), self._sample(self.context.settings.machine_cells)
        noise = self.context.settings.most_wrong_examples
        short, whole = (PrefixTree.of([g.tokens], g.target, corpus.codebook, noise=noise) for g in grids)
        if short is None or whole is None or short.cells != whole.cells:
            return
        for _ in range(_ANNEALINGS):
            moves = annealed_moves(short, whole, _ANNEALED_STATES, self.random, self.context.monitor.expired)
            if moves is not None:
                yield filled(machine_template(moves, whole, on_moves=False, backward=False), COLUMN, corpus.tokens)

    def _sample(self, cells: int) -> Grid:
        """Examples of the pool with about so many positions. With one label each, the shortest say the most."""
        corpus, examples = self.corpus, self.corpus.pool.examples
        examples = corpus.shortest_first(examples) if corpus.labelled else examples
        return corpus.grid(examples[: max(1, np.searchsorted(np.cumsum(corpus.sizes[examples]), cells))])


def _neighbour_tests(corpus: Corpus) -> list[Term]:
    """How each token compares with the one before. A goal that depends on state hides these from the column search."""
    token = corpus.numeric or corpus.tokens
    previous = make(OFFSET, token, mode=-1)
    orders = [make(BELOW, previous, token), make(BELOW, token, previous)] if token.type & ORDERED else []
    return [make(EQUAL, previous, token), *orders, *([make(SUBTRACT, *orders)] if orders else [])]
