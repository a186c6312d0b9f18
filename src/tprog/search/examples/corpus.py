"""`Corpus`: a data set in codes, what its tokens are like, and the program that a term is on it."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from tprog import program as p
from tprog.data.examples import Dataset, Example
from tprog.errors import TprogError
from tprog.program import Layout, Program
from tprog.program.expressions import evaluate
from tprog.program.kinds import can_order, kinds_of
from tprog.program.lengths import is_length_bound
from tprog.program.validation import MAX_SLOTS_ADDED
from tprog.program.values import Value, char_class, is_word, sort_key, value_of
from tprog.search.codes import BLANK, END, UNSCORED, Codebook, Indices, commonest, is_number, is_small
from tprog.search.compression import FEWEST_EXAMPLES
from tprog.search.examples.compound_labels import find_compound_labels
from tprog.search.examples.interpreting import interpreted
from tprog.search.examples.lists import Items, Lists
from tprog.search.language import characters, operators_in
from tprog.search.language.growth import spells_out_table
from tprog.search.language.leaves import SHOWN
from tprog.search.language.lowering import Lowering
from tprog.search.language.room import Limits, Room
from tprog.search.language.terms import Operator, Term, applied, parts

_POOL_CELLS = 300_000  # to judge whole programs
_POOL_PAIRS = 20_000_000  # of query and key in the pool, since a head costs the square of the length
_MOST_WRONG_COPIES = 0.05
_CACHED_VALUES = 256
_INSPECTED = 300
_MOST_WITHOUT_EMPTY = 24  # among more examples, an empty input would occur if it had a label
_MOST_TIMES = 100  # a program has that many slots for each token, which every check of it pays for


def _with_room(layout: Layout, examples: Sequence[Example]) -> Layout:
    """The layout with more slots for each token, if only long inputs fill its extra slots: those would run out."""
    shortest = min(len(example.tokens) for example in examples)
    needed = max(len(example.output) for example in examples if len(example.tokens) == shortest)
    if layout.gives_label or not layout.extra or needed >= layout.slots(shortest):
        return layout
    stretch = min(layout.stretch + 1, MAX_SLOTS_ADDED)
    extra = max(len(example.output) - stretch * len(example.tokens) for example in examples)
    return replace(layout, stretch=stretch, extra=max(0, extra))


def has_small_numbers(example: Example) -> bool:
    """Whether each of its integers is its own code."""
    values = (value_of(token) for token in (*example.tokens, *example.output) if token is not None)
    return all(is_small(value) for value in values if isinstance(value, int))


def _pool_width(size: int) -> int:
    """How many examples of this many positions are quick to run on."""
    return max(8, min(_POOL_CELLS // size, _POOL_PAIRS // size**2))


class Subset(NamedTuple):
    """Some `examples` of a corpus, by their indices."""

    examples: Indices
    inputs: Lists
    targets: Lists

    @property
    def scored(self) -> int:
        """The items that can be wrong. So can the end of an output whose length is not its input's, nor 1."""
        ends = 0 if self.targets.is_single else (self.targets.lengths != self.inputs.lengths).sum()
        return max(1, int((self.targets.items != UNSCORED).sum() + ends))


