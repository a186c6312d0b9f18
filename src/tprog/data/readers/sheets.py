"""Excel workbooks: the first sheet, with each cell as it is shown."""

import io
import re
import warnings
from itertools import chain
from typing import Any

from tprog.budget import spend
from tprog.data.readers.cell_formats import as_shown
from tprog.data.readers.packing import ZIP, Unpacked
from tprog.data.readers.records import Place, Reading, Request, listing
from tprog.data.readers.tables import read_cells
from tprog.errors import TprogError

_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_NO_VALUE = "#UNCALCULATED:"  # with the cell's name, it stands in for the value of a formula


def is_workbook(file: Unpacked) -> bool:
    return file.content.startswith((ZIP, _OLD_WORKBOOK))


def read_workbook(file: Unpacked, request: Request) -> Reading:
    titles, rows, notes = _first_sheet(file)
    filled = [(Place(str(file.path), "row", number), row) for number, row in enumerate(rows, 1) if any(row)]
    others = [f"Read only the first sheet of {file.path}, and not {listing(titles[1:])}."] if titles[1:] else []
    try:
        reading = read_cells(str(file.path), f"sheet {titles[0]!r}", filled, request)
    except TprogError as error:
        _refuse_uncalculated(file, rows)
        raise TprogError(" ".join([str(error), *others])) from error
    _refuse_uncalculated(file, reading.records)
    reading.notes += notes + others
    return reading


def _refuse_uncalculated(file: Unpacked, cells: object) -> None:
    if cell := re.search(rf"{_NO_VALUE}(\w+)", str(cells)):
        raise TprogError(
            f"{file.path}, cell {cell[1]} has a formula but no value. Open the file in a spreadsheet program, "
            "recalculate and save it; or write the values themselves."
        )


def _first_sheet(file: Unpacked) -> tuple[list[str], list[list[str]], list[str]]:
    """The titles of the visible sheets, the rows of the first, and notes."""
    from openpyxl.utils.escape import unescape

    titles, cells = _stored_cells(file, data_only=True)
    written = chain(*_stored_cells(file, data_only=False)[1])
    formulas = {source.coordinate: cell for source, cell in zip(written, chain(*cells)) if source.data_type == "f"}
    all_zero = all(cell.value == 0 for cell in formulas.values())  # as XlsxWriter leaves them
    unknown = []

    def text_of(cell: Any) -> str:
        is_missing = all_zero or (cell.value is None and cell.data_type != "str")
        if is_missing and getattr(cell, "coordinate", None) in formulas:
            return f"{_NO_VALUE}{cell.coordinate}"
        if (text := as_shown(cell.value, cell.number_format or "General")) is None:
            unknown.append(cell.number_format)
        return re.sub("[\t\r\n]+", " ", unescape(str(cell.value) if text is None else text)).strip()

    width = max(map(len, cells), default=0)
    rows = [[*map(text_of, row), *[""] * (width - len(row))] for row in cells]
    formats = listing(dict.fromkeys(unknown))
    notes = [f"Read the cells of the format {formats} as plain values; save as CSV to keep it."] if unknown else []
    return titles, rows, notes


def _stored_cells(file: Unpacked, data_only: bool) -> tuple[list[str], list[Any]]:
    """The titles of the visible sheets, and the cells of the first: with formulas, or with their values only."""
    import openpyxl  # here, to keep it out of every command's start-up

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it does not keep
            book = openpyxl.load_workbook(io.BytesIO(file.content), read_only=True, data_only=data_only)
            sheets: list[Any] = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            sheets[0].reset_dimensions()  # some programs store a wrong size, which would cut the sheet
            cells = []
            for row in sheets[0].iter_rows():
                spend(5e-5)
                cells.append(row)
    except Exception as error:  # the library raises a different class for each kind of damage
        raise TprogError(
            f"{file.path} is not an .xlsx spreadsheet that can be read ({error}). Save it as .xlsx or as CSV."
        ) from error
    return [sheet.title for sheet in sheets], cells
