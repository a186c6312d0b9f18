"""Sentences from rows that each hold a token and its tag, whether those come from CoNLL columns or from a table."""

import re
import sys
from collections.abc import Iterable, Sequence

from tprog.data.readers.columns import Columns, Row, cell_at
from tprog.data.readers.records import Reading, Record, left_out
from tprog.errors import TprogError

_LANGUAGE_PREFIX = re.compile("[a-z]{2,3}(-[a-z]+)*:(?=.)")


def read_sentences(
    origin: str, format_name: str, names: Sequence[str], sentences: Iterable[Sequence[Row]], chosen: Columns
) -> Reading:
    """A record for each sentence, with tags if a column of them is chosen. Rows without a token are left out."""
    records, empty = [], []
    for sentence in sentences:
        tokens, tags = [], []
        for row in sentence:
            token = cell_at(row, chosen.inputs[0], names)
            tag = None if chosen.output is None else cell_at(row, chosen.output, names)
            if isinstance(token, tuple) or isinstance(tag, tuple):
                raise TprogError(f"{row[0]} holds a list, not one token and its tag. Use --sentence-column none.")
            if not token:
                empty.append(row[0])
            elif not tag and chosen.output is not None:
                raise TprogError(f"{row[0]} has a token and no tag in column {chosen.output + 1}. Fill it in.")
            else:  # one string for each word saves most of a large corpus's memory
                tokens.append(sys.intern(token))
                tags.append(tag and sys.intern(tag))
        if tokens:
            records.append(Record(sentence[0][0], tuple(tokens), None if chosen.output is None else tuple(tags)))
    if records and all(_LANGUAGE_PREFIX.match(str(token)) for record in records for token in record.input):
        raise TprogError(
            f"Every token of {origin} has a prefix, as WikiANN's have their language: {records[0].input[0]!r}. "
            "It would hide the words' spelling. Remove it."
        )
    return Reading(origin, format_name, records, "tags", True, left_out(empty, "line", "without a token"))
