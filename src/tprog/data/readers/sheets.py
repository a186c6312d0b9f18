"""Excel workbooks: the first sheet, with each cell as it is shown under the usual number formats."""

import io
import re
import warnings
from datetime import date, time
from decimal import ROUND_HALF_UP, Decimal, localcontext
from itertools import chain
from typing import Any

from tprog.budget import spend
from tprog.data.readers.packing import ZIP, Unpacked
from tprog.data.readers.records import Place, Reading, Request, listing
from tprog.data.readers.tables import read_cells
from tprog.errors import TprogError

_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_NO_VALUE = "#UNCALCULATED:"  # with the cell's name, it stands in for the value of a formula

_LITERAL = r'"[^"]*"|\\.|[_*].|\[\$[^\]]*\]|[-+$€£¥ ()%]'
_NUMBER = re.compile(rf"((?:{_LITERAL})*)([#,]*[0,]*)(?:\.(0*)(#*))?((?:{_LITERAL})*)")
_DATE_PART = re.compile(rf"(?i)am/pm|([a-z])\1*|{_LITERAL}|.")
_DATE_CODES = {  # `n` is an `m` of minutes, and `i` the hour before AM or PM. A single letter has no leading zero
    "yy": "%y", "yyyy": "%Y", "mm": "%m", "mmm": "%b", "mmmm": "%B", "dd": "%d", "ddd": "%a", "dddd": "%A",
    "hh": "%H", "ii": "%I", "nn": "%M", "ss": "%S", "am/pm": "%p",
}  # fmt: skip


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
        if (text := _as_shown(cell.value, cell.number_format or "General")) is None:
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


def _as_shown(value: Any, code: str) -> str | None:
    """The cell's text, or None under a format that is not known here."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).upper()
    sections = re.sub(r"\[[A-Za-z]{3,}\d*\]", "", code).split(";")  # without colours
    if isinstance(value, int | float):
        return _number(value, sections)
    return _moment(value, sections[0]) if isinstance(value, date | time) else None


def _number(value: float, sections: list[str]) -> str | None:
    plain = str(value) if isinstance(value, int) else f"{value:.15g}"
    section = 1 if value < 0 and len(sections) > 1 else 2 if value == 0 and len(sections) > 2 else 0
    if sections[section].lower() in ("general", "@"):
        return plain
    match = _NUMBER.fullmatch(sections[section])
    if not match or not match[2].strip(",") or match[2].endswith(","):
        return None
    before, whole, fixed, optional, after = match.groups("")
    scaled = abs(Decimal(plain)) * (100 if "%" in re.sub(r'"[^"]*"|\\.', "", before + after) else 1)
    with localcontext(rounding=ROUND_HALF_UP):
        digits = f"{scaled:{',' * (',' in whole)}.{len(fixed + optional)}f}"
    integer, point, fraction = digits.partition(".")
    digits = integer.lstrip("0").zfill(whole.count("0")) + point + fraction.rstrip("0").ljust(len(fixed), "0")
    sign = "-" * (value < 0 and not section and bool(digits.strip("0.")))
    return sign + _literal(before) + digits + _literal(after)


def _literal(code: str) -> str:
    return re.sub(r'"([^"]*)"|\\(.)|[_*].|\[\$([^\]-]*)[^\]]*\]', lambda match: "".join(match.groups("")), code)


def _moment(value: date | time, code: str) -> str | None:
    code = re.sub(r"(?i)(?<=h)\W*m+|m+\W*(?=s)", lambda minutes: minutes[0].lower().replace("m", "n"), code)
    shown = ""
    for part in (match[0] for match in _DATE_PART.finditer(code)):
        key = part.lower().replace("h", "i" if "am/pm" in code.lower() else "h")
        if key in _DATE_CODES:
            shown += value.strftime(_DATE_CODES[key])
        elif key * 2 in _DATE_CODES:
            shown += value.strftime(_DATE_CODES[key * 2]).removeprefix("0")
        elif key.isalnum() or key == "[":
            return None
        else:
            shown += _literal(part)
    return shown
