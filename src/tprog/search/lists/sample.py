"""`Sample`: the few examples on which terms are enumerated, with the leaves that they suggest."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

from tprog.data.examples import Example
from tprog.program.values import Value, value_of
from tprog.search.core import nodes
from tprog.search.core.codes import FIRST_SYMBOL, UNSCORED, commonest
from tprog.search.core.corpus import Corpus, has_small_numbers
from tprog.search.core.nodes import Node
from tprog.search.lists.bank import TermBank
from tprog.search.lists.grammar import rules
from tprog.search.lists.rows import Lists
from tprog.search.lists.terms import FLAG, NUMBER, SYMBOL, Op, Term, constant, given, symbol
from tprog.search.settings import SETTINGS

_LONGEST_ROW = 30_000  # items, as a row's bounds are 16-bit


class Sample:
    """Tokens are of one `kind`, and `tables` are of them. `probes` are further inputs, whose outputs are not known."""

    def __init__(
        self,
        corpus: Corpus,
        examples: Sequence[Example],
        kind: int,
        tables: Sequence[Node],
        probes: Sequence[Sequence[str]] = (),
    ) -> None:
        def codes(tokens: Sequence[str | None], code: Callable[[Value], int] = corpus.codebook.token_code) -> list[int]:
            return [UNSCORED if token is None else code(value_of(token)) for token in tokens]

        if kind == NUMBER:  # the interpreter checks a term on larger numbers, which the kernels cannot compute with
            examples = list(filter(has_small_numbers, examples)) or examples
        self._examples, self._tables, self._ordered = len(examples), tables, bool(corpus.tokens.traits & nodes.ORDERED)
        self.inputs = Lists([*(codes(example.tokens) for example in examples), *map(codes, probes)])
        outputs = (codes(example.output, corpus.codebook.code) for example in examples)
        self.goal = Lists([*outputs, *[None] * len(probes)])
        self.input = Term(Op.INPUT, (), kind, 1)
        self.halves = corpus.halves_by_label
        self.between = corpus.codebook.code(corpus.compound_labels.between) if corpus.compound_labels else 0

    def bank(
        self, budget: int, focus: Sequence[Term], expired: Callable[[], bool], steps_only: bool = False
    ) -> TermBank:
        """The terms that `budget` tries give, when those in `focus` cost no more than the input."""
        leaves = {self.input: self.inputs, **self._leaves}
        bank = self._empty_bank(budget + len(leaves) + 2, steps_only)
        leaves |= {given(term): value for term in focus if (value := bank.evaluate(term, leaves))}
        bank.fill(leaves, budget, expired)
        return bank

    def _empty_bank(self, rows: int, steps_only: bool) -> TermBank:
        grammar = rules(symbols=self.input.kind == SYMBOL, ordered=self._ordered, steps_only=steps_only)
        longest = min(_LONGEST_ROW, 64 + 2 * len(self.inputs.items) + len(self.goal.items))
        return TermBank(self.inputs, grammar, rows, longest, SETTINGS.term_bytes)

    @cached_property
    def _leaves(self) -> dict[Term, Lists]:
        """Small and round numbers, the tokens that most inputs or outputs have, and the tables."""
        shared = Counter(
            code for lists in (self.inputs, self.goal) for items in lists.lists for code in set(items or ())
        )
        inputs = Counter(code for items in self.inputs.lists for code in set(items or ()))
        common = [code for code, count in shared.most_common(SETTINGS.most_constants) if count > 0.7 * self._examples]
        constants = [constant(code) for code in (*range(11), *common) if code > -FIRST_SYMBOL]
        if self.input.kind == NUMBER:
            largest = int(self.inputs.items.max())
            constants += map(constant, range(0, largest, 10 ** max(1, len(str(largest - 1)) - 1)))
        else:
            usual = commonest(self.inputs.items, 1)[0]
            for code, count in inputs.most_common(SETTINGS.most_constants):
                everywhere = count == len(self.inputs.lists)
                constants.append(
                    symbol(code, (2 if code == usual else 4) if everywhere else max(6, 3 + len(inputs).bit_length()))
                )
        leaves = {term: Lists([[term.code]] * len(self.inputs.lists)) for term in constants}
        return leaves | dict(map(self._table_leaf, self._tables))

    def _table_leaf(self, node: Node) -> tuple[Term, Lists]:
        assert node.table is not None
        rows, default = {key: result for (key,), result in node.table.rows}, node.table.default
        kind = FLAG if node.traits & nodes.FLAG else NUMBER
        term = Term(Op.TABLE, (self.input,), kind, SETTINGS.token_table_cost, default, tuple(rows.items()))
        return term, self.inputs.each(lambda item: rows.get(item, default))
