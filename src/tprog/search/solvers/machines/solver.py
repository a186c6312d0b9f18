"""`MachineSolver`: looks for a term with a scan, while none of fixed depth fits."""

import itertools
import math
from collections.abc import Iterable, Iterator
from functools import cached_property, partial

import numpy as np

from tprog.search.codes import distinct
from tprog.search.compression import FEWEST_EXAMPLES
from tprog.search.context import Context, Round
from tprog.search.enumeration.wide_sample import WideSample
from tprog.search.examples.lists import Lists
from tprog.search.language.arithmetic import BELOW, EQUAL, SUBTRACT
from tprog.search.language.heads import EARLIER
from tprog.search.language.leaves import X, filled, literal, without_given
from tprog.search.language.prompts import READ, READ_BACKWARD
from tprog.search.language.summaries import LAST
from tprog.search.language.terms import Template, Term, applied, bits, parts
from tprog.search.solvers.inverses.problem import BankSearch, Problem
from tprog.search.solvers.inverses.tolerant import GENERATING, accumulating, filtering
from tprog.search.solvers.machines.annealing import annealed_moves
from tprog.search.solvers.machines.composition import lists_on_folds, machines_under_inverses
from tprog.search.solvers.machines.fitting import Machines, scans_giving
from tprog.search.solvers.machines.numerals import on_paper
from tprog.search.solvers.machines.prefix_tree import PrefixTree
from tprog.search.solvers.machines.recurrences import recurrence_template
from tprog.search.solvers.machines.registers import register_template
from tprog.search.solvers.machines.templates import machine_template
from tprog.search.term_types import FLAG, NUMBER, SINGLE, SYMBOL
from tprog.search.turns import by_turns

_SCANNED_LISTS, _MOST_SCANNED_VALUES = 24, 12  # that a turn tries as a machine's input
_ANNEALED_EXAMPLES, _MOST_ANNEALED_ITEMS = 400, 10_000  # the shortest, unless they have more items than this
_ANNEALED_STATES = 16  # spare states smooth the way, and are merged afterwards
_MOST_ANNEALED_SYMBOLS, _ANNEALINGS = 6, 5
_FOLDED_EXAMPLES = 16


