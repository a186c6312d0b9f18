"""`Interpretation`: whether records are symbols or language, words or characters, and labels or sequences."""

import operator
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain
from typing import Any

from tprog.budget import spend
from tprog.data.entities import typed_spelling_of
from tprog.data.examples import MAX_LENGTH, Example, joined_fields
from tprog.data.readers import splitting
from tprog.data.readers.columns import Cells
from tprog.data.readers.records import Reading, Record, Records, Request, commonest, few_values, mostly, spread, text_of
from tprog.data.readers.splitting import CHARACTERS, SPACES, Splitter
from tprog.errors import TprogError, counted
from tprog.program import InputFormat, OutputFormat, Program, WordClass
from tprog.program.values import INTEGER_PATTERN, is_word, value_of

_SAMPLE = 200
_MANY = 20  # examples; among fewer, even the names of classes may never recur


@dataclass(frozen=True)
class Interpretation:
    inputs: Splitter
    outputs: Splitter = SPACES
    fields: int = 1  # an input's cells are so many arguments, and not one text
    language: bool = False  # inputs are natural language, not symbols
    labelled: bool = False  # each input has one label, not a sequence of outputs
    aligned: bool = False  # each token must have one output
    split_text: Callable[[str], list[str]] | None = None  # a language model's tokenizer, in place of `inputs`

    @property
    def has_labels(self) -> bool:
        """Whether outputs are classes: one for an input, or one for each token."""
        return self.labelled or self.aligned

    def tokens(self, record: Record) -> tuple[str, ...]:
        splitter, text = self.inputs, record.input
        if splitter.tag_parts and record.parts:
            return tuple(splitter.split_with_tags(record.parts))
        if self.fields > 1 and (parts := record.parts or (isinstance(text, str) and text.split("|"))):
            if len(parts) != self.fields:
                raise TprogError(
                    f"{record.place} has {counted(len(parts), 'argument')}, and the program takes {self.fields}. "
                    "Give each a column, or put | between them."
                )
            text = joined_fields([splitter.split(p.strip()) if isinstance(p, str) else p for p in parts], record.place)
        if isinstance(text, str):
            return tuple(map(sys.intern, (self.split_text or splitter.split)(text)))
        if None in text:
            raise TprogError(f"{record.place} has null among its input tokens. Write it as a string, or remove it.")
        return tuple(text)

    def output(self, record: Record) -> tuple[str | None, ...]:
        output, kind = record.output, "label" if self.labelled else "output"
        if output is None or (self.labelled and output in ("", (), (None,))):
            raise TprogError(f"{record.place} has no {kind}. Fill it in, or remove the row.")
        if isinstance(output, tuple):
            return output
        return (output if self.split_text else output.strip(),) if self.labelled else tuple(self.outputs.split(output))

    def example(self, record: Record) -> Example:
        spend(3e-5)
        output, tokens = self.output(record), self.tokens(record)
        if self.aligned and self.inputs.tokenizer == "words" and isinstance(record.input, str):
            spaced = tuple(record.input.split())
            tokens = tokens if len(tokens) == len(output) != len(spaced) else spaced
        if self.aligned and len(tokens) != len(output):
            counts = f"{counted(len(tokens), 'token')} and {counted(len(output), 'tag')}"
            raise TprogError(f"{record.place} has {counts}. Give each token one tag.")
        if self.labelled and len(output) != 1:
            raise TprogError(f"{record.place} has {len(output)} outputs where one label is expected. Give it one.")
        return Example(tokens, output)

    def input_format(self, examples: Sequence[Example]) -> InputFormat:
        """With the arguments that are one number in all these examples."""
        gap = "" if self.inputs.spells else " "
        columns = zip(
            *(gap.join(example.tokens).split("|") for example in examples if self.fields > 1 and example.tokens)
        )
        numeric = (n for n, texts in enumerate(columns, 1) if all(re.fullmatch(r" ?-?[\d.]*\d ?", t) for t in texts))
        return InputFormat(self.fields, self.inputs.ending, tuple(numeric))

    def output_format(self, reading: Reading) -> OutputFormat:
        """What the records write between their output tokens, and around them."""
        texts = [record.output for record in spread(reading.records, 200) if isinstance(record.output, str)]
        splitter = self.outputs
        if self.labelled or not texts:
            return OutputFormat()
        if splitter.spells:
            return OutputFormat("", closing=f" {splitter.ending}".rstrip())
        before, after, frames = defaultdict(list), defaultdict(list), []
        for text in map(str.strip, texts):
            gaps = []
            for token in (tokens := splitter.split(text)):
                gap, _, text = text.partition(token)
                gaps.append(gap)
            frames += [(gap, text) for gap in gaps[:1]]
            for left, gap, right in zip(tokens, gaps[1:], tokens[1:]):
                after[left].append(gap)
                before[right].append(gap)
        tight_before, tight_after = (
            tuple(token for token, gaps in side.items() if not (token.isalnum() or any(gaps)))
            for side in (before, after)
        )
        separator = commonest(filter(None, chain(*before.values())), " ")
        opening, closing = commonest(frames, ("", ""))
        return OutputFormat(separator, opening, closing, None, tight_before, tight_after)


