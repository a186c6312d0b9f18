"""A user's data as checked examples: in training, validation and test splits, as one list, or as inputs alone."""

import contextlib
import math
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any

from tprog.data.examples import Dataset, Examples, Splits, fit_layout, value_type_of, vocabulary_of
from tprog.data.generation import for_generation
from tprog.data.readers import checks
from tprog.data.readers.formats import read_file, read_folder, role_of
from tprog.data.readers.in_memory import load_hugging_face, read_object
from tprog.data.readers.interpretation import Interpretation, interpret_for, interpretations
from tprog.data.readers.labels import Unlabelled, settle_labels
from tprog.data.readers.options import ReadOptions, Source, SourceOptions
from tprog.data.readers.records import RUN_INSTEAD, Place, Reading, Request, few_values, left_out, listing
from tprog.errors import TprogError, counted
from tprog.program import Layout, Program, Readout
from tprog.program.values import spell
from tprog.program.variables import variable_domains

HUGGING_FACE = "hf:"
_HELD_OUT = ("validation", "test")
FEWEST_TO_SPLIT = 50  # distinct inputs; a tenth of fewer would test too little to make up for their loss


def read_splits(source: Source, options: SourceOptions = SourceOptions()) -> Splits:
    """The source in splits. One that is not given is a seeded tenth. Inputs of other lengths are left out."""
    request, generate = Request(**vars(options.reading)), options.generate
    if options.vocab_size is not None or options.symbols is not None:
        raise TprogError(
            "--vocab-size and --symbols say what to draw, but data bring their own tokens. Leave them out."
        )
    if generate and request.language:
        raise TprogError("A generator is learned over symbols, not natural language. Leave out --language.")
    readings = _read_source(source, "train", request)
    if "train" not in readings:
        raise TprogError(f"The data have only the splits {listing(readings)}. Give them one named train.")
    train = _not_empty(readings.pop("train"))
    given = {role: named for role in _HELD_OUT if (named := getattr(options, role)) is not None}
    if len(given) < 2 and train.format.startswith("CoNLL") and len(train.records) == 1:
        raise TprogError(f"{train.origin} holds one sentence. Put a blank line after each sentence.")
    first, *others = interpretations(train, request)
    if generate is None and train.has_prompts:
        are_classes = first.aligned or few_values([record.output for record in train.records])
        if not (generate := not (request.language or (first.language and are_classes))):
            train.notes.append("The prompts are natural language, so completions are taken as labels. See --generate.")
    if generate and first.language:
        first, *others = interpretations(train, replace(request, language=False))

    def split(meaning: Interpretation) -> Splits:
        notes: list[str] = []
        located = {"train": _examples(train, meaning, options, (), notes)}
        known = checks.labels_of(located["train"])
        for role in given if meaning is first else ():  # a source may be an iterator, which is read once
            readings[role] = _read_one(given[role], role, replace(request, labels=known if meaning.labelled else ()))
        for role, reading in readings.items():
            try:
                located[role] = _examples(reading, meaning, options, known, notes)
            except Unlabelled:
                if role in given:
                    raise
                notes.append(f"Left out {reading.origin}, which has no labels.")
        notes.append(checks.describe_interpretation(meaning, train))
        everything = list(chain(*located.values()))
        notes += checks.check_contradictions(located["train"] if meaning.language else everything, meaning.language)
        parts = {role: tuple(example for _, example in part) for role, part in located.items()}
        notes += checks.compare_splits(located, meaning.has_labels) + _hold_out(parts, options.data_seed)
        examples = [example for _, example in everything]
        layout, vocabulary = Layout("pooled" if meaning.labelled else "each", options.causal), None
        if not meaning.language:
            layout = fit_layout(examples, labelled=meaning.labelled, causal=layout.causal, end_marker=not layout.causal)
            vocabulary = vocabulary_of(chain(*(example.tokens for example in examples)))
        longest, written = max(len(example.tokens) for example in examples), meaning.output_format(train)
        dataset = Dataset(
            parts["train"], parts["validation"], layout, vocabulary, longest, meaning.inputs.tokenizer,
            meaning.input_format(examples),
            replace(written, value_type="text" if train.has_strings or not written.separator else value_type_of(known)),
        )  # fmt: skip
        splits = Splits(dataset, parts["test"], tuple(dict.fromkeys(notes)))
        if generate:
            for place in (place for place, example in everything if None in example.output):
                raise TprogError(f"{place} has null in its completion, which a generator must read back. Fill it in.")
            note = "Outputs are completions, to be written a token at a time. --no-generate learns them all at once."
            splits = for_generation(splits.noting(note))
        return _with_fewer(splits, options.examples, options.data_seed) if options.examples else splits

    return replace(split(first), other_reading=partial(split, *others) if others else None)


