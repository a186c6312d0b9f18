"""`FittingSolver`: enumerates terms on some examples, fits them to the goals of many, and polishes the best."""

import math
from collections.abc import Iterator

import numpy as np

from tprog.search.codes import START, UNSCORED, Indices
from tprog.search.context import Context, Round
from tprog.search.enumeration.wide_sample import WideSample
from tprog.search.language.arithmetic import EQUAL, where
from tprog.search.language.leaves import CONSTANT, X, as_output, given, literal, without_given
from tprog.search.language.summaries import LAST
from tprog.search.language.terms import Term, applied, bits, elementwise, parts
from tprog.search.solvers.fitting.edits import polished, rewritings
from tprog.search.solvers.fitting.fitter import Fitter
from tprog.search.solvers.fitting.leaves import running_counts, starting_terms
from tprog.search.solvers.fitting.token_tables import TokenTables
from tprog.search.solvers.inverses.problem import BankSearch, Problem
from tprog.search.solvers.inverses.tolerant import ALONG_INPUT, GENERATING, last_item
from tprog.search.term_types import FLAG, SINGLE
from tprog.search.turns import by_turns

_FIRST_NESTING_ROUND = 3
_REUSABLE_ERROR_RATE, _REUSABLE_BITS = 0.04, 60.0  # later rounds build on the parts of a solution so good and so short
_SHRINKING_TERMS = 20_000  # in a round that only looks for a shorter exact term
_MOST_POLISHED_BITS = 250.0  # a longer term is a pile of patches
_SHORT_FIT, _SHORT_BITS = 3, 20.0  # operations and bits, which no decision list is likely to better
_STATISTICS_ITEMS = 60_000  # from which classes, weights and orders of tokens are estimated


