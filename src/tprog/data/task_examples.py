"""A task at a chosen size, and the random examples that are drawn from it."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from tprog.budget import Stopwatch, spend
from tprog.data.examples import MAX_LENGTH, Dataset, Example, Examples, Splits, fit_layout, value_type_of, vocabulary_of
from tprog.data.generation import for_generation
from tprog.data.tasks import Task
from tprog.data.user_function import UserFunction, WithOwnInputs
from tprog.errors import TprogError
from tprog.program import InputFormat
from tprog.program.checked import Checked
from tprog.sampling import spread_over

DEFAULT_EXAMPLES = 20_000
MIN_EXAMPLES = 3
MAX_EXAMPLES = 2_000_000
MAX_VOCAB_SIZE = 100_000

_REPEATS_BEFORE_LISTING = 200
_MOST_DRAWS, _MOST_LONGER_DRAWS = 1000, 10
_MAX_LISTED = 5_000_000
_TRIAL_EXAMPLES, _TRIAL_SECONDS = 2_000, 0.2
_SECONDS_A_TOKEN = 1e-6
_PREPARATION_FACTOR = 5  # hashing, counting and encoding an example take about four times as long as drawing it


@dataclass(frozen=True)
class SizedTask:
    """A task with its symbols and its `longest` input: the published sizes, less padding and the marks."""

    task: Task
    symbols: tuple[str, ...]
    longest: int
    shortest: int | None = None  # if one was asked for

    @property
    def lengths(self) -> range:
        """Those of the examples that are learned from."""
        return range(self.shortest or (self.longest if self.task.full_length else 1), self.longest + 1)

    def examples(self, inputs: Sequence[tuple[str, ...]]) -> Examples:
        """Raises if a user's function has no answer for one."""
        answer = self.task.answer
        answers = answer.answers(inputs) if isinstance(answer, UserFunction) else map(answer, inputs)
        return tuple(map(_example, answers, inputs))

    def ask(self, inputs: Sequence[tuple[str, ...]]) -> Iterator[Example]:
        """The examples of those inputs that have an answer."""
        answer, inputs = self.task.answer, list(filter(self.task.well_formed, inputs))
        answers = answer.answers_or_none(inputs) if isinstance(answer, UserFunction) else map(answer, inputs)
        return (_example(found, tokens) for found, tokens in zip(answers, inputs) if found is not None)

    def draw(self, random: Random, length: int) -> tuple[str, ...]:
        """A user's own inputs cannot be given a length. They are only among the `lengths` or not, as it is."""
        is_usual = length in self.lengths
        for _ in range(_MOST_DRAWS if is_usual else _MOST_LONGER_DRAWS):
            tokens = tuple(self.task.draw(random, self.symbols, length))
            if not isinstance(self.task.answer, WithOwnInputs) or (len(tokens) in self.lengths) == is_usual:
                return tokens
        if is_usual:
            raise TprogError(
                f"inputs(rng) draws no input of {self.lengths[0]} to {self.longest} tokens. Change --max-length."
            )
        return tokens

    def is_well_formed(self, tokens: Sequence[str]) -> bool:
        return self.task.well_formed(tokens)

    def every_input(self, shortest: int = 1) -> Iterator[tuple[str, ...]]:
        for length in range(shortest, self.longest + 1):
            yield from filter(self.task.well_formed, itertools.product(self.symbols, repeat=length))

    def fresh_examples(self, count: int, seed: int) -> Examples:
        """Examples spread evenly over all lengths. Short ones repeat, and may have been trained on."""
        random = Random(f"fresh {seed}")
        lengths = spread_over(range(self.shortest or 1, self.longest + 1), count)
        return self.examples([self.draw(random, length) for length in lengths])


def _example(answer: Sequence[str | None], tokens: tuple[str, ...]) -> Example:
    spend(_SECONDS_A_TOKEN * len(tokens))
    return Example(tokens, (answer,) if isinstance(answer, str) else tuple(answer))


def size_task(
    task: Task, vocab_size: int | None = None, max_length: int | None = None, shortest: int | None = None
) -> SizedTask:
    vocab_size = task.vocab_size if vocab_size is None else vocab_size
    max_length = task.max_length if max_length is None else max_length
    marks = 1 + task.end_marker
    if vocab_size > MAX_VOCAB_SIZE or max_length > MAX_LENGTH:
        raise TprogError(f"The limits are --vocab-size {MAX_VOCAB_SIZE} and --max-length {MAX_LENGTH}. Ask for less.")
    symbols = task.symbols(max(0, vocab_size - marks - 1))
    if not symbols:
        least = next(size for size in itertools.count(1) if task.symbols(size)) + marks + 1
        raise TprogError(
            f"--vocab-size {vocab_size} leaves {task.name} no symbols, because it also counts {marks + 1} "
            f"special tokens. Use at least {least}."
        )
    if max_length <= marks:
        raise TprogError(
            f"--max-length {max_length} leaves {task.name} no room for a token, because it also counts the "
            f"special tokens. Use at least {marks + 1}."
        )
    if shortest and shortest > max_length - marks:
        raise TprogError(
            f"--min-length is {shortest}, but at --max-length {max_length} an input of {task.name} has at most "
            f"{max_length - marks} tokens. Lower the first, or raise the second."
        )
    return SizedTask(task, tuple(symbols), max_length - marks, shortest)