def _with_fewer(splits: Splits, count: int, seed: int) -> Splits:
    train = splits.dataset.train
    kept = train if count >= len(train) else tuple(Random(seed).sample(train, count))
    note = f"Training uses {len(kept):,} of its {len(train):,} examples, under --examples."
    return splits.with_parts(lambda part: kept if part is train else part).noting(note)


def read_examples(
    source: Source, options: ReadOptions = ReadOptions(), program: Program | None = None
) -> tuple[Examples, Sequence[str]]:
    """All of a source's examples, and notes. With `program`, they are read as its own training data were."""
    known, notes = _outputs_of(program) if program else set(), list[str]()
    request = Request(**vars(options), program=program, labels=known if program and program.layout.gives_label else ())
    reading = _not_empty(_read_one(source, "test", request))
    meaning = interpret_for(program, known, reading, request) if program else interpretations(reading, request)[0]
    examples = _examples(reading, meaning, SourceOptions(reading=options), known, notes)
    if program is None or meaning.inputs.separator:
        notes.append(checks.describe_interpretation(meaning, reading))
    return tuple(example for _, example in examples), notes


def read_inputs(source: Source, options: ReadOptions, program: Program) -> tuple[list[tuple[Place, Any]], list[str]]:
    """The inputs of a file in any format, with or without outputs; and a note on each decision.

    Lines of plain text stay whole, so that the program reads them as it does lines of standard input. Its vocabulary
    settles what a few lines cannot: whether a comma, an arrow or a tag is a token.
    """
    request = Request(**vars(options), need_output=False, program=program)
    reading = _read_one(source, "test", request)
    notes = [f"Read {reading.origin} ({reading.format}): {counted(len(reading.records), 'input')}.", *reading.notes]
    if reading.format.startswith("text") and options.tokenizer is None:
        is_plain = reading.format == "text, UTF-8" and not reading.notes
        return [record[:2] for record in reading.records], [] if is_plain else notes
    meaning = interpret_for(program, (), reading, request)
    way = "as the model splits it" if program.split_text else meaning.inputs
    notes.append(f"Text is split {way}; see --tokenizer. --format text takes each whole line as one input.")
    return [(record.place, meaning.tokens(record)) for record in reading.records], notes


def read_fields(source: Source) -> list[tuple[Place, Mapping[str, Any]]]:
    """Each row of a source, with its cells untouched under their columns' names. Any other item is under `input`."""
    records = _read_one(source, "input", Request(need_output=False, verbatim=True)).records
    return [(place, row if isinstance(row, Mapping) else {"input": row}) for place, row, *_ in records]


def _outputs_of(program: Program) -> set[str]:
    """The output tokens that the program can give, or none if they cannot be listed."""
    output = program.output
    values = output.classes if isinstance(output, Readout) else variable_domains(program)[output]
    return set(filter(None, map(spell, values or ())))


def _read_source(source: Source, role: str, request: Request) -> dict[str, Reading]:
    """The source's records by role: all under `role`, unless the source has splits of its own."""
    origin = f"the {role} data"
    held: Any = source
    if isinstance(source, str) and source.startswith(HUGGING_FACE):
        origin, held = source, load_hugging_face(source.removeprefix(HUGGING_FACE))
    if isinstance(held, str | os.PathLike):
        path = Path(held).expanduser()
        return read_folder(path, role, request) if path.is_dir() else {role: read_file(path, request)}
    roles = {name: role_of(name) for name in held} if isinstance(held, Mapping) else {}
    # `val` or `eval` beside other names is more likely a column.
    if not any(own and (name not in ("val", "eval") or all(roles.values())) for name, own in roles.items()):
        if roles and held is not source:
            raise TprogError(f"{origin} has the splits {listing(roles)}, and none named train. Pass one from Python.")
        return {role: read_object(held, origin, request)}
    origin, readings, notes = "the data" if held is source else origin, dict[str, Reading](), []
    for name, own in roles.items():
        if own is None or own in readings:
            notes.append(f"Left out the split {name!r} of {origin}.")
        else:
            readings[own] = read_object(held[name], f"{origin} ({name})", request)
    next(iter(readings.values())).notes += notes
    return readings


