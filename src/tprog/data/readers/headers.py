"""Where the examples start, in any format with columns: below the titles, and below a header if there is one."""

import re
from collections import Counter
from collections.abc import Sequence

from tprog.data.entities import is_entity_tag
from tprog.data.readers.columns import INPUT_NAMES, OUTPUT_NAMES, holds_classes, plain_name
from tprog.data.readers.records import Place, Request, listing
from tprog.data.readers.text_file import SAMPLED_LINES
from tprog.data.readers.token_rows import TOKEN_NAMES, names_token_rows
from tprog.errors import TprogError

Cells = Sequence[str]
TextRow = tuple[Place, list[str]]

COMMENT = re.compile(r"(#+|//) ?[^\W\d_]{2}")
NUMBER = re.compile(r"-?\d+(\.\d+)?")

_NAME = re.compile(r"[^\W\d][\w-]*( [\w-]+){0,2}")
_MOST_TITLES = 30
_MOST_TITLES_APART = 6  # that look like rows of the table, above an empty one
_MOST_TITLES_CLOSE = 2  # that look like rows of the table, directly above a header


def header_of(rows: Sequence[TextRow], request: Request, usual: bool = True) -> tuple[list[str], list[str]]:
    """The names in the first row, or none if it is an example; and notes. A header is `usual` in tables."""
    where, top = rows[0]
    if request.header is not None:
        return top * request.header, []
    below = _below(rows, 0)
    if not (_is_header(top, below, request) if usual else _is_certain_header(top, below, request)):
        return [], [f"Took {where} as an example; --header takes it as the names of the columns."] * usual
    if _names_both_roles(top, request):
        return top, []
    return top, [f"Took {where} as a header ({listing(filter(None, top))}); --no-header reads it as an example."]


def count_titles(rows: Sequence[TextRow], request: Request) -> int:
    """How many rows are titles: comments, single cells, rows like `Author:,Kim`, and a few above a header."""

    def is_title(index: int) -> bool:
        top = rows[index][1]
        if request.comments is False or not (COMMENT.match(top[0]) or top[0].endswith(":")):
            return sum(map(bool, top)) < 2
        return not (_known(top, request) or _recurring_labels(top, _below(rows, index)))

    tops = range(min(_MOST_TITLES, len(rows)))
    first = next((index for index in tops if not is_title(index)), 0)
    if request.header is False:
        return first
    gaps = [n for n in range(1, min(len(rows), SAMPLED_LINES)) if rows[n][0].number > rows[n - 1][0].number + 1]
    named = next((index for index in tops[first:] if _names_both_roles(rows[index][1], request)), None)
    if named is not None:
        alike = sum(width_of(cells) == width_of(rows[named][1]) for _, cells in rows[first:named])
        if alike <= (_MOST_TITLES_APART if named in gaps else _MOST_TITLES_CLOSE):
            return named
        if request.header is None:
            raise TprogError(
                f"{rows[named][0]} could be a header, but the rows above it look like examples. Remove them if they "
                "are titles. Or say what the first row is, with --header or --no-header."
            )
    if gaps and (last := gaps[-1]) <= min(_MOST_TITLES_APART, len(rows) / 4):
        top, below = rows[last][1], _below(rows, last)
        if _is_header(top, below, request) and (_known(top, request) or not _is_header(rows[0][1], below, request)):
            return last
    return first


def has_named_header(rows: Sequence[TextRow], request: Request) -> bool:
    """Whether the first row is a header with a usual name in it, or one that the request gives."""
    top = rows[0][1]
    return bool(_known(top, request) or names_token_rows(top)) and _is_header(top, _below(rows, 0), request)


def width_of(cells: Cells) -> int:
    """The number of cells up to the last that is not empty."""
    return max(index for index, cell in enumerate(cells) if cell) + 1


def _below(rows: Sequence[TextRow], index: int) -> list[Cells]:
    return [cells for _, cells in rows[index + 1 : SAMPLED_LINES] if cells != rows[index][1]]


def _column(index: int, rows: Sequence[Cells]) -> list[str]:
    return [row[index] for row in rows if index < len(row)]


def _named(top: Cells, usual: Sequence[str], chosen: str | int | None) -> set[int]:
    """The columns that have a usual name, or one that an option gives."""
    names = {*usual, *(plain_name(name) for name in str(chosen or "").split(",") if name and not name.isdecimal())}
    return {index for index, cell in enumerate(top) if plain_name(cell) in names}


def _known(top: Cells, request: Request) -> set[int]:
    return _named(top, INPUT_NAMES, request.input_column) | _named(top, [*OUTPUT_NAMES], request.output_column)


def _names_both_roles(top: Cells, request: Request) -> bool:
    inputs = _named(top, INPUT_NAMES, request.input_column)
    return names_token_rows(top) or bool(inputs and _named(top, [*OUTPUT_NAMES], request.output_column) - inputs)


def _recurring_labels(top: Cells, below: Sequence[Cells]) -> set[int]:
    """The columns of classes in which the first row's cell is one of the classes."""
    columns = {index: _column(index, below) for index, cell in enumerate(top) if cell}
    return {index for index, cells in columns.items() if top[index] in cells and holds_classes([top[index], *cells])}


def _is_certain_header(top: Cells, below: Sequence[Cells], request: Request) -> bool:
    """Whether the row names an input and an output, or a column of tokens beside a name that is no tag."""
    if _names_both_roles(top, request):
        return True
    is_tag = is_entity_tag(top[-1]) or top[-1] in _column(len(top) - 1, below) or not _NAME.fullmatch(top[-1])
    return bool(_named(top[:-1], TOKEN_NAMES, None)) and not (is_tag or top[0].isdecimal() or _is_form(top, below))


def _is_header(top: Cells, below: Sequence[Cells], request: Request) -> bool:
    """Whether the row has a usual name, or is all short names of which one does not look like the values below it."""
    labels, known = _recurring_labels(top, below), _known(top, request)
    if _is_certain_header(top, below, request):
        return True
    if labels - known or _is_form(top, below):
        return False
    if known - labels:
        return True
    columns = {index: _column(index, below) for index, name in enumerate(top) if name}
    if labels or any(len(cell) > 1 and cell in request.labels for cell in top) or len(columns) < 2:
        return False
    if any(_names_numbers(top[index], cells) for index, cells in columns.items()):
        return True
    if not all(_NAME.fullmatch(top[index]) and not _is_like_tokens(top[index], columns[index]) for index in columns):
        return False
    return any(cells and _stands_out(top[index], cells) for index, cells in columns.items())


def _is_form(top: Cells, below: Sequence[Cells]) -> bool:
    """Whether the row is a word and a form of it, as `label` and `labels` are, above other such rows."""

    def is_pair(cells: Cells) -> bool:
        words = [Counter(cell.lower()) for cell in cells if cell]
        is_words = len(words) == 2 and "".join(cells).isalpha()
        return is_words and (words[0] & words[1]).total() >= 0.7 * min(map(Counter.total, words))

    letters = set("".join(_column(0, below)))  # few letters in many rows are a task's symbols, not words
    return is_pair(top) and len(letters) > min(12, len(below)) and sum(map(is_pair, below)) > len(below) / 2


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
    return tokens.isdisjoint(name.split()) if tokens else not set(name) <= set("".join(cells))
