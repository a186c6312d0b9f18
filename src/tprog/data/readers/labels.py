"""Labels that are not what they seem: marks for no label, and other spellings of the training data's own."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from tprog.data.entities import are_entity_tags, beyond_iob, to_iob2, typed_spelling_of
from tprog.data.readers.checks import Located, check_tags
from tprog.data.readers.interpretation import Interpretation
from tprog.data.readers.records import RUN_INSTEAD, left_out, listing
from tprog.errors import TprogError, counted

_IGNORED = ("-100", "-100.0")  # PyTorch's `ignore_index`
_PLACEHOLDERS = {"-1", "-100", "?", "_", "-", "none", "null", "nan", "n/a", "unk", "unknown", "unlabeled"}


class Unlabelled(TprogError):
    """The examples have inputs only, or a mark for no label as each output."""


def labels_of(examples: Sequence[Located]) -> set[str]:
    return {label for label in set[str | None]().union(*(e.output for _, e in examples)) if label is not None}


def settle_labels(
    examples: list[Located], meaning: Interpretation, known: Collection[str] | None, notes: list[str]
) -> list[Located]:
    """The examples, with the labels that they mean. `known` are the training data's, if these are other data."""
    if known:
        _refuse_placeholders(examples, known)
    elif meaning.aligned and (labels := labels_of(examples)) in ({"_"}, {"-"}, {"*"}):
        raise Unlabelled(
            f"Every tag in {examples[0][0].origin} is {min(labels)}, which marks an empty column. "
            "Name the column of tags with --output-column."
        )
    examples = _without_ignored(examples, meaning, known or (), notes)
    if known and (meaning.labelled or meaning.aligned):
        examples = _respelled(examples, known, notes)
    if meaning.language and meaning.aligned:
        check_tags(examples)
        examples = _in_iob2(examples, known or (), notes)
    labels = labels_of(examples)
    if known and labels and meaning.language and labels.isdisjoint(known) and len(labels) > 1:
        raise TprogError(
            f"{examples[0][0].origin} has the labels {listing(sorted(labels))}, and the training data have "
            f"{listing(sorted(known))}. Spell them alike, or check --output-column."
        )
    return examples


def _refuse_placeholders(examples: Sequence[Located], known: Collection[str]) -> None:
    labels = labels_of(examples)
    if len(labels) == 1 and _plain(label := min(labels)) in _PLACEHOLDERS and _plain(label) not in map(_plain, known):
        raise Unlabelled(
            f"Every label in {examples[0][0].origin} is {label}, which the training data never have, so it has no "
            f"labels to score against. {RUN_INSTEAD}"
        )


def _replaced(examples: Sequence[Located], new: Mapping[str | None, str | None]) -> list[Located]:
    return [(place, replace(e, output=tuple([new.get(label, label) for label in e.output]))) for place, e in examples]


def _without_ignored(
    examples: list[Located], meaning: Interpretation, known: Collection[str], notes: list[str]
) -> list[Located]:
    """-100 is unscored among class numbers, token numbers and entity tags. Among other numbers it is one of them."""
    labels = labels_of(examples)
    if labels.isdisjoint(_IGNORED) or any(mark in known for mark in _IGNORED):
        return examples
    others = set(map(_plain, {*labels, *known}.difference(_IGNORED)))
    tokens = set[str]().union(*(example.tokens for _, example in examples))
    if all(label.isdecimal() and len(label) < 19 for label in others):
        classes = all(int(label) < max(100, 2 * len(others)) for label in others)
        unscored = classes or (not meaning.labelled and len(others & tokens) > len(others) / 2)
    else:
        unscored = are_entity_tags({*labels, *known}.difference(_IGNORED))
    if not unscored or not others or (not meaning.language and not tokens.isdisjoint(_IGNORED)):
        return examples
    if meaning.labelled:
        places = [place for place, example in examples if example.output[0] in _IGNORED]
        notes += [f"{note} --keep-labels makes it a label." for note in left_out(places, "example", "labelled -100")]
        return [located for located in examples if located[1].output[0] not in _IGNORED]
    count = sum(label in _IGNORED for _, example in examples for label in example.output)
    notes.append(
        f"Took -100 as unscored, as PyTorch does, at {counted(count, 'position')} of {examples[0][0].origin}; "
        "--keep-labels makes it a label."
    )
    return _replaced(examples, dict.fromkeys(_IGNORED))


def _plain(label: str) -> str:
    """`1` for `1.0`, and `true` for `TRUE`. `007`, `1.10` and single letters stay as they are."""
    if whole := re.fullmatch(r"\+?(0|-?[1-9]\d*)(?:[.,]0|\.00+)?", label):
        return whole[1]
    return label.casefold() if len(label) > 1 else label


def _respelled(examples: list[Located], known: Collection[str], notes: list[str]) -> list[Located]:
    """Gives a label that the training data lack their spelling of it, if they have exactly one."""
    unknown = labels_of(examples).difference(known)
    counts = Counter(map(_plain, known))
    spellings = {_plain(label): label for label in known if counts[_plain(label)] == 1}
    new = {label: spellings[_plain(label)] for label in sorted(unknown) if _plain(label) in spellings}
    if not new:
        return examples
    notes.append(
        f"Matched the labels of {examples[0][0].origin} to the training data's: "
        f"{listing(f'{old} is {label}' for old, label in new.items())}. --keep-labels keeps them apart."
    )
    return _replaced(examples, dict(new.items()))


def _in_iob2(examples: list[Located], known: Collection[str], notes: list[str]) -> list[Located]:
    """Tags stay as they are for a program that was trained in their scheme."""
    labels = labels_of(examples)
    if (spelling := typed_spelling_of(labels)) is None or beyond_iob(known, spelling):
        return examples
    rewritten = [(place, replace(example, output=to_iob2(example.output, spelling))) for place, example in examples]
    if rewritten != examples:
        scheme = "BIOES" if beyond_iob(labels, spelling) else "IOB1"
        notes.append(f"Rewrote {scheme} tags as IOB2, which marks the same entities; --keep-labels keeps them.")
    return rewritten
