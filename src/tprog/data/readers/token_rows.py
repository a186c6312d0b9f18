"""Sentences from rows that each hold a token and its tag; and the tables in which a column tells those apart."""

import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby, pairwise
from numbers import Real

from tprog.budget import spend
from tprog.data.entities import OUTSIDE, are_entity_tags, typed_spelling_of
from tprog.data.readers.cells import cell_at
from tprog.data.readers.columns import ID_NAME, INPUT_NAMES, OUTPUT_NAMES, Cells, Table, plain_name
from tprog.data.readers.records import SAMPLED_LINES, Reading, Record, Rows, left_out, mostly, whole_number
from tprog.errors import TprogError

TOKEN_NAMES = ("token", "tokens", "word", "words", "form")
NONE = "none"

_TAG_NAMES = ("ner", "ner_tag", "ner_tags", "tag", "tags", "upos", "pos", "pos_tag", "pos_tags")
_SENTENCE_NAME = re.compile(r"(.*_)?(sent|sentence|seq|sequence|utt|utterance)_?(id|idx|index|no|nr|num|number|#)?\.?")
_LANGUAGE_PREFIX = re.compile("[a-z]{2,3}(-[a-z]+)*:(?=.)")
_NOT_A_TOKEN = "a list or object"  # its spaces keep it from passing for a token or a key
_BLANK = -1  # in place of the column that tells sentences apart, where empty rows do


def read_sentences(table: Table, sentences: Iterable[Rows], token: int, tag: int | None) -> Reading:
    """A record for each sentence, with tags if the request needs outputs. Rows without a token are left out."""
    origin, records, empty = table.where.origin, [], []
    chosen = table.columns((token,), tag if table.request.need_output else None)
    for sentence in sentences:
        spend(2e-6 * len(sentence))
        tokens, tags = [], []
        for row in sentence:
            word = cell_at(table, row, token)
            label = "_" if chosen.output is None else cell_at(table, row, chosen.output)
            if isinstance(word, tuple) or isinstance(label, tuple):
                raise TprogError(f"{row[0]} holds a list, not one token and its tag. Use --sentence-column none.")
            if not word:
                empty.append(row[0])
            elif not label:
                raise TprogError(f"{row[0]} has a token and no tag in column {chosen.used[1] + 1}. Fill it in.")
            else:  # one string for each word saves most of a large corpus's memory
                tokens.append(sys.intern(word))
                tags.append(sys.intern(label))
        if tokens:
            records.append(Record(sentence[0][0], tuple(tokens), None if chosen.output is None else tuple(tags)))
    if records and all(_LANGUAGE_PREFIX.match(word) for record in records for word in record.input):
        raise TprogError(
            f"Every token of {origin} has a prefix, as WikiANN's have their language: {records[0].input[0]!r}. "
            "It would hide the words' spelling. Remove it."
        )
    notes = left_out(empty, "line", "without a token") + [table.describe(chosen)] * (len(table.names) > 2 or token > 0)
    return Reading(origin, table.format, records, "tags", True, notes)


def names_token_rows(names: Cells) -> bool:
    """Whether these are the names of a sentence's column and of a token's."""
    plain = list(map(plain_name, names))
    return any(name in TOKEN_NAMES for name in plain) and any(map(_SENTENCE_NAME.fullmatch, plain))


def read_token_rows(table: Table) -> Reading | None:
    """The sentences, or None if each row is an example of its own."""
    request, rows, given = table.request, table.rows, table.request.sentence_column
    if given == NONE or (given is None and ("," in str(request.input_column) or request.fields > 1)):
        return None
    head = replace(table, rows=rows[:SAMPLED_LINES])
    sample = [_texts(head, index) for index in range(len(table.names))]
    token, tag = _token_and_tag(table, sample)
    if token is None or (tag is None and request.need_output):
        if given is None:
            return None
        raise TprogError(
            f"{table.where.origin}: cannot tell the tokens and the tags. Give --input-column and --output-column."
        )
    key = _find_key(head, sample, token, tag) if given is None else _BLANK if given == "blank" else table.find(given)
    if key is None:
        return None
    sentences = (rows[start:end] for start, end in pairwise([*_starts(table, key), len(rows)]))
    reading = read_sentences(table, sentences, token, tag)
    by = "empty rows" if key == _BLANK else table.shown(key)
    reading.format += ", one token a row"
    reading.notes.append(
        f"Joined the rows of {reading.origin} into sentences by {by}; --sentence-column names another column, or none."
    )
    return reading


def _texts(table: Table, index: int) -> list[str]:
    cells = (row[index] for _, row in table.rows)
    return ["" if cell is None else str(cell) if isinstance(cell, str | Real) else _NOT_A_TOKEN for cell in cells]


def _marks_entities(tags: Cells) -> bool:
    return OUTSIDE in tags and are_entity_tags(filter(None, tags))


