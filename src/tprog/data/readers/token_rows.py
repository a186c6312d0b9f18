"""Sentences from rows that each hold a token and its tag. A column or empty rows tell the sentences apart."""

import re
import sys
from collections.abc import Sequence
from itertools import chain, groupby, pairwise

from tprog.budget import spend
from tprog.data.entities import OUTSIDE, are_entity_tags, is_entity_tag, typed_spelling_of
from tprog.data.readers.columns import ID_NAME, INPUT_NAMES, OUTPUT_NAMES, Cells, Table, cell_at, column_of, plain_name
from tprog.data.readers.records import SAMPLED_LINES, Reading, Record, Rows, few_values, left_out, mostly, whole_number
from tprog.errors import TprogError

NONE, BLANK = "none", "blank"  # what --sentence-column may be, other than a column

_SENTENCE_NAME = re.compile(r"(.*_)?(sent|sentence|seq|sequence|utt|utterance)_?(id|idx|index|no|nr|num|number|#)?\.?")

TOKEN_NAMES = ("token", "tokens", "word", "words", "form")
_TAG_NAMES = ("ner", "ner_tag", "ner_tags", "tag", "tags", "upos", "pos", "pos_tag", "pos_tags")

_LANGUAGE_PREFIX = re.compile("[a-z]{2,3}(-[a-z]+)*:(?=.)")
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:[eE]\+\d+)?")
_SAMPLED_SENTENCES = _SAMPLED_TOKENS = 300


def names_token_rows(names: Cells) -> bool:
    """Whether these are the names of a sentence's column and of a token's."""
    plain = list(map(plain_name, names))
    return any(name in TOKEN_NAMES for name in plain) and any(map(_SENTENCE_NAME.fullmatch, plain))


def read_token_rows(table: Table) -> Reading | None:
    """The sentences, or None if each row is an example of its own."""
    request, given = table.request, table.request.sentence_column
    if given == NONE or (given is None and ("," in str(request.input_column) or request.fields > 1)):
        return None
    head = table.rows[:SAMPLED_LINES]
    key = _find_key(table, head) if given is None else None if given == BLANK else table.find(given)
    token, tag = token_and_tag(table, sample := _sentences(table, head, key))
    if given is None and not _are_token_rows(table, sample, key, token, tag):
        return None
    reading = read_sentences(table, _sentences(table, table.rows, key), token, tag)
    by = "empty rows" if key is None else table.shown(key)
    reading.format += ", one token a row"
    reading.notes.append(
        f"Joined the rows of {reading.origin} into sentences by {by}; --sentence-column names another column, or none."
    )
    return reading


def _find_key(table: Table, rows: Rows) -> int | None:
    """The column that is named for sentences, or else parts the rows into the most. None stands for empty rows."""
    named = [index for index, name in enumerate(table.plain) if _SENTENCE_NAME.fullmatch(name)]
    keys = [i for i in range(len(table.names)) if i not in table.requested.used and _may_be_key(column_of(rows, i))]
    counts = {key: len(_sentences(table, rows, key)) for key in [*named, *keys, None]}
    fitting = [key for key, count in counts.items() if count <= len(rows) / 1.5]
    return max(fitting, key=lambda key: (key in named, counts[key]), default=None)


def _may_be_key(cells: Cells) -> bool:
    """Whether the cells count tokens, or are names that each fill one run of rows."""
    runs = [cell for cell, _ in groupby(filter(None, cells))]
    return bool(cells[0]) and (len(runs) == len(set(runs)) or _counts_tokens(cells))


def _are_token_rows(table: Table, sentences: Sequence[Rows], key: int | None, token: int, tag: int | None) -> bool:
    """Entity tags show it, as do a key that is named for sentences and full stops. Less is asked about."""
    plain, rows, origin = table.plain, table.rows[:SAMPLED_LINES], table.where.origin
    tokens, tags = column_of(rows, token), [] if tag is None else column_of(rows, tag)
    are_entities = OUTSIDE in tags and are_entity_tags(tags)
    are_typed = are_entities and typed_spelling_of(tags)
    are_examples = len(set(tags)) > max(8, 0.6 * len(tags)) or plain[token] in ("input", "inputs")
    are_words = not mostly((" " in cell for cell in tokens), 0.05) and not isinstance(rows[0][1][token], list)
    if not are_words or (are_examples and not are_typed) or (tag is None and table.request.need_output):
        return False
    key_name = "" if key is None else plain[key]
    if _SENTENCE_NAME.fullmatch(key_name):
        return True
    if not 1 < len(sentences) <= len(rows) / 1.5:
        if are_typed and any(plain):
            raise TprogError(
                f"{origin} seems to have one token a row, and nothing that tells its sentences apart. Add a "
                "column of sentence numbers, or name it with --sentence-column; `none` makes each row an example."
            )
        return False
    is_punctuated = not mostly(sentence[-1][1][token] not in (".", "?", "!", "。") for sentence in sentences)
    if are_entities or (is_punctuated and any(map(str.isalpha, tokens))):
        return True
    is_tagged = tag in table.named(_TAG_NAMES) and len(sentences) > 2
    if plain[token] in TOKEN_NAMES and (is_tagged or ID_NAME.fullmatch(key_name)):
        raise TprogError(
            f"{origin} could have one example a row, or one token a row. Say which: --sentence-column none for "
            f"examples, or --sentence-column {BLANK if key is None else key_name or key + 1} for tokens."
        )
    return False


