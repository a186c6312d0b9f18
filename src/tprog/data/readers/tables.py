"""CSV and TSV, as people and spreadsheets save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from tprog.budget import spend
from tprog.data.readers import headers
from tprog.data.readers.columns import plain_name
from tprog.data.readers.records import Place, Reading, Request, left_out
from tprog.data.readers.rows import read_rows
from tprog.data.readers.text_file import SAMPLED_LINES, TextFile
from tprog.data.readers.token_rows import names_token_rows
from tprog.errors import TprogError, counted

TextRow = tuple[Place, list[str]]

_FORMAT_NAMES = {"\t": "TSV", ",": "CSV", ";": "CSV with semicolons", "|": "CSV with bars"}
_MAX_TITLE_LINES = 30
_MOST_TITLE_ROWS = 6  # of several cells each
_MARKDOWN_RULE = re.compile(r"\s*(\| ?:?-{3,}:? ?)+\|\s*")
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?', re.IGNORECASE)


def is_table(file: TextFile, request: Request) -> bool:
    """Where outputs are not needed, the file may well be plain sentences, so commas alone do not make a table."""
    if find_header(file, request) or file.suffix in (".csv", ".tsv"):
        return True
    return request.need_output and _guess_separator(file, request) is not None


def find_header(file: TextFile, request: Request) -> tuple[int, str] | None:
    """The index and the separator of the line that names the most known columns, if any names one."""
    if request.header is False:
        return None
    known = headers.known_names(request)
    best, most, data_seen = None, 0, 0
    for index, line in enumerate(file.lines[:_MAX_TITLE_LINES]):
        splits = {separator: _split(line, separator) for separator in _separators(request)}
        for separator, cells in splits.items():
            # Further down, one known name is more likely a word or a label than a header.
            hits = len(known.intersection(map(plain_name, cells)))
            if names_token_rows(cells) and not data_seen:
                return index, separator
            if hits > max(most, data_seen) and len(cells) > 1:
                below = [_split(line, separator) for line in file.lines[index + 1 : index + 300]]
                names = {column for column, cell in enumerate(cells) if plain_name(cell) in known}
                if request.header or not names <= headers.recurring_labels(cells, below):
                    best, most = (index, separator), hits
        data_seen |= any(sum(map(bool, cells)) > 1 for cells in splits.values())
    return best


def constant_separators(lines: Sequence[str]) -> list[str]:
    """The separators that split all these lines into equally many cells, two or more."""
    widths = {separator: {len(_split(line, separator)) for line in lines} for separator in _FORMAT_NAMES}
    return [separator for separator, found in widths.items() if len(found) == 1 and found != {1}]


def _separators(request: Request) -> Sequence[str]:
    return "\t" if request.format == "tsv" else tuple(_FORMAT_NAMES)


def _split(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])]


def _guess_separator(file: TextFile, request: Request) -> str | None:
    """The separator that splits most lines into the same number of cells."""
    lines = [line for line in file.lines[:300] if line.strip()]
    if (hint := _SEPARATOR_HINT.fullmatch(lines[0].strip())) and hint[1] in _FORMAT_NAMES:
        return hint[1]

    def agreement(separator: str) -> int:
        widths = Counter(len(_split(line, separator)) for line in lines)
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max(_separators(request), key=agreement)
    return best if agreement(best) > len(lines) / 2 else None


def read_table(file: TextFile, request: Request) -> Reading:
    header = find_header(file, request)
    start, separator = header or (0, _guess_separator(file, request) or ("\t" if request.format == "tsv" else ","))
    rows = _rows(file, start, separator)
    if separator == "|":
        rows = [row for row in rows if not _MARKDOWN_RULE.fullmatch(file.lines[row[0].number - 1])]
    titles = [file.place(index) for index in range(start) if file.lines[index].strip(f' "{separator}')]
    if header is None:
        first = _first_row(rows, request)
        titles, rows = [place for place, _ in rows[:first]], rows[first:]
    if not rows:
        return Reading(file.name, _FORMAT_NAMES[separator], [])
    where, top = rows[0]
    below = [cells for _, cells in rows[1:SAMPLED_LINES]]
    has_header = (
        (header is not None or headers.is_header(top, below, request)) if request.header is None else request.header
    )
    width = _width(top) if has_header else Counter(_width(cells) for _, cells in rows).most_common(1)[0][0]
    names = top[:width] if has_header else [""] * width
    repeats = [place for place, cells in rows[1:] if has_header and cells == top]
    body = [_fitted(row, width, separator) for row in rows if not (has_header and row[1] == top)]
    if not body:
        return Reading(file.name, _FORMAT_NAMES[separator], [])
    format_name = _FORMAT_NAMES[separator] + ("" if has_header else " without a header")
    reading = read_rows(file.name, format_name, names, body, request, where, printed=True)
    if request.header is None:
        reading.notes += headers.describe(where, top, below, has_header, request)
    reading.notes += left_out(titles, "line", "above the table") + left_out(repeats, "repeat", "of the header")
    return reading


def _first_row(rows: Sequence[TextRow], request: Request) -> int:
    """The index of the row below any titles, which have one cell each, or stand apart above a header."""
    numbers = [place.number for place, _ in rows[:SAMPLED_LINES]]
    gaps = [n for n in range(1, len(numbers)) if numbers[n] > numbers[n - 1] + 1]
    if gaps and (last := gaps[-1]) <= min(_MOST_TITLE_ROWS, len(rows) / 4) and request.header is not False:
        top, *below = (cells for _, cells in rows[last:SAMPLED_LINES])
        if headers.is_header(top, below, request) and not headers.is_header(rows[0][1], below, request):
            return last
    return next((n for n, (_, cells) in enumerate(rows[:_MAX_TITLE_LINES]) if sum(map(bool, cells)) > 1), 0)


def _rows(file: TextFile, start: int, separator: str) -> list[TextRow]:
    """The rows that hold anything. A TSV file may use quotes as a spreadsheet does, or as ordinary characters."""
    try:
        rows = list(_parsed(file, start, separator, quoted=True))
    except TprogError:
        if separator != "\t":
            raise
    else:
        if separator != "\t" or not any("\t" in cell for _, cells in rows for cell in cells):
            return rows
    return list(_parsed(file, start, separator, quoted=False))


def _parsed(file: TextFile, start: int, separator: str, quoted: bool) -> Iterator[TextRow]:
    lines = (line.rstrip(" ") + "\n" for line in file.lines[start:])
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    index = start
    try:
        for cells in reader:
            spend()
            if any(stripped := [cell.strip() for cell in cells]):
                yield file.place(index), stripped
            index = start + reader.line_num
    except csv.Error as error:
        raise TprogError(
            f"{file.place(index)} has a quotation mark out of place ({error}). "
            "Put the whole cell in quotation marks, and double those inside it."
        ) from error


def _width(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return max(index for index, cell in enumerate(cells) if cell) + 1


def _fitted(row: TextRow, width: int, separator: str) -> TextRow:
    place, cells = row
    if len(cells) < width or any(cells[width:]):
        fix = "Add the missing ones" if len(cells) < width else f"Quote any cell that holds {separator!r}"
        raise TprogError(f"{place} has {counted(len(cells), 'cell')}, and the table has {width} columns. {fix}.")
    return place, cells[:width]
