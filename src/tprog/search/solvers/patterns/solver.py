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
        self._failures: list[int] = []  # examples outside the sample that refute it, and earn another turn

    def solve(self, round: Round) -> None:
        corpus, judge = self.corpus, self.judge
        if not corpus.labelled or corpus.layout.causal or judge.labels != 2 or judge.has_few_examples:
            return
        is_due = self._failures or round.number % 3 == 2
        if (not self._best and self._has_rare_label(judge.fit.term)) if judge.fit else is_due:
            self._take_turn()

    def _take_turn(self) -> None:
        corpus, judge = self.corpus, self.judge
        alphabet = [chr(0x100 + number) for number in range(len(corpus.common_tokens))]
        codes = dict(zip(alphabet, corpus.common_tokens)) | {"^": START, "$": END}
        examples = np.array([*self._failures, *self.random.permutation(corpus.pool.examples)])
        labels = corpus.subset(examples).targets.singles().items
        most = _CELLS_OF_A_LABEL // max(_SHORTEST_COUNTED, corpus.pool.inputs.lengths.max() + 1)
        no, yes = labels.min(), labels.max()
        sample = np.append(examples[labels == no][:most], examples[labels == yes][:most])
        strings = Strings(corpus, sample, codes, self.random)
        climbs = Climbs(strings, alphabet, self.random)
        self._best = best = climbs.best(self._best, self.context.monitor)
        errors = strings.examples_among(strings.wrong(*best))

        # Rivals are right on the examples, and each differs from the others on some neighbour.
        near = {strings.wrong(*best): best}
        for rule in sorted(climbs, key=climbs.__getitem__):
            if climbs[rule] < climbs[best] + _RIVAL_BITS and not strings.examples_among(wrong := strings.wrong(*rule)):
                near.setdefault(wrong, rule)
        flags = [as_term(*rule, codes) for rule in near.values()][:_MOST_OFFERED]
        if (no, yes) != (0, 1):
            flags = [build(WHERE, SINGLE, 2, literal(yes), literal(no), flag) for flag in flags]
        first, *rivals = flags

        limit = (climbs[best] + strings.misfit(strings.wrong(*best))) / 2

        def is_unlikely(term: Term) -> bool:
            """Whether it is no more accurate, and explains the neighbours worse by half the formula's own bits."""
            wrong = as_set(strings.targets.errors(judge.outputs(term, strings.inputs)) > 0)
            return strings.examples_among(wrong) >= errors and strings.misfit(wrong) > limit

        if strings.is_nearly_right(*best):
            judge.rule_out(lambda term: term != first and (term in rivals or is_unlikely(term)))
        scored, *_ = map(judge.consider, [first, *rivals])
        self._failures = scored.failures[: most // 4].tolist() if scored and not errors else []

    def _has_rare_label(self, fit: Term) -> bool:
        """Whether it gives nearly all random strings one label. If not, the examples have near misses of their own."""
        _, inputs, targets = self.corpus.subset(self.corpus.pool.examples[:200])
        drawn = inputs.having(self.random.choice(self.corpus.common_tokens, len(inputs.items)))
        is_no = self.judge.outputs(fit, drawn).singles().items != targets.items.max()
        return bool(abs(is_no.mean() - 0.5) > 0.4)
