"""A user's data as checked examples: in training, validation and test splits, as one list, or as inputs alone."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any

from tprog.data.entities import are_entity_tags, to_iob2
from tprog.data.examples import Dataset, Example, Examples, Splits, fit_layout, vocabulary_of
from tprog.data.readers.checks import Located, check_contradictions, check_limits, check_tags, likely_slips
from tprog.data.readers.formats import read_file, read_folder
from tprog.data.readers.interpretation import Interpretation, interpret, split_input, to_example
from tprog.data.readers.objects import load_hugging_face, read_object
from tprog.data.readers.options import ReadOptions
from tprog.data.readers.records import Reading, Request, left_out, listing
from tprog.errors import TprogError, counted
from tprog.program import Layout, Program, WordClass

Source = str | os.PathLike[str] | Iterable[Any]
"""A path, `hf:NAME`, pairs or dicts, a pandas frame or a Hugging Face data set."""

HUGGING_FACE = "hf:"
_ROLES = {"train": "train", "validation": "validation", "valid": "validation", "dev": "validation", "test": "test"}
_DEFAULTS = ReadOptions()
_HELD_OUT = ("test", "validation")


def read_splits(
    source: Source,
    *,
    validation: Source | None = None,
    test: Source | None = None,
    options: ReadOptions = _DEFAULTS,
    seed: int = 0,
    causal: bool = False,
    max_length: int | None = None,
) -> Splits:
    """The source in splits. One that is not given is a seeded tenth. Inputs past `max_length` tokens are left out."""
    readings = _read_source(source, "train", options)
    if "train" not in readings:
        raise TprogError(f"The data have only the splits {listing(readings)}. Give them one named train.")
    for role, given in (("validation", validation), ("test", test)):
        if given is not None:
            readings[role] = _read_one(given, role, options)
    meaning = interpret(_not_empty(readings["train"]), options)
    notes: list[str] = []
    located = {role: _examples(reading, meaning, options, max_length, notes) for role, reading in readings.items()}
    notes.append(_describe(meaning))
    everything = list(chain.from_iterable(located.values()))
    notes += check_contradictions(located["train"] if meaning.language else everything, meaning.language)
    parts = {role: tuple(example for _, example in examples) for role, examples in located.items()}
    notes += _compare_splits(parts, meaning) + _hold_out(parts, seed, readings["train"].origin)
    examples = [example for _, example in everything]
    if meaning.language:
        layout, vocabulary = Layout("pooled" if meaning.labelled else "each", causal), None
    else:
        layout = fit_layout(examples, labelled=meaning.labelled, causal=causal, end_marker=not causal)
        vocabulary = vocabulary_of(chain.from_iterable(example.tokens for example in examples))
    longest = max(len(example.tokens) for example in examples)
    dataset = Dataset(parts["train"], parts["validation"], layout, vocabulary, longest, meaning.tokenizer)
    return Splits(dataset, parts["test"], tuple(dict.fromkeys(notes)))


def read_examples(
    source: Source, options: ReadOptions = _DEFAULTS, program: Program | None = None
) -> tuple[Examples, tuple[str, ...]]:
    """All of a source's examples, and notes. With `program`, they are read as its own training data were."""
    reading = _not_empty(_read_one(source, "test", options))
    if program is None:
        meaning = interpret(reading, options)
    else:
        language = any(isinstance(operation, WordClass) for operation in program.operations)
        labelled = program.layout.answer != "each"
        meaning = Interpretation(options.tokenizer or program.tokenizer, language, labelled, language and not labelled)
    notes: list[str] = []
    return tuple(example for _, example in _examples(reading, meaning, options, None, notes)), tuple(notes)


def read_inputs(source: Source, options: ReadOptions = _DEFAULTS, tokenizer: str = "spaces") -> list[tuple[str, ...]]:
    """The inputs of a file in any format, with or without outputs. A blank line of plain text is an empty input."""
    reading = _read_one(source, "test", options, need_output=False)
    return [split_input(record, options.tokenizer or tokenizer) for record in reading.records]


def _read_source(source: Source, role: str, options: ReadOptions, need_output: bool = True) -> dict[str, Reading]:
    """The source's records by role: all under `role`, unless the source has splits of its own."""
    request = Request(options.format, options.input_column, options.output_column, options.keep_labels, need_output)
    origin, held = f"the {role} data", source
    if isinstance(source, str) and source.startswith(HUGGING_FACE):
        origin, held = source, load_hugging_face(source.removeprefix(HUGGING_FACE))
    if isinstance(held, str | os.PathLike):
        path = Path(held).expanduser()
        return {role: (read_folder if path.is_dir() else read_file)(path, options.encoding, request)}
    if isinstance(held, Mapping) and any(name in _ROLES for name in held):
        return _read_parts(held, origin if held is not source else "the data", request)
    if isinstance(held, Mapping) and held is not source:
        raise TprogError(f"{origin} has the splits {listing(held)}, and none named train. Pass one from Python.")
    return {role: read_object(held, origin, request)}


