"""`Sample`: the examples on which terms are enumerated, with the constants that they suggest."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tprog.data.examples import Example
from tprog.program.values import value_of
from tprog.search.codes import BLANK, FIRST_SYMBOL, UNSCORED, Indices, commonest
from tprog.search.enumeration.bank import Bank
from tprog.search.enumeration.grammar import Grammar, rules
from tprog.search.examples.corpus import Corpus, has_small_numbers
from tprog.search.examples.lists import MOST_EXAMPLES, Lists
from tprog.search.language.leaves import INPUT, PREVIOUS, given, literal, symbol, without_given
from tprog.search.language.terms import Term
from tprog.search.term_types import NUMBER, SYMBOL

_TERM_BYTES = 130 << 20  # of one bank
_MOST_CONSTANTS = 16  # tokens that a bank starts from, beside the numbers up to 10
LONGEST_ROW = 32_000  # items, as a row's bounds are 16-bit
_FIELDS_FROM_END = 4


class Sample:
    """Terms are built from the `leaves`, of which the first sets the `type`. `probes` have no known output."""

    def __init__(
        self, corpus: Corpus, examples: Sequence[Example], leaves: Sequence[Term], probes: Sequence[Sequence[str]] = ()
    ) -> None:
        self.type, self._ordered, self.is_causal = leaves[0].item_type, corpus.is_ordered, corpus.layout.causal
        if self.type == NUMBER:  # the interpreter checks a term on larger numbers, which the kernels cannot hold
            examples = list(filter(has_small_numbers, examples)) or examples
        self.inputs, goal = corpus.encoded([*examples, *(Example(tuple(probe), ()) for probe in probes)])
        self.goal = goal.only(np.arange(len(goal)) < len(examples))
        self.leaves: dict[Term, Lists] = {}
        for leaf in leaves:
            if leaf.op is PREVIOUS:
                self.leaves[leaf] = self.goal.map(lambda items: [0, *items][:-1])
                self.goal = self.goal.map(lambda items: [UNSCORED, *items[1:]][: len(items)])
            elif value := self.inputs if leaf.op is INPUT else corpus.values(without_given(leaf), self.inputs):
                self.leaves[leaf] = value
        self._constants = list(self._suggested(corpus, len(examples)))
        self._functions = corpus.token_functions if self.type == SYMBOL else {}
        self.halves = corpus.halves_by_label
        self.between = corpus.codebook.code(corpus.compound_labels.between) if corpus.compound_labels else 0

    def bank(self, budget: int, grammar: Grammar, expired: Callable[[], bool], focus: Sequence[Term] = ()) -> Bank:
        """The terms that `budget` tries give, when those in `focus` cost no more than the input."""
        from_end = [literal(-number, number + 1) for number in range(1, 1 + _FIELDS_FROM_END)] * (
            grammar is Grammar.TEXT
        )
        constants = {term: self.inputs.constant(term.parameter) for term in (*self._constants, *from_end)}
        leaves = self.leaves | constants
        bank = self._empty_bank(self.inputs, self._rules(grammar), budget + len(leaves) + 2)
        known: dict[Term, Lists | None] = {without_given(leaf): value for leaf, value in leaves.items()}
        values = {given(term): bank.evaluate(term, known) for term in focus}
        bank.fill(
            leaves | {term: value for term, value in values.items() if value and BLANK not in value.items},
            budget,
            expired,
        )
        return bank

    def _rules(self, grammar: Grammar) -> Indices:
        return rules(grammar, frozenset(self._functions), symbols=self.type == SYMBOL, ordered=self._ordered)

    def _empty_bank(self, inputs: Lists, rules: Indices, rows: int, most_bytes: int = 0) -> Bank:
        longest = min(LONGEST_ROW - len(inputs), 64 + 2 * len(inputs.items) + len(self.goal.first(len(inputs)).items))
        return Bank(inputs, rules, self._functions, rows, longest, most_bytes or _TERM_BYTES)

    def _suggested(self, corpus: Corpus, examples: int) -> Iterator[Term]:
        """Small and round numbers, and the tokens that most inputs or outputs have."""
        inputs, outputs = (
            Counter(code for items in lists.lists for code in set(items or ())) for lists in (self.inputs, self.goal)
        )
        common = [code for code, count in (inputs + outputs).most_common(_MOST_CONSTANTS) if count > 0.7 * examples]
        if self.type == SYMBOL:
            # One of a few examples is easily told apart by a token that it alone has. Among many, that is no risk.
            bits = len(inputs).bit_length()
            rare = max(4, 1 + bits) if len(corpus.examples) > MOST_EXAMPLES else max(6, 3 + bits)
            separators = [corpus.codebook.token_code(value_of(token)) for token in corpus.separators]
            usual = separators or commonest(self.inputs.items, 1)
            for code in (*separators, *dict(inputs.most_common(_MOST_CONSTANTS))):
                if inputs[code] >= examples:
                    yield symbol(code, 2 if code in usual else 4 + bool(separators))
                else:
                    yield symbol(code, 4 if code in separators else rare)
        largest = int(self.inputs.items.max(where=self.inputs.items < FIRST_SYMBOL, initial=0)) * (self.type == NUMBER)
        round_numbers = range(0, largest, 10 ** max(1, len(str(largest - 1)) - 1))
        yield from (literal(code) for code in (*range(11), *common, *round_numbers) if code > -FIRST_SYMBOL)
