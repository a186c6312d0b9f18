"""`StateSearcher`: looks for a program with a scan, without disturbing the search for one of fixed depth."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tprog.errors import TprogError
from tprog.program import Program
from tprog.program.expressions import tables_in
from tprog.program.interpreter import without_blanks
from tprog.program.variables import program_size
from tprog.search.column_rounds import ColumnSearcher
from tprog.search.core import kernels as k
from tprog.search.core import nodes
from tprog.search.core.code_lengths import surprise
from tprog.search.core.codes import UNSCORED, distinct
from tprog.search.core.corpus import Corpus
from tprog.search.core.goals import Goal, Plan
from tprog.search.core.grid import Grid
from tprog.search.core.nodes import Node, Template, filled, make
from tprog.search.core.program_writer import lower
from tprog.search.core.turns import by_turns
from tprog.search.settings import SETTINGS
from tprog.search.state.annealing import annealed_moves
from tprog.search.state.machines import machine_template
from tprog.search.state.merging import merged_moves
from tprog.search.state.numerals import ways_to_line_up
from tprog.search.state.prefix_tree import PrefixTree
from tprog.search.state.recurrences import recurrence_template
from tprog.search.state.registers import register_template
from tprog.search.state.residues import residue_template
from tprog.search.verdict import failures
from tprog.simplify.simplify import simplify

_JOINED_EXAMPLES = 30


class StateSearcher:
    """`best` is the first program found that is a rule and is right on every example."""

    def __init__(self, columns: ColumnSearcher, random: np.random.Generator, *, is_allowed: bool) -> None:
        self.columns, self.corpus, self.monitor, self.random = columns, columns.corpus, columns.monitor, random
        self.best: Program | None = None
        self._is_allowed = is_allowed and len(self.corpus.train) >= SETTINGS.fewest_examples
        self._rounds, self._tried = 0, set[tuple[Goal, tuple[Node, ...]]]()
        self._directions = (False,) if self.corpus.layout.causal or self.corpus.labelled else (False, True)

    def run(self) -> None:
        """The first round reads the tokens. Later ones read the variables that the column search has made by then."""
        self._rounds += 1
        self._offer(self._machines([(self.corpus.tokens,)]))  # again, for plans that are new or nearly solved
        if self._rounds == 1:
            self._offer(itertools.chain(self._on_paper(), self._registers()))
        else:
            self._offer(itertools.chain(self._annealed(), self._machines(self._promising_inputs())))

    def try_recurrences(self) -> None:
        self._offer(self._recurrences())

    def beats(self, fixed: Program | None) -> bool:
        """A program of fixed depth that fits wins, unless it is a longer formula that only holds on short inputs."""
        if self.best is None or fixed is None:
            return self.best is not None
        if program_size(simplify(fixed)) <= program_size(simplify(self.best)) or _has_table_of_moves(self.best):
            return False
        examples = self.corpus.examples[:_JOINED_EXAMPLES]
        longer = [(*first.tokens, *second.tokens, *first.tokens) for first, second in itertools.pairwise(examples)]
        its, own = (program.predict(longer, limit=_JOINED_EXAMPLES) for program in (fixed, self.best))
        return list(map(without_blanks, its)) != list(map(without_blanks, own))

    def _offer(self, outputs: Iterator[Node]) -> None:
        corpus = self.corpus
        while self._is_allowed and self.best is None and not self.monitor.expired():
            if (output := next(outputs, None)) is None:
                return
            if not self._is_rule(nodes.bits(output), self.columns.judge.label_bits):
                continue
            try:
                program = lower(output, corpus)
            except TprogError:  # such as arithmetic on a variable that can also hold symbols
                continue
            wrong = failures(program, corpus, np.arange(len(corpus.examples)), self.monitor)
            if wrong is not None and not len(wrong):
                self.best = program

    def _is_rule(self, bits: float, explained: float) -> bool:
        return SETTINGS.table_factor * bits + SETTINGS.spare_bits < explained

    def _recurrences(self) -> Iterator[Node]:
        for backward in () if self.corpus.labelled or self.corpus.prompt else self._directions:
            tokens = sorted(map(str, self.corpus.token_values))
            if template := recurrence_template(self.corpus.examples, tokens, backward=backward):
                yield filled(template, self.corpus.tokens)

    def _registers(self) -> Iterator[Node]:
        corpus, train = self.corpus, self.corpus.examples[: len(self.corpus.train)]
        is_numeric = all(isinstance(value, int) for value in corpus.token_values)
        if corpus.labelled and is_numeric and (template := residue_template(train)):
            yield filled(template, corpus.tokens)
        modulus = corpus.labelled and corpus.modulus()
        if modulus and (template := register_template(train, modulus, self.monitor.expired)):
            yield filled(template, corpus.tokens)

    def _on_paper(self) -> Iterator[Node]:
        for way in ways_to_line_up(self.corpus):
            for solution in self._solutions(way.plan.goals[0], way.numerals, [way.at_right]):
                yield from way.plan.assemble([solution])

    def _promising_inputs(self) -> Iterator[tuple[Node, ...]]:
        """Variables of few values, alone and with the token."""
        columns, grid = self.columns, self._sample(2_000)
        leads = by_turns([goal.leads for plan in columns.plans for goal in plan.goals])
        tests = sorted((node for node in columns.variables if node.traits & nodes.FLAG), key=nodes.bits)
        offered = by_turns([_neighbour_tests(self.corpus), columns.token_tables(), nodes.parts(*leads), tests])
        few = [node for node in offered if 1 < len(distinct(grid.values(node)[grid.has_token])[0]) <= 8]
        few = few[: SETTINGS.scanned_variables]
        yield from ((node,) for node in few)
        yield from ((self.corpus.tokens, node) for node in few[: len(few) // 4])

    def _machines(self, choices: Iterable[tuple[Node, ...]]) -> Iterator[Node]:
        """A machine for one goal of a plan, whose other goals the column search has solved."""
        for inputs, plan in itertools.product(choices, self.columns.plans):
            for goal in filter(lambda goal: _is_only_open_goal(goal, plan), plan.goals):
                for solution in self._solutions(goal, inputs, self._directions):
                    yield from plan.assemble(
                        [solution if other is goal else other.best or solution for other in plan.goals]
                    )

    def _solutions(self, goal: Goal, inputs: tuple[Node, ...], directions: Sequence[bool]) -> Iterator[Node]:
        if (goal, inputs) in self._tried or self.monitor.expired():
            return
        self._tried.add((goal, inputs))
        grid = self._sample(SETTINGS.machine_cells)
        wanted = goal.target(grid)
        explained = float(surprise(wanted[wanted > UNSCORED]).sum()) if (wanted > UNSCORED).any() else 0
        for backward in directions:
            tree = PrefixTree.of(
                [grid.values(node) for node in inputs], wanted, self.corpus.codebook, backward=backward
            )
            if tree is not None and len(tree.cells) <= SETTINGS.most_machine_symbols:
                templates = sorted(self._merged(tree, explained, backward), key=lambda template: template.bits)
                yield from (filled(template, *inputs) for template in templates)

    def _merged(self, tree: PrefixTree, explained: float, backward: bool) -> Iterator[Template]:
        sizes = range(2, SETTINGS.most_states + 1)
        most = max((n for n in sizes if self._is_rule(n * len(tree.cells) * math.log2(n), explained)), default=0)
        ways = [(False, considered) for considered in (1, 4, 64)] if self.corpus.labelled else [(False, 1), (True, 1)]
        for on_moves, considered in ways if most else ():
            if (moves := merged_moves(tree, most, considered, on_moves=on_moves)) is not None and len(moves) > 1:
                yield machine_template(moves, tree, on_moves=on_moves, backward=backward)

    def _annealed(self) -> Iterator[Node]:
        corpus = self.corpus
        if not corpus.labelled or len(corpus.token_values) > SETTINGS.most_annealed_symbols:
            return
        cells = int(np.sort(corpus.sizes[corpus.pool.examples])[: SETTINGS.annealed_examples].sum())
        if cells > SETTINGS.most_annealed_cells:
            return
        grids = self._sample(cells), self._sample(SETTINGS.machine_cells)
        short, whole = (PrefixTree.of([g.tokens], g.target, corpus.codebook, backward=False) for g in grids)
        if short is None or whole is None or short.cells != whole.cells:
            return
        for _ in range(SETTINGS.annealings_a_round):
            moves = annealed_moves(short, whole, SETTINGS.annealed_states, self.random, self.monitor.expired)
            if moves is not None:
                yield filled(machine_template(moves, whole, on_moves=False, backward=False), corpus.tokens)

    def _sample(self, cells: int) -> Grid:
        """Examples of the pool with about so many positions. With one label each, the shortest say the most."""
        corpus, examples = self.corpus, self.corpus.pool.examples
        examples = examples[np.argsort(corpus.sizes[examples], kind="stable")] if corpus.labelled else examples
        return corpus.grid(examples[: max(1, np.searchsorted(np.cumsum(corpus.sizes[examples]), cells))])


def _neighbour_tests(corpus: Corpus) -> list[Node]:
    """How each token compares with the one before. A goal that depends on state hides these from the column search."""
    token = corpus.numeric or corpus.tokens
    previous = make(k.SHIFT, token, mode=-1)
    orders = [make(k.LT, previous, token), make(k.LT, token, previous)] if token.traits & nodes.ORDERED else []
    return [make(k.EQ, previous, token), *orders, *([make(k.SUB, *orders)] if orders else [])]


def _has_table_of_moves(program: Program) -> bool:
    """Such a table can also be a count that is cut off where the examples end."""
    return any(tables_in(part) for scan in program.scans for part in scan.transition)


def _is_only_open_goal(goal: Goal, plan: Plan) -> bool:
    return all(other.best is not None and other.error_rate == 0 for other in plan.goals if other is not goal)
