"""Where the examples start, in any format with columns: below the titles, and below a header if there is one."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from tprog.data.entities import is_entity_tag
from tprog.data.readers.columns import INPUT_NAMES, OUTPUT_NAMES, Cells, holds_classes, plain_name
from tprog.data.readers.records import SAMPLED_LINES, Request, Rows, listing, mostly
from tprog.data.readers.token_rows import TOKEN_NAMES, names_token_rows, rows_after_gaps
from tprog.errors import TprogError

COMMENT = re.compile(r"(#+|//) ?[^\W\d_]{2}")
NUMBER = re.compile(r"-?\d+(\.\d+)?")

_NAME = re.compile(r"[^\W\d][\w-]*( [\w-]+){0,2}")
_MOST_TITLES = 30
_MOST_TITLES_APART = 6  # that look like rows of the table, above an empty one
_MOST_TITLES_CLOSE = 2  # that look like rows of the table, directly above a header


class TopRow:
    """The first of some rows, which may be a title, a header or an example."""

    def __init__(self, rows: Rows, request: Request) -> None:
        self.cells, self.rows, self.request = rows[0][1], rows, request
        inputs, outputs = (
            self._named(INPUT_NAMES, request.input_column),
            self._named(OUTPUT_NAMES, request.output_column),
        )
        self.known = inputs | outputs
        self.names_both_roles = names_token_rows(self.cells) or bool(inputs and outputs - inputs)

    def _named(self, usual: Iterable[str], chosen: str | int | None = None) -> set[int]:
        """The columns that have a usual name, or one that an option gives."""
        names = {*usual, *(plain_name(name) for name in str(chosen or "").split(",") if name and not name.isdecimal())}
        return {index for index, cell in enumerate(self.cells) if plain_name(cell) in names}

    @cached_property
    def _below(self) -> list[Cells]:
        return [cells for _, cells in self.rows[1:SAMPLED_LINES] if cells != self.cells]

    def _column(self, index: int) -> list[str]:
        return [row[index] for row in self._below if index < len(row)]

    def _labels(self) -> set[int]:
        """The columns of classes in which its cell is one of the classes."""
        columns = ((index, cell, self._column(index)) for index, cell in enumerate(self.cells) if cell)
        return {index for index, cell, below in columns if cell in below and holds_classes([cell, *below])}

    def is_title(self) -> bool:
        """Whether it is a comment, a single cell, or a row like `Author:,Kim`."""
        first = self.cells[0]
        if self.request.comments is False or not (COMMENT.match(first) or first.endswith(":")):
            return sum(map(bool, self.cells)) < 2
        return not (self.known or self._labels())

    def is_named_header(self) -> bool:
        """Whether it is a header with a usual name in it, or one that the request gives."""
        return bool(self.known or self.names_both_roles) and self.is_header()

    def is_certain_header(self) -> bool:
        """Whether it names an input and an output, or a column of tokens beside a name that is no tag."""
        top, last = self.cells, len(self.cells) - 1
        is_tag = is_entity_tag(top[last]) or top[last] in self._column(last) or not _NAME.fullmatch(top[last])
        has_tokens = bool(self._named(TOKEN_NAMES) - {last})
        return self.names_both_roles or (has_tokens and not (is_tag or top[0].isdecimal() or self._is_form()))

    def is_header(self) -> bool:
        """Whether it has a usual name, or is all short names of which one does not look like the values below it."""
        if self.is_certain_header():
            return True
        if (labels := self._labels()) - self.known or self._is_form():
            return False
        if self.known - labels:
            return True
        columns = [(name, self._column(index)) for index, name in enumerate(self.cells) if name]
        if labels or any(len(name) > 1 and name in self.request.labels for name, _ in columns) or len(columns) < 2:
            return False
        are_names = all(_NAME.fullmatch(name) and not _is_like_tokens(name, cells) for name, cells in columns)
        return any(_names_numbers(*column) or (are_names and _stands_out(*column)) for column in columns)

    def _is_form(self) -> bool:
        """Whether it is a word and a form of it, as `label` and `labels` are, above other such rows."""
        letters = set("".join(self._column(0)))  # few letters in many rows are a task's symbols, not words
        return (
            _are_forms(self.cells) and len(letters) > min(12, len(self._below)) and mostly(map(_are_forms, self._below))
        )


def header_of(rows: Rows, request: Request, usual: bool = True) -> tuple[list[str], list[str]]:
    """The names in the first row, or none if it is an example; and notes. A header is `usual` in tables."""
    (where, names), top = rows[0], TopRow(rows, request)
    if request.header is not None:
        return names * request.header, []
    if not (top.is_header() if usual else top.is_certain_header()):
        return [], [f"Took {where} as an example; --header takes it as the names of the columns."] * usual
    note = f"Took {where} as a header ({listing(filter(None, names))}); --no-header reads it as an example."
    return names, [] if top.names_both_roles else [note]


def count_titles(rows: Rows, request: Request) -> int:
    """How many rows are titles: those that look like titles, and a few more above a header."""
    tops = [TopRow(rows[index:SAMPLED_LINES], request) for index in range(min(_MOST_TITLES, len(rows)))]
    first = next((index for index, top in enumerate(tops) if not top.is_title()), 0)
    if request.header is False:
        return first
    gaps = rows_after_gaps(rows[:SAMPLED_LINES])
    for named in [index for index, top in enumerate(tops) if top.names_both_roles and index >= first][:1]:
        alike = sum(width_of(top.cells) == width_of(tops[named].cells) for top in tops[first:named])
        if alike <= (_MOST_TITLES_APART if named in gaps else _MOST_TITLES_CLOSE):
            return named
        if request.header is None:
            raise TprogError(
                f"{rows[named][0]} could be a header, but the rows above it look like examples. Remove them if they "
                "are titles. Or say what the first row is, with --header or --no-header."
            )
    if gaps and (last := gaps[-1]) <= min(_MOST_TITLES_APART, len(rows) / 4) and tops[last].is_header():
        is_first_header = TopRow([rows[0], *tops[last].rows[1:]], request).is_header()
        return last if tops[last].known or not is_first_header else first
    return first


def width_of(cells: Cells) -> int:
    """The number of cells up to the last that is not empty."""
    return max(index for index, cell in enumerate(cells) if cell) + 1


def _are_forms(cells: Cells) -> bool:
    words = [Counter(cell.lower()) for cell in cells if cell]
    are_words = len(words) == 2 and "".join(cells).isalpha()
    return are_words and (words[0] & words[1]).total() >= 0.7 * min(map(Counter.total, words))


def _names_numbers(name: str, cells: Cells) -> bool:
    return len(cells) > 4 and sum(map(str.isalpha, name)) > 1 and all(map(NUMBER.fullmatch, cells))


def _recurring_tokens(cells: Cells) -> set[str]:
    """The column's tokens, if they recur as a task's symbols do."""
    tokens = " ".join(cells).split()
    return set(tokens) if len(set(tokens)) <= len(tokens) / 2 else set()


def _is_like_tokens(name: str, cells: Cells) -> bool:
    """Whether the cell has several tokens, and is one of those below or is made of their recurring tokens."""
    return " " in name and (name in cells or _recurring_tokens(cells).issuperset(name.split()))


def _stands_out(name: str, cells: Cells) -> bool:
    tokens = _recurring_tokens(cells)
    return tokens.isdisjoint(name.split()) if tokens else bool(cells) and not set(name) <= set("".join(cells))