class FittingSolver:
    def __init__(self, context: Context, random: np.random.Generator) -> None:
        self.context, self.corpus, self.judge, self.random = context, context.corpus, context.judge, random
        self._solved: dict[Term, float] = {}  # the last round's solutions, with their error rates
        self._leads: list[Term] = []
        self._failures: list[int] = []  # of earlier terms, the latest first
        self._polished: set[Term] = set()
        self._tables: TokenTables | None = None
        for step in context.guess[-1:]:
            whole = applied(LAST, SINGLE + step.type, step) if self.corpus.labelled else as_output(step)
            self._guess = self.judge.consider(step if self.corpus.layout.generates else whole)

    def solve(self, round: Round) -> None:
        context, corpus, judge, settings = self.context, self.corpus, self.judge, self.context.settings
        is_for_lists = judge.has_few_examples and context.reach and not context.guess
        if is_for_lists and (round.number < _FIRST_NESTING_ROUND or context.has_short_fit):
            return
        if judge.has_rule_of(_SHORT_FIT):
            return
        if context.guess and self._guess and round.number == 1:
            others = {step: rewritings(step, context) for step in (*context.guess, X)}
            polished(self._guess, context, others, 4 * settings.most_edits)
        sample = context.wide_sample = WideSample(corpus, self._examples(round), list(self._leaves(round)))
        has_rule = any(fit.size < _REUSABLE_BITS for fit in judge.general_fits)
        budget = min(round.budget, _SHRINKING_TERMS if has_rule else settings.most_fitted_terms)
        items = settings.enumeration_items * (1 + 2 * corpus.labelled)
        is_partial = round.randomized and self.random.random() < 0.5
        bank = sample.narrow_bank(items, budget, context.monitor.expired, self.random if is_partial else None)
        context.tried += bank.tried
        offered = [part for part in parts(judge.best.term, *self._solved) if part.arguments]
        offered += running_counts(corpus)
        fitter = Fitter(sample, [*map(without_given, sample.leaves), *offered], context.workers)
        inverses = (*GENERATING * corpus.layout.generates, *[last_item] * corpus.labelled, *ALONG_INPUT)
        is_close = judge.has_few_errors(judge.best)  # then a short term needs at most exceptions, and no inverse
        depth = judge.best.size > _SHORT_BITS if is_close else 1 + (round.number >= _FIRST_NESTING_ROUND)
        search = BankSearch(sample, bank, context.monitor.expired, [fitter])
        for term in Problem(search, inverses, sample.goal, math.inf, bank.count, depth).solutions(math.inf):
            judge.consider(self._without_gaps(without_given(term), sample))
            if judge.general_fits and min(fit.size for fit in judge.general_fits) < _SHORT_BITS:
                break
        self._solved, self._leads = fitter.solved, by_turns(fitter.leads)
        context.variables = list(dict.fromkeys([*self._leads, *fitter.variables]))
        if (best := judge.fit or judge.best).term not in self._polished and best.size < _MOST_POLISHED_BITS:
            self._polished.add(best.term)
            polished(best, context, {}, settings.most_edits)

    def _examples(self, round: Round) -> Indices:
        """Random ones. Up to a quarter of those that are enumerated on are ones that the best term gets wrong."""
        corpus, settings, best = self.corpus, self.context.settings, self.judge.best
        keys = self.random.exponential(np.ones(len(corpus.pool.examples)))
        if corpus.labelled:  # rare labels are favoured
            _, label, counts = np.unique(corpus.pool.targets.singles().items, return_inverse=True, return_counts=True)
            keys *= np.sqrt(counts[label])
        drawn = corpus.pool.examples[keys.argsort()]
        news = corpus.holding(self.random.permutation(best.failures), settings.enumeration_items // 4)
        self._failures = [*news.tolist(), *self._failures]
        early = len(corpus.holding(drawn, 3 * settings.enumeration_items))
        examples = np.array(list(dict.fromkeys([*news, *drawn[:early], *self._failures, *drawn])))
        return corpus.holding(examples, settings.fit_items * (3 if corpus.labelled or round.number > 2 else 1))

    def _leaves(self, round: Round) -> Iterator[Term]:
        context, corpus = self.context, self.corpus
        self._tables = self._tables or TokenTables(
            corpus, corpus.subset(corpus.holding(corpus.pool.examples, _STATISTICS_ITEMS))
        )
        context.token_tables = self._tables.likeliest(self.judge.outputs(self.judge.best.term, self._tables.inputs))
        yield from starting_terms(corpus)
        yield from (given(table, 3 + (place > 2)) for place, table in enumerate(context.token_tables))
        yield from (given(term, 2) for term in (*context.guess, *context.aligned_lists))
        if round.builds_on_best:
            yield from (given(term, 1 + (place > 2) + (place > 6)) for place, term in enumerate(self._blocks(round)))

    def _blocks(self, round: Round) -> list[Term]:
        """Terms to build on, the likeliest first: parts of good solutions, and the goals' best predictors."""
        ranked = sorted(self._solved, key=self._solved.__getitem__)
        good = [term for term in ranked if self._solved[term] < _REUSABLE_ERROR_RATE and bits(term) < _REUSABLE_BITS]
        leads = parts(*self._leads[:12]) if round.randomized else self._leads
        groups = [list(filter(_is_costly, group)) for group in (parts(*good[:2]), parts(self.judge.best.term), leads)]
        if round.randomized:
            groups = [[group[index] for index in self.random.permutation(len(group))] for group in groups]
        shares = self.random.integers([1, 0, 1], [5, 4, 4]) if round.randomized else (4, 4, 4)
        return by_turns(group[:share] for group, share in zip(groups, shares))

    def _without_gaps(self, term: Term, sample: WideSample) -> Term:
        """With a label for any mark at an unscored place, which `run` would drop, shifting the rest."""
        unscored = sample.goal.items == UNSCORED
        if (
            self.corpus.layout.generates
            or not unscored.any()
            or START not in sample.column(term, sample.goal)[unscored]
        ):
            return term
        return where(elementwise(EQUAL, FLAG, term, literal(START)), self.judge.filler, term)


def _is_costly(term: Term) -> bool:
    """Whether starting from it saves much enumeration. A test against a constant is quickly made again."""
    is_test = term.item_type == FLAG and term.op.formula and any(part.op is CONSTANT for part in term.arguments)
    return bits(term) > 4 and bool(term.arguments) and not term.is_single and not (is_test and bits(term) > 12)
