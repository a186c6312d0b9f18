"""How predictions are scored against examples, in the same way for every learner and every form of a program."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any, Protocol

from tprog.data.entities import are_entity_tags, entity_scores
from tprog.data.examples import Example
from tprog.errors import TprogError
from tprog.program import END, Layout, Program, Value
from tprog.program.generation import Reader
from tprog.program.interpreter import Slots, without_blanks
from tprog.program.values import meaning_of, sort_key, value_of

MAX_CONFUSION_LABELS = 100


@dataclass(frozen=True)
class Score:
    """Counts of the examples and output slots that were scored, and of those that were right."""

    examples: int = 0
    examples_right: int = 0
    tokens: int = 0  # scored slots, with the blanks after a short output
    tokens_right: int = 0
    filled: int = 0  # scored slots, without those blanks
    filled_right: int = 0

    @property
    def token_accuracy(self) -> float:
        return self.tokens_right / self.tokens if self.tokens else 1.0

    @property
    def sequence_accuracy(self) -> float:
        return self.examples_right / self.examples if self.examples else 1.0

    @property
    def exact(self) -> bool:
        return self.examples_right == self.examples

    def summary(self) -> dict[str, Any]:
        summary = {
            "examples": self.examples,
            "token_accuracy": self.token_accuracy,
            "sequence_accuracy": self.sequence_accuracy,
        }
        if 0 < self.filled < self.tokens:
            summary["token_accuracy_without_blanks"] = self.filled_right / self.filled
        return summary


def is_right(slots: Slots, example: Example) -> bool:
    """Whether what `run` returns, with blanks dropped, is the example's output wherever that is scored."""
    output = tuple(token for token in slots if token is not None)
    return output == example.output or (
        len(output) == len(example.output) and _right_slots(output, example) == len(output) - example.output.count(None)
    )


def is_same_token(given: str | None, wanted: str | None, example: Example) -> bool:
    """A truth value or a number is right in any of its spellings, but a symbol copied from the input is text."""
    return given == wanted or (
        meaning_of(given) == meaning_of(wanted) and not (given in example.tokens and isinstance(value_of(given), str))
    )


def _right_slots(slots: Sequence[str | None], example: Example) -> int:
    pairs = zip(slots, example.output)
    return sum(is_same_token(given, wanted, example) for given, wanted in pairs if wanted is not None)


def score(predictions: Sequence[Slots], examples: Sequence[Example]) -> Score:
    """Tokens are compared slot by slot, except that all count as right when the whole output is."""
    examples_right = blanks = blanks_right = filled = filled_right = 0
    for slots, example in zip(predictions, examples, strict=True):
        scored = len(example.output) - example.output.count(None)
        after = slots[len(example.output) :]
        filled += scored
        blanks += len(after)
        if is_right(slots, example):
            examples_right += 1
            filled_right += scored
            blanks_right += len(after)
        else:
            if slots[:1] == [None] and len(written := without_blanks(slots)) == len(example.output):
                slots = [*written, *(after := [None] * len(after))]  # as where only some positions are answered
            filled_right += _right_slots(slots, example)
            blanks_right += after.count(None)
    return Score(len(examples), examples_right, filled + blanks, filled_right + blanks_right, filled, filled_right)


class Scored(Reader, Protocol):
    def slots(self, rows: Sequence[Sequence[Value]], /) -> list[Slots]: ...


def rows_of(reader: Reader, examples: Sequence[Example]) -> list[Sequence[Value]]:
    """The examples' inputs as values. A generator's go on with `END` and the completion."""
    if reader.layout.generates and any(None in example.output for example in examples):
        raise TprogError("An output has an unscored position, but a generator reads back every token. Fill it in.")
    rows: list[Sequence[Value]] = [reader.read(example.tokens_read(reader.layout)) for example in examples]
    if not reader.layout.generates:
        return rows
    return [[*row[: len(e.tokens)], END, *row[len(e.tokens) :]] for row, e in zip(rows, examples)]


def predict_examples(model: Scored, examples: Sequence[Example]) -> list[Slots]:
    """The slots to score. A generator is given each right token so far, so it is right just where it would be alone."""
    predictions = model.slots(rows_of(model, examples))
    if not model.layout.generates:
        return predictions
    return [
        with_early_ends(slots) if example.tokens else [*model.layout.when_empty, None]
        for slots, example in zip(predictions, examples)
    ]


def with_early_ends(slots: Slots) -> Slots:
    """A generator's slots, with a text that no token has for each mark before the last, which is no blank to drop."""
    return [*("" if token is None else token for token in slots[:-1]), *slots[-1:]]


def score_program(program: Program, examples: Sequence[Example]) -> Score:
    return score(predict_examples(program, examples), examples)


def percent(fraction: float) -> str:
    """Rounded down, so that only a perfect score reads 100%."""
    return "100%" if fraction == 1 else f"{math.floor(round(fraction * 10_000, 6)) / 100:.2f}%"


def split_metrics(predictions: Sequence[Slots], examples: Sequence[Example], layout: Layout) -> dict[str, Any]:
    """What `metrics.json` and `evaluate` give for one split: `overall_metrics`, and accuracy `by_length` of input."""
    groups: dict[int, list[tuple[Slots, Example]]] = defaultdict(list)
    for slots, example in zip(predictions, examples, strict=True):
        groups[len(example.tokens)].append((slots, example))
    scores = {str(length): score(*zip(*groups[length])) for length in sorted(groups)}
    total = Score(*map(sum, zip(*map(astuple, scores.values()))))
    by_length = {length: part.summary() for length, part in scores.items()}
    return total.summary() | _by_kind_of_answer(predictions, examples, layout) | {"by_length": by_length}


def overall_metrics(predictions: Sequence[Slots], examples: Sequence[Example], layout: Layout) -> dict[str, Any]:
    """Accuracy, with `entities` for entity tags and `confusion` for classes."""
    return score(predictions, examples).summary() | _by_kind_of_answer(predictions, examples, layout)


def _by_kind_of_answer(predictions: Sequence[Slots], examples: Sequence[Example], layout: Layout) -> dict[str, Any]:
    if layout.gives_label:
        return _confusion(predictions, examples)
    if layout.generates:
        return {}
    answers = [example.output for example in examples]
    return {"entities": entity_scores(predictions, answers)} if are_entity_tags(set().union(*answers)) else {}


def _confusion(predictions: Sequence[Slots], examples: Sequence[Example]) -> dict[str, Any]:
    """`counts[i][j]` examples have the label `labels[i]` and were given `labels[j]`. No answer is spelled ""."""
    answers = [
        (example.output[0], (slots[0] if slots else None) or "")
        for slots, example in zip(predictions, examples)
        if example.output and example.output[0] is not None
    ]
    true_labels = {wanted for wanted, _ in answers}
    spellings = {meaning_of(label): label for label in sorted(true_labels)}
    pairs = Counter(
        (wanted, got if got in true_labels else spellings.get(meaning_of(got), got)) for wanted, got in answers
    )
    labels = sorted({label for pair in pairs for label in pair}, key=lambda label: sort_key(value_of(label)))
    if len(labels) > MAX_CONFUSION_LABELS:
        return {}
    return {"confusion": {"labels": labels, "counts": [[pairs[wanted, got] for got in labels] for wanted in labels]}}
