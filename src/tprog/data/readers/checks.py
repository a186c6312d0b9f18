"""The checks on a user's examples before learning starts, and the notes that say what was read."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import zip_longest
from operator import itemgetter

from tprog.data.examples import MAX_LENGTH, Example
from tprog.data.readers.interpretation import Interpretation
from tprog.data.readers.records import Place, Reading, commonest, excerpt, listing
from tprog.errors import TprogError, counted

Located = list[tuple[Place, Example]]

MAX_WORDS = 5_000
MAX_LABELS = 1_000
TOLERATED_CONTRADICTIONS = 0.05


def labels_of(examples: Located) -> set[str]:
    return {label for _, example in examples for label in example.output if label}


def check_limits(examples: Located, language: bool) -> None:
    limit, labels = MAX_WORDS if language else MAX_LENGTH, set[str | None]([None])
    for place, example in examples:
        if (length := max(len(example.tokens), len(example.output))) > limit:
            raise TprogError(
                f"{place} has {length:,} tokens, and the limit is {limit:,}. "
                "Shorten it, or leave long inputs out with --max-length."
            )
        if re.search("[\ud800-\udfff]", "".join([*example.tokens, *filter(None, example.output)])):
            raise TprogError(f"{place} holds half of a surrogate pair, which is not text. Remove it.")
        labels.update(example.output)
        if language and len(labels) > MAX_LABELS + 1:
            raise TprogError(
                f"{place} brings the number of labels past the limit of {MAX_LABELS:,}. "
                "Check that --output-column names the labels."
            )


def check_contradictions(examples: Located, language: bool) -> list[str]:
    """Notes examples that give one input another output than its commonest, and refuses many: no function fits them."""
    groups, clashes = defaultdict(list), []
    for place, example in examples:
        groups[example.tokens].append((place, example))
    for group in (group for group in groups.values() if group[1:]):
        usual = commonest(example for _, example in group)
        reference = next(row for row in group if row[1] == usual)
        clashes += [sorted([reference, row], key=itemgetter(0)) for row in group if _contradict(row[1], usual)]
    if not clashes:
        return []
    (first, one), (second, other) = clashes[0]
    fault = (
        f"{counted(len(clashes), 'example')} that others contradict: {first} and "
        f"{str(second).removeprefix(f'{first.origin}, ')} give the input {_shown(one.tokens)!r} the outputs "
        f"{_shown(one.output)!r} and {_shown(other.output)!r}."
    )
    if not language and len(clashes) > TOLERATED_CONTRADICTIONS * len(examples):
        raise TprogError(f"Found {fault} No program can give both. Correct or remove one.")
    return [f"Kept {fault}"]


def _contradict(one: Example, other: Example) -> bool:
    """An unscored position agrees with any token."""
    return any(a != b and None not in (a, b) for a, b in zip_longest(one.output, other.output, fillvalue=""))


def odd_labels(examples: Located, are_first_labels: bool) -> list[str]:
    """Notes on labels that are probably one label typed in two ways, or that hardly recur and so are sequences."""
    labels = labels_of(examples)
    folded = {label: re.sub(r"\.0?$", "", unicodedata.normalize("NFKC", label).casefold()) for label in labels}
    counts = Counter(folded.values())
    alike = sorted(label for label in labels if counts[folded[label]] > 1 and len(label) > 1)
    notes = [f"These labels differ only in case or spelling, and are kept apart: {listing(alike)}."] * bool(alike)
    if are_first_labels and 20 <= len(examples) <= len(labels) / 0.9:
        notes += [
            "Nearly every example has a label of its own. To spell the outputs, use --output-tokenizer characters."
        ]
    return notes


def uneven_outputs(examples: Located) -> list[str]:
    """A note on a few outputs whose length breaks the pattern of the rest."""
    uneven = [place for place, example in examples if len(example.output) != len(example.tokens)]
    if 0 < len(uneven) <= len(examples) / 50:
        return [f"Outputs are as long as inputs, except in {counted(len(uneven), 'example')}: check {uneven[0]}."]
    several = [place for place, example in examples if len(example.output) != 1]
    if 0 < len(several) <= len(examples) / 10 and len(uneven) > len(examples) / 2:
        return [
            f"Outputs are read as sequences, not labels, because of {counted(len(several), 'example')} without "
            f"exactly one output token: check {several[0]}."
        ]
    return []


def compare_splits(parts: Mapping[str, Located], has_labels: bool) -> list[str]:
    """Notes on given splits that overlap the training examples, or have labels that those lack."""
    inputs, notes = {example.tokens for _, example in parts["train"]}, []
    for role in sorted(parts.keys() - {"train"}):
        if seen := sum(example.tokens in inputs for _, example in parts[role]):
            notes.append(f"The training data also hold {seen:,} of the {len(parts[role]):,} {role} inputs.")
        if has_labels and (unknown := sorted(labels_of(parts[role]) - labels_of(parts["train"]))):
            notes.append(f"The {role} data have labels that the training data lack: {listing(unknown)}.")
    return notes


def describe_examples(reading: Reading, examples: Located, has_labels: bool) -> tuple[str, str]:
    """What was read, and how the first example was split."""
    labels, (place, first) = sorted(labels_of(examples)), examples[0]
    outputs = f"{counted(len(labels), 'label' if has_labels else 'output token')} ({listing(map(_token, labels))})"
    tokens = f"{counted(len(first.tokens), 'token')}: {_shown(first.tokens)} -> {_shown(first.output)}"
    return (
        f"Read {reading.origin} ({reading.format}): {counted(len(examples), 'example')}, {outputs}.",
        f"The first example ({place}) has {tokens}",
    )


def describe_interpretation(meaning: Interpretation, reading: Reading) -> str:
    kind, flag = ("natural language", "--no-language") if meaning.language else ("symbols", "--language")
    fields = f", in {meaning.fields} fields with | between them" * (meaning.fields > 1)
    are_split = not meaning.labelled and isinstance(reading.records[0].output, str)
    outputs = f", and outputs {meaning.outputs}" * (are_split and meaning.outputs != meaning.inputs)
    flags = f"{flag}, --tokenizer and --output-tokenizer" if are_split else f"{flag} and --tokenizer"
    return f"Took the inputs as {kind}{fields}; text is split {meaning.inputs}{outputs}. {flags} change that."


def _shown(tokens: Iterable[str | None]) -> str:
    return excerpt(" ".join(map(_token, tokens)), 80)


def _token(token: str | None) -> str:
    """In quotation marks, if spaces alone would not show where it ends."""
    return "(unscored)" if token is None else token if token.split() == [token] else repr(token)
