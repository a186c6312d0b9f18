"""`Interpretation`: whether records are symbols or language, and labels or sequences; and how they become tokens."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from tprog.data.entities import are_entity_tags
from tprog.data.examples import Example
from tprog.data.readers.options import ReadOptions
from tprog.data.readers.records import Cell, Reading, Record
from tprog.errors import TprogError, counted
from tprog.program.spelling import TOKENIZERS, split_on_spaces

_SAMPLE = 5000


@dataclass(frozen=True)
class Interpretation:
    tokenizer: str
    language: bool  # inputs are natural language, not symbols of a closed vocabulary
    labelled: bool  # each input has one label, not a sequence of outputs
    aligned: bool  # each token must have one output


def interpret(reading: Reading, options: ReadOptions) -> Interpretation:
    records = reading.records[:: 1 + len(reading.records) // _SAMPLE]
    tokenizer = options.tokenizer or ("characters" if _unspaced(records) else "spaces")
    inputs = [split_input(record, tokenizer) for record in records]
    labelled = _labelled(reading, inputs, records, tokenizer)
    outputs = [_split_output(record, tokenizer, labelled) for record in records]
    language = options.language
    if language is None:
        language = _is_language(inputs, reading.prose) and (labelled or _tags_tokens(inputs, outputs))
    if language and options.tokenizer is None and tokenizer == "spaces":
        tokenizer = "words"
    tagged = reading.output == "tags" or are_entity_tags(set().union(*outputs))
    return Interpretation(tokenizer, language, labelled, not labelled and (language or tagged))


def _unspaced(records: Sequence[Record]) -> bool:
    """Whether nearly all inputs are strings without spaces, such as `abc`."""
    texts = [record.input.strip() for record in records if isinstance(record.input, str)]
    return sum(len(split_on_spaces(text)) > 1 for text in texts) <= len(texts) / 50 and any(
        len(text) > 1 for text in texts
    )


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
    few = len(set(cells)) <= max(2, len(cells) / 4)
    if texts and tokenizer == "characters":
        return few and any(len(cell) != len(tokens) for cell, tokens in zip(cells, inputs)) and max(map(len, parts)) < 2
    if texts and few and _is_language(inputs, reading.prose):
        return True
    outputs = (record.output for record in reading.records if record.input and record.output is not None)
    return bool(lengths) and all(len(split_on_spaces(o) if isinstance(o, str) else o) == 1 for o in outputs)


def _is_language(inputs: Sequence[Sequence[str]], prose: bool) -> bool:
    """Whether the tokens are words and, unless the format already says prose, a few are common and many rare."""
    counts = Counter(token for tokens in inputs for token in tokens)
    words = sum(n for token, n in counts.items() if token[:2].isalpha() and (len(token) > 1 or token >= "\u0e00"))
    if words <= counts.total() / 3:
        return False
    rare = sum(count == 1 for count in counts.values())
    skewed = max(counts.values()) >= 3 * counts.total() / len(counts)
    return prose or (len(counts) >= 20 and rare >= len(counts) / 10 and skewed) or (len(counts) > 200 and skewed)


def _tags_tokens(inputs: Sequence[Sequence[str]], outputs: Sequence[Sequence[str | None]]) -> bool:
    """Whether outputs are tags, and not the words rearranged or translated."""
    words, tags = set[str]().union(*inputs), set[str | None]().union(*outputs)
    aligned = sum(len(tokens) == len(output) for tokens, output in zip(inputs, outputs))
    return are_entity_tags(tags) or (
        aligned >= len(inputs) / 2 and len(tags) < len(words) and len(tags - words) > len(tags) / 2
    )


def split_input(record: Record, tokenizer: str) -> tuple[str, ...]:
    if isinstance(record.input, str):
        return tuple(map(sys.intern, TOKENIZERS[tokenizer](record.input)))
    tokens = tuple([token for token in record.input if token is not None])
    if len(tokens) < len(record.input):
        raise TprogError(f"{record.place} has null among its input tokens. Write it as a string, or remove it.")
    return tokens


def _split_output(record: Record, tokenizer: str, labelled: bool) -> tuple[str | None, ...]:
    output: Cell | None = record.output
    if output is None or (labelled and (not output or output == (None,))):
        raise TprogError(f"{record.place} has no {'label' if labelled else 'output'}. Fill it in, or remove the row.")
    if isinstance(output, tuple):
        return output
    if labelled:
        return (output.strip(),)
    by_characters = tokenizer == "characters" and (" " not in output or len(output) == len(record.input))
    return tuple(output if by_characters else split_on_spaces(output))


def to_example(record: Record, meaning: Interpretation) -> Example:
    output = _split_output(record, meaning.tokenizer, meaning.labelled)
    tokens = split_input(record, meaning.tokenizer)
    if meaning.aligned and meaning.tokenizer == "words" and isinstance(record.input, str):
        spaced = split_input(record, "spaces")
        tokens = tokens if len(tokens) == len(output) != len(spaced) else spaced
    if meaning.aligned and len(tokens) != len(output):
        counts = f"{counted(len(tokens), 'token')} and {counted(len(output), 'tag')}"
        raise TprogError(f"{record.place} has {counts}. Give each token one tag.")
    if meaning.labelled and len(output) != 1:
        raise TprogError(f"{record.place} has {len(output)} outputs where one label is expected. Give it one.")
    return Example(tokens, output)
