"""`Contest`: which of the programs found so far leads, whether it is a rule, and whether to look for a better one."""

from collections.abc import Sequence

import numpy as np

from tprog.budget import Stage
from tprog.data.examples import Examples
from tprog.data.metrics import score_program
from tprog.program import Program
from tprog.program.variables import program_size
from tprog.search.column_rounds import ColumnSearcher
from tprog.search.core import nodes
from tprog.search.core.codes import Indices
from tprog.search.core.program_writer import lower
from tprog.search.list_rounds import Attempt, ListSearcher
from tprog.search.settings import SETTINGS
from tprog.search.verdict import explained_share, failures, has_few_errors, is_rule, outputs_of, token_accuracy
from tprog.simplify.simplify import simplify

Standing = tuple[float, tuple[float, float]]
"""The bits of the best column, and the error rate and the cost of the best term."""


class Contest:
    def __init__(self, columns: ColumnSearcher, lists: ListSearcher) -> None:
        self.columns, self.lists, self.judge = columns, lists, columns.judge
        self.corpus, self.monitor = columns.corpus, columns.monitor
        self._validation = self.corpus.validation_grid()
        self._checked: dict[nodes.Node, bool] = {}
        self._accuracies: dict[nodes.Node | Program, float] = {}
        self._sizes: dict[Program, int] = {}
        self._column_leader = self.judge.best.node

    def standing(self) -> Standing:
        return self.judge.best.bits, self.lists.best.rank if self.lists.best else (np.inf, np.inf)

    def has_improved(self, before: Standing) -> bool:
        now = self.standing()
        return now[1] < before[1] if self._leading_term() else now[0] < before[0] - 3

    def leader(self) -> Program:
        """The program that a stop would deliver."""
        return term.program if (term := self._leading_term()) else lower(self._leading_column(), self.corpus)

    def accuracy(self) -> float:
        """The leader's, for each token of the validation examples."""
        return 1.0 if self.fits() else self._accuracy(self._leading())

    def fits(self) -> bool:
        return self.lists.fits or self._column_fits()

    def term_leads(self) -> bool:
        return self._leading_term() is not None

    def has_general_fit(self) -> bool:
        """Whether a rule is right on all examples and takes inputs of any length."""
        if self.lists.best and self.lists.fits and self._term_is_rule() and self.lists.best.program.max_length is None:
            return True
        return self._column_fits() and not nodes.needs_length_limit(self.judge.best.node)

    def term_compresses(self) -> bool:
        """Whether a term fits, and is shorter than the outputs, which one that spells them out is not."""
        best = self.lists.best
        return best is not None and self.lists.fits and best.cost < max(self.judge.label_bits / 2, 2 * self.lists.reach)

    def terms_may_shrink(self) -> bool:
        best = self.lists.best
        return best is not None and self.lists.fits and best.cost > (1 if self.lists.sees_all else 2) * self.lists.reach

    def is_settled(self, step: int, idle: int) -> bool:
        """Whether a program fits, and further rounds are unlikely to find a better one."""
        if not self.fits():
            return False
        if self.leader().max_length is not None:
            return idle >= SETTINGS.length_bound_rounds
        if (term := self._leading_term()) is None:
            best = self.judge.best
            short = best.size < SETTINGS.short_program_bits or (self.lists.fits and not self.terms_may_shrink())
            return short or idle >= max(2, int(best.size / SETTINGS.bits_per_shrinking_round))
        if not self.lists.sees_all and self._term_is_rule():
            is_short = len(simplify(term.program).operations) <= SETTINGS.short_operations
            return is_short or (self.columns.tried > 0 and (idle > 0 or not self.terms_may_shrink()))
        if term.cost <= self.lists.reach + SETTINGS.settled_cost and step > 1:
            return True
        return step >= (SETTINGS.settling_rounds if self.term_compresses() else SETTINGS.few_examples_rounds)

    def is_confirmed_rule(self) -> bool:
        """For a leader that fits. The interpreter confirms the kernels' verdict on some of the examples."""
        if self._leading_term():
            return self._term_is_rule()
        work = np.cumsum(self.corpus.sizes[::-1] ** 2)
        count = max(1, int(np.searchsorted(work, SETTINGS.interpreted_pairs, side="right")))
        with self.monitor.until(Stage.LEARNING).enforced():
            agrees = self.corpus.codebook.lossless and score_program(self.leader(), self.corpus.examples[-count:]).exact
            return agrees and is_rule(self.judge.best, self.judge)
        return False

    def errors_are_noise(self, idle: int) -> bool:
        """Whether the leader's errors look like wrong labels. The longer it has led, the more pattern they may show."""
        term, best, corpus = self._leading_term(), self.judge.best, self.corpus
        if self.fits() or idle < max(4, (2 * term.cost if term else best.size) / SETTINGS.bits_per_idle_round):
            return False
        if not (self._term_is_rule() if term else is_rule(best, self.judge) and self._leading_column() == best.node):
            return False
        outputs = outputs_of(self._leading(), corpus.pool, corpus)
        if not has_few_errors(outputs, self.judge):
            return False
        held_out = self._failures(corpus.validation)
        expected = (corpus.pool.errors_of(outputs) > 0).mean() * len(corpus.validation)
        if len(held_out) > expected + 4 * expected**0.5 + 2:
            return False
        explained = explained_share(outputs, corpus, self.columns.variables, self.columns.workers)
        return explained < min(SETTINGS.most_explained, SETTINGS.explained_per_round * idle)

    def training_failures(self) -> Examples:
        return self._failures(self.corpus.train)

    def front(self) -> tuple[Program, ...]:
        smaller = [entry for entry in self.judge.front if entry.size < self.judge.best.size]
        spread = [*smaller[:: max(1, -(-len(smaller) // (SETTINGS.front_size - 1)))], self.judge.best]
        return tuple(dict.fromkeys([*(lower(entry.node, self.corpus) for entry in spread), self.leader()]))

    def rivals(self, probes: Sequence[Sequence[str]]) -> tuple[Program, ...]:
        """Terms that cost about as much as the leader, and the other level's program if both have found a rule."""
        found = self.lists.rivals(probes) if self._leading_term() and probes else []
        if self.lists.best and self.lists.fits and self._column_fits():
            pair = self.lists.best.program, lower(self.judge.best.node, self.corpus)
            if pair[1].max_length is None and abs(self._size(pair[0]) - self._size(pair[1])) <= 1:
                found += pair
        return tuple(program for program in dict.fromkeys(found) if program != self.leader())

    def _failures(self, indices: Indices) -> Examples:
        """The examples that the leader gets wrong; none if time runs out first."""
        wrong = failures(self._leading(), self.corpus, indices, self.monitor)
        return () if wrong is None else tuple(self.corpus.examples[index] for index in wrong)

    def _leading(self) -> nodes.Node | Program:
        return term.program if (term := self._leading_term()) else self._leading_column()

    def _leading_term(self) -> Attempt | None:
        """The best term, unless a column is more accurate, or as accurate and shorter."""
        term, column = self.lists.best, self.judge.best
        if term is None or (self._column_fits() and not self.lists.fits):
            return None
        if not self.lists.fits:
            ours, theirs = self._accuracy(term.program), self._accuracy(self._leading_column())
            return term if (ours, column.size) > (theirs, SETTINGS.bits_for_a_cost * term.cost) else None
        if not self._column_fits() or nodes.needs_length_limit(column.node):
            return term
        if term.program.max_length is not None:
            return None
        if self.lists.sees_all:
            return term if SETTINGS.bits_for_a_cost * term.cost <= 2 * column.size else None
        return term if self._size(term.program) < self._size(lower(column.node, self.corpus)) else None

    def _leading_column(self) -> nodes.Node:
        """The best by bits, unless it is no rule and another is more accurate on validation."""
        best = self.judge.best
        is_trusted = self._accuracy(best.node) == 1 or self._column_fits()
        is_trusted |= is_rule(best, self.judge) and has_few_errors(self.corpus.pool.outputs(best.node), self.judge)
        rivals = [] if is_trusted else [*(entry.node for entry in self.judge.front), self._column_leader]
        self._column_leader = max([best.node, *rivals], key=self._accuracy)
        return self._column_leader

    def _accuracy(self, program: nodes.Node | Program) -> float:
        if program not in self._accuracies:
            grid = self._validation
            self._accuracies[program] = token_accuracy(outputs_of(program, grid, self.corpus), grid)
        return self._accuracies[program]

    def _size(self, program: Program) -> int:
        if program not in self._sizes:
            self._sizes[program] = program_size(simplify(program))
        return self._sizes[program]

    def _term_is_rule(self) -> bool:
        best = self.lists.best
        if best is None or len(self.corpus.train) < SETTINGS.fewest_examples:
            return False
        return SETTINGS.table_factor * best.cost + SETTINGS.spare_bits < self.judge.label_bits

    def _column_fits(self) -> bool:
        """Whether the best column is right on all examples. Those that it fails outside the pool join the pool."""
        best, corpus = self.judge.best, self.corpus
        if best.errors or not (is_rule(best, self.judge) or len(corpus.train) < SETTINGS.fewest_examples):
            return False
        if best.node not in self._checked:
            rest = np.setdiff1d(np.arange(len(corpus.examples)), corpus.pool.examples)
            failed = failures(best.node, corpus, rest, self.monitor)
            self._checked[best.node] = failed is not None and not len(failed)
            if failed is not None:
                # A large table could take in validation examples without becoming any more right on new ones.
                failed = failed if best.size < SETTINGS.longest_plain_rule else failed[failed < len(corpus.train)]
                if len(failed):
                    shortest_first = failed[np.argsort(corpus.sizes[failed], kind="stable")]
                    self.columns.learn_from(shortest_first[: SETTINGS.fed_back_examples])
        return self._checked[best.node]