class MachineSolver:
    """Its turns try ever dearer ways, and it rests once a term fits inputs of any length."""

    def __init__(self, context: Context, random: np.random.Generator) -> None:
        self.context, self.corpus, self.random = context, context.corpus, random
        self._rounds, self._tried = 0, {X}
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

    @cached_property
    def _sample(self) -> WideSample:
        """With one label each, the shortest examples say the most."""
        corpus = self.corpus
        examples = corpus.shortest_first(corpus.pool.examples) if corpus.labelled else corpus.pool.examples
        return WideSample(corpus, corpus.holding(examples, self.context.settings.machine_items), [X])

    def _terms(self) -> Iterator[Term]:
        corpus, rounds, monitor = self.corpus, self.context.settings.machine_rounds, self.context.monitor
        if self._rounds == 1 and not corpus.labelled and not corpus.layout.generates:
            fit = partial(recurrence_template, corpus.examples, sorted(map(str, corpus.token_values)))
            yield from self._on_input(fit(backward=backward) for backward in self._directions)
        if self._rounds not in rounds:
            return
        if (turn := rounds.index(self._rounds)) == 0:
            yield from self._under_inverses((X,))
            yield from on_paper(self._sample, lambda goal, lists, backward: self._scans(goal, lists, [backward]))
            if modulus := corpus.labelled and corpus.modulus:
                train = corpus.examples[: len(corpus.train)]
                yield from self._on_input([register_template(train, modulus, monitor.expired)])
        if turn < 4 and not corpus.layout.causal:
            examples = [corpus.examples[index] for index in self.random.permutation(corpus.pool.examples)]
            short = [example for example in examples if 0 < len(example.output) < 30 > len(example.tokens)]
            if turn != 1:
                yield from machines_under_inverses(corpus, examples, 1 + turn // 2, monitor)
            if turn % 2:
                yield from lists_on_folds(corpus, short[:_FOLDED_EXAMPLES], turn, monitor)
        if turn == 1:
            yield from self._scans(self._sample.goal, (X,), self._directions, bears_noise=True)
        if turn > 1:
            yield from self._on_input(self._annealed())
            yield from (term for lists in self._promising_inputs() for term in self._under_inverses(lists))

    def _on_input(self, templates: Iterable[Template | None]) -> Iterator[Term]:
        for scan in (filled(template, SYMBOL, X) for template in templates if template):
            yield applied(LAST, SINGLE + SYMBOL, scan) if self.corpus.labelled else scan

    def _under_inverses(self, lists: tuple[Term, ...]) -> Iterator[Term]:
        """Machines that read these lists, for the outputs or for the goal that an inverse leaves."""
        sample, expired = self._sample, self.context.monitor.expired
        direct = [lambda problem: self._scans(problem.goal, lists, self._directions)]
        inverses = (*GENERATING * self.corpus.layout.generates, filtering, accumulating)
        search = BankSearch(sample, sample.narrow_bank(1, 1, expired), expired, direct)
        return map(without_given, Problem(search, inverses, sample.goal, math.inf, 1, 1).solutions(math.inf))

    def _scans(
        self, goal: Lists, lists: tuple[Term, ...], directions: Iterable[bool], *, bears_noise: bool = False
    ) -> Iterator[Term]:
        corpus, most = self.corpus, self.context.settings.most_states
        is_numeral = corpus.labelled and lists == (X,) and corpus.has_arithmetic
        sought = Machines(most, range(2, most + 1) if is_numeral else (), bears_noise)
        values = {term: self._sample.values(term) for term in lists}
        for backward in directions:
            yield from scans_giving(goal, values, corpus.codebook, sought, backward=backward)

    def _promising_inputs(self) -> Iterator[tuple[Term, ...]]:
        """New lists of few values, alone and with the input."""
        context, some = self.context, self.corpus.subset(self.corpus.holding(self.corpus.pool.examples, 2000)).inputs
        tests = sorted((term for term in context.variables if term.type == FLAG), key=bits)
        read = [applied(op, SYMBOL, X) for op in (READ, READ_BACKWARD)] * self.corpus.layout.generates
        leads = parts(*context.variables[:_SCANNED_LISTS])
        offered = by_turns([read, context.guess, self._neighbour_tests(), context.token_tables, leads, tests])
        values = (
            (term, self.corpus.values(term, some)) for term in offered if term not in self._tried and not term.is_single
        )
        few = (term for term, value in values if value and 1 < len(distinct(value.items)[0]) <= _MOST_SCANNED_VALUES)
        chosen = list(itertools.islice(few, _SCANNED_LISTS))
        self._tried.update(chosen)
        yield from zip(chosen)
        yield from ((X, term) for term in chosen[: len(chosen) // 4])

    def _neighbour_tests(self) -> list[Term]:
        """How each token compares with the one before. A goal that depends on state hides these from the screens."""
        before = applied(EARLIER, SYMBOL, X, literal(1))
        orders = [applied(BELOW, FLAG, before, X), applied(BELOW, FLAG, X, before)]
        return [
            applied(EQUAL, FLAG, before, X),
            *[*orders, applied(SUBTRACT, NUMBER, *orders)] * self.corpus.is_ordered,
        ]

    def _annealed(self) -> Iterator[Template]:
        corpus, inputs, noise = self.corpus, self._sample.inputs, self.context.settings.most_wrong_examples
        is_long = inputs.lengths[:_ANNEALED_EXAMPLES].sum() > _MOST_ANNEALED_ITEMS
        if not corpus.labelled or len(corpus.token_values) > _MOST_ANNEALED_SYMBOLS or is_long:
            return
        tokens, wanted = inputs.padded(), self._sample.goal.at_ends_of(inputs).padded()
        short, whole = (
            PrefixTree.of([tokens[:, :count]], wanted[:, :count], corpus.codebook, noise=noise)
            for count in (_ANNEALED_EXAMPLES, None)
        )
        for _ in range(_ANNEALINGS) if short and whole and short.cells == whole.cells else ():
            assert short and whole
            moves = annealed_moves(short, whole, _ANNEALED_STATES, self.random, self.context.monitor.expired)
            if moves is not None:
                yield machine_template(moves, whole, on_moves=False, backward=False)
