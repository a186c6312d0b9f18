"""Excel workbooks: the first sheet, with each cell as it is shown."""

import csv
import io
import re
import warnings
from dataclasses import replace
from typing import Any

from tprog.budget import spend
from tprog.data.readers.cell_formats import as_shown
from tprog.data.readers.packing import ZIP, Unpacked
from tprog.data.readers.records import Reading, Request, listing
from tprog.data.readers.tables import read_table
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError

_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


def is_workbook(file: Unpacked) -> bool:
    return file.content.startswith((ZIP, _OLD_WORKBOOK))


def read_workbook(file: Unpacked, request: Request) -> Reading:
    titles, rows, notes = _first_sheet(file)
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    table = TextFile(str(file.path), "", text.getvalue().split("\n"), ".tsv", "row")
    if not table.sample():
        return Reading(table.name, "spreadsheet", [])
    table.check_line_lengths()
    others = [f"Read only the first sheet of {file.path}, and not {listing(titles[1:])}."] if titles[1:] else []
    try:
        reading = read_table(table, replace(request, format="tsv"))
    except TprogError as error:
        raise TprogError(" ".join([str(error), *others])) from error
    reading.format = reading.format.replace("TSV", f"sheet {titles[0]!r}")
    reading.notes += notes + others
    return reading


def _first_sheet(file: Unpacked) -> tuple[list[str], list[list[str]], list[str]]:
    """The titles of the visible sheets, the rows of the first, and notes."""
    import openpyxl  # here, to keep it out of every command's start-up

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it does not keep
            book = openpyxl.load_workbook(io.BytesIO(file.content), read_only=True, data_only=True)
            sheets: list[Any] = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            sheets[0].reset_dimensions()  # some programs store a wrong size, which would cut the sheet
            cells = []
            for stored in sheets[0].iter_rows():
                spend()
                cells.append([(cell.value, cell.number_format) for cell in stored])
    except Exception as error:  # the library raises a different class for each kind of damage
        raise TprogError(
            f"{file.path} is not an .xlsx spreadsheet that can be read ({error}). Save it as .xlsx or as CSV."
        ) from error
    rows, unknown = [], []
    for row in cells:
        shown = [as_shown(value, code or "General") for value, code in row]
        unknown += [code for (_, code), text in zip(row, shown) if text is None]
        texts = [str(value) if text is None else text for (value, _), text in zip(row, shown)]
        rows.append([re.sub("[\t\r\n]", " ", text) for text in texts])
    width = max(map(len, rows), default=0)
    formats = listing(dict.fromkeys(unknown))
    notes = [f"Read the cells of the format {formats} as plain values; save as CSV to keep it."] if unknown else []
    return [sheet.title for sheet in sheets], [row + [""] * (width - len(row)) for row in rows], notes
