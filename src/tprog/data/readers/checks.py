"""The checks on a user's examples before learning starts, and the notes that say what was read."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from tprog.data.examples import MAX_LENGTH, Example, Examples
from tprog.data.readers.interpretation import Interpretation
from tprog.data.readers.records import Place, Reading, commonest, excerpt, listing
from tprog.errors import TprogError, counted

Located = list[tuple[Place, Example]]

MAX_WORDS = 5_000
MAX_LABELS = 1_000
TOLERATED_CONTRADICTIONS = 0.05


def labels_of(examples: Located) -> set[str]:
    return set(filter(None, set[str | None]().union(*(example.output for _, example in examples))))


def check_limits(examples: Located, language: bool) -> None:
    limit, labels = MAX_WORDS if language else MAX_LENGTH, set[str | None]([None])
    for place, example in examples:
        if (length := len(example.tokens)) > limit:
            raise TprogError(
                f"{place} has {length:,} tokens, and the limit is {limit:,}. "
                "Split it, or leave long examples out with --max-length."
            )
        if (length := len(example.output)) > limit:
            raise TprogError(f"{place} has an output of {length:,} tokens, and the limit is {limit:,}. Remove the row.")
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
        groups[example.tokens].append((place, example.output))
    for tokens, group in (item for item in groups.items() if len(item[1]) > 1):
        usual = commonest(output for _, output in group)
        reference = next(row for row in group if row[1] == usual)
        for place, output in group:
            if len(output) != len(usual) or any(a != b and None not in (a, b) for a, b in zip(output, usual)):
                clashes.append((tokens, sorted([reference, (place, output)], key=lambda row: row[0])))
    if not clashes:
        return []
    tokens, [(first, output), (second, other)] = clashes[0]
    where = f"{first} and {f'{second.unit} {second.number}' if second.origin == first.origin else second}"
    fault = (
        f"{where} give the input {_shown(tokens, 40)!r} the outputs {_shown(output, 40)!r} and {_shown(other, 40)!r}"
    )
    if not language and len(clashes) > TOLERATED_CONTRADICTIONS * len(examples):
        more = f" In all, {len(clashes):,} examples contradict others." * (len(clashes) > 1)
        raise TprogError(f"{fault}, and no program can give both.{more} Correct or remove one.")
    return [f"Kept {counted(len(clashes), 'example')} that others contradict: {fault}."]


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


def compare_splits(parts: Mapping[str, Examples], has_labels: bool) -> list[str]:
    """Notes on given splits that overlap the training examples, or have labels that those lack."""
    inputs, notes = {example.tokens for example in parts["train"]}, []
    labels = {role: set[str | None]().union(*(example.output for example in part)) for role, part in parts.items()}
    for role in sorted(parts.keys() - {"train"}):
        if seen := sum(example.tokens in inputs for example in parts[role]):
            notes.append(f"The training data also hold {seen:,} of the {len(parts[role]):,} {role} inputs.")
        if has_labels and (unknown := sorted(filter(None, labels[role] - labels["train"]))):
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
    are_split = not meaning.labelled and any(isinstance(record.output, str) for record in reading.records[:100])
    outputs = f", and outputs {meaning.outputs}" * (are_split and meaning.outputs != meaning.inputs)
    flags = f"{flag}, --tokenizer and --output-tokenizer" if are_split else f"{flag} and --tokenizer"
    return f"Took the inputs as {kind}{fields}; text is split {meaning.inputs}{outputs}. {flags} change that."


def _shown(tokens: Iterable[str | None], limit: int = 80) -> str:
    return excerpt(" ".join(map(_token, tokens)), limit)


def _token(token: str | None) -> str:
    """In quotation marks, if spaces alone would not show where it ends."""
    return "(unscored)" if token is None else token if token.split() == [token] else repr(token)
