"""`WideSample`: enough examples to fit tables and machines to, of which the first few are enumerated on."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tprog.budget import spend
from tprog.search.codes import BLANK, END, Codes, Indices
from tprog.search.enumeration.bank import Bank
from tprog.search.enumeration.grammar import Grammar
from tprog.search.enumeration.sample import LONGEST_ROW, Sample
from tprog.search.estimates import looked_up
from tprog.search.examples.corpus import Corpus
from tprog.search.examples.interpreting import as_outputs
from tprog.search.examples.lists import Lists
from tprog.search.language.arithmetic import WHERE
from tprog.search.language.leaves import literal, symbol, without_given
from tprog.search.language.terms import Term

_TERM_BYTES = 250 << 20
_NAMED_TOKENS = 16  # the commonest, as each multiplies the terms
_SECONDS_AN_ITEM = 3e-9


class WideSample(Sample):
    """It computes any term: by the kernels where it can, and otherwise by the interpreter."""

    def __init__(self, corpus: Corpus, examples: Indices, leaves: Sequence[Term]) -> None:
        super().__init__(corpus, [corpus.examples[index] for index in examples], leaves)
        self.corpus, self.examples = corpus, examples
        self._known: dict[Term, Lists | None] = {without_given(leaf): value for leaf, value in self.leaves.items()}
        fits = len(self.inputs.row) < LONGEST_ROW
        self._scratch = self._empty_bank(self.inputs, self._rules(Grammar.ITEMWISE), 1) if fits else None

    def values(self, term: Term) -> Lists:
        """Empty lists if it fails."""
        if term not in self._known:
            spend(1e-4 + _SECONDS_AN_ITEM * len(self.inputs.items))
            self._known[term] = (
                self._scratch.evaluate(term, self._known, self._computed) if self._scratch else self._computed(term)
            )
        return self._known[term] or self.inputs.filtered(self.inputs.items < BLANK - 9)

    def _computed(self, term: Term) -> Lists | None:
        """Fitting makes so many tables and choices that the interpreter would take most of its time."""
        if not term.table and term.op is not WHERE:
            return self.corpus.values(term, self.inputs)
        frame = next((self.values(each) for each in term.arguments if not each.is_single), self.inputs.constant(0))
        keys = [self.column(each, frame) for each in term.arguments]
        return frame.having(looked_up(term.table, keys) if term.table else np.where(keys[2] == 1, *keys[:2]))

    def column(self, term: Term, goal: Lists, cells: Indices | slice = slice(None)) -> Codes:
        """The term's value at these items of the goal."""
        if (values := self.values(term)).shape == goal.shape and not term.is_single:
            return values.items[cells]
        return values.at(goal.example[cells], 0 if term.is_single else goal.place[cells])

    def errors(self, term: Term) -> int:
        """How many items of the outputs it has wrong."""
        return int(self.goal.errors(as_outputs(self.values(term), self.corpus.layout)).sum())

    def narrow_bank(
        self, items: int, budget: int, expired: Callable[[], bool], random: np.random.Generator | None = None
    ) -> Bank:
        """The terms on the first examples that have so many items. A `random` part of the operators reaches deeper."""
        inputs = self.inputs.first(len(self.corpus.holding(self.examples, items)))
        leaves = {leaf: value.first(len(inputs)) for leaf, value in self.leaves.items()}
        leaves |= {term: inputs.constant(term.parameter) for term in self._constants}
        rules = self._rules(Grammar.CAUSAL if self.is_causal else Grammar.ALIGNED)
        if random:
            rules = rules[(random.random(rules.max() + 1) < 0.6)[rules[:, 0]]]
        bank = self._empty_bank(inputs, rules, budget + len(leaves) + 2, _TERM_BYTES)
        bank.fill(leaves, budget, expired)
        spend(_SECONDS_AN_ITEM * bank.tried * len(inputs.row))
        return bank

    def _suggested(self, corpus: Corpus, examples: int) -> Iterator[Term]:
        named = corpus.common_tokens[:_NAMED_TOKENS]
        price = max(1, (len(named) - 1).bit_length() - 1)
        yield from (symbol(code, price) for code in named + [END] * corpus.layout.generates)
        yield from (literal(0, 1), literal(1, 1), *map(literal, (2, 3, corpus.modulus or 0)))