def check_example_count(count: int) -> None:
    if not MIN_EXAMPLES <= count <= MAX_EXAMPLES:
        raise TprogError(f"--examples is {count}. Use {MIN_EXAMPLES} to {MAX_EXAMPLES:,}.")


def affordable_count(sized: SizedTask, count: int, seconds: float) -> int:
    """`count`, or a round number of examples that can be drawn and prepared in this time, as a trial suggests."""
    random, trial, tried = Random("trial"), Stopwatch(), 0
    while tried < min(count, _TRIAL_EXAMPLES) and trial.seconds < _TRIAL_SECONDS:
        tried += len(sized.examples([sized.draw(random, n) for n in random.choices(sized.lengths, k=tried + 1)]))
    affordable = int(seconds * tried / max(trial.seconds * _PREPARATION_FACTOR, 1e-9))
    return count if affordable >= count else max(MIN_EXAMPLES, int(float(f"{affordable:.1g}")))


def draw_splits(sized: SizedTask, count: int = DEFAULT_EXAMPLES, seed: int = 0) -> Splits:
    """Examples with `count` distinct inputs, or all that exist, split 8:1:1 for training, validation and test."""
    task, random = sized.task, Random(seed)
    inputs, complete = _distinct_inputs(sized, count, random)
    if len(inputs) < MIN_EXAMPLES:
        raise TprogError(f"{task.name} has only {len(inputs)} inputs at this size. Raise --vocab-size or --max-length.")
    examples = sized.examples(inputs)
    shuffled, tenth = tuple(random.sample(examples, len(examples))), max(1, len(examples) // 10)
    validation, test, train = shuffled[:tenth], shuffled[tenth : 2 * tenth], shuffled[2 * tenth :]
    if all(token is None for example in train for token in example.output):
        raise TprogError(f"Every output of {task.name} is empty or unscored, so there is nothing to learn. Check it.")
    labelled = isinstance(task.answer(inputs[0]), str)
    layout = fit_layout(examples, labelled=labelled, causal=task.causal, end_marker=task.end_marker)
    lengths = Checked(min(map(len, inputs)), max(map(len, inputs))).lengths
    notes = [f"Drew {len(inputs):,} distinct inputs of {lengths} over {len(sized.symbols):,} symbols."]
    if len(inputs) < count:
        notes.append(f"Asked for {count:,} examples, but no more {'exist' if complete else 'could be found'}.")
    vocabulary = vocabulary_of(itertools.chain(sized.symbols, *inputs))
    dataset = Dataset(train, validation, layout, vocabulary, max(sized.longest, *map(len, inputs)))
    dataset = _as_written(dataset, task.answer) if isinstance(task.answer, UserFunction) else dataset
    splits = Splits(dataset, test, tuple(notes), oracle=sized, has_stated_length=True)
    return for_generation(splits) if task.generates else splits


def _as_written(dataset: Dataset, function: UserFunction) -> Dataset:
    """With the function's fields and the type of its outputs, and an end mark as data have."""
    value_type = None if function.gives_strings else value_type_of(set(filter(None, dataset.output_counts)))
    fields = max(1, len(function.annotations))
    numeric = tuple(number for number, annotation in enumerate(function.annotations, 1) if annotation == "int")
    return replace(
        dataset,
        layout=replace(dataset.layout, end_marker=not dataset.layout.causal),
        tokenizer=function.input_splitter.tokenizer,
        input_format=InputFormat(fields, function.input_splitter.ending, numeric if fields > 1 else ()),
        output_format=replace(function.output_format, value_type=value_type),
    )


def _distinct_inputs(sized: SizedTask, count: int, random: Random) -> tuple[list[tuple[str, ...]], bool]:
    """The inputs, drawn until repeats prevail and then taken from a list of all; and whether that list was used."""
    shortest = sized.lengths.start
    possible: float = sum(len(sized.symbols) ** length for length in range(shortest, sized.longest + 1))
    possible = possible if sized.task.is_listed else math.inf
    found: dict[tuple[str, ...], None] = {}
    repeats = 0
    while len(found) < count < possible and repeats < _REPEATS_BEFORE_LISTING:
        spend()
        tokens = sized.draw(random, random.randint(shortest, sized.longest))
        repeats = repeats + 1 if tokens in found else 0
        found[tokens] = None
    if len(found) == count or possible > _MAX_LISTED:
        return list(found), False
    rest = [tokens for tokens in sized.every_input(shortest) if tokens not in found]
    return [*found, *random.sample(rest, min(len(rest), count - len(found)))], True