def _sample_of(reading: Reading, count: int = 5000) -> Records:
    return spread([record for record in reading.records if record.input], count)


def _interpret(reading: Reading, request: Request) -> Interpretation:
    """What training data look to be."""
    records = _sample_of(reading)
    splitter = splitting.input_splitter(records, request.tokenizer, reading.prose)
    by_output = splitting.output_splitter(records, splitter, request)
    inputs = list(map(Interpretation(splitter).tokens, records))
    # Outputs that a flag or their own form splits are sequences, though they have no spaces.
    are_split = reading.output != "label" and (by_output.separator or (by_output.spells and not splitter.spells))
    labelled = not (request.output_tokenizer or are_split) and _are_labels(reading, inputs, splitter.spells)
    outputs = list(map(Interpretation(splitter, by_output, labelled=labelled).output, records))
    tags, words = set(chain(*outputs)), set(chain(*inputs))
    are_entities = typed_spelling_of(tags) is not None
    # Tags are neither the words rearranged, nor their translation.
    are_tags = len(tags - words) > len(tags) / 2 and len(tags) < len(words)
    are_tags &= not mostly(len(tokens) != len(output) for tokens, output in zip(inputs, outputs))
    if (language := request.language) is None:
        language = (labelled or are_entities or are_tags) and _is_language(inputs, reading.prose)
    if language and request.tokenizer is None and splitter == SPACES:
        splitter = Splitter("words")
    aligned = not labelled and (language or are_entities or reading.output == "tags")
    by_output = by_output if aligned else splitting.as_written(by_output, reading.records, splitter)
    fields = 1 if language or aligned or splitter.tag_parts else len(records[0].parts) or 1
    return Interpretation(splitter, by_output, fields, language, labelled, aligned)


def interpret_for(program: Program, known: Collection[str], reading: Reading, request: Request) -> Interpretation:
    """The interpretation that the program's own training data had. `known` are the outputs that it can give."""
    records, written = _sample_of(reading), program.output_format
    splitter = splitting.program_splitter(records, request)
    by_output = splitting.output_splitter(records, splitter, request)
    if not request.output_tokenizer:
        by_output = SPACES if by_output.spells and written.value_type == "integer" else by_output
        by_output = splitting.known_output_splitter(records, by_output, known)
        by_output = by_output if written.separator else replace(CHARACTERS, ending=written.closing.strip())
    language, labelled = any(isinstance(step, WordClass) for step in program.operations), program.layout.gives_label
    if not (language or reading.output == "tags" or typed_spelling_of(known)):
        by_output = splitting.as_written(by_output, reading.records, splitter)
    columns = len(records[0].parts) if records and request.takes_bars and not (language or splitter.tag_parts) else 0
    fields = request.fields if request.fields > 1 else columns or 1
    return Interpretation(
        splitter, by_output, fields, language, labelled, language and not labelled, program.split_text
    )


def _are_labels(reading: Reading, inputs: Sequence[Cells], are_characters: bool) -> bool:
    """Whether each output is one label, going by its column's name, its length and how few distinct ones there are."""

    def length(cell: Any) -> int:
        return len(cell.split() if isinstance(cell, str) else cell)

    cells = [record.output or "" for record in _sample_of(reading)]
    are_aligned = [len(tokens) == length(cell) for tokens, cell in zip(inputs, cells) if len(tokens) > 1]
    if reading.output == "tags" or mostly(are_aligned, 0.9):
        return False
    if all(isinstance(cell, str) for cell in cells):
        if reading.output == "label" or (reading.output == "item" and are_characters):
            return True
        if are_characters:
            are_uneven = any(len(cell) != len(tokens) for cell, tokens in zip(cells, inputs))
            return few_values(cells) and are_uneven and max(map(length, cells)) < 2
        if few_values(cells) and _is_language(inputs, reading.prose):
            return True
    outputs = (record.output for record in reading.records if record.input and record.output is not None)
    return bool(are_aligned) and all(length(output) == 1 for output in outputs)


def _is_language(inputs: Sequence[Cells], prose: bool = False) -> bool:
    """Whether the tokens are words and, unless the format already says prose, a few are common and many rare."""
    counts = Counter(chain(*inputs))
    if sum(count for token, count in counts.items() if _starts_as_word(token)) <= counts.total() / 3:
        return False
    has_rare = len(counts) > 200 or 20 <= len(counts) <= 10 * list(counts.values()).count(1)
    return prose or (has_rare and max(counts.values()) >= 3 * counts.total() / len(counts))


