"""A data set in codes, and the variables that every search starts from."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tprog.data.examples import Dataset, Example
from tprog.program import Layout
from tprog.program.validation import MAX_SLOTS_ADDED
from tprog.program.values import value_of
from tprog.search.core import kernels as k
from tprog.search.core import nodes
from tprog.search.core.codes import BLANK, LARGEST_NUMBER, PAD, START, UNSCORED, Codebook, Indices, commonest, is_number
from tprog.search.core.compound_labels import find_gluing
from tprog.search.core.grid import Grid
from tprog.search.core.nodes import Node, Table, constant, lookup, make

_POOL_CELLS, _POOL_PAIRS = 300_000, 20_000_000


def _with_room(layout: Layout, examples: Sequence[Example]) -> Layout:
    """Extra slots that the shortest inputs never fill stand for growth with the length, and would run out."""
    shortest = min(len(example.tokens) for example in examples)
    needed = max(len(example.output) for example in examples if len(example.tokens) == shortest)
    if layout.answer != "each" or not layout.extra or needed >= layout.slots(shortest):
        return layout
    stretch = min(layout.stretch + 1, MAX_SLOTS_ADDED)
    extra = max(len(example.output) - stretch * len(example.tokens) for example in examples)
    return replace(layout, stretch=stretch, extra=max(0, extra))


class Corpus:
    """Training examples come first, then validation examples. Empty inputs teach nothing and are left out."""

    def __init__(self, dataset: Dataset, random: np.random.Generator) -> None:
        self.dataset = dataset
        self.labelled = dataset.layout.answer != "each"
        train = [example for example in dataset.train if example.tokens]
        self.examples = train + [example for example in dataset.validation if example.tokens]
        layout = replace(dataset.layout, end_marker=False, answer="last" if self.labelled else "each")
        self.layout = _with_room(layout, self.examples)
        self.train = np.arange(len(train))
        self.validation = np.arange(len(train), len(self.examples))
        self._encode()
        self.sizes = 1 + self.layout.stretch * self.lengths + self.layout.extra
        self.pool = self.grid(self._affordable(random.permutation(self.train)))
        self.common_tokens = commonest(self.pool.tokens[self.pool.has_token], 256)
        self._name_variables()

    def _encode(self) -> None:
        inputs = list(itertools.chain.from_iterable(example.tokens for example in self.examples))
        outputs = list(itertools.chain.from_iterable(example.output for example in self.examples))
        tokens = {text: value_of(text) for text in dict.fromkeys(inputs)}
        labels = {text: value_of(text) for text in dict.fromkeys(outputs) if text is not None}
        self.token_values = {*tokens.values(), *(self.dataset.vocabulary or ())}
        self.gluing = find_gluing(list(labels), tokens.keys())
        between = [self.gluing.between] if self.gluing else []
        self.codebook = Codebook([*self.token_values, *labels.values(), *between])
        code = {None: UNSCORED} | {text: self.codebook.code(value) for text, value in (tokens | labels).items()}
        self._inputs = np.fromiter(map(code.__getitem__, [*inputs, None]), dtype=np.int16)
        self._outputs = np.fromiter(map(code.__getitem__, [*outputs, None]), dtype=np.int16)
        self.lengths = np.array([len(example.tokens) for example in self.examples])
        self._output_lengths = np.array([len(example.output) for example in self.examples])
        self._input_starts = np.cumsum(self.lengths) - self.lengths
        self._output_starts = np.cumsum(self._output_lengths) - self._output_lengths

    def _name_variables(self) -> None:
        numbers = [value for value in self.token_values if isinstance(value, int)]
        ordered = not numbers or (len(numbers) == len(self.token_values) and min(numbers) >= -LARGEST_NUMBER)
        ordered &= self.dataset.vocabulary is not None
        self.tokens = Node(nodes.TOKENS, traits=nodes.ANY | nodes.TOKEN | nodes.ORDERED * ordered)
        has_blanks = self.layout.stretch > 1 or self.layout.extra > 0
        self.present = make(k.NE, self.tokens, constant(BLANK)) if has_blanks else constant(1)
        self.length = make(k.TOTAL, self.present, mode=k.ALL)
        self.from_end = make(k.TOTAL, self.present, mode=k.ONWARD)
        self.numeric: Node | None = None
        small = sorted(number for number in numbers if abs(number) <= LARGEST_NUMBER)
        if ordered and len(small) == len(self.token_values):
            self.numeric = Node(nodes.AS_NUMBER, (self.tokens,), traits=nodes.POSITION.traits & ~nodes.UNBOUNDED)
        elif 1 < len(small) <= 100:
            self.numeric = lookup((self.tokens,), Table(tuple(((n,), n) for n in small if n), 0, 8.0))

    def _affordable(self, examples: Indices) -> Indices:
        """A leading share that is quick to run on, without the very longest if they would make up most of the work."""
        examples = examples[self.sizes[examples] <= max(66, np.quantile(self.sizes[examples], 0.5))]
        return examples[: self._fitting(int(self.sizes[examples].max()))]

    @staticmethod
    def _fitting(size: int) -> int:
        return max(8, min(_POOL_CELLS // size, _POOL_PAIRS // size**2))

    def grid(self, examples: Indices) -> Grid:
        sizes = self.sizes[examples]
        slot = np.arange(-1, sizes.max() - 1)[:, None]
        tokens = self._inputs.take(self._input_starts[examples] + slot, mode="clip")
        tokens[slot >= self.lengths[examples]] = BLANK
        tokens[0] = START
        if self.labelled:
            target = np.where(slot == sizes - 2, self._outputs[self._output_starts[examples]], np.int16(PAD))
        else:
            target = self._outputs.take(self._output_starts[examples] + slot, mode="clip")
            target[slot >= self._output_lengths[examples]] = BLANK
            target[0] = PAD
        tokens[slot >= sizes - 1] = target[slot >= sizes - 1] = PAD
        return Grid(tokens, target, examples)

    def grids(self, examples: Indices) -> Iterator[Grid]:
        """The examples in pieces of bounded work."""
        examples = examples[np.argsort(-self.sizes[examples], kind="stable")]
        while len(examples):
            count = self._fitting(int(self.sizes[examples[0]]))
            yield self.grid(examples[:count])
            examples = examples[count:]

    def modulus(self) -> int | None:
        """m, if the labels are the integers from 0 to m - 1."""
        labels = self.pool.target[self.pool.target > BLANK]
        if not labels.size or not is_number(labels).all() or labels.min() != 0:
            return None
        return int(labels.max()) + 1
