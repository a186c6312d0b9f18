"""`Example`, and the collections of examples that are passed down to the learners."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from random import Random
from typing import Any, Protocol

from tprog.errors import TprogError
from tprog.program import BLANK, InputFormat, Layout, OutputFormat, Value
from tprog.program.values import INTEGER_PATTERN, sort_key, value_of

MAX_LENGTH = 1_024  # tokens of symbols

_VALUE_TYPES = {
    "boolean": "(?i)true|false",
    "integer": INTEGER_PATTERN,
    "float": rf"({INTEGER_PATTERN}|-0)(\.\d+)?([eE][-+]?\d+)?",
}


@dataclass(frozen=True, slots=True)
class Example:
    """An input and its right output. None is an unscored position, and a single label is an output of length 1."""

    tokens: tuple[str, ...]
    output: tuple[str | None, ...]

    def tokens_read(self, layout: Layout) -> tuple[str, ...]:
        """Those that a program reads: for a generator, the completion as well."""
        return (*self.tokens, *map(str, self.output)) if layout.generates else self.tokens

    def slots(self, layout: Layout) -> int:
        """How many outputs a program gives for it, blanks and a generator's end mark included."""
        if layout.generates:
            return len(self.output) + 1
        return 1 if layout.gives_label else layout.slots(len(self.tokens))


Examples = tuple[Example, ...]


@dataclass(frozen=True, eq=False)
class Dataset:
    """All that a learner is shown."""

    train: Examples
    validation: Examples
    layout: Layout
    vocabulary: tuple[str | int, ...] | None  # None for natural language, where any word may come
    max_length: int  # the most tokens in an input, with a generator's completion
    tokenizer: str = "spaces"
    input_format: InputFormat = field(default_factory=InputFormat)
    output_format: OutputFormat = field(default_factory=OutputFormat)
    as_published: bool = False  # see published_terms.py

    @property
    def validates_on_training(self) -> bool:
        """Whether the examples were too few to hold any out for validation."""
        return self.validation is self.train

    @property
    def output_for_empty(self) -> tuple[str, ...] | None:
        """The commonest output of the examples with an empty input, if there are any."""
        outputs = Counter(example.output for example in (*self.train, *self.validation) if not example.tokens)
        return tuple(filter(None, outputs.most_common(1)[0][0])) if outputs else None

    def without_empty_inputs(self) -> "Dataset":
        if self.output_for_empty is None:
            return self
        train, validation = (tuple(e for e in part if e.tokens) for part in (self.train, self.validation))
        return replace(self, train=train, validation=train if self.validates_on_training else validation or train)

    @cached_property
    def classes(self) -> tuple[Value, ...]:
        """Every value that a training target takes, with `BLANK` if an output is shorter than its slots."""
        values = (BLANK if token is None else value_of(token) for token in self.output_counts)
        return tuple(sorted(values, key=sort_key))

    @cached_property
    def output_counts(self) -> Counter[str | None]:
        return count_outputs(self.train, self.layout)

    @cached_property
    def pair_counts(self) -> Counter[tuple[str, str | None]]:
        """How often each token had each output in training. Empty unless every token has an output of its own."""
        if self.layout.answer != "each" or any(len(example.output) != len(example.tokens) for example in self.train):
            return Counter()
        return Counter(chain.from_iterable(zip(example.tokens, example.output) for example in self.train))


class Oracle(Protocol):
    """A source that answers any input, as a task or a function does. Only the pipeline asks it, never a learner."""

    @property
    def longest(self) -> int: ...
    @property
    def symbols(self) -> tuple[str, ...]: ...
    def ask(self, inputs: Sequence[tuple[str, ...]]) -> Iterator[Example]: ...
    def draw(self, random: Random, length: int) -> tuple[str, ...]: ...
    def is_well_formed(self, tokens: Sequence[str]) -> bool: ...


