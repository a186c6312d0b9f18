"""CSV and TSV, as people and spreadsheets save them."""

import ast
import contextlib
import csv
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from tprog.data.readers.columns import INPUT_NAMES, OUTPUT_NAMES, Columns, Row, choose_columns, plain_name, read_columns
from tprog.data.readers.records import Place, Reading, Request, excerpt, left_out
from tprog.data.readers.text_file import SAMPLED_LINES, TextFile
from tprog.errors import TprogError, counted

TextRow = tuple[Place, list[str]]

_FORMAT_NAMES = {"\t": "TSV", ",": "CSV", ";": "CSV with semicolons", "|": "CSV with bars"}
_MAX_TITLE_LINES = 30
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?', re.IGNORECASE)
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+(?:\.\d*)?|None|null|[Tt]rue|[Ff]alse""")
_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM.pattern})(?:(?:\s*,\s*|\s+)(?:{_ITEM.pattern}))*\s*)?\]")


def is_table(file: TextFile, request: Request) -> bool:
    """Where outputs are not needed, the file may well be plain sentences, so commas alone do not make a table."""
    if find_header(file, request) or file.suffix in (".csv", ".tsv"):
        return True
    return request.need_output and _guess_separator(file, request) is not None


def find_header(file: TextFile, request: Request) -> tuple[int, str] | None:
    """The index and the separator of the line that names the most known columns, if any names one."""
    chosen = [request.output_column, *str(request.input_column or "").split(",")]
    known = {*INPUT_NAMES, *OUTPUT_NAMES, *(plain_name(name) for name in chosen if name and not str(name).isdecimal())}
    best, most, data_seen = None, 0, 0
    for index, line in enumerate(file.lines[:_MAX_TITLE_LINES]):
        splits = {separator: _split(line, separator) for separator in _separators(request)}
        for separator, cells in splits.items():
            # Further down, one known name is more likely a word or a label than a header.
            hits = len(known.intersection(map(plain_name, cells)))
            if hits > max(most, data_seen) and len(cells) > 1:
                best, most = (index, separator), hits
        data_seen |= any(sum(map(bool, cells)) > 1 for cells in splits.values())
    return best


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
    titles = [file.place(index) for index in range(start) if file.lines[index].strip(f' "{separator}')]
    if header is None:
        first = next((n for n, (_, cells) in enumerate(rows[:_MAX_TITLE_LINES]) if sum(map(bool, cells)) > 1), 0)
        titles, rows = [place for place, _ in rows[:first]], rows[first:]
    if not rows:
        return Reading(file.name, _FORMAT_NAMES[separator], [])
    where, top = rows[0]
    has_header = header is not None or _starts_with_header(rows)
    width = _width(top) if has_header else Counter(_width(cells) for _, cells in rows).most_common(1)[0][0]
    names = top[:width] if has_header else [""] * width
    repeats = [place for place, cells in rows[1:] if has_header and cells == top]
    body = [_fitted(row, width, separator) for row in rows if not (has_header and row[1] == top)]
    if not body:
        return Reading(file.name, _FORMAT_NAMES[separator], [])
    chosen = choose_columns(names, body, request, where)
    format_name = _FORMAT_NAMES[separator] + ("" if has_header else " without a header")
    reading = read_columns(file.name, format_name, names, _with_lists(body, chosen), chosen)
    reading.notes += left_out(titles, "line", "above the table") + left_out(repeats, "repeat", "of the header")
    return reading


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


def _starts_with_header(rows: Sequence[TextRow]) -> bool:
    """Whether the first row is all short names, and one of them does not look like the values below it."""
    top = [cell for cell in rows[0][1] if cell]
    if not all(re.fullmatch(r"[^\W\d][\w-]*( [\w-]+){0,2}", cell) for cell in top):
        return False
    if any(plain_name(cell) in INPUT_NAMES for cell in top):
        return True
    if len(top) == 1 and " " in top[0]:  # a lone column of inputs, whose first is short
        return False
    for index, name in enumerate(rows[0][1]):
        cells = [row[index] for _, row in rows[1:] if index < len(row)]
        words = [word for cell in cells for word in cell.split()]
        recur = len(set(words)) <= len(words) / 2
        if name and cells and (set(words).isdisjoint(name.split()) if recur else not set(name) <= set("".join(cells))):
            return True
    return False


def _with_lists(rows: Sequence[TextRow], chosen: Columns) -> Sequence[Row]:
    """The rows, with columns of lists parsed. A list may be written as Python, JSON or NumPy prints it."""
    used = [index for index in (*chosen.inputs, chosen.output) if index is not None]
    listed = [index for index in used if _holds_lists([cells[index] for _, cells in rows])]
    if not listed:
        return rows
    return [
        (place, [_items(cell, place) if index in listed else cell for index, cell in enumerate(cells)])
        for place, cells in rows
    ]


def _holds_lists(cells: Sequence[str]) -> bool:
    """Most cells decide, so that a damaged list is an error. `[]` could be either, and `[ 1 ]` is three tokens."""
    telling = [cell for cell in cells[:SAMPLED_LINES] if cell.strip("[ ]")]
    lists = [cell for cell in telling if _LIST.fullmatch(cell) and not cell.endswith(" ]")]
    return len(lists) > 0.9 * len(telling)


def _items(cell: str, place: Place) -> list[str | None] | None:
    try:
        if cell and not _LIST.fullmatch(cell):
            raise ValueError
        return [_item(text) for text in _ITEM.findall(cell)] if cell else None
    except (ValueError, SyntaxError) as error:
        raise TprogError(
            f"{place} has {excerpt(cell)!r} in a column of lists. Write it like the others, as in ['a', 'b']."
        ) from error


def _item(text: str) -> str | None:
    """The token that an item of a list stands for. Numbers stay as they were spelled."""
    if text[0] not in "'\"":
        return None if text in ("None", "null") else text.lower()
    if "\\" not in text:
        return text[1:-1]
    with contextlib.suppress(ValueError):  # JSON writes an emoji as two escapes, which Python would keep apart
        return str(json.loads(text))
    return str(ast.literal_eval(text))