def _starts_as_word(token: str) -> bool:
    """With two letters, or with one from Thai onwards, whose scripts are split into characters."""
    return token[0].isalpha() if token >= "\u0e00" else len(token) > 1 and token[:2].isalpha()


def interpretations(reading: Reading, request: Request) -> list[Interpretation]:
    """The likelier first. A plain file has one, and so has a file that one of the two could only memorise."""
    usual, records = _interpret(reading, request), _sample_of(reading, _SAMPLE)
    inputs, outputs = [text_of(record.input) for record in records], [text_of(record.output) for record in records]
    if usual.aligned or request.language or len(records) < 2 or max(map(len, inputs + outputs)) > MAX_LENGTH // 2:
        return [usual]
    are_extracts = mostly(map(operator.contains, inputs, outputs), 0.8)
    are_classes = len(set(outputs)) <= len(outputs) / 2 and (len(records) >= _MANY or not are_extracts)
    if usual.language and are_extracts and not are_classes and reading.output != "label":
        usual = _interpret(reading, replace(request, language=False))
    examples = set(map(usual.example, records))
    words = [token for example in examples for token in example.tokens]
    is_text = isinstance(records[0].input, str) and not request.tokenizer
    has_words = is_text and not usual.inputs.spells and max(map(len, words), default=0) > 1
    spelled = usual
    if has_words:
        spelled = replace(usual, inputs=_spelling([record.input for record in reading.records]), language=False)
    are_copies = mostly(set(example.output) <= set(example.tokens) for example in examples)
    both = replace(spelled, outputs=_spelling([record.output for record in reading.records]), labelled=False)
    is_open = isinstance(records[0].output, str) and not (request.output_tokenizer or reading.output == "label")
    if is_open and (usual.labelled or not usual.outputs.spells) and not (are_classes or are_copies):
        are_respelled, are_new = _are_respelled(inputs, outputs), _have_new_words(examples, usual, has_words)
        are_many = len(examples) >= _MANY and not (usual.language or _is_language([words]))
        if are_new and (are_respelled or are_many or list(map(len, inputs)) == list(map(len, outputs))):
            return [both]
        if (are_new or are_respelled) and not usual.language:
            return [usual, both]
    if has_words and not (usual.language or few_values(words) or all(map(_is_number, words))):
        return [usual, both if is_open and are_copies and not are_classes else spelled]
    if is_open and usual.inputs.spells and _are_integers(outputs):
        if is_text and _are_integers(inputs):  # `12 -> 144`
            return [usual, replace(usual, inputs=SPACES, outputs=SPACES)]
        if usual.outputs.spells and not (usual.labelled or any(map(_is_number, words))):  # `strawberries -> 12`
            return [usual, replace(usual, outputs=SPACES)]
    return [usual]


def _is_number(token: str) -> bool:
    return token == "|" or not is_word(value_of(token))


def _spelling(cells: list[Any]) -> Splitter:
    """Into characters, but for a last word such as `###` or `END` that all the cells share."""
    ending = "".join(text_of(cells[0]).split()[1:][-1:])
    is_mark = ending.isupper() or not ending.isalnum()
    return replace(
        CHARACTERS, ending=ending * (is_mark and all(text_of(c).split()[1:][-1:] == [ending] for c in cells))
    )


def _are_integers(texts: list[str]) -> bool:
    return all(re.fullmatch(INTEGER_PATTERN, text) for text in texts) and max(map(len, texts)) > 1


def _are_respelled(inputs: list[str], outputs: list[str]) -> bool:
    """Whether outputs are made of their inputs' letters and digits, in any case, and of those that all outputs have."""
    given, written = ([Counter(filter(str.isalnum, text.casefold())) for text in side] for side in (inputs, outputs))
    shared = reduce(operator.and_, written) if len(written) > 2 else Counter()
    return mostly((output <= letters + shared for letters, output in zip(given, written)), 0.8)


def _have_new_words(examples: set[Example], meaning: Interpretation, has_words: bool) -> bool:
    """Whether most outputs have a token that no rule could give: no copy, no other example's, and no likely number."""
    counts = Counter(token for example in examples for token in set(example.output))

    def is_new(token: str, example: Example) -> bool:
        computes = len(token) < 3 or (not meaning.inputs.spells and any(map(_is_number, example.tokens)))
        is_unique = counts[token] == 1 and token not in example.tokens and (has_words or len(token) > 1)
        return is_unique and not (computes and _is_number(token))

    return mostly(any(token and is_new(token, example) for token in example.output) for example in examples)
