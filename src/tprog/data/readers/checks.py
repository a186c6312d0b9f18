"""The checks on a user's examples before learning starts. Each raises an error, or returns notes to show."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from tprog.data.entities import are_entity_tags, is_entity_tag
from tprog.data.examples import Example
from tprog.data.readers.records import Place, excerpt, listing
from tprog.data.task_examples import MAX_LENGTH
from tprog.errors import TprogError, counted

Located = tuple[Place, Example]

MAX_WORDS = 5_000
MAX_LABELS = 1_000
TOLERATED_CONTRADICTIONS = 0.05


def check_limits(examples: Sequence[Located], language: bool) -> None:
    limit = MAX_WORDS if language else MAX_LENGTH
    labels: set[str | None] = {None}
    for place, example in examples:
        if len(example.tokens) <= limit < len(example.output):
            count = len(example.output)
            raise TprogError(f"{place} has an output of {count:,} tokens, and the limit is {limit:,}. Remove the row.")
        if (length := len(example.tokens)) > limit:
            raise TprogError(
                f"{place} has {length:,} tokens, and the limit is {limit:,}. "
                "Split it, or leave long examples out with --max-length."
            )
        try:
            "".join([*example.tokens, *filter(None, example.output)]).encode()
        except UnicodeEncodeError:
            raise TprogError(f"{place} holds half of a surrogate pair, which is not text. Remove it.") from None
        labels.update(example.output)
        if language and len(labels) > MAX_LABELS + 1:
            raise TprogError(
                f"{place} brings the number of labels past the limit of {MAX_LABELS:,}. "
                "Check that --output-column names the labels."
            )


def check_contradictions(examples: Sequence[Located], language: bool) -> list[str]:
    """Notes examples that give one input different outputs, and refuses many: no function could fit them."""
    groups: dict[tuple[str, ...], list[Located]] = defaultdict(list)
    for located in examples:
        groups[located[1].tokens].append(located)
    clashes = [clash for group in groups.values() if len(group) > 1 for clash in _clashes(group)]
    if not clashes:
        return []
    (first, example), (second, other) = clashes[0]
    where = f"{first} and {f'{second.unit} {second.number}' if second.origin == first.origin else second}"
    outputs = f"{_shown(example.output)} and {_shown(other.output)}"
    fault = f"{where} give the input {_shown(example.tokens)} the outputs {outputs}"
    if not language and len(clashes) > TOLERATED_CONTRADICTIONS * len(examples):
        more = f" In all, {len(clashes):,} examples contradict others." if len(clashes) > 1 else ""
        raise TprogError(f"{fault}, and no program can give both.{more} Correct or remove one.")
    return [f"Kept {counted(len(clashes), 'example')} that others contradict: {fault}."]


def _clashes(group: Sequence[Located]) -> list[tuple[Located, Located]]:
    """Each example that disagrees with the commonest output for its input, beside one that has that output."""
    usual = Counter(example.output for _, example in group).most_common(1)[0][0]
    reference = next(located for located in group if located[1].output == usual)
    return [
        (reference, located) if reference[0] <= located[0] else (located, reference)
        for located in group
        if len(located[1].output) != len(usual)
        or any(a != b and None not in (a, b) for a, b in zip(located[1].output, usual))
    ]


def _shown(tokens: Sequence[str | None]) -> str:
    return repr(excerpt(" ".join("null" if token is None else token for token in tokens), 40))


def check_tags(examples: Sequence[Located]) -> None:
    """Refuses a few odd tags among entity tags, since one typing error would silently turn entity scoring off."""
    counts = Counter(tag for _, example in examples for tag in example.output if tag is not None)
    odd = {tag for tag in counts if not is_entity_tag(tag)}
    typed = sum(count for tag, count in counts.items() if tag not in odd and tag != "O")
    if odd and not are_entity_tags(counts) and sum(counts[tag] for tag in odd) < max(typed / 10, 2 * (typed > 4)):
        place, tag = next((place, tag) for place, example in examples for tag in example.output if tag in odd)
        raise TprogError(
            f"The sentence at {place} has the tag {tag!r} among entity tags. "
            "Write it as O, B-TYPE or I-TYPE, or keep it with --keep-labels."
        )


def labels_alike(labels: Collection[str]) -> list[str]:
    """Notes on labels that are probably one label, typed in two ways."""
    folded = {label: re.sub(r"\.0?$", "", unicodedata.normalize("NFKC", label).casefold()) for label in labels}
    counts = Counter(folded.values())
    alike = sorted(label for label in labels if counts[folded[label]] > 1 and len(label) > 1)
    return [f"These labels differ only in case or spelling, and are kept apart: {listing(alike)}."] if alike else []


def lone_labels(examples: Sequence[Located]) -> list[str]:
    """A note on labels that hardly recur, and so are probably sequences."""
    if len(examples) < 20 or len({example.output for _, example in examples}) < 0.9 * len(examples):
        return []
    return ["Nearly every example has a label of its own. To spell the outputs, use --output-tokenizer characters."]


def uneven_outputs(examples: Sequence[Located]) -> list[str]:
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
