"""A user's data as checked examples: in training, validation and test splits, as one list, or as inputs alone."""

import contextlib
import math
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any

from tprog.data.examples import Dataset, Examples, Splits, fit_layout, value_type_of, vocabulary_of
from tprog.data.generation import for_generation
from tprog.data.readers import checks
from tprog.data.readers.ambiguity import interpretations
from tprog.data.readers.folders import read_folder, role_of
from tprog.data.readers.formats import read_file
from tprog.data.readers.in_memory import load_hugging_face, read_object
from tprog.data.readers.interpretation import Interpretation, interpret_for
from tprog.data.readers.labels import Unlabelled, settle_labels
from tprog.data.readers.options import ReadOptions
from tprog.data.readers.records import RUN_INSTEAD, Place, Reading, Request, few_values, left_out, listing
from tprog.errors import TprogError, counted
from tprog.program import Layout, Program, Readout
from tprog.program.values import spell
from tprog.program.variables import variable_domains

Source = str | os.PathLike[str] | Iterable[Any]
"""A path, `hf:NAME`, pairs or dicts, a pandas frame, or a data set of PyTorch's or Hugging Face's."""

HUGGING_FACE = "hf:"
FEWEST_TO_SPLIT = 50  # distinct inputs; a tenth of fewer would test too little to make up for their loss
_DEFAULTS = ReadOptions()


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
    request, given = Request(**vars(options)), {"validation": validation, "test": test}
    readings, remarks = _read_source(source, "train", request), []
    if "train" not in readings:
        raise TprogError(f"The data have only the splits {listing(readings)}. Give them one named train.")
    if generate and options.language:
        raise TprogError("A generator is learned over symbols, not natural language. Leave out --language.")
    train = _not_empty(readings.pop("train"))
    if None in given.values() and train.format.startswith("CoNLL") and len(train.records) == 1:
        raise TprogError(f"{train.origin} holds one sentence. Put a blank line after each sentence.")
    first, *others = interpretations(train, request)
    if generate is None and train.has_prompts:
        are_classes = first.aligned or few_values([record.output for record in train.records])
        if not (generate := not (options.language or (first.language and are_classes))):
            remarks = ["The prompts are natural language, so completions are taken as labels. See --generate."]
    if generate and first.language:
        first, *others = interpretations(train, replace(request, language=False))

    def split(meaning: Interpretation) -> Splits:
        notes = [*remarks]
        examples_of = partial(_examples, meaning, request, notes, min_length or 1, max_length or math.inf)
        located = {"train": examples_of(train)}
        known = checks.labels_of(located["train"])
        for role, named in given.items():
            if named is not None and meaning is first:
                readings[role] = _read_one(named, role, replace(request, labels=known if meaning.labelled else ()))
        for role, reading in readings.items():
            try:
                located[role] = examples_of(reading, known)
            except Unlabelled:
                if given[role] is not None:
                    raise
                notes.append(f"Left out {reading.origin}, which has no labels.")
        notes.append(checks.describe_interpretation(meaning, train))
        everything = list(chain(*located.values()))
        notes += checks.check_contradictions(located["train"] if meaning.language else everything, meaning.language)
        parts = {role: tuple(example for _, example in part) for role, part in located.items()}
        notes += checks.compare_splits(parts, meaning.labelled or meaning.aligned) + _hold_out(parts, seed)
        examples = [example for _, example in everything]
        layout, vocabulary = Layout("pooled" if meaning.labelled else "each", causal), None
        if not meaning.language:
            layout = fit_layout(examples, labelled=meaning.labelled, causal=causal, end_marker=not causal)
            vocabulary = vocabulary_of(chain(*(example.tokens for example in examples)))
        longest, written = max(len(example.tokens) for example in examples), meaning.output_format(train)
        dataset = Dataset(
            parts["train"], parts["validation"], layout, vocabulary, longest, meaning.inputs.tokenizer,
            meaning.input_format(examples),
            replace(written, value_type="text" if train.has_strings or not written.separator else value_type_of(known)),
        )  # fmt: skip
        if generate:
            for place in (place for place, example in everything if None in example.output):
                raise TprogError(
                    f"{place} has null in its completion, but a generator reads back every token. Fill it in."
                )
            notes += [
                "Outputs are completions, to be written a token at a time. --no-generate learns them all at once."
            ]
        splits = Splits(dataset, parts["test"], tuple(dict.fromkeys(notes)))
        return for_generation(splits) if generate else splits

    return replace(split(first), other_reading=partial(split, *others) if others else None)


def read_examples(
    source: Source, options: ReadOptions = _DEFAULTS, program: Program | None = None
) -> tuple[Examples, Sequence[str]]:
    """All of a source's examples, and notes. With `program`, they are read as its own training data were."""
    known, notes = _outputs_of(program) if program else set(), list[str]()
    request = Request(**vars(options), program=program, labels=known if program and program.layout.gives_label else ())
    reading = _not_empty(_read_one(source, "test", request))
    meaning = interpret_for(program, known, reading, request) if program else interpretations(reading, request)[0]
    examples = _examples(meaning, request, notes, 1, math.inf, reading, known)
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
    meaning: Interpretation,
    request: Request,
    notes: list[str],
    shortest: int,
    longest: float,
    reading: Reading,
    known: Collection[str] = (),
) -> checks.Located:
    """The reading's examples, checked against any `known` labels. What there is to say of them is added to `notes`."""
    if known and reading.records and not any(record.output for record in reading.records):
        raise Unlabelled(f"{reading.origin} has no labels to score against. {RUN_INSTEAD}")
    kept, answered, empty, short, long = [], [], [], list[Place](), list[Place]()
    for record in _not_empty(reading).records:
        if not record.input and not meaning.language:  # unless nobody filled in its output either, it is an example
            with contextlib.suppress(TprogError):
                answered.append((record.place, meaning.example(record._replace(input=()))))
                continue
        if not (record.input and (example := meaning.example(record)).tokens):
            empty.append(record.place)
        elif shortest <= len(example.tokens) <= longest:
            kept.append((record.place, example))
        else:
            (short if len(example.tokens) < shortest else long).append(record.place)
    if not kept:
        advice = "Lower --min-length" if len(short) > len(long) else "Raise --max-length"
        raise TprogError(f"No example in {reading.origin} has a length that is allowed. {advice}.")
    checks.check_limits(kept, meaning.language)
    has_labels = meaning.labelled or meaning.aligned
    remarks = checks.odd_labels(kept, meaning.labelled and not known) if has_labels else checks.uneven_outputs(kept)
    if not request.keep_labels:
        kept = settle_labels(kept, meaning, known, remarks)
    if not checks.labels_of(kept):
        raise Unlabelled(f"No example in {reading.origin} has an output. Fill them in, or use --output-column.")
    summary, first = checks.describe_examples(reading, kept + answered, has_labels)
    notes += [summary, *reading.notes, *left_out(empty, "example", "with an empty input")]
    notes += left_out(short, "example", f"of fewer than {shortest} tokens")
    notes += [*left_out(long, "example", f"of more than {longest} tokens"), *remarks, first]
    return kept + answered


def _hold_out(parts: dict[str, Examples], seed: int) -> list[str]:
    """Moves a tenth of the distinct training inputs, with all their examples, to each split that is missing.

    A few examples are all learned from, and stand in for those splits too. The empty input is never held out.
    """
    if not (missing := [role for role in ("validation", "test") if role not in parts]):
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
