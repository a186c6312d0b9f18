"""A user's data as checked examples: in training, validation and test splits, as one list, or as inputs alone."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any

from tprog.data.examples import Dataset, Example, Examples, Splits, fit_layout, vocabulary_of
from tprog.data.generation import for_generation
from tprog.data.readers.checks import (
    Located,
    check_contradictions,
    check_limits,
    labels_alike,
    lone_labels,
    uneven_outputs,
)
from tprog.data.readers.formats import read_file, read_folder
from tprog.data.readers.in_memory import load_hugging_face, read_object
from tprog.data.readers.interpretation import (
    Interpretation,
    interpret,
    interpret_for,
    split_input,
    to_example,
)
from tprog.data.readers.labels import Unlabelled, labels_of, settle_labels
from tprog.data.readers.options import ReadOptions
from tprog.data.readers.records import RUN_INSTEAD, Place, Reading, Record, Request, few_values, left_out, listing
from tprog.data.readers.split_names import files_by_role, role_of
from tprog.data.readers.splitting import program_splitter
from tprog.data.readers.summary import compare_splits, describe_first, describe_interpretation, describe_reading
from tprog.errors import TprogError, counted
from tprog.program import Layout, Program, Readout
from tprog.program.values import spell
from tprog.program.variables import variable_domains

Source = str | os.PathLike[str] | Iterable[Any]
"""A path, `hf:NAME`, pairs or dicts, a pandas frame, or a data set of PyTorch's or Hugging Face's."""

HUGGING_FACE = "hf:"
FEWEST_TO_SPLIT = 50  # distinct inputs; a tenth of fewer would test too little to make up for their loss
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
    min_length: int | None = None,
    generate: bool | None = None,
) -> Splits:
    """The source in splits. One that is not given is a seeded tenth. Inputs of other lengths are left out."""
    request, lengths = Request(**vars(options)), (min_length or 1, max_length)
    readings = _read_source(source, "train", request)
    if "train" not in readings:
        raise TprogError(f"The data have only the splits {listing(readings)}. Give them one named train.")
    given = {role: named for role, named in (("validation", validation), ("test", test)) if named is not None}
    if generate and options.language:
        raise TprogError("A generator is learned over symbols, not natural language. Leave out --language.")
    meaning, notes = interpret(_not_empty(readings["train"]), options), list[str]()
    if generate is None and readings["train"].has_prompts:
        are_classes = meaning.aligned or few_values([record.output for record in readings["train"].records])
        if not (generate := not (options.language or (meaning.language and are_classes))):
            notes.append("The prompts are natural language, so completions are taken as labels. See --generate.")
    if generate and meaning.language:
        meaning = interpret(readings["train"], replace(options, language=False))
    if len(given) < 2 and readings["train"].format.startswith("CoNLL") and len(readings["train"].records) == 1:
        raise TprogError(f"{readings['train'].origin} holds one sentence. Put a blank line after each sentence.")
    located = {"train": _examples(readings["train"], meaning, options, lengths, None, notes)}
    known = labels_of(located["train"])
    request = replace(request, labels=known if meaning.labelled else ())
    readings |= {role: _read_one(named, role, request) for role, named in given.items()}
    for role in [role for role in readings if role != "train"]:
        try:
            located[role] = _examples(readings[role], meaning, options, lengths, known, notes)
        except Unlabelled:
            if role in given:
                raise
            notes.append(f"Left out {readings[role].origin}, which has no labels.")
    notes.append(describe_interpretation(meaning, readings["train"]))
    everything = list(chain.from_iterable(located.values()))
    notes += check_contradictions(located["train"] if meaning.language else everything, meaning.language)
    parts = {role: tuple(example for _, example in examples) for role, examples in located.items()}
    notes += compare_splits(parts, meaning) + _hold_out(parts, seed)
    examples = [example for _, example in everything]
    if meaning.language:
        layout, vocabulary = Layout("pooled" if meaning.labelled else "each", causal), None
    else:
        layout = fit_layout(examples, labelled=meaning.labelled, causal=causal, end_marker=not causal)
        vocabulary = vocabulary_of(chain.from_iterable(example.tokens for example in examples))
    longest = max(len(example.tokens) for example in examples)
    dataset = Dataset(parts["train"], parts["validation"], layout, vocabulary, longest, meaning.inputs.tokenizer)
    if not generate:
        return Splits(dataset, parts["test"], tuple(dict.fromkeys(notes)))
    if unscored := next((place for place, example in everything if None in example.output), None):
        raise TprogError(f"{unscored} has null in its completion, but a generator reads back every token. Fill it in.")
    notes.append("Outputs are completions, to be written a token at a time. --no-generate learns them all at once.")
    return for_generation(Splits(dataset, parts["test"], tuple(dict.fromkeys(notes))))


def read_examples(
    source: Source, options: ReadOptions = _DEFAULTS, program: Program | None = None
) -> tuple[Examples, tuple[str, ...]]:
    """All of a source's examples, and notes. With `program`, they are read as its own training data were."""
    known = set() if program is None else _outputs_of(program)
    request = Request(**vars(options), program=program, labels=known if program and program.layout.gives_label else ())
    reading = _not_empty(_read_one(source, "test", request))
    meaning = interpret(reading, options) if program is None else interpret_for(program, known, reading, request)
    notes: list[str] = []
    examples = _examples(reading, meaning, options, (1, None), known, notes)
    if program is None or meaning.inputs.separator:
        notes.append(describe_interpretation(meaning, reading))
    return tuple(example for _, example in examples), tuple(notes)