def _read_one(source: Source, role: str, request: Request) -> Reading:
    readings = _read_source(source, role, request)
    if role not in readings and len(readings) > 1:
        raise TprogError(f"The {role} data have the splits {listing(readings)}, and none named {role}. Pass one.")
    return readings.get(role) or readings.popitem()[1]


def _not_empty(reading: Reading) -> Reading:
    if not any(record.input for record in reading.records):
        raise TprogError(f"There are no examples in {reading.origin}. Add some, or name another source.")
    return reading


def _examples(
    reading: Reading, meaning: Interpretation, options: SourceOptions, known: Collection[str], notes: list[str]
) -> checks.Located:
    """The reading's examples, checked against any `known` labels. What there is to say of them is added to `notes`."""
    if known and reading.records and not any(record.output for record in reading.records):
        raise Unlabelled(f"{reading.origin} has no labels to score against. {RUN_INSTEAD}")
    shortest, longest = options.min_length or 1, options.max_length or math.inf
    kept, of_empty_inputs, dropped = [], [], defaultdict(list)
    for record in _not_empty(reading).records:
        if not record.input and not meaning.language:  # unless nobody filled in its output either, it is an example
            with contextlib.suppress(TprogError):
                of_empty_inputs.append((record.place, meaning.example(record._replace(input=()))))
                continue
        if not (record.input and (length := len((example := meaning.example(record)).tokens))):
            dropped["with an empty input"].append(record.place)
        elif length < shortest:
            dropped[f"of fewer than {shortest} tokens"].append(record.place)
        elif length > longest:
            dropped[f"of more than {longest} tokens"].append(record.place)
        else:
            kept.append((record.place, example))
    if not kept:
        raise TprogError(f"{reading.origin} has only examples {listing(dropped)}. Change --min-length or --max-length.")
    checks.check_limits(kept, meaning.language)
    remarks = [note for reason, places in dropped.items() for note in left_out(places, "example", reason)]
    remarks += (
        checks.odd_labels(kept, meaning.labelled and not known) if meaning.has_labels else checks.uneven_outputs(kept)
    )
    if not options.reading.keep_labels:
        kept = settle_labels(kept, meaning, known, remarks)
    if not checks.labels_of(kept):
        raise Unlabelled(f"No example in {reading.origin} has an output. Fill them in, or use --output-column.")
    summary, first = checks.describe_examples(reading, kept + of_empty_inputs, meaning.has_labels)
    notes += [summary, *reading.notes, *remarks, first]
    return kept + of_empty_inputs


def _hold_out(parts: dict[str, Examples], seed: int) -> list[str]:
    """Moves a tenth of the distinct training inputs, with all their examples, to each split that is missing.

    A few examples are all learned from, and stand in for those splits too. The empty input is never held out.
    """
    if not (missing := [role for role in _HELD_OUT if role not in parts]):
        return []
    by_input = defaultdict(list)
    for example in parts["train"]:
        by_input[example.tokens].append(example)
    if len(by_input) < FEWEST_TO_SPLIT:
        parts |= dict.fromkeys(missing, parts["train"])
        inputs, roles = counted(len(by_input), "distinct input"), " or ".join(missing)
        return [f"With {inputs}, under {FEWEST_TO_SPLIT}, all are learned from and none is held out for {roles}."]
    empty = by_input.pop((), [])
    groups, tenth = Random(seed).sample(list(by_input.values()), len(by_input)), len(by_input) // 10
    for role in reversed(missing):
        parts[role], groups = tuple(chain(*groups[:tenth])), groups[tenth:]
    parts["train"] = (*chain(*groups), *empty)
    held = " and ".join(f"{len(parts[role]):,} for {role}" for role in missing)
    return [f"Held out {held}, with seed {seed}, leaving {counted(len(parts['train']), 'training example')}."]