def _counts_tokens(cells: Cells) -> bool:
    """Whether the cells count up from 0 or 1, again and again."""
    first, *rest = numbers = list(map(whole_number, cells))
    goes_on = first in (0, 1) and all(b in ((a or 0) + 1, first) for a, b in pairwise(numbers))
    return goes_on and rest.count(first) <= len(rest) / 2


def _sentences(table: Table, rows: Rows, key: int | None) -> list[Rows]:
    """The rows, parted where the key changes or counts anew. An empty key continues a sentence; a new document not."""
    if key is None:
        starts = rows_after_gaps(rows)
    elif _counts_tokens(cells := column_of(rows, key)):
        starts = [n for n, cell in enumerate(cells) if cell == cells[0]]
    else:
        starts = []
        for index in (index for index, name in enumerate(table.plain) if index == key or name.startswith("doc")):
            filled = [(n, cell) for n, cell in enumerate(column_of(rows, index)) if cell]
            starts += [n for (_, before), (n, cell) in pairwise(filled) if cell != before]
    return [rows[start:end] for start, end in pairwise(sorted({0, *starts, len(rows)}))]


def rows_after_gaps(rows: Rows) -> list[int]:
    """The index of each row that follows an empty one."""
    return [n for n in range(1, len(rows)) if rows[n][0].number > rows[n - 1][0].number + 1]


def token_and_tag(table: Table, sentences: Sequence[Rows]) -> tuple[int, int | None]:
    """Their columns: those that options or names give, or else the first that holds words and the last with tags."""
    inputs, tag, _ = table.requested
    indices, last = range(len(table.names)), len(table.names) - 1
    columns = [[column_of(rows[:_SAMPLED_TOKENS], i) for rows in sentences[:_SAMPLED_SENTENCES]] for i in indices]
    values = [list(chain(*column)) for column in columns]
    entities = [i for i in reversed(indices) if set(values[i]) == {OUTSIDE} or are_entity_tags(values[i])]
    not_words = [tag, *table.named([*_TAG_NAMES, "label", "class"]), *(i for i in entities if OUTSIDE in values[i])]
    words = [i for i in indices if i not in not_words and not _is_numbering(columns[i])]
    if words == [last] and not_words == [None] and (table.request.need_output or few_values(values[last])):
        words = [max(0, last - 1)]  # the tokens are numbers that happen to rise
    named = (i for i in table.named(TOKEN_NAMES + INPUT_NAMES) if i in words)
    token = [*inputs, *named, *words, 0][0]
    if tag is not None:
        return token, tag
    after = indices[:token:-1]
    filled = (i for i in after if set(values[i]) - {"", "_", "-"})
    likely = [*table.named(["label", "labels"]), *entities, *table.named([*_TAG_NAMES, *OUTPUT_NAMES]), *filled]
    if token == 0 and table.format.startswith("CoNLL") and table.plain[last] != "misc":
        likely = []
    tag = next((i for i in (*likely, *after) if i != token), None)
    return token, tag and tag - (tag - 1 > token and _are_nested(values[tag - 1], values[tag]))


def _is_numbering(column: Sequence[Cells]) -> bool:
    """Whether these cells, by sentence, are indices or offsets, which rise; or else the sentence's own name."""
    steps = list(chain(*map(pairwise, column)))
    rises = ([] < _numbers(cell) < _numbers(following) for cell, following in steps)
    return mostly(rises, 0.75) or mostly((following in (cell, "") for cell, following in steps), 0.99)


def _numbers(cell: str) -> list[float]:
    return list(map(float, _NUMBER.findall(cell)))


def _are_nested(outer: Cells, inner: Cells) -> bool:
    """Whether the `inner` tags mark only a few entities, within those of the `outer` ones and of like types."""
    if OUTSIDE not in outer or "B-NP" in outer or not all(map(is_entity_tag, {*outer, *inner})):
        return False
    outer_types, inner_types = ([tag[2:5] for tag in tags if tag != OUTSIDE] for tags in (outer, inner))
    return len(inner_types) < len(outer_types) / 2 and not (inner_types and set(inner_types).isdisjoint(outer_types))


def read_sentences(table: Table, sentences: Sequence[Rows], token: int, tag: int | None) -> Reading:
    """A record for each sentence, with tags if the request needs outputs. Rows without a token are left out."""
    origin, records, empty = table.where.origin, [], []
    chosen = table.columns((token,), tag := tag if table.request.need_output else None)
    if tag is None and table.request.need_output:
        raise TprogError(f"{table.where} has no tag after its token. Add one, or name its column with --output-column.")
    for sentence in sentences:
        spend(2e-6 * len(sentence))
        tokens, tags = [], []
        for row in sentence:
            word, label = cell_at(table, row, token), "_" if tag is None else cell_at(table, row, tag)
            if not word:
                empty.append(row[0])
            elif isinstance(word, str) and isinstance(label, str) and label:
                tokens.append(sys.intern(word))  # one string for each word saves most of a large corpus's memory
                tags.append(sys.intern(label))
            else:
                raise TprogError(f"{row[0]} does not hold one token and its tag. Correct it, or see --sentence-column.")
        if tokens:
            records.append(Record(sentence[0][0], tuple(tokens), None if tag is None else tuple(tags)))
    if records and all(_LANGUAGE_PREFIX.match(word) for record in records for word in record.input):
        raise TprogError(
            f"Every token of {origin} has a prefix, as WikiANN's have their language: {records[0].input[0]!r}. "
            "It would hide the words' spelling. Remove it."
        )
    notes = left_out(empty, "line", "without a token") + [table.describe(chosen)] * (len(table.names) > 2 or token > 0)
    return Reading(origin, table.format, records, "tags", True, notes)
