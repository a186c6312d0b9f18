"""Labels that are not what they seem: marks for no label, and other spellings of the training data's own."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from tprog.data.entities import OUTSIDE, are_entity_tags, beyond_iob, is_entity_tag, to_iob2, typed_spelling_of
from tprog.data.examples import Example
from tprog.data.readers.checks import Located, labels_of
from tprog.data.readers.interpretation import Interpretation
from tprog.data.readers.records import RUN_INSTEAD, left_out, listing
from tprog.errors import TprogError, counted

_IGNORED = {"-100", "-100.0"}  # PyTorch's `ignore_index`
_PLACEHOLDERS = {"-1", "-100", "?", "_", "-", "none", "null", "nan", "n/a", "unk", "unknown", "unlabeled"}
_KEEP = " --keep-labels makes it a label."


class Unlabelled(TprogError):
    """The examples have inputs only, or a mark for no label as each output."""


def settle_labels(examples: Located, meaning: Interpretation, known: Collection[str], notes: list[str]) -> Located:
    """The examples, with the labels that they mean. `known` are the training data's, if these are other data."""
    origin, labels = examples[0][0].origin, labels_of(examples)
    only = min(labels) if len(labels) == 1 else ""
    if known and _plain(only) in _PLACEHOLDERS.difference(map(_plain, known)):
        raise Unlabelled(
            f"Every label in {origin} is {only}, which the training data never have, so it has no labels to score "
            f"against. {RUN_INSTEAD}"
        )
    if not known and meaning.aligned and only in ("_", "-", "*"):
        raise Unlabelled(
            f"Every tag in {origin} is {only}, which marks an empty column. Name the column of tags with "
            "--output-column."
        )
    if labels & _IGNORED and _IGNORED.isdisjoint(known) and _is_unscored(examples, labels.union(known), meaning):
        places = [place for place, example in examples for label in example.output if label in _IGNORED]
        if meaning.labelled:
            notes += left_out(places, "example", "labelled -100", _KEEP)
            examples = [(place, example) for place, example in examples if example.output[0] not in _IGNORED]
        else:
            notes += [
                f"Took -100 as unscored, as PyTorch does, at {counted(len(places), 'position')} of {origin}.{_KEEP}"
            ]
            examples = _replaced(examples, dict.fromkeys(_IGNORED))
    counts = Counter(map(_plain, known))
    spellings = {_plain(label): label for label in known if counts[_plain(label)] == 1}
    new = {label: spellings[_plain(label)] for label in sorted(labels.difference(known)) if _plain(label) in spellings}
    if new and meaning.has_labels:
        matches = listing(f"{old} is {label}" for old, label in new.items())
        notes += [f"Matched the labels of {origin} to the training data's: {matches}. --keep-labels keeps them apart."]
        examples = _replaced(examples, new)
    if meaning.language and meaning.aligned:
        examples = _in_iob2(examples, known, notes)
    if known and meaning.language and len(labels := labels_of(examples)) > 1 and labels.isdisjoint(known):
        raise TprogError(
            f"{origin} has the labels {listing(sorted(labels))}, and the training data have {listing(sorted(known))}. "
            "Spell them alike, or check --output-column."
        )
    return examples


def _replaced(examples: Located, new: Mapping[Any, str | None]) -> Located:
    return [(place, Example(e.tokens, tuple(map(new.get, e.output, e.output)))) for place, e in examples]


def _is_unscored(examples: Located, labels: set[str], meaning: Interpretation) -> bool:
    """-100 is, among class numbers, token numbers and entity tags. Among other numbers it is one of them."""
    others, tokens = set(map(_plain, labels - _IGNORED)), {token for _, e in examples for token in e.tokens}
    if not others or (tokens & _IGNORED and not meaning.language):
        return False
    if not all(re.fullmatch(r"\d{1,18}", label) for label in others):
        return are_entity_tags(labels - _IGNORED)
    are_classes = max(map(int, others)) < max(100, 2 * len(others))
    return are_classes or (not meaning.labelled and len(others & tokens) > len(others) / 2)


def _plain(label: str) -> str:
    """`1` for `1.0`, and `true` for `TRUE`. `007`, `1.10` and single letters stay as they are."""
    if whole := re.fullmatch(r"\+?(0|-?[1-9]\d*)(?:[.,]0|\.00+)?", label):
        return whole[1]
    return label.casefold() if len(label) > 1 else label


def _in_iob2(examples: Located, known: Collection[str], notes: list[str]) -> Located:
    """Tags stay as they are for a program that was trained in their scheme.

    A few odd tags among entity tags are refused, since one typing error would silently turn entity scoring off.
    """
    counts = Counter(tag for _, example in examples for tag in example.output if tag)
    odd = Counter({tag: count for tag, count in counts.items() if not is_entity_tag(tag)})
    typed = counts.total() - odd.total() - counts[OUTSIDE]
    if 0 < odd.total() < max(typed / 10, 2 * (typed > 4)) and not are_entity_tags(counts):
        place, tag = next((place, tag) for place, example in examples for tag in example.output if tag in odd)
        raise TprogError(
            f"The sentence at {place} has the tag {tag!r} among entity tags. "
            "Write it as O, B-TYPE or I-TYPE, or keep it with --keep-labels."
        )
    if (spelling := typed_spelling_of(counts)) is None or beyond_iob(known, spelling):
        return examples
    rewritten = [(place, Example(example.tokens, to_iob2(example.output, spelling))) for place, example in examples]
    if rewritten != examples:
        scheme = "BIOES" if beyond_iob(counts, spelling) else "IOB1"
        notes.append(f"Rewrote {scheme} tags as IOB2, which marks the same entities; --keep-labels keeps them.")
    return rewritten
