"""`Sample`: the few examples on which terms are enumerated, with the leaves that they suggest."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

from tprog.data.examples import Example
from tprog.program.values import Value, value_of
from tprog.search.codes import FIRST_SYMBOL, UNSCORED, commonest
from tprog.search.examples.corpus import Corpus, has_small_numbers
from tprog.search.examples.lists import MOST_EXAMPLES, Lists
from tprog.search.language.leaves import given, input_list, literal, symbol, without_given
from tprog.search.language.terms import Term
from tprog.search.solvers.enumeration.list_bank import ListBank
from tprog.search.solvers.enumeration.list_grammar import rules
from tprog.search.term_types import NUMBER, ORDERED, SYMBOL

_TERM_BYTES = 130 << 20  # of one bank
_MOST_CONSTANTS = 16  # tokens that a bank starts from, beside the numbers up to 10
_LONGEST_ROW = 30_000  # items, as a row's bounds are 16-bit


class Sample:
    """Tokens are of one `type`, and `leaves` are any `given` lists. `probes` are inputs with no known output."""

    def __init__(
        self,
        corpus: Corpus,
        examples: Sequence[Example],
        type: int,
        leaves: Sequence[Term] = (),
        probes: Sequence[Sequence[str]] = (),
    ) -> None:
        def codes(tokens: Sequence[str | None], code: Callable[[Value], int] = corpus.codebook.token_code) -> list[int]:
            return [UNSCORED if token is None else code(value_of(token)) for token in tokens]

        if type == NUMBER:  # the interpreter checks a term on larger numbers, which the kernels cannot compute with
            examples = list(filter(has_small_numbers, examples)) or examples
        self._examples, self._ordered = len(examples), bool(corpus.tokens.type & ORDERED)
        self.inputs = Lists([*(codes(example.tokens) for example in examples), *map(codes, probes)])
        outputs = (codes(example.output, corpus.codebook.code) for example in examples)
        self.goal = Lists([*outputs, *[None] * len(probes)])
        self.input, self._is_part = input_list(type), len(corpus.examples) > MOST_EXAMPLES
        rows = (*(example.tokens for example in examples), *map(tuple, probes))
        self._given = {leaf: Lists(value) for leaf in leaves if (value := corpus.lists_of(leaf, rows))}
        self.halves = corpus.halves_by_label
        self.between = corpus.codebook.code(corpus.compound_labels.between) if corpus.compound_labels else 0

    def bank(
        self, budget: int, focus: Sequence[Term], expired: Callable[[], bool], steps_only: bool = False
    ) -> ListBank:
        """The terms that `budget` tries give, when those in `focus` cost no more than the input."""
        leaves = {self.input: self.inputs, **self._leaves}
        bank = self._empty_bank(budget + len(leaves) + 2, steps_only)
        known = {without_given(leaf): value for leaf, value in leaves.items()}
        leaves |= {given(term): value for term in focus if (value := bank.evaluate(term, known))}
        bank.fill(leaves, budget, expired)
        return bank

    def _empty_bank(self, rows: int, steps_only: bool) -> ListBank:
        grammar = rules(symbols=self.input.type == SYMBOL, ordered=self._ordered, steps_only=steps_only)
        longest = min(_LONGEST_ROW, 64 + 2 * len(self.inputs.items) + len(self.goal.items))
        return ListBank(self.inputs, grammar, rows, longest, _TERM_BYTES)

    @cached_property
    def _leaves(self) -> dict[Term, Lists]:
        """Small and round numbers, the tokens that most inputs or outputs have, and the given lists."""
        shared = Counter(
            code for lists in (self.inputs, self.goal) for items in lists.lists for code in set(items or ())
        )
        inputs = Counter(code for items in self.inputs.lists for code in set(items or ()))
        common = [code for code, count in shared.most_common(_MOST_CONSTANTS) if count > 0.7 * self._examples]
        constants = [literal(code) for code in (*range(11), *common) if code > -FIRST_SYMBOL]
        if self.input.type == NUMBER:
            largest = int(self.inputs.items.max())
            constants += map(literal, range(0, largest, 10 ** max(1, len(str(largest - 1)) - 1)))
        else:
            usual = commonest(self.inputs.items, 1)[0]
            # One of a few examples is easily told apart by a token that it alone has. Among many, that is no risk.
            rare = max(4, 1 + len(inputs).bit_length()) if self._is_part else max(6, 3 + len(inputs).bit_length())
            for code, count in inputs.most_common(_MOST_CONSTANTS):
                constants.append(symbol(code, rare if count < len(self.inputs.lists) else 2 if code == usual else 4))
        return {term: Lists([[term.parameter]] * len(self.inputs.lists)) for term in constants} | self._given