def read_inputs(
    source: Source, options: ReadOptions, program: Program
) -> tuple[list[tuple[Place, Sequence[str] | str]], list[str]]:
    """The inputs of a file in any format, with or without outputs; and a note on each decision.

    Lines of plain text stay whole, so that the program reads them as it does lines of standard input. Its vocabulary
    settles what a few lines cannot: whether a comma, an arrow or a tag is a token.
    """
    request = Request(**vars(options), need_output=False, program=program)
    reading = _read_one(source, "test", request)
    notes = [f"Read {reading.origin} ({reading.format}): {counted(len(reading.records), 'input')}.", *reading.notes]
    if reading.format.startswith("text") and options.tokenizer is None:
        undecided = reading.format == "text, UTF-8" and not reading.notes
        return [(record.place, str(record.input)) for record in reading.records], [] if undecided else notes
    splitter = program_splitter(reading.records, request)
    notes.append(f"Text is split {splitter}; see --tokenizer. --format text takes each whole line as one input.")
    return [(record.place, split_input(record, splitter)) for record in reading.records], notes


def _outputs_of(program: Program) -> set[str]:
    """The output tokens that the program can give, or none if they cannot be listed."""
    output = program.output
    values = output.classes if isinstance(output, Readout) else variable_domains(program)[output]
    return {token for token in map(spell, values or ()) if token is not None}


def _read_source(source: Source, role: str, request: Request) -> dict[str, Reading]:
    """The source's records by role: all under `role`, unless the source has splits of its own."""
    origin, held = f"the {role} data", source
    if isinstance(source, str) and source.startswith(HUGGING_FACE):
        origin, held = source, load_hugging_face(source.removeprefix(HUGGING_FACE))
    if isinstance(held, str | os.PathLike):
        path = Path(held).expanduser()
        if path.is_dir() and request.format != "text" and (files := files_by_role(path)):
            return {part: read_file(file, request) for part, file in files.items()}
        return {role: (read_folder if path.is_dir() else read_file)(path, request)}
    if isinstance(held, Mapping) and _holds_splits(held):
        return _read_parts(held, origin if held is not source else "the data", request)
    if isinstance(held, Mapping) and held is not source:
        raise TprogError(f"{origin} has the splits {listing(held)}, and none named train. Pass one from Python.")
    return {role: read_object(held, origin, request)}


def _holds_splits(parts: Mapping[str, Any]) -> bool:
    """Whether the keys name splits. `val` or `eval` beside other names is more likely a column."""
    return any(role_of(name) and name not in ("val", "eval") for name in parts) or (
        bool(parts) and all(map(role_of, parts))
    )


def _read_parts(parts: Mapping[str, Any], origin: str, request: Request) -> dict[str, Reading]:
    readings: dict[str, Reading] = {}
    notes = []
    for name, part in parts.items():
        if (role := role_of(name)) is None or role in readings:
            notes.append(f"Left out the split {name!r} of {origin}.")
        else:
            readings[role] = read_object(part, f"{origin} ({name})", request)
    next(iter(readings.values())).notes += notes
    return readings