@dataclass(frozen=True, eq=False)
class Splits:
    """All of a source's examples: a `Dataset` for the learner, and the test examples that it never sees.

    Where examples are too few to hold any out, `test` is the very tuple that is `train`.
    """

    dataset: Dataset
    test: Examples
    notes: tuple[str, ...] = ()  # what was read or drawn, and what was left out and why
    source: str = ""  # the task, function or file that they came from, as `metrics.json` names it
    drawn: int | None = None  # how many were drawn, if a time limit allowed fewer than were asked for
    oracle: Oracle | None = None
    has_stated_length: bool = False  # as a task or a function has, while data just happen to be so long
    published_epochs: int | None = None  # for `--recipe paper`, where the authors' script has a number of its own
    may_generate: bool = False  # nobody said whether outputs are completions
    other_reading: Callable[[], "Splits"] | None = None  # of the same text, as words or as characters

    @property
    def parts(self) -> tuple[Examples, ...]:
        return self.dataset.train, self.dataset.validation, self.test

    def with_parts(self, change: Callable[[Examples], Examples]) -> "Splits":
        """With each split changed. One that stands in for another still does."""
        changed = {id(part): change(part) for part in self.parts}
        train, validation, test = (changed[id(part)] for part in self.parts)
        return replace(self, dataset=replace(self.dataset, train=train, validation=validation), test=test)

    def noting(self, *notes: str) -> "Splits":
        return replace(self, notes=self.notes + notes)

    @property
    def longest_input(self) -> int:
        """The length up to which inputs were drawn or read."""
        if not self.dataset.layout.generates:
            return self.dataset.max_length
        return self.oracle.longest if self.oracle else max(len(example.tokens) for example in chain(*self.parts))


def target_slots(example: Example, layout: Layout) -> list[Value | None]:
    """The value wanted in each output slot, or the one label; None where nothing is scored."""
    wanted: list[Value | None] = [None if token is None else value_of(token) for token in example.output]
    return wanted if layout.gives_label else wanted + [BLANK] * (example.slots(layout) - len(wanted))


def count_outputs(examples: Sequence[Example], layout: Layout) -> Counter[str | None]:
    """How often each output token occurs, with None for the blanks after a short output."""
    counts = Counter(chain.from_iterable(example.output for example in examples))
    blanks = sum(max(0, example.slots(layout) - len(example.output)) for example in examples)
    counts[None] = 0 if layout.gives_label else blanks
    return +counts


def value_type_of(tokens: set[str]) -> Any:
    """What all of them spell, as `OutputFormat` names it."""
    return next((name for name, form in _VALUE_TYPES.items() if all(re.fullmatch(form, t) for t in tokens)), "text")


def joined_fields(fields: Sequence[Sequence[Any]], where: object) -> tuple[str, ...]:
    """The tokens of several arguments as one input, with `|` between them."""
    if any("|" in str(token) for token in chain(*fields)):
        raise TprogError(f"{where} has a | inside an argument, and | is what parts the arguments. Use another mark.")
    return tuple(chain(*(("|", *tokens) for tokens in fields)))[1:]


def vocabulary_of(tokens: Iterable[str]) -> tuple[str | int, ...]:
    return tuple(sorted(map(value_of, set(tokens)), key=sort_key))


def fit_layout(examples: Sequence[Example], *, labelled: bool, causal: bool, end_marker: bool) -> Layout:
    """The layout with the fewest slots, over the lengths seen, in which every output fits."""
    if labelled:
        return Layout("last", causal, end_marker)
    longest: dict[int, int] = {}
    for example in (example for example in examples if example.tokens):
        longest[len(example.tokens)] = max(len(example.output), longest.get(len(example.tokens), 0))
    steepest = max(math.ceil(output / length) for length, output in longest.items())
    options = [
        Layout("each", causal, end_marker, stretch, max(0, *(out - stretch * n for n, out in longest.items())))
        for stretch in range(max(1, steepest), 0, -1)
    ]
    return min(options, key=lambda layout: sum(layout.slots(length) for length in longest))