class Corpus:
    """`examples` holds the training and then the validation examples, without empty inputs, which teach nothing.

    The *pool* is the subset on which whole programs are judged.
    """

    def __init__(self, dataset: Dataset, random: np.random.Generator, *, end_marker: bool = False) -> None:
        self.dataset, self.labelled = dataset, dataset.layout.gives_label  # one label for each input
        self.values = lru_cache(_CACHED_VALUES)(self._values)
        train = [example for example in dataset.train if example.tokens]
        self.examples = train + [example for example in dataset.validation if example.tokens]
        self.inspected = self.examples[:_INSPECTED]  # those that show how the inputs divide
        layout = replace(dataset.layout, end_marker=end_marker, answer="last" if self.labelled else "each")
        self.layout = dataset.layout if dataset.layout.generates else _with_room(layout, self.examples)
        self.train, self.validation = np.arange(len(train)), np.arange(len(train), len(self.examples))
        tokens = set(chain.from_iterable(example.tokens_read(self.layout) for example in self.examples))
        outputs = dict.fromkeys(chain.from_iterable(example.output for example in self.examples))
        labels = [label for label in outputs if label is not None]
        self._label_values = set(map(value_of, labels))
        self.token_values = {*map(value_of, tokens), *(dataset.vocabulary or ())}
        self.compound_labels = find_compound_labels(labels, tokens)
        between = [self.compound_labels.between] if self.compound_labels else []
        self.codebook = self._codebook(list(map(value_of, labels)), between)
        can_be_ordered = dataset.vocabulary is not None and can_order(kinds_of(self.token_values))
        self.is_ordered = can_be_ordered and self._is_in_order(self.codebook)
        self._inputs, self._targets = self.encoded(self.examples)
        self.sizes = 1 + np.maximum(self._inputs.lengths, self._targets.lengths)
        usual = random.permutation(self.train)  # very long ones would take most of the time
        usual = usual[self.sizes[usual] <= max(66, np.median(self.sizes[usual]))]
        self.pool = self.subset(usual[: _pool_width(int(self.sizes[usual].max()))])
        self.common_tokens = commonest(self.pool.inputs.items[self.pool.inputs.items > BLANK], 256)

    def encoded(self, examples: Sequence[Example]) -> tuple[Lists, Lists]:
        """Their inputs and outputs. A generator reads on past `END`, and is scored from there on."""

        def coded(rows: list[Sequence[str | None]], code: Callable[[Value], int]) -> list[Items]:
            codes = {text: UNSCORED if text is None else code(value_of(text)) for text in set().union(*rows)}
            return [[codes[text] for text in row] for row in rows]

        book, written = self.codebook, [example.output for example in examples]
        inputs = coded([example.tokens for example in examples], book.token_code)
        outputs = coded([*written], book.code)
        if self.layout.generates:
            outputs = [[*[UNSCORED] * len(prompt), *output, END] for prompt, output in zip(inputs, outputs)]
            inputs = [[*prompt, END, *rest] for prompt, rest in zip(inputs, coded([*written], book.token_code))]
        return Lists.of(inputs), Lists.of(outputs)

    def _codebook(self, labels: list[Value], between: list[str]) -> Codebook:
        """Numerals get codes in the order of their values, unless outputs hold both copies of them and numbers."""
        tokens = self.token_values
        plain = Codebook([*tokens, *labels, *between])
        if any(map(is_word, tokens)) or self._is_in_order(plain) or between:
            return plain
        integers = {str(label) for label in labels if is_small(label)}
        is_copy = [token in e.tokens for e in self.examples for token in integers.intersection(e.output)]
        if is_copy and sum(is_copy) >= (1 - _MOST_WRONG_COPIES) * len(is_copy):
            return Codebook(plain.symbols, tokens, copied=True)
        has_copies = self.layout.generates or any(label in tokens and not is_small(label) for label in labels)
        return plain if has_copies and is_copy else Codebook(plain.symbols, tokens)

    def _is_in_order(self, codebook: Codebook) -> bool:
        codes = list(map(codebook.token_code, sorted(self.token_values, key=sort_key)))
        return codes == sorted(codes)

    def subset(self, examples: Indices) -> Subset:
        return Subset(examples, self._inputs.take(examples), self._targets.take(examples))

    def subsets(self, examples: Indices) -> Iterator[Subset]:
        """The examples in parts no larger than a pool, the longest first."""
        examples = self.shortest_first(examples)[::-1]
        while len(examples):
            count = _pool_width(int(self.sizes[examples[0]]))
            yield self.subset(examples[:count])
            examples = examples[count:]

    @cached_property
    def held_out(self) -> list[Example]:
        """As many validation examples as a pool holds, spread evenly; the pool's own if there are none."""
        some = self.validation if len(self.validation) else self.pool.examples
        return [self.examples[index] for index in some[:: -(-len(some) // _pool_width(int(self.sizes[some].max())))]]

    def shortest_first(self, examples: Indices) -> Indices:
        return examples[np.argsort(self.sizes[examples], kind="stable")]

    def holding(self, examples: Indices, items: int) -> Indices:
        """The first of them, which have about so many items together."""
        return examples[: max(1, self.sizes[examples].cumsum().searchsorted(items))]

    @cached_property
    def has_arithmetic(self) -> bool:
        """Whether terms can compute with the tokens, on some examples at least."""
        is_integer = self.dataset.vocabulary is not None and all(type(value) is int for value in self.token_values)
        are_own_codes = all(self.codebook.token_code(value) == value for value in filter(is_small, self.token_values))
        return is_integer and are_own_codes and any(map(has_small_numbers, self.examples))

    @cached_property
    def separators(self) -> list[str]:
        """The tokens that may divide an input into fields: any that all have equally often, and then common signs."""
        inputs = [example.tokens for example in self.inspected]
        values = list(map(self.codebook.value, self.common_tokens[:64]))
        words = [value for value in values if isinstance(value, str)]
        fixed, signs = [], []
        for value in values:
            times = [tokens.count(str(value)) for tokens in inputs]
            is_sign = len(str(value)) == 1 and char_class(value) in ("space", "punctuation")
            if min(times) == max(times) and (is_sign or words == [value] or len(inputs) >= FEWEST_EXAMPLES):
                fixed.append(str(value))
            elif is_sign and 2 * times.count(0) < len(times):
                signs.append(str(value))
        return fixed + signs

    @cached_property
    def token_functions(self) -> dict[Operator, dict[int, int]]:
        """What each operator on characters gives for each code, unless it says nothing of these examples."""
        found, book = {}, self.codebook
        tokens = list(map(book.value, self.common_tokens))
        known = {*tokens, *self._label_values, p.BLANK, 0, 1}
        for op, formula in ((op, op.formula) for op in operators_in(characters) if op.formula):
            results = {value: evaluate(formula(p.Constant(value)), {}) for value in (*tokens, *book.symbols[:1000])}
            if len({results[each] for each in tokens}) > 1 and any(each != results[each] in known for each in tokens):
                found[op] = {book.token_code(value): book.code(result) for value, result in results.items()}
        return found

    @cached_property
    def halves_by_label(self) -> dict[int, tuple[int, int]]:
        """As codes. It is empty unless the labels are compound."""

        def code(text: str) -> int:
            return self.codebook.code(value_of(text))

        pairs = self.compound_labels.halves if self.compound_labels else {}
        return {code(label): (code(head), code(tail)) for label, (head, tail) in pairs.items()}

    @cached_property
    def _lowering(self) -> Lowering:
        times = max(-(-len(example.output) // len(example.tokens)) for example in self.examples)
        numbers = [abs(value) for value in self.token_values if isinstance(value, int)]
        largest = max([*numbers, *(len(example.output) for example in self.examples)])
        runs = (len(list(run)) for example in self.examples for _, run in groupby(example.output))
        most_times = max(10, 2 * times, min(max(runs, default=0), max(numbers, default=0), _MOST_TIMES))
        largest = min(MAX_SLOTS_ADDED // 2, max(100, 10 ** len(str(largest))))
        limits = Limits(most_times, largest, Room(self.layout.stretch, self.layout.extra))
        blank = Program((), p.TOKENS, self.dataset.vocabulary, None, self.layout, self.dataset.tokenizer)
        return Lowering(blank, limits, self.codebook.value)

    def program(self, term: Term) -> Program:
        """With a length limit if it needs one. Raises `TprogError` if the term makes no valid program."""
        program = self._lowering(term)
        has_table = any(part.table or part.template for part in parts(term))
        is_bound = (has_table and is_length_bound(program)) or spells_out_table(term)
        # Of a few examples nothing is claimed, and a guess at a longer input is worth more than a refusal.
        is_bound &= len(self.train) >= FEWEST_EXAMPLES
        if self.labelled and len(self.examples) > _MOST_WITHOUT_EMPTY:
            program = replace(program, layout=replace(program.layout, when_empty=()))
        return replace(program, max_length=self.dataset.max_length) if is_bound else program

    def _values(self, term: Term, inputs: Lists) -> Lists | None:
        """Any term's value, by the interpreter. None if it cannot be computed on these inputs."""
        layout = self.layout
        layout = layout if layout.generates else replace(layout, answer="last" if term.is_single else "each")
        lowering = replace(self._lowering, blank=replace(self._lowering.blank, vocabulary=None, layout=layout))
        with contextlib.suppress(TprogError):
            program = lowering(term if term.is_single else applied(SHOWN, term.type, term))
            book = self.codebook
            slots = interpreted(program, inputs, book, book.code if term.item_type else book.token_code)
            return slots.filtered(slots.items > BLANK if term.is_single else slots.items != BLANK)
        return None

    @cached_property
    def modulus(self) -> int | None:
        """m, if the labels are the integers from 0 to m - 1."""
        labels = self.pool.targets.items[self.pool.targets.items > BLANK]
        return int(labels.max()) + 1 if labels.size and is_number(labels).all() and labels.min() == 0 else None
