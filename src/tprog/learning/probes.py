"""Inputs on which to compare programs that fit the same examples. They look like the examples, and none is one."""

from collections import defaultdict
from itertools import pairwise
from random import Random

from tprog.data.examples import Dataset, Example
from tprog.program.values import char_class
from tprog.sampling import draw_inputs, edited, spread_over
from tprog.verification.inputs import Input

_PROBES, _LONGEST_PROBE, _MOST_MODELS = 240, 40, 300
_MOST_LABELS, _TOKENS_OF_NEAR_MISSES = 4, 150_000


def probe_inputs(dataset: Dataset, seed: int, *, new_numbers: bool) -> list[Input]:
    """The plainest first. For lists they are of all short lengths: pieces of examples, and random tokens."""
    random, tokens = Random(f"probes {seed}"), list(map(str, dataset.vocabulary or ()))
    numbers = [token for token in dataset.vocabulary or () if isinstance(token, int)]
    if new_numbers and len(numbers) == len(tokens) > 2:
        tokens += [str(random.randint(min(numbers), max(numbers))) for _ in range(100)]
    lengths, probes = range(1, min(dataset.max_length + 2, _LONGEST_PROBE) + 1), []
    if dataset.layout.generates:  # its completions may grow where its prompts do not
        seen = [len(example.tokens) for example in dataset.train]
        lengths = range(min(*seen, _LONGEST_PROBE), min(max(seen), _LONGEST_PROBE) + 1)
    for length in spread_over(lengths, _PROBES // 3):
        source = random.choice(dataset.train).tokens
        start = random.randint(0, max(0, len(source) - length))
        probes += [source[start : start + length], *draw_inputs(tokens, [length] * 2, random)]
    probes = _spliced(dataset, random) if has_parts(dataset) else sorted(probes, key=len)
    known = {example.tokens for example in dataset.train + dataset.validation}
    return [probe for probe in dict.fromkeys(probes) if probe and probe not in known][:_PROBES]


def has_parts(dataset: Dataset) -> bool:
    """Whether inputs are text or arguments, in which not just any token can stand anywhere."""
    has_words = any(str(token).isalpha() and len(str(token)) > 2 for token in dataset.vocabulary or ())
    return has_words or dataset.tokenizer == "characters" or bool(_separators(dataset))


def _separators(dataset: Dataset) -> list[str]:
    """The marks that stand between arguments: a bar that every input has, and any other that all have equally often."""
    counts = {
        mark: {example.tokens.count(mark) for example in dataset.train}
        for mark in dict.fromkeys(dataset.train[0].tokens)
        if not _is_item(mark)
    }
    return [mark for mark, seen in counts.items() if len(seen) == 1 or (mark == "|" and 0 not in seen)]


def _spliced(dataset: Dataset, random: Random) -> list[Input]:
    """The start of one input with the end of another, if that is like them all. Those that break no word come first."""
    models = [example.tokens for example in dataset.train[:_MOST_MODELS]]
    fixed = set.intersection(*map(_traits, models))
    neighbours, shortest, breaks_a_word = set().union(*map(_neighbours, models)), min(map(len, models)), {}
    for _ in range(4 * _PROBES):
        first, second = random.sample(models * (1 + (len(models) < 2)), 2)
        end, start = random.randint(0, len(first)), random.randint(0, len(second))
        if len(probe := first[:end] + second[start:]) >= shortest and _neighbours(probe) <= neighbours:
            joints = (tokens[at - 1 : at + 1] for tokens, at in ((first, end), (second, start), (probe, end)))
            breaks_a_word[probe] = any(len(joint) == 2 and "".join(joint).isalnum() for joint in joints)
    return sorted(
        (probe for probe in breaks_a_word if fixed <= _traits(probe)), key=lambda p: (breaks_a_word[p], len(p))
    )


def _neighbours(tokens: Input) -> set[tuple[object, object]]:
    """Which kinds of token follow which. Each mark is a kind of its own."""
    return set(
        pairwise(
            [None, *(char_class(token.lstrip("-") or token) if _is_item(token) else token for token in tokens), None]
        )
    )


def _is_item(token: str) -> bool:
    return len(token) > 1 or token.isalnum()


def _traits(tokens: Input) -> set[tuple[object, int]]:
    """How often each mark occurs, and how long each field is if there are several."""
    bars = [-1, *(index for index, token in enumerate(tokens) if token == "|"), len(tokens)]
    lengths = [end - start for start, end in pairwise(bars) if len(bars) > 2]
    return {
        *enumerate(lengths),
        *((token, tokens.count(token)) for token in tokens if token != " " and not _is_item(token)),
    }


def near_misses(dataset: Dataset, seed: int) -> list[Example]:
    """For a few labels: examples of each, with one symbol put in, taken out or replaced, under that label."""
    by_label, random, symbols = defaultdict(list), Random(f"edits {seed}"), list(map(str, dataset.vocabulary or ()))
    for example in dataset.train:
        by_label[example.output].append(example.tokens)
    if not dataset.layout.gives_label or len(by_label) > _MOST_LABELS:
        return []
    labels = random.choices([*by_label], k=_TOKENS_OF_NEAR_MISSES // max(25, dataset.max_length))
    edits = (Example(edited(random.choice(by_label[label]), symbols, random), label) for label in labels)
    marks = ["|", *_separators(dataset)]

    def shape(example: Example) -> tuple[int, ...]:
        return len(example.tokens), *map(example.tokens.count, marks)

    shapes = set(map(shape, dataset.train))
    return [edit for edit in dict.fromkeys(edits) if shape(edit) in shapes]
