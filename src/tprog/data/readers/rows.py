"""Rows of cells as records, whether they come from a table, a sheet, JSON or a frame."""

from collections.abc import Sequence

from tprog.data.readers.character_spans import refuse_spans
from tprog.data.readers.columns import OUTPUT_NAMES, Row, choose_columns, find_column, plain_name, read_columns
from tprog.data.readers.printed_lists import with_lists
from tprog.data.readers.records import Place, Reading, Request
from tprog.data.readers.token_rows import read_token_rows


def read_rows(
    origin: str,
    format_name: str,
    names: Sequence[str],
    rows: Sequence[Row],
    request: Request,
    where: Place,
    printed: bool = False,
) -> Reading:
    """One example a row, or one token a row. With `printed`, every cell is text, and may spell out a list."""
    if reading := read_token_rows(origin, format_name, names, rows, request, where):
        return reading
    if request.need_output:
        refuse_spans(rows, _possible_outputs(names, request, where))
    chosen = choose_columns(names, rows, request, where)
    return read_columns(origin, format_name, names, with_lists(rows, chosen) if printed else rows, chosen)


def _possible_outputs(names: Sequence[str], request: Request, where: Place) -> Sequence[int]:
    if request.output_column is not None:
        return [find_column(request.output_column, names, where)]
    plain = list(map(plain_name, names))
    return [plain.index(name) for name in OUTPUT_NAMES if name in plain][:1] or range(len(names))
