"""`Interpretation`: whether records are symbols or language, and labels or sequences; and how they become tokens."""

import sys
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tprog.budget import spend
from tprog.data.entities import typed_spelling_of
from tprog.data.examples import Example
from tprog.data.readers.options import ReadOptions
from tprog.data.readers.records import Cell, Reading, Record, Request, few_values
from tprog.data.readers.splitting import (
    Splitter,
    as_written,
    input_splitter,
    known_output_splitter,
    output_splitter,
    program_splitter,
)
from tprog.errors import TprogError, counted
from tprog.program import Program, WordClass
from tprog.program.spelling import split_on_spaces

_SAMPLE = 5000


@dataclass(frozen=True)
class Interpretation:
    inputs: Splitter
    outputs: Splitter
    language: bool  # inputs are natural language, not symbols
    labelled: bool  # each input has one label, not a sequence of outputs
    aligned: bool  # each token must have one output


def _sample(reading: Reading) -> list[Record]:
    return [record for record in reading.records[:: 1 + len(reading.records) // _SAMPLE] if record.input]


def interpret(reading: Reading, options: ReadOptions) -> Interpretation:
    """What training data are, going by their content."""
    records = _sample(reading) or [record for record in reading.records if record.input]
    splitter = input_splitter(records, options.tokenizer, reading.prose)
    inputs = [split_input(record, splitter) for record in records]
    by_output = _output_splitter(records, splitter, options)
    # Outputs that a flag or their own form splits are sequences, though they have no spaces.
    sequences = by_output.separator or (by_output.tokenizer == "characters" != splitter.tokenizer)
    labelled = not (options.output_tokenizer or (sequences and reading.output != "label")) and _labelled(
        reading, inputs, records, splitter.tokenizer
    )
    outputs = [_split_output(record, by_output, labelled) for record in records]
    language = options.language
    if language is None:
        language = _is_language(inputs, reading.prose) and (labelled or _tags_tokens(inputs, outputs))
    if language and options.tokenizer is None and splitter == Splitter("spaces"):
        splitter = Splitter("words")
    tagged = reading.output == "tags" or typed_spelling_of(set().union(*outputs)) is not None
    aligned = not labelled and (language or tagged)
    by_output = by_output if aligned else as_written(by_output, reading.records, splitter)
    return Interpretation(splitter, by_output, language, labelled, aligned)


def interpret_for(program: Program, known: Collection[str], reading: Reading, options: Request) -> Interpretation:
    """The interpretation that the program's own training data had. `known` are the outputs that it can give."""
    records = _sample(reading)
    splitter = program_splitter(records, options)
    by_output = _output_splitter(records, splitter, options)
    if known and options.output_tokenizer is None:
        by_output = known_output_splitter(records, by_output, known)
    language = any(isinstance(operation, WordClass) for operation in program.operations)
    labelled = program.layout.gives_label
    if not (language or reading.output == "tags" or typed_spelling_of(known)):
        by_output = as_written(by_output, reading.records, splitter)
    return Interpretation(splitter, by_output, language, labelled, language and not labelled)


def _output_splitter(records: Sequence[Record], inputs: Splitter, options: ReadOptions) -> Splitter:
    if options.output_tokenizer:
        return Splitter(options.output_tokenizer)
    return output_splitter(records, inputs, bool(options.tokenizer))


def _labelled(reading: Reading, inputs: Sequence[Sequence[str]], sample: Sequence[Record], tokenizer: str) -> bool:
    """Whether each output is one label, going by its column's name, its length and how few distinct ones there are."""
    if reading.output == "tags":
        return False
    cells = [record.output or () for record in sample]
    parts = [split_on_spaces(cell) if isinstance(cell, str) else cell for cell in cells]
    lengths = [(len(tokens), len(output)) for tokens, output in zip(inputs, parts) if len(tokens) > 1]
    if sum(tokens == outputs for tokens, outputs in lengths) > 0.9 * len(lengths):
        return False
    texts = all(isinstance(record.output, str | None) for record in sample)
    if texts and reading.output == "label":
        return True
    few = few_values(cells)
    if texts and tokenizer == "characters":
        return few and any(len(cell) != len(tokens) for cell, tokens in zip(cells, inputs)) and max(map(len, parts)) < 2
    if texts and few and _is_language(inputs, reading.prose):
        return True
    outputs = (record.output for record in reading.records if record.input and record.output is not None)
    return bool(lengths) and all(len(split_on_spaces(o) if isinstance(o, str) else o) == 1 for o in outputs)


def _is_language(inputs: Sequence[Sequence[str]], prose: bool) -> bool:
    """Whether the tokens are words and, unless the format already says prose, a few are common and many rare."""
    counts = Counter(token for tokens in inputs for token in tokens)
    words = sum(n for token, n in counts.items() if _starts_as_word(token))
    if words <= counts.total() / 3:
        return False
    rare = sum(count == 1 for count in counts.values())
    skewed = max(counts.values()) >= 3 * counts.total() / len(counts)
    return prose or (len(counts) >= 20 and rare >= len(counts) / 10 and skewed) or (len(counts) > 200 and skewed)


def _starts_as_word(token: str) -> bool:
    """With two letters, or with one from Thai onwards, whose scripts are split into characters."""
    return token[0].isalpha() if token >= "\u0e00" else len(token) > 1 and token[:2].isalpha()


def _tags_tokens(inputs: Sequence[Sequence[str]], outputs: Sequence[Sequence[str | None]]) -> bool:
    """Whether outputs are tags, and not the words rearranged or translated."""
    words, tags = set[str]().union(*inputs), set[str | None]().union(*outputs)
    aligned = sum(len(tokens) == len(output) for tokens, output in zip(inputs, outputs))
    return typed_spelling_of(tags) is not None or (
        aligned >= len(inputs) / 2 and len(tags) < len(words) and len(tags - words) > len(tags) / 2
    )


def split_input(record: Record, splitter: Splitter) -> tuple[str, ...]:
    if isinstance(record.input, str):
        return tuple(map(sys.intern, splitter.split(record.input, record.parts)))
    tokens = tuple([token for token in record.input if token is not None])
    if len(tokens) < len(record.input):
        raise TprogError(f"{record.place} has null among its input tokens. Write it as a string, or remove it.")
    return tokens


def _split_output(record: Record, splitter: Splitter, labelled: bool) -> tuple[str | None, ...]:
    output: Cell | None = record.output
    if output is None or (labelled and (not output or output == (None,))):
        raise TprogError(f"{record.place} has no {'label' if labelled else 'output'}. Fill it in, or remove the row.")
    if isinstance(output, tuple):
        return output
    if labelled:
        return (output.strip(),)
    return tuple(splitter.split(output))


def to_example(record: Record, meaning: Interpretation) -> Example:
    spend(3e-5)
    output = _split_output(record, meaning.outputs, meaning.labelled)
    tokens = split_input(record, meaning.inputs)
    if meaning.aligned and meaning.inputs.tokenizer == "words" and isinstance(record.input, str):
        spaced = split_input(record, Splitter("spaces"))
        tokens = tokens if len(tokens) == len(output) != len(spaced) else spaced
    if meaning.aligned and len(tokens) != len(output):
        counts = f"{counted(len(tokens), 'token')} and {counted(len(output), 'tag')}"
        raise TprogError(f"{record.place} has {counts}. Give each token one tag.")
    if meaning.labelled and len(output) != 1:
        raise TprogError(f"{record.place} has {len(output)} outputs where one label is expected. Give it one.")
    return Example(tokens, output)
