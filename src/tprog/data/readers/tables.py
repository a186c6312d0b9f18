"""CSV and TSV, as people and spreadsheets save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal

from tprog.budget import spend
from tprog.data.readers.headers import NUMBER, TextRow, count_titles, has_named_header, header_of, width_of
from tprog.data.readers.records import Reading, Request, left_out
from tprog.data.readers.rows import read_rows
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError, counted
from tprog.program.spelling import TOKENIZERS

_FORMAT_NAMES = {"\t": "TSV", ",": "CSV", ";": "CSV with semicolons", "|": "CSV with bars"}
_TELLING_LINES = 300
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum)\b[\W\d]*(rows|examples)?", re.IGNORECASE)
_QUOTED_BESIDE_TEXT = re.compile(r'(?!\d+\t)[^"\t]+\t"[^",;\t]*"')  # which no spreadsheet writes
_MARKDOWN_RULE = re.compile(r"\s*(\| ?:?-{3,}:? ?)+\|\s*")
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?', re.IGNORECASE)


def is_table(file: TextFile, request: Request) -> bool:
    """Where outputs are not needed, the file may well be plain lines, so commas alone do not make a table."""
    if request.header or request.input_column is not None or find_header(file, request):
        return True
    is_named_so, separator = file.suffix in (".csv", ".tsv"), _guess_separator(file, request)
    if request.need_output or not is_named_so:
        return request.need_output and (is_named_so or separator is not None)
    lines = file.sample()
    if any(line.startswith('"') for line in lines) or has_named_header([(file.place(0), lines[:1])], request):
        return True
    return separator is not None and not all(_is_one_input(line, separator, request) for line in lines)


def _is_one_input(line: str, separator: str, request: Request) -> bool:
    """Whether the program knows all the line's tokens, or each cell is one token for it."""
    unknown = set(_split(line, separator)) - request.vocabulary
    listed = all(request.input_tokenizer == "spaces" and NUMBER.fullmatch(cell) for cell in unknown)
    return listed or request.vocabulary.issuperset(TOKENIZERS[request.input_tokenizer](line))


def find_header(file: TextFile, request: Request) -> tuple[str, str] | None:
    """The line that names known columns, if one does, and its separator."""
    for separator in _separators(request) if request.header is not False else ():
        split = enumerate(_split(line, separator) for line in file.lines[:_TELLING_LINES])
        rows = [(file.place(index), cells) for index, cells in split if any(cells)]
        rows = rows[count_titles(rows, request) :]
        if rows and len(rows[0][1]) > 1 and has_named_header(rows, request):
            return file.lines[rows[0][0].number - 1], separator
    return None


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
    lines = [line for line in file.lines[:_TELLING_LINES] if line.strip()]
    if (hint := _SEPARATOR_HINT.fullmatch(lines[0].strip())) and hint[1] in _FORMAT_NAMES:
        return hint[1]

    def agreement(separator: str) -> int:
        widths = Counter(len(_split(line, separator)) for line in lines)
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max(_separators(request), key=agreement)
    return best if agreement(best) > len(lines) / 2 else None


def read_table(file: TextFile, request: Request) -> Reading:
    header = find_header(file, request)
    separator = header[1] if header else _guess_separator(file, request) or ("\t" if request.format == "tsv" else ",")
    rows = [row for row in _rows(file, separator) if not _MARKDOWN_RULE.fullmatch(file.lines[row[0].number - 1])]
    return read_cells(file.name, _FORMAT_NAMES[separator], rows, request)


def read_cells(origin: str, format_name: str, rows: Sequence[TextRow], request: Request) -> Reading:
    """A table from its rows of text, none of them empty, with any titles and header."""
    first = count_titles(rows, request)
    titles, rows = [place for place, _ in rows[:first]], rows[first:]
    top, notes = header_of(rows, request) if rows else ([], [])
    if not (body := [row for row in rows if row[1] != top]):
        return Reading(origin, format_name, [])
    if _TOTAL.fullmatch(" ".join(body[-1][1]).strip()):
        raise TprogError(f"{body[-1][0]} looks like a total. Remove it, or move it up if it is an example.")
    width = width_of(top) if top else Counter(width_of(cells) for _, cells in rows).most_common(1)[0][0]
    format_name += "" if top else " without a header"
    body = [_fitted(row, width) for row in body]
    reading = read_rows(origin, format_name, top[:width] or [""] * width, body, request, rows[0][0], printed=True)
    repeats = [place for place, cells in rows[1:] if cells == top]
    reading.notes += notes + left_out(titles, "line", "above the table") + left_out(repeats, "repeat", "of the header")
    return reading


def _rows(file: TextFile, separator: str) -> list[TextRow]:
    """The rows that hold anything. A TSV file may use quotes as a spreadsheet does, or as ordinary characters."""
    if separator != "\t":
        return list(_parsed(file, separator, quoted=True))
    with suppress(TprogError):
        rows = list(_parsed(file, separator, quoted=True))
        run_on = any("\t" in cell for _, cells in rows for cell in cells)
        if not run_on and not any(map(_QUOTED_BESIDE_TEXT.fullmatch, file.lines)):
            return rows
    return list(_parsed(file, separator, quoted=False))


def _parsed(file: TextFile, separator: str, quoted: bool) -> Iterator[TextRow]:
    lines = (line.rstrip(" ") + "\n" for line in file.lines)
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    index = 0
    try:
        for cells in reader:
            spend(3e-6)
            if any(stripped := [cell.strip() for cell in cells]):
                yield file.place(index), stripped
            index = reader.line_num
    except csv.Error as error:
        raise TprogError(
            f"{file.place(index)} has a quotation mark out of place ({error}). "
            "Put the whole cell in quotation marks, and double those inside it."
        ) from error


def _fitted(row: TextRow, width: int) -> TextRow:
    place, cells = row
    if len(cells) < width or any(cells[width:]):
        fix = "Add the missing ones" if len(cells) < width else "Quote any cell that holds the separator"
        raise TprogError(f"{place} has {counted(len(cells), 'cell')}, and the table has {width} columns. {fix}.")
    return place, cells[:width]
