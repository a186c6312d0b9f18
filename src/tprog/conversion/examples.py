"""The very examples and splits that a run of the authors' code had, drawn again from its seed.

Its checkpoint does not say what its classes stand for. They are the outputs in its training split, in order as text.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from numpy.random import RandomState

from tprog.conversion.checkpoint import Flags
from tprog.data import answers
from tprog.data.examples import Dataset, Example, Examples, Splits, vocabulary_of
from tprog.data.tasks import TASKS, letters, numerals
from tprog.program import Layout

# By their names. The last two are the Delft reproduction's.
THEIR_TASKS = {
    **{name.replace("-", "_"): TASKS[name] for name in ("reverse", "hist", "double-hist", "most-freq", "induction")},
    "sort": replace(TASKS["sort"], answer=sorted),  # as text, so 10 comes before 2
    "dyck1": TASKS["dyck1"],
    "dyck2": TASKS["dyck2"],
    "shift_chars": TASKS["shift"],
    "encoding": replace(TASKS["rle-runs"], answer=lambda tokens: answers.rle_runs(["<s>", *tokens])),
}
_DRAWS_FOR_AN_EXAMPLE = 5  # after which their code settles for fewer distinct inputs
_HELD_OUT = 0.1


def their_splits(flags: Flags) -> Splits:
    task, random = THEIR_TASKS[flags.dataset], RandomState(flags.seed)
    draw, found = _drawer(flags, random, task.end_marker), dict[object, Example]()
    is_unique = flags.unique or task.name == "induction"
    for number in range(flags.dataset_size * (_DRAWS_FOR_AN_EXAMPLE if is_unique else 1)):
        tokens = draw()
        key = "".join(tokens) if is_unique else number
        if key not in found and len(output := tuple(task.answer(tokens))) <= len(tokens):
            unscored = (None,) * (len(tokens) - len(output)) * (task.name == "rle-runs")
            found[key] = Example(tuple(tokens), output + unscored)
        if len(found) == flags.dataset_size:
            break
    test, rest = _split(tuple(found.values()), flags.seed)
    validation, train = _split(rest, flags.seed)
    vocabulary = vocabulary_of(token for example in train for token in example.tokens)
    layout = Layout("each", flags.autoregressive, task.end_marker)
    dataset = Dataset(train, validation, layout, vocabulary, max(len(example.tokens) for example in train))
    return Splits(dataset, test, source=task.name, has_stated_length=True)


def _split(examples: Examples, seed: int) -> tuple[Examples, Examples]:
    """A tenth and the rest, as scikit-learn's `train_test_split` takes them."""
    shuffled = tuple(examples[index] for index in RandomState(seed).permutation(len(examples)))
    count = math.ceil(_HELD_OUT * len(examples))
    return shuffled[:count], shuffled[count:]


def _drawer(flags: Flags, random: RandomState, end_marker: bool) -> Callable[[], list[str]]:
    """What draws one input. It takes NumPy's numbers in the order in which their code does."""
    below, shortest, longest = random.randint, flags.min_length, flags.max_length

    def some(symbols: list[str], count: int) -> list[str]:
        return [symbols[index] for index in below(len(symbols), size=count).tolist()]

    def brackets() -> list[str]:
        symbols, tokens = list("(){}"[: 2 * flags.vocab_size]), list[str]()
        for _ in range(below(shortest // 2, longest // 2 + 1) if below(2) else 0):
            opening = symbols[2 * below(flags.vocab_size)]
            closing = answers.BRACKETS[opening]
            tokens = [opening, *tokens, closing] if below(2) else [*tokens, opening, closing]
        return (tokens + some(symbols, max(0, longest - 1 - len(tokens))))[: longest - 1]

    def pairs() -> list[str]:
        count, keys = below(shortest // 2, longest // 2 + 1), letters(flags.vocab_size // 2 - 1)
        partners = dict(zip(keys, some(numbers := numerals(len(keys)), len(keys))))
        tokens = [token for key in some(keys, count) for token in (key, partners[key])]
        return some(numbers, 1) + tokens if below(2) else tokens + some(keys, 1)

    symbols = numerals(flags.vocab_size - 2 - end_marker)
    special = {"dyck1": brackets, "dyck2": brackets, "induction": pairs}
    return special.get(flags.dataset, lambda: some(symbols, below(shortest, longest - end_marker)))
