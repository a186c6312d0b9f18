"""Tables of one token a row, in which a column or an empty row tells the sentences apart."""

import re
from collections.abc import Sequence
from itertools import pairwise
from numbers import Real
from typing import Any

from tprog.data.entities import OUTSIDE, are_entity_tags, typed_spelling_of
from tprog.data.readers.columns import (
    INPUT_NAMES,
    OUTPUT_NAMES,
    Columns,
    Row,
    column_name,
    describe_columns,
    find_column,
    plain_name,
    requested_columns,
)
from tprog.data.readers.records import Place, Reading, Request, whole_number
from tprog.data.readers.sentences import read_sentences
from tprog.data.readers.text_file import SAMPLED_LINES
from tprog.errors import TprogError

TOKEN_NAMES = ("token", "tokens", "word", "words", "form")
NONE, BLANK = "none", "blank"

_TAG_NAMES = ("ner", "ner_tag", "ner_tags", "tag", "tags", "upos", "pos", "pos_tag", "pos_tags")
_SENTENCE_NAME = re.compile(r"(.*_)?(sent|sentence|seq|sequence|utt|utterance)_?(id|idx|index|no|nr|num|number|#)?\.?")
_ID_NAME = re.compile(r"(.*_)?(id|idx|index|doc|document|docid)")
_NUMBERED = re.compile(r"\D*\d+|")
_NOT_A_TOKEN = "a list"

Starts = list[int]
"""The index of each row that starts a sentence."""


def names_token_rows(names: Sequence[str]) -> bool:
    """Whether these are the names of a sentence's column and of a token's."""
    plain = list(map(plain_name, names))
    return any(name in TOKEN_NAMES for name in plain) and any(map(_SENTENCE_NAME.fullmatch, plain))


def read_token_rows(
    origin: str, format_name: str, names: Sequence[str], rows: Sequence[Row], request: Request, where: Place
) -> Reading | None:
    """The sentences, or None if each row is an example of its own."""
    if request.sentence_column == NONE or (request.sentence_column is None and "," in str(request.input_column)):
        return None
    sample = [_texts(rows[:SAMPLED_LINES], index) for index in range(len(names))]
    token, tag = _token_and_tag(names, sample, request, where)
    if token is None or (tag is None and request.need_output):
        if request.sentence_column is None:
            return None
        raise TprogError(f"{origin}: cannot tell the tokens and the tags. Give --input-column and --output-column.")
    if request.sentence_column is None:
        key = _find_key(names, rows[:SAMPLED_LINES], sample, token, tag)
        if key is None:
            return None
    else:
        key = BLANK if request.sentence_column == BLANK else find_column(request.sentence_column, names, where)
    chosen = Columns((token,), tag if request.need_output else None)
    sentences = (rows[start:end] for start, end in pairwise([*_starts(rows, key, names), len(rows)]))
    reading = read_sentences(origin, f"{format_name}, one token a row", names, sentences, chosen)
    by = "empty rows" if isinstance(key, str) else column_name(names, key)
    reading.notes += [
        f"Joined the rows of {origin} into sentences by {by}; --sentence-column names another column, or none.",
        describe_columns(origin, names, chosen),
    ]
    return reading


def _texts(rows: Sequence[Row], index: int) -> list[str]:
    def text(cell: Any) -> str:
        return "" if cell is None else str(cell) if isinstance(cell, str | Real) else _NOT_A_TOKEN

    return [text(cells[index]) for _, cells in rows]


def _marks_entities(tags: Sequence[str]) -> bool:
    return OUTSIDE in tags and are_entity_tags(filter(None, tags))


def _token_and_tag(
    names: Sequence[str], sample: Sequence[Sequence[str]], request: Request, where: object
) -> tuple[int | None, int | None]:
    """The columns that would hold them, if the table has one token a row."""
    inputs, tag = requested_columns(names, request, where)
    token = next(iter(inputs), None)
    plain = list(map(plain_name, names))
    free = [
        index
        for index, cells in enumerate(sample)
        if index not in (token, tag)
        and not _SENTENCE_NAME.fullmatch(plain[index])
        and not _ID_NAME.fullmatch(plain[index])
    ]

    def named(usual: Sequence[str]) -> list[int]:
        return [index for name in usual for index in free if plain[index] == name and index != token]

    if token is None:
        words = [
            index
            for index in free
            if plain[index] not in (*_TAG_NAMES, "label", "class")
            and not all(_NUMBERED.fullmatch(cell) or whole_number(cell) is not None for cell in sample[index])
        ]
        token = next(iter(named((*TOKEN_NAMES, *INPUT_NAMES)) or words), None)
    if tag is None:
        rest = [index for index in reversed(free) if index != token and any(sample[index])]
        entities = [index for index in rest if _marks_entities(sample[index])]
        tag = next(iter(named(("label", "labels")) or entities or named((*_TAG_NAMES, *OUTPUT_NAMES)) or rest), None)
    return token, tag


