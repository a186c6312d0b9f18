"""Sentences from rows that each hold a token and its tag, in CoNLL columns or in a table."""

import re
import sys
from collections.abc import Sequence
from itertools import chain, pairwise

from tprog.budget import spend
from tprog.data.entities import OUTSIDE, are_entity_tags, is_entity_tag
from tprog.data.readers.cells import cell_at
from tprog.data.readers.columns import INPUT_NAMES, OUTPUT_NAMES, Cells, Table, column_of
from tprog.data.readers.records import Reading, Record, Rows, few_values, left_out, mostly
from tprog.errors import TprogError

TOKEN_NAMES = ("token", "tokens", "word", "words", "form")
TAG_NAMES = ("ner", "ner_tag", "ner_tags", "tag", "tags", "upos", "pos", "pos_tag", "pos_tags")

_LANGUAGE_PREFIX = re.compile("[a-z]{2,3}(-[a-z]+)*:(?=.)")
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:[eE]\+\d+)?")
_SAMPLED_SENTENCES = _SAMPLED_TOKENS = 300


def token_and_tag(table: Table, sentences: Sequence[Rows]) -> tuple[int, int | None]:
    """Their columns: those that options or names give, or else the first that holds words and the last with tags."""
    inputs, tag, _ = table.requested
    indices, last = range(len(table.names)), len(table.names) - 1
    columns = [[column_of(rows[:_SAMPLED_TOKENS], i) for rows in sentences[:_SAMPLED_SENTENCES]] for i in indices]
    values = [list(chain(*column)) for column in columns]
    entities = [i for i in reversed(indices) if set(values[i]) == {OUTSIDE} or are_entity_tags(values[i])]
    not_words = [tag, *table.named([*TAG_NAMES, "label", "class"]), *(i for i in entities if OUTSIDE in values[i])]
    words = [i for i in indices if i not in not_words and not _is_numbering(columns[i])]
    if words == [last] and not_words == [None] and (table.request.need_output or few_values(values[last])):
        words = [max(0, last - 1)]  # the tokens are numbers that happen to rise
    named = (i for i in table.named(TOKEN_NAMES + INPUT_NAMES) if i in words)
    token = [*inputs, *named, *words, 0][0]
    if tag is not None:
        return token, tag
    after = indices[:token:-1]
    filled = (i for i in after if set(values[i]) - {"", "_", "-"})
    likely = [*table.named(["label", "labels"]), *entities, *table.named([*TAG_NAMES, *OUTPUT_NAMES]), *filled]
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
