"""Entity tags: the spans that they mark, and precision, recall and F1 as conlleval counts them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

OUTSIDE = "O"

Tags = Sequence[str | None]
Span = tuple[str, int, int]
"""An entity's type, its first position and the position after its last."""

_TYPED = re.compile(r"[BIESLU]-.+")
_OPENING = "BSU"
_CLOSING = "ESLU"


def is_entity_tag(label: str) -> bool:
    return label == OUTSIDE or _TYPED.fullmatch(label) is not None


def are_entity_tags(labels: Iterable[str | None]) -> bool:
    distinct = {label for label in set(labels) if label is not None}
    return bool(distinct - {OUTSIDE}) and all(map(is_entity_tag, distinct))


def spans(tags: Tags) -> list[Span]:
    """The entities in IOB1, IOB2, BIOES or BILOU tags. As in conlleval, a stray `I-` opens one."""
    found: list[Span] = []
    open_type = None
    for position, tag in enumerate(tags):
        if tag is None or tag[1:2] != "-":
            open_type = None
            continue
        if tag[0] in _OPENING or tag[2:] != open_type:
            found.append((tag[2:], position, position + 1))
        else:
            found[-1] = (tag[2:], found[-1][1], position + 1)
        open_type = None if tag[0] in _CLOSING else tag[2:]
    return found


def to_iob2(tags: Tags) -> tuple[str | None, ...]:
    """The same entities, each starting with `B-`. An `I-` after an unscored position may continue one, and stays."""
    rewritten = list(tags)
    for kind, start, end in spans(tags):
        after_unscored = start > 0 and tags[start - 1] is None and tags[start] == f"I-{kind}"
        rewritten[start:end] = [f"{'I' if after_unscored else 'B'}-{kind}"] + [f"I-{kind}"] * (end - start - 1)
    return tuple(rewritten)


def entity_scores(predictions: Iterable[Tags], answers: Iterable[Tags]) -> dict[str, Any]:
    """An entity is right when its type and both of its ends are. Unscored positions are outside any entity."""
    right: Counter[str] = Counter()
    found: Counter[str] = Counter()
    wanted: Counter[str] = Counter()
    for predicted, answer in zip(predictions, answers, strict=True):
        guesses = spans([None if tag is None else guess for guess, tag in zip(predicted, answer)])
        entities = spans(answer)
        found.update(span[0] for span in guesses)
        wanted.update(span[0] for span in entities)
        right.update(span[0] for span in set(guesses).intersection(entities))
    by_type = {kind: _summary(right[kind], found[kind], wanted[kind]) for kind in sorted(found | wanted)}
    return _summary(right.total(), found.total(), wanted.total()) | {"by_type": by_type}


def _summary(right: int, found: int, wanted: int) -> dict[str, Any]:
    return {
        "precision": right / found if found else 0.0,
        "recall": right / wanted if wanted else 0.0,
        "f1": 2 * right / (found + wanted) if right else 0.0,
        "support": wanted,
    }
