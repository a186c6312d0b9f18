"""A data set in codes, and the variables that every search starts from."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain, groupby

import numpy as np

from tprog import program as p
from tprog.data.encoding import EncodedExamples, encode_examples
from tprog.data.examples import Dataset, Example
from tprog.errors import TprogError
from tprog.program import Layout, Program
from tprog.program.expressions import evaluate
from tprog.program.interpreter import without_blanks
from tprog.program.kinds import can_order, kinds_of
from tprog.program.lengths import is_length_bound
from tprog.program.validation import MAX_SLOTS_ADDED
from tprog.program.values import Value, char_class, is_word, sort_key, value_of
from tprog.search.codes import BLANK, LARGEST_NUMBER, PAD, Codebook, Codes, Indices, commonest, is_number, is_small
from tprog.search.compression import FEWEST_EXAMPLES
from tprog.search.examples.compound_labels import find_compound_labels
from tprog.search.examples.grid import Grid
from tprog.search.examples.interpreting import column_on
from tprog.search.examples.lists import Items
from tprog.search.examples.prompts import PromptVariables
from tprog.search.kernels import columns as k
from tprog.search.language import characters, operators_in
from tprog.search.language.arithmetic import UNEQUAL
from tprog.search.language.columns import constant, is_compiled, lookup, make, needs_length_limit, total
from tprog.search.language.leaves import INPUT
from tprog.search.language.lowering import Lowering
from tprog.search.language.room import Limits, Room
from tprog.search.language.terms import Operator, Table, Term, build, parts
from tprog.search.term_types import COLUMN, INTEGER, ORDERED, TOKEN

_POOL_CELLS = 300_000  # to judge whole programs
_POOL_PAIRS = 20_000_000  # of query and key in the pool, since a head costs the square of the length
_MOST_WRONG_COPIES = 0.05
_CACHED_LISTS = 512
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


class Corpus:
    """`examples` holds the training and then the validation examples, without empty inputs, which teach nothing.

    The *pool* is the subset on which whole programs are judged.
    """

    def __init__(self, dataset: Dataset, random: np.random.Generator, *, end_marker: bool = False) -> None:
        self.dataset, self.lists_of = dataset, lru_cache(_CACHED_LISTS)(self._lists_of)
        self.labelled = dataset.layout.gives_label  # one label for each input
        train = [example for example in dataset.train if example.tokens]
        self.examples = train + [example for example in dataset.validation if example.tokens]
        self.inspected = self.examples[:_INSPECTED]  # those that show how the inputs divide
        layout = replace(dataset.layout, end_marker=end_marker, answer="last" if self.labelled else "each")
        self.layout = dataset.layout if dataset.layout.generates else _with_room(layout, self.examples)
        self.train = np.arange(len(train))
        self.validation = np.arange(len(train), len(self.examples))
        self.widest_scope = k.UP_TO if layout.causal else k.ALL
        self._encoded = self._encode()
        self.sizes = self._encoded.sizes
        self.pool = self.grid(self._affordable(random.permutation(self.train)))
        self.common_tokens = commonest(self.pool.tokens[self.pool.has_token], 256)
        self._define_variables()

    def _encode(self) -> EncodedExamples:
        tokens = set(chain.from_iterable(example.tokens_read(self.layout) for example in self.examples))
        outputs = dict.fromkeys(chain.from_iterable(example.output for example in self.examples))
        labels = [label for label in outputs if label is not None]
        self._label_values = set(map(value_of, labels))
        self.token_values = {*map(value_of, tokens), *(self.dataset.vocabulary or ())}
        self.compound_labels = find_compound_labels(labels, tokens)
        between = [self.compound_labels.between] if self.compound_labels else []
        self.codebook = book = self._codebook(list(map(value_of, labels)), between)
        return encode_examples(self.examples, self.layout, book.token_code, book.code, PAD, np.int16)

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

    def _define_variables(self) -> None:
        numbers = [value for value in self.token_values if isinstance(value, int)]
        ordered = self.dataset.vocabulary is not None and can_order(kinds_of(self.token_values))
        ordered = ordered and self._is_in_order(self.codebook)
        self.tokens = build(INPUT, COLUMN | TOKEN | ORDERED * ordered, 0)
        self.prompt = PromptVariables(self.tokens) if self.layout.generates else None
        has_blanks = self.layout.stretch > 1 or self.layout.extra > 0
        self.present = make(UNEQUAL, self.tokens, constant(BLANK)) if has_blanks else constant(1)
        self.length = total(self.present)
        self.from_end = total(self.present, k.ONWARD)
        self.numeric: Term | None = None  # the tokens as numbers, if they spell any
        small = sorted(number for number in numbers if abs(number) <= LARGEST_NUMBER)
        if ordered and len(small) == len(self.token_values):
            self.numeric = build(INPUT, COLUMN | INTEGER, 0)
        elif 1 < len(small) <= 100:
            rows = tuple(((self.codebook.token_code(number),), number) for number in small if number)
            self.numeric = lookup((self.tokens,), Table(rows, 0, 8.0))

    def _affordable(self, examples: Indices) -> Indices:
        """As many of the first examples as fit in a pool, without very long ones, which would take most of the time."""
        examples = examples[self.sizes[examples] <= max(66, np.quantile(self.sizes[examples], 0.5))]
        return examples[: _pool_width(int(self.sizes[examples].max()))]

    def grid(self, examples: Indices) -> Grid:
        tokens, target = self._encoded.padded(examples, PAD, PAD)
        return Grid(tokens.T.copy(), target.T.copy(), examples, self._interpreted)

    def validation_grid(self) -> Grid:
        """As many validation examples as a pool holds, spread evenly; the pool itself if there are none."""
        if not len(self.validation):
            return self.pool
        width = _pool_width(int(self.sizes[self.validation].max()))
        return self.grid(self.validation[:: -(-len(self.validation) // width)])

    def grids(self, examples: Indices) -> Iterator[Grid]:
        """The examples in grids no larger than a pool, the longest first."""
        examples = examples[np.argsort(-self.sizes[examples], kind="stable")]
        while len(examples):
            count = _pool_width(int(self.sizes[examples[0]]))
            yield self.grid(examples[:count])
            examples = examples[count:]

    @property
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
        return Lowering(blank, limits, self.codebook.value, self._has_marks)

    def program(self, term: Term) -> Program:
        """With a length limit if it needs one. Raises `TprogError` if the term makes no valid program."""
        program = self._lowering(term)
        if term.is_column:
            is_bound = needs_length_limit(term)
        else:  # of a few examples nothing is claimed, and a guess at a longer input is worth more than a refusal
            has_table = any(part.table or part.template for part in parts(term))
            is_bound = has_table and len(self.train) >= FEWEST_EXAMPLES and is_length_bound(program)
        if self.labelled and len(self.examples) > _MOST_WITHOUT_EMPTY:
            program = replace(program, layout=replace(program.layout, when_empty=()))
        return replace(program, max_length=self.dataset.max_length) if is_bound else program

    def _lists_of(self, term: Term, inputs: Sequence[Sequence[str]]) -> list[Items] | None:
        """Any list term's value, by the interpreter. None if it cannot be computed on these inputs."""
        blank = replace(self._lowering.blank, vocabulary=None, layout=replace(self.layout, answer="each"))
        code = self.codebook.code if term.item_type else self.codebook.token_code
        with contextlib.suppress(TprogError):
            outputs = replace(self._lowering, blank=blank)(term).output_slots(inputs)
            return [[code(value_of(token)) for token in without_blanks(slots)] for slots in outputs]
        return None

    def _interpreted(self, term: Term, grid: Grid) -> Codes:
        try:
            return column_on(self._lowering(term), grid, self.codebook)
        except TprogError:
            return np.full_like(grid.tokens, BLANK)

    def _has_marks(self, term: Term, first_position: int) -> bool:
        values = self.pool.values(term)[first_position:] if is_compiled(term) else None
        return values is None or bool(((values <= BLANK) & (values != PAD)).any())

    def shortest_first(self, examples: Indices) -> Indices:
        return examples[np.argsort(self.sizes[examples], kind="stable")]

    def modulus(self) -> int | None:
        """m, if the labels are the integers from 0 to m - 1."""
        labels = self.pool.target[self.pool.target > BLANK]
        if not labels.size or not is_number(labels).all() or labels.min() != 0:
            return None
        return int(labels.max()) + 1
