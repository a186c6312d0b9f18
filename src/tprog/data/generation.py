"""Examples as prompts and completions, and when to read them so unasked."""

from collections import defaultdict
from dataclasses import replace
from itertools import chain

from tprog.data.examples import Dataset, Example, Splits, vocabulary_of
from tprog.errors import TprogError
from tprog.program.layout import GENERATING

_USUAL_STRETCH = 3


def for_generation(splits: Splits) -> Splits:
    """The splits for a generator, which reads the completions too."""
    return replace(splits, dataset=generating(splits.dataset, *splits.test))


def generating(dataset: Dataset, *others: Example) -> Dataset:
    """The data set for a generator, with the tokens and the room that these further examples need as well."""
    examples = (*dataset.train, *dataset.validation, *others)
    if unscored := next((example for example in examples if None in example.output), None):
        raise TprogError(
            f"The output for {' '.join(unscored.tokens)!r} has an unscored position, but a generator reads back "
            "every token. Fill it in, or leave out --generate."
        )
    rows = [example.tokens_read(GENERATING) for example in examples]
    vocabulary = vocabulary_of(chain(map(str, dataset.vocabulary or ()), *rows))
    return replace(dataset, layout=GENERATING, vocabulary=vocabulary, max_length=max(map(len, rows)))


def outgrows_inputs(dataset: Dataset) -> bool:
    """Whether the tokens themselves say how long an output is, so that no multiple of its input's length holds it."""
    lengths = defaultdict(set)
    for example in dataset.train:
        lengths[len(example.tokens)].add(len(example.output))
    is_scored = not any(None in example.output for example in dataset.train)
    return is_scored and any(len(seen) > 2 and max(seen) > _USUAL_STRETCH * n + 1 for n, seen in lengths.items() if n)