def _find_key(
    names: Sequence[str], rows: Sequence[Row], sample: Sequence[Sequence[str]], token: int, tag: int | None
) -> int | str | None:
    """The column that tells the sentences apart, `BLANK` if empty rows do, or None if the rows are not tokens."""
    plain, tokens, tags = list(map(plain_name, names)), sample[token], [] if tag is None else sample[tag]
    free = [index for index in range(len(names)) if index not in (token, tag)]
    entities = _marks_entities(tags)
    typed = entities and typed_spelling_of(filter(None, tags)) is not None
    if sum(" " in cell for cell in tokens) > len(tokens) / 20:
        return None
    if not typed and (len(set(tags)) > max(8, 0.6 * len(tags)) or plain[token] in ("input", "inputs")):
        return None
    keys: list[int | str] = [*(index for index in free if _could_be_key(sample[index], plain[index])), BLANK]
    groups = {key: starts for key in keys if len(starts := _starts(rows, key, names)) <= len(rows) / 1.5}
    for key in groups:
        if isinstance(key, int) and _SENTENCE_NAME.fullmatch(plain[key]):
            return key
    best = max(groups, key=lambda key: len(groups[key]), default=BLANK)
    starts = groups.get(best, [0])
    if len(starts) == 1:
        if typed and any(names):
            raise TprogError(
                f"{rows[0][0].origin} seems to have one token a row, and nothing that tells its sentences apart. Add a "
                "column of sentence numbers, or name it with --sentence-column; `none` makes each row an example."
            )
        return None
    punctuated = sum(tokens[end - 1] in (".", "?", "!", "。") for end in [*starts[1:], len(rows)]) >= len(starts) / 2
    worded = any(map(str.isalpha, tokens))
    if entities or (punctuated and worded):
        return best
    if plain[token] in TOKEN_NAMES:
        tagged = tag is not None and plain[tag] in _TAG_NAMES
        if (isinstance(best, int) and _ID_NAME.fullmatch(plain[best])) or (tagged and len(starts) > 2):
            flag = best if isinstance(best, str) else names[best] or best + 1
            raise TprogError(
                f"{rows[0][0].origin} could have one example a row, or one token a row. Say which: "
                f"--sentence-column none for examples, or --sentence-column {flag} for tokens."
            )
    return None


def _could_be_key(cells: Sequence[str], name: str) -> bool:
    """Whether the cells count tokens, or are short names that each fill one run of rows."""
    if not cells[0] or _NOT_A_TOKEN in cells:
        return False
    if sum(cell.count(" ") > 1 for cell in cells) > len(cells) / 20:
        return False
    filled = [cell for cell in cells if cell]
    runs = 1 + sum(a != b for a, b in pairwise(filled))
    return runs == len(set(filled)) or _counts_tokens(cells) or bool(_SENTENCE_NAME.fullmatch(name))


def _counts_tokens(cells: Sequence[str]) -> bool:
    """Whether the cells count up from 0 or 1, again and again."""
    if (first := whole_number(cells[0])) not in (0, 1):
        return False
    numbers = [number for number in map(whole_number, cells) if number is not None]
    steps = list(pairwise(numbers))
    counted = len(numbers) == len(cells) and all(b in (a + 1, first) for a, b in steps)
    return counted and sum(b > a for a, b in steps) >= len(steps) / 2


def _starts(rows: Sequence[Row], key: int | str, names: Sequence[str]) -> Starts:
    """An empty key continues a sentence. A new document starts one, even under the same sentence number."""
    if isinstance(key, str):
        return [0, *(n for n in range(1, len(rows)) if rows[n][0].number > rows[n - 1][0].number + 1)]
    cells = _texts(rows, key)
    if _counts_tokens(cells):
        return [n for n, cell in enumerate(cells) if cell == cells[0]]
    starts = {0}
    for index in {key, *(index for index, name in enumerate(names) if plain_name(name).startswith("doc"))}:
        filled = [(n, cell) for n, cell in enumerate(_texts(rows, index)) if cell]
        starts.update(n for (_, before), (n, cell) in pairwise(filled) if cell != before)
    return sorted(starts)