def _read_one(source: Source, role: str, request: Request) -> Reading:
    readings = _read_source(source, role, request)
    if role not in readings and len(readings) > 1:
        raise TprogError(f"The {role} data have the splits {listing(readings)}, and none named {role}. Pass one.")
    return readings.get(role) or next(iter(readings.values()))


def _not_empty(reading: Reading) -> Reading:
    if not any(record.input for record in reading.records):
        raise TprogError(f"There are no examples in {reading.origin}. Add some, or name another source.")
    return reading


def _examples(
    reading: Reading,
    meaning: Interpretation,
    options: ReadOptions,
    lengths: tuple[int, int | None],
    known: Collection[str] | None,
    notes: list[str],
) -> list[Located]:
    """The reading's examples, checked against any `known` labels. What there is to say of them is added to `notes`."""
    if known and reading.records and not any(record.output for record in reading.records):
        raise Unlabelled(f"{reading.origin} has no labels to score against. {RUN_INSTEAD}")
    read = [(record.place, to_example(record, meaning)) for record in _not_empty(reading).records if record.input]
    answered = [(record.place, _for_empty_input(record, meaning)) for record in reading.records if not record.input]
    empty = [place for place, example in answered if example is None]
    empty += [place for place, example in read if not example.tokens]
    min_length, max_length = lengths
    short = [place for place, example in read if 0 < len(example.tokens) < min_length]
    long = [place for place, example in read if max_length is not None and len(example.tokens) > max_length]
    kept = [
        located for located in read if min_length <= len(located[1].tokens) <= (max_length or len(located[1].tokens))
    ]
    if not kept or len(long) == len(read):
        advice = "Lower --min-length" if len(short) > len(long) else "Raise --max-length"
        raise TprogError(f"No example in {reading.origin} has {min_length} to {max_length or 'more'} tokens. {advice}.")
    check_limits(kept, meaning.language)
    remarks = labels_alike(labels_of(kept)) if meaning.labelled or meaning.aligned else uneven_outputs(kept)
    if meaning.labelled and not known:
        remarks += lone_labels(kept)
    if not options.keep_labels:
        kept = settle_labels(kept, meaning, known, remarks)
    if not labels_of(kept):
        raise Unlabelled(f"No example in {reading.origin} has an output. Fill them in, or use --output-column.")
    with_empty = [*kept, *((place, example) for place, example in answered if example is not None)]
    notes.append(describe_reading(reading, with_empty, meaning))
    notes += reading.notes + left_out(empty, "example", "with an empty input")
    notes += left_out(short, "example", f"of fewer than {min_length} tokens")
    notes += left_out(long, "example", f"of more than {max_length} tokens") + remarks
    notes.append(describe_first(kept))
    return with_empty


def _for_empty_input(record: Record, meaning: Interpretation) -> Example | None:
    """None where the row is more likely a gap in the data: a text, or an output, that nobody filled in."""
    if meaning.language or record.output is None or (meaning.labelled and len(record.output) == 0):
        return None
    with contextlib.suppress(TprogError):
        return to_example(record._replace(input=()), meaning)
    return None


def _hold_out(parts: dict[str, Examples], seed: int) -> list[str]:
    """Moves a tenth of the distinct training inputs, with all their examples, to each split that is missing.

    A few examples are all learned from, and stand in for those splits too. The empty input is never held out.
    """
    missing = [role for role in _HELD_OUT if role not in parts]
    if not missing:
        return []
    by_input: dict[tuple[str, ...], list[Example]] = defaultdict(list)
    for example in parts["train"]:
        by_input[example.tokens].append(example)
    if len(by_input) < FEWEST_TO_SPLIT:
        parts |= dict.fromkeys(missing, parts["train"])
        inputs, roles = counted(len(by_input), "distinct input"), " or ".join(reversed(missing))
        return [f"With {inputs}, under {FEWEST_TO_SPLIT}, all are learned from and none is held out for {roles}."]
    empty = by_input.pop((), [])
    groups: Sequence[list[Example]] = Random(seed).sample(list(by_input.values()), len(by_input))
    tenth = max(1, len(groups) // 10)
    for role in missing:
        parts[role], groups = tuple(chain.from_iterable(groups[:tenth])), groups[tenth:]
    parts["train"] = (*chain.from_iterable(groups), *empty)
    held = " and ".join(f"{len(parts[role]):,} for {role}" for role in reversed(missing))
    return [f"Held out {held}, with seed {seed}, leaving {counted(len(parts['train']), 'training example')}."]
