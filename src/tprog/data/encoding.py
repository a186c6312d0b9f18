"""Examples as arrays of integer codes. Every learner starts from this one encoding, with codes of its own choice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tprog.data.examples import Example
from tprog.program import BLANK, END, START, Layout, Value
from tprog.program.values import value_of

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class EncodedExamples:
    """Examples laid end to end, with one *cell* for each position of each, marks included."""

    bounds: Array  # [examples + 1]: example e has the cells from bounds[e] up to bounds[e + 1]
    tokens: Array  # [cells]
    targets: Array  # [cells]: an example with one label has it at its last output slot

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def sizes(self) -> Array:
        """[examples]: the number of positions in each."""
        return np.diff(self.bounds)

    @cached_property
    def example_of(self) -> Array:
        """[cells]: the example that each belongs to."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def positions(self) -> Array:
        """[cells]: the position of each in its example."""
        return np.arange(len(self.tokens)) - self.bounds[self.example_of]

    def cells_of(self, examples: Array) -> Array:
        """The cells of these examples, end to end."""
        return _ranges(self.bounds[examples], self.sizes[examples])

    def padded(self, examples: Array, token: int, target: int) -> tuple[Array, Array]:
        """The tokens and targets of these examples as [example, position], with the given codes past their ends."""
        positions = np.arange(self.sizes[examples].max())
        cells, past_end = self.bounds[examples, None] + positions, positions >= self.sizes[examples, None]
        tokens, targets = self.tokens.take(cells, mode="clip"), self.targets.take(cells, mode="clip")
        tokens[past_end], targets[past_end] = token, target
        return tokens, targets


def encode_examples(
    examples: Sequence[Example],
    layout: Layout,
    token_code: Callable[[Value], int],
    target_code: Callable[[Value | None], int],
    no_target: int,
    dtype: type = np.int32,
) -> EncodedExamples:
    """Lays the examples out as `Layout.arrange` does. A generator is given its completion.

    `token_code` and `target_code` are called once for each distinct value, and `target_code` gets None for an unscored
    slot. Positions that are not read as output get `no_target`.
    """
    lengths = np.array([len(example.tokens) for example in examples], dtype=np.int64)
    slots = layout.stretch * lengths + layout.extra
    sizes = 1 + np.maximum(lengths + layout.end_marker, slots)
    if layout.generates:
        slots = np.array([example.slots(layout) for example in examples], dtype=np.int64)
        sizes = 1 + lengths + slots
    bounds = np.concatenate([[0], np.cumsum(sizes)])
    starts = bounds[:-1]

    tokens = np.full(bounds[-1], token_code(BLANK) if BLANK in layout.marks else 0, dtype)
    tokens[starts] = token_code(START)
    tokens[_ranges(starts + 1, lengths)] = _codes([example.tokens for example in examples], token_code, dtype)
    if layout.end_marker:
        tokens[starts + 1 + lengths] = token_code(END)

    targets = np.full(bounds[-1], no_target, dtype)
    outputs = [example.output[:room] for example, room in zip(examples, slots.tolist())]
    written = np.array(list(map(len, outputs)), dtype=np.int64)
    first = starts + (slots if layout.gives_label else 1)
    if layout.generates:
        first += lengths
        tokens[_ranges(first + 1, written)] = _codes(outputs, token_code, dtype)
    targets[_ranges(first, written)] = _codes(outputs, target_code, dtype)
    if not layout.gives_label and (written < slots).any():
        targets[_ranges(first + written, slots - written)] = target_code(BLANK)
    return EncodedExamples(bounds, tokens, targets)


def _codes(rows: Sequence[Sequence[str | None]], code: Callable[[Any], int], dtype: type) -> Array:
    texts = list(chain.from_iterable(rows))
    codes = {text: code(None if text is None else value_of(text)) for text in dict.fromkeys(texts)}
    return np.fromiter(map(codes.__getitem__, texts), dtype, len(texts))


def _ranges(starts: Array, counts: Array) -> Array:
    """`range(start, start + count)` for each pair, end to end."""
    return np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)
