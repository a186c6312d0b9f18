"""`PatternSolver`: looks for a formula over patterns, where each input has one of two labels."""

import numpy as np

from tprog.search.codes import END, START
from tprog.search.context import Context, Round
from tprog.search.language.arithmetic import WHERE
from tprog.search.language.leaves import literal
from tprog.search.language.terms import Term, build
from tprog.search.solvers.patterns.climbing import Climbs, Rule
from tprog.search.solvers.patterns.formulas import as_term
from tprog.search.solvers.patterns.strings import Strings, as_set
from tprog.search.term_types import SINGLE

_CELLS_OF_A_LABEL = 15_000  # in the sample that a turn learns from,
_SHORTEST_COUNTED = 30  # where no example counts as shorter than this
_RIVAL_BITS, _MOST_OFFERED = 20, 4


class PatternSolver:
    """It has a turn in every third round while nothing fits, and one if a fit may owe its shortness to a rare label."""

    def __init__(self, context: Context, random: np.random.Generator) -> None:
        self.context, self.corpus, self.judge, self.random = context, context.corpus, context.judge, random
        self._best: Rule | None = None
        self._failures: list[int] = []  # examples that the next sample must have

    def solve(self, round: Round) -> None:
        corpus, judge = self.corpus, self.judge
        if corpus.labelled and not corpus.layout.causal and judge.labels == 2 and not judge.has_few_examples:
            if not self._best and self._has_rare_label(judge.fit.term) if judge.fit else round.number % 3 == 2:
                self._take_turn()

    def _take_turn(self) -> None:
        corpus, judge = self.corpus, self.judge
        alphabet = [chr(0x100 + number) for number in range(len(corpus.common_tokens))]
        codes = dict(zip(alphabet, corpus.common_tokens)) | {"^": START, "$": END}
        examples = np.array([*self._failures, *self.random.permutation(corpus.pool.examples)])
        labels, most = corpus.grid(examples).target.max(axis=0), _CELLS_OF_A_LABEL // max(_SHORTEST_COUNTED, corpus.pool.size)
        no, yes = labels.min(), labels.max()
        strings = Strings(corpus, np.append(*(examples[labels == label][:most] for label in (no, yes))), codes, self.random)
        climbs = Climbs(strings, alphabet, self.random)
        self._best = best = climbs.best(self._best, self.context.monitor)
        errors = strings.errors(strings.wrong(*best))

        # Rivals are right on the examples, and each differs from the others on some neighbour.
        near = {strings.wrong(*rule): rule for rule in sorted(climbs, key=climbs.__getitem__, reverse=True) if climbs[rule] < climbs[best] + _RIVAL_BITS}
        rules = [best, *(rule for wrong, rule in reversed(near.items()) if wrong != strings.wrong(*best) and not strings.errors(wrong))]
        flags = [as_term(*rule, codes) for rule in rules[:_MOST_OFFERED]]
        first, *rivals = flags if (no, yes) == (0, 1) else (build(WHERE, SINGLE, 2, literal(yes), literal(no), flag) for flag in flags)

        def is_unlikely(term: Term) -> bool:
            """Whether it is no more accurate, and would cost more than the formula even if it were free."""
            wrong = as_set(strings.grid.errors_of(judge.outputs(term, strings.grid)) > 0)
            return strings.errors(wrong) >= errors and strings.misfit(wrong) > climbs[best]

        if strings.is_nearly_right(*best):
            judge.rule_out(lambda term: term != first and (term in rivals or is_unlikely(term)))
        scored, *_ = map(judge.consider, [first, *rivals])
        if scored and scored.errors and not errors:
            self._failures += scored.failures[: most // 4].tolist()
            if not self.context.monitor.expired() and len(self._failures) < most:
                self._take_turn()

    def _has_rare_label(self, fit: Term) -> bool:
        """Whether it gives nearly all random strings one label. If not, the examples have near misses of their own."""
        grid = self.corpus.grid(self.corpus.pool.examples[:200])
        grid.tokens[grid.has_token] = self.random.choice(self.corpus.common_tokens, grid.has_token.sum())
        is_no = (grid.errors_of(self.judge.outputs(fit, grid)) > 0) == (grid.target.max(axis=0) == grid.target.max())
        return bool(abs(is_no.mean() - 0.5) > 0.4)
