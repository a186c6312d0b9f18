"""Labels that are two values written together, such as `a3` or `a:3`."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from tprog.program.values import value_of

_MOST_COMPOUND_LABELS = 5000  # more distinct labels,
_LONGEST_COMPOUND_LABEL = 40  # or longer ones, are too slow to try splitting in two
_SMALL_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,3}")


@dataclass(frozen=True)
class CompoundLabels:
    between: str  # the separator, often empty
    halves: dict[str, tuple[str, str]]  # for each label that splits


def find_compound_labels(labels: Sequence[str], tokens: Collection[str]) -> CompoundLabels | None:
    """How nearly all labels split into tokens and numbers, if they do."""
    if not 4 <= len(labels) <= _MOST_COMPOUND_LABELS:
        return None
    splits = {label: dict(_splits(label, tokens)) for label in labels}
    for between, count in Counter(between for found in splits.values() for between in found).most_common(1):
        if count >= 0.9 * len(labels):
            halves = {label: found[between] for label, found in splits.items() if between in found}
            return CompoundLabels(between, halves)
    return None


def _splits(label: str, tokens: Collection[str]) -> Iterator[tuple[str, tuple[str, str]]]:
    def is_value(text: str) -> bool:
        return text in tokens or bool(_SMALL_NUMBER.fullmatch(text))

    if label in tokens or len(label) > _LONGEST_COMPOUND_LABEL:
        return
    for cut in range(len(label) - 1, 0, -1):
        for gap in (0, 1, 2):
            head, between, tail = label[:cut], label[cut : cut + gap], label[cut + gap :]
            if is_value(head) and is_value(tail) and isinstance(value_of(between), str):
                yield between, (head, tail)
