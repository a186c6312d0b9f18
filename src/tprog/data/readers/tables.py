"""CSV and TSV, as people and spreadsheets save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from tprog.budget import spend
from tprog.data.readers.columns import Cells, Table
from tprog.data.readers.headers import NUMBER, TopRow, count_titles, header_of, width_of
from tprog.data.readers.records import Reading, Request, Row, Rows, commonest, left_out
from tprog.data.readers.rows import read_rows
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError, counted
from tprog.program.spelling import TOKENIZERS

_FORMAT_NAMES = {"\t": "TSV", ",": "CSV", ";": "CSV with semicolons", "|": "CSV with bars"}
_TELLING_LINES = 300
_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|sum)\b[\W\d]*(rows|examples)?")
_QUOTED_BESIDE_TEXT = re.compile(r'(?!\d+\t)[^"\t]+\t"[^",;\t]*"')  # which no spreadsheet writes
_MARKDOWN_RULE = re.compile(r"\s*(\| ?:?-{3,}:? ?)+\|\s*")
_SEPARATOR_HINT = re.compile(r'(?i)"?sep=([\t,;|])"?')


def is_table(file: TextFile, request: Request) -> bool:
    """Where outputs are not needed, the file may well be plain lines, so commas alone do not make a table."""
    if request.header or request.input_column is not None or find_header(file, request):
        return True
    is_named_so, separator, lines = file.suffix in (".csv", ".tsv"), _guess_separator(file, request), file.sample
    if request.need_output:
        return is_named_so or bool(separator)
    return is_named_so and (
        request.verbatim
        or any(line.startswith('"') for line in lines)
        or TopRow([(file.place(0), lines[:1])], request).is_named_header()
        or (bool(separator) and not all(_is_one_input(line, separator, request) for line in lines))
    )


def _is_one_input(line: str, separator: str, request: Request) -> bool:
    """Whether the program knows all the line's tokens, or each cell is one token for it."""
    unknown = set(_split(line, separator)) - request.vocabulary
    listed = request.fields == 1 and all(request.input_tokenizer == "spaces" and NUMBER.fullmatch(c) for c in unknown)
    return listed or request.vocabulary.issuperset(TOKENIZERS[request.input_tokenizer](line))


def find_header(file: TextFile, request: Request) -> tuple[str, str] | None:
    """The line that names known columns, if one does, and its separator."""
    for separator in _separators(request) * (request.header is not False):
        split = enumerate(_split(line, separator) for line in file.lines[:_TELLING_LINES])
        rows = [(file.place(index), cells) for index, cells in split if any(cells)]
        rows = rows[count_titles(rows, request) :]
        if rows and len(rows[0][1]) > 1 and TopRow(rows, request).is_named_header():
            return file.line_at(rows[0][0]), separator
    return None


def constant_separators(lines: Cells) -> list[str]:
    """The separators that split all these lines into equally many cells, two or more."""
    return [mark for mark in _FORMAT_NAMES if _agreement(lines, mark) == len(lines)]


def _agreement(lines: Cells, separator: str) -> int:
    """The most lines that it splits into equally many cells, two or more."""
    widths = (len(_split(line, separator)) for line in lines)
    return max(Counter(width for width in widths if width > 1).values(), default=0)


def _separators(request: Request) -> str:
    return "\t" if request.format == "tsv" else "".join(_FORMAT_NAMES)


def _split(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])]


def _guess_separator(file: TextFile, request: Request) -> str:
    """The separator that splits most lines into the same number of cells, if one does."""
    lines = file.sample[:_TELLING_LINES]
    if hint := _SEPARATOR_HINT.fullmatch(lines[0].strip()):
        return hint[1]
    best = max(_separators(request), key=lambda separator: _agreement(lines, separator))
    return best * (_agreement(lines, best) > len(lines) / 2)


def read_table(file: TextFile, request: Request) -> Reading:
    header = find_header(file, request)
    separator = header[1] if header else _guess_separator(file, request) or ("\t" if request.format == "tsv" else ",")
    rows = [row for row in _rows(file, separator, request) if not _MARKDOWN_RULE.fullmatch(file.line_at(row[0]))]
    return read_cells(file.name, _FORMAT_NAMES[separator], rows, request)


def read_cells(origin: str, format_name: str, rows: Rows, request: Request) -> Reading:
    """A table from its rows of text, none of them empty, with any titles and header."""
    first = count_titles(rows, request)
    titles, rows = [place for place, _ in rows[:first]], rows[first:]
    top, notes = header_of(rows, request) if rows else ([], [])
    if not (body := [row for row in rows if row[1] != top]):
        return Reading(origin, format_name)
    if _TOTAL.fullmatch(" ".join(body[-1][1]).strip()):
        raise TprogError(f"{body[-1][0]} looks like a total. Remove it, or move it up if it is an example.")
    repeats = [place for place, cells in rows[1:] if cells == top]
    width = width_of(top) if top else commonest(width_of(cells) for _, cells in rows)
    for place, cells in body:
        if len(cells) < width or any(cells[width:]):
            fix = "Add the missing ones" if len(cells) < width else "Quote any cell that holds the separator"
            raise TprogError(f"{place} has {counted(len(cells), 'cell')}, and the table has {width} columns. {fix}.")
    format_name += "" if top else " without a header"
    reading = read_rows(Table(format_name, top[:width] or [""] * width, body, request, rows[0][0]), printed=True)
    reading.notes += notes + left_out(titles, "line", "above the table") + left_out(repeats, "repeat", "of the header")
    return reading


def _rows(file: TextFile, separator: str, request: Request) -> Rows:
    """The rows that hold anything. A TSV file may use quotes as a spreadsheet does, or as ordinary characters."""

    def parsed(quoting: Literal[0, 3]) -> Iterator[Row]:
        lines, index = (line.rstrip(" ") + "\n" for line in file.lines), 0
        trims = not request.verbatim
        reader = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=trims, strict=True)
        try:
            for cells in reader:
                spend(3e-6)
                if any(stripped := [cell.strip() for cell in cells]):
                    yield file.place(index), stripped if trims else cells
                index = reader.line_num
        except csv.Error as error:
            raise TprogError(
                f"{file.place(index)} has a quotation mark out of place ({error}). "
                "Put the whole cell in quotation marks, and double those inside it."
            ) from error

    if separator != "\t":
        return list(parsed(csv.QUOTE_MINIMAL))
    with suppress(TprogError):
        rows = list(parsed(csv.QUOTE_MINIMAL))
        runs_on = any("\t" in cell for _, cells in rows for cell in cells)
        if not runs_on and not any(map(_QUOTED_BESIDE_TEXT.fullmatch, file.lines)):
            return rows
    return list(parsed(csv.QUOTE_NONE))
