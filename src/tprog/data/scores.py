"""Token and whole-sequence accuracy, the same for every learner and every form of a program."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tprog.data.examples import Example
from tprog.program import Program
from tprog.program.interpreter import Slots


@dataclass(frozen=True)
class Score:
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
        len(output) == len(example.output)
        and all(wanted in (None, token) for token, wanted in zip(output, example.output))
    )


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
            filled_right += sum(token == wanted for token, wanted in zip(slots, example.output) if wanted is not None)
            blanks_right += after.count(None)
    return Score(len(examples), examples_right, filled + blanks, filled_right + blanks_right, filled, filled_right)


def score_by_length(predictions: Sequence[Slots], examples: Sequence[Example]) -> dict[int, Score]:
    groups: dict[int, list[int]] = defaultdict(list)
    for index, example in enumerate(examples):
        groups[len(example.tokens)].append(index)
    return {
        length: score([predictions[index] for index in indices], [examples[index] for index in indices])
        for length, indices in sorted(groups.items())
    }


def score_program(program: Program, examples: Sequence[Example]) -> Score:
    return score(program.predict([example.tokens for example in examples]), examples)


def percent(fraction: float) -> str:
    """Rounded down, so that only a perfect score reads 100%."""
    return "100%" if fraction == 1 else f"{math.floor(round(fraction * 10_000, 6)) / 100:.2f}%"