def _read_parts(parts: Mapping[str, Any], origin: str, request: Request) -> dict[str, Reading]:
    readings: dict[str, Reading] = {}
    notes = []
    for name, part in parts.items():
        if name not in _ROLES or _ROLES[name] in readings:
            notes.append(f"Left out the split {name!r} of {origin}.")
            continue
        reading = read_object(part, f"{origin} ({name})", request)
        if request.need_output and name != "train" and all(record.output is None for record in reading.records):
            notes.append(f"Left out the split {name!r} of {origin}, which has no labels.")
        else:
            readings[_ROLES[name]] = reading
    if not readings:
        raise TprogError(f"No split of {origin} has labels. Choose their column with --output-column.")
    next(iter(readings.values())).notes += notes
    return readings


def _read_one(source: Source, role: str, options: ReadOptions, need_output: bool = True) -> Reading:
    readings = _read_source(source, role, options, need_output)
    if role not in readings and len(readings) > 1:
        raise TprogError(f"The {role} data have the splits {listing(readings)}, and none named {role}. Pass one.")
    return readings.get(role) or next(iter(readings.values()))


def _not_empty(reading: Reading) -> Reading:
    if not any(record.input for record in reading.records):
        raise TprogError(f"There are no examples in {reading.origin}. Add some, or name another source.")
    return reading


def _examples(
    reading: Reading, meaning: Interpretation, options: ReadOptions, max_length: int | None, notes: list[str]
) -> list[Located]:
    """The reading's examples, checked. What there is to say of them is added to `notes`."""
    read = [(record.place, to_example(record, meaning)) for record in _not_empty(reading).records if record.input]
    empty = [record.place for record in reading.records if not record.input]
    empty += [place for place, example in read if not example.tokens]
    long = [place for place, example in read if max_length is not None and len(example.tokens) > max_length]
    kept = [located for located in read if 0 < len(located[1].tokens) <= (max_length or len(located[1].tokens))]
    if not kept or len(long) == len(read):
        raise TprogError(f"No example in {reading.origin} has 1 to {max_length} tokens. Raise --max-length.")
    check_limits(kept, meaning.language)
    remarks = likely_slips(kept, meaning.labelled)
    if meaning.language and meaning.aligned and not options.keep_labels:
        check_tags(kept)
        kept = _in_iob2(kept, remarks)
    labels = Counter(label for _, example in kept for label in example.output if label is not None)
    if not labels:
        raise TprogError(f"No example in {reading.origin} has an output. Fill them in, or use --output-column.")
    kind = "label" if meaning.labelled or meaning.aligned else "output token"
    notes.append(
        f"Read {reading.origin} ({reading.format}): {counted(len(kept), 'example')}, "
        f"{counted(len(labels), kind)} ({listing(sorted(labels))})."
    )
    notes += reading.notes + left_out(empty, "example", "with an empty input")
    notes += left_out(long, "example", f"of more than {max_length} tokens") + remarks
    return kept


def _in_iob2(examples: list[Located], notes: list[str]) -> list[Located]:
    tags = set[str | None]().union(*(example.output for _, example in examples))
    if not are_entity_tags(tags):
        return examples
    rewritten = [(place, replace(example, output=to_iob2(example.output))) for place, example in examples]
    if rewritten != examples:
        scheme = "BIOES" if any(tag and tag[0] in "ESLU" for tag in tags) else "IOB1"
        notes.append(f"Rewrote {scheme} tags as IOB2, which marks the same entities; --keep-labels keeps them.")
    return rewritten


def _describe(meaning: Interpretation) -> str:
    splitting = {"spaces": "at spaces", "characters": "into characters", "words": "into words and punctuation"}
    kind = "natural language" if meaning.language else "symbols of a closed vocabulary"
    return f"Took the inputs as {kind}; text is split {splitting[meaning.tokenizer]}."


def _compare_splits(parts: dict[str, Examples], meaning: Interpretation) -> list[str]:
    """Notes on given splits that overlap the training examples, or have labels that those lack."""
    inputs = {example.tokens for example in parts["train"]}
    labels = set[str | None]().union(*(example.output for example in parts["train"]), [None])
    notes = []
    for role in _HELD_OUT:
        examples = parts.get(role, ())
        if seen := sum(example.tokens in inputs for example in examples):
            notes.append(f"The training data also hold {seen:,} of the {len(examples):,} {role} inputs.")
        unknown = {label for example in examples for label in example.output} - labels
        if unknown and (meaning.labelled or meaning.aligned):
            notes.append(
                f"The {role} data have labels that the training data lack: {listing(sorted(map(str, unknown)))}."
            )
    return notes


def _hold_out(parts: dict[str, Examples], seed: int, origin: str) -> list[str]:
    """Moves a tenth of the distinct training inputs, with all their examples, to each split that is missing."""
    missing = [role for role in _HELD_OUT if role not in parts]
    if not missing:
        return []
    by_input: dict[tuple[str, ...], list[Example]] = defaultdict(list)
    for example in parts["train"]:
        by_input[example.tokens].append(example)
    if len(by_input) <= len(missing):
        raise TprogError(
            f"There are only {counted(len(by_input), 'distinct input')} in {origin}, too few to hold any out. Add more."
        )
    groups: Sequence[list[Example]] = Random(seed).sample(list(by_input.values()), len(by_input))
    tenth = max(1, len(groups) // 10)
    for role in missing:
        parts[role], groups = tuple(chain.from_iterable(groups[:tenth])), groups[tenth:]
    parts["train"] = tuple(chain.from_iterable(groups))
    held = " and ".join(f"{len(parts[role]):,} for {role}" for role in reversed(missing))
    return [f"Held out {held}, with seed {seed}, leaving {counted(len(parts['train']), 'training example')}."]
