"""Words or characters: the readings of a text that may have the shorter rule. `learn` searches each of them."""

import operator
import re
from collections import Counter
from dataclasses import replace
from functools import reduce
from typing import Any

from tprog.data.examples import MAX_LENGTH, Example
from tprog.data.readers.interpretation import Interpretation, interpret, is_language, sample_of
from tprog.data.readers.records import Reading, Request, few_values, mostly, text_of
from tprog.data.readers.splitting import CHARACTERS, SPACES, Splitter
from tprog.program.values import INTEGER_PATTERN, is_word, value_of

_SAMPLE = 200
_MANY = 20  # examples; among fewer, even the names of classes may never recur


def interpretations(reading: Reading, request: Request) -> list[Interpretation]:
    """The likelier first. A plain file has one, and so has a file that one of the two could only memorise."""
    usual, records = interpret(reading, request), sample_of(reading, _SAMPLE)
    inputs, outputs = [text_of(record.input) for record in records], [text_of(record.output) for record in records]
    if usual.aligned or request.language or len(records) < 2 or max(map(len, inputs + outputs)) > MAX_LENGTH // 2:
        return [usual]
    are_extracts = mostly(map(operator.contains, inputs, outputs), 0.8)
    are_classes = len(set(outputs)) <= len(outputs) / 2 and (len(records) >= _MANY or not are_extracts)
    if usual.language and are_extracts and not are_classes and reading.output != "label":
        usual = interpret(reading, replace(request, language=False))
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
        are_many = len(examples) >= _MANY and not (usual.language or is_language([words]))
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