def _token_and_tag(table: Table, sample: list[list[str]]) -> tuple[int | None, int | None]:
    """The columns that would hold them, if the table has one token a row."""
    inputs, tag, _ = table.requested
    keys = [i for i, name in enumerate(table.plain) if _SENTENCE_NAME.fullmatch(name) or ID_NAME.fullmatch(name)]
    free = [index for index in range(len(sample)) if index not in (*keys, tag)]
    words = [
        index
        for index in free
        if table.plain[index] not in (*_TAG_NAMES, "label", "class")
        and not all(re.fullmatch(r"\D*\d+|", cell) or whole_number(cell) is not None for cell in sample[index])
    ]
    token = [*inputs, *table.named(TOKEN_NAMES + INPUT_NAMES, tag, *keys), *words, None][0]
    rest = [index for index in reversed(free) if index != token and any(sample[index])]
    entities = [index for index in rest if _marks_entities(sample[index])]
    tags = [
        *table.named(("label", "labels"), token),
        *entities,
        *table.named([*_TAG_NAMES, *OUTPUT_NAMES], token),
        *rest,
    ]
    return token, [*tags, None][0] if tag is None else tag


def _find_key(table: Table, sample: list[list[str]], token: int, tag: int | None) -> int | None:
    """The column that tells the sentences apart, `_BLANK` if empty rows do, or None if the rows are not tokens."""
    plain, tokens, tags, origin = table.plain, sample[token], [] if tag is None else sample[tag], table.where.origin
    entities = _marks_entities(tags)
    typed = entities and typed_spelling_of(filter(None, tags))
    are_examples = len(set(tags)) > max(8, 0.6 * len(tags)) or plain[token] in ("input", "inputs")
    if mostly((" " in cell for cell in tokens), 0.05) or (are_examples and not typed):
        return None
    keys = [i for i, name in enumerate(plain) if i not in (token, tag) and _may_be_key(sample[i], name)]
    groups = {key: starts for key in [*keys, _BLANK] if len(starts := _starts(table, key)) <= len(tokens) / 1.5}
    for key in keys:
        if key in groups and _SENTENCE_NAME.fullmatch(plain[key]):
            return key
    best = max(groups, key=lambda key: len(groups[key]), default=_BLANK)
    starts = groups.get(best, [0])
    if len(starts) == 1:
        if typed and any(plain):
            raise TprogError(
                f"{origin} seems to have one token a row, and nothing that tells its sentences apart. Add a "
                "column of sentence numbers, or name it with --sentence-column; `none` makes each row an example."
            )
        return None
    is_punctuated = not mostly(tokens[start - 1] not in (".", "?", "!", "。") for start in starts)
    if entities or (is_punctuated and any(map(str.isalpha, tokens))):
        return best
    is_tagged = tag is not None and plain[tag] in _TAG_NAMES and len(starts) > 2
    if plain[token] in TOKEN_NAMES and (is_tagged or (best != _BLANK and ID_NAME.fullmatch(plain[best]))):
        flag = "blank" if best == _BLANK else table.names[best] or best + 1
        raise TprogError(
            f"{origin} could have one example a row, or one token a row. Say which: "
            f"--sentence-column none for examples, or --sentence-column {flag} for tokens."
        )
    return None


def _may_be_key(cells: Cells, name: str) -> bool:
    """Whether the cells count tokens, or are short names that each fill one run of rows."""
    if not cells[0] or mostly(cell.count(" ") > 1 for cell in cells):
        return False
    runs = [cell for cell, _ in groupby(filter(None, cells))]
    return len(runs) == len(set(runs)) or _counts_tokens(cells) or bool(_SENTENCE_NAME.fullmatch(name))


def _counts_tokens(cells: Cells) -> bool:
    """Whether the cells count up from 0 or 1, again and again."""
    first, *rest = numbers = list(map(whole_number, cells))
    goes_on = first in (0, 1) and all(b in ((a or 0) + 1, first) for a, b in pairwise(numbers))
    return goes_on and rest.count(first) <= len(rest) / 2


def _starts(table: Table, key: int) -> list[int]:
    """The index of each row that starts a sentence. An empty key continues one, and a new document starts one."""
    if key == _BLANK:
        return [0, *rows_after_gaps(table.rows)]
    if _counts_tokens(cells := _texts(table, key)):
        return [n for n, cell in enumerate(cells) if cell == cells[0]]
    starts = {0}
    for index in {key, *(index for index, name in enumerate(table.plain) if name.startswith("doc"))}:
        filled = [(n, cell) for n, cell in enumerate(_texts(table, index)) if cell]
        starts.update(n for (_, before), (n, cell) in pairwise(filled) if cell != before)
    return sorted(starts)


def rows_after_gaps(rows: Rows) -> list[int]:
    """The index of each row that follows an empty one."""
    return [n for n in range(1, len(rows)) if rows[n][0].number > rows[n - 1][0].number + 1]
