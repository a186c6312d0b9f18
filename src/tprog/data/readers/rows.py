"""Rows of cells as records, whether they come from a table, a sheet, JSON or a frame."""

from collections.abc import Sequence
from dataclasses import replace

from tprog.data.readers.columns import (
    ABSENT,
    OUTPUT_NAMES,
    PROMPTED,
    Row,
    choose_columns,
    has_prompts,
    plain_name,
    read_columns,
)
from tprog.data.readers.model_prompts import refuse_conversation, refuse_partial_input, refuse_structures
from tprog.data.readers.printed_lists import with_lists
from tprog.data.readers.records import Place, Reading, Request
from tprog.data.readers.token_rows import read_token_rows
from tprog.errors import TprogError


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
        _refuse_mixed_rows(names, rows)
    if (
        request.need_output
        and request.output_column is None
        and {*OUTPUT_NAMES, *PROMPTED}.isdisjoint(map(plain_name, names))
    ):
        refuse_structures(rows, range(len(names)))
    chosen = choose_columns(names, rows, request, where)
    refuse_structures(rows, chosen.used)
    if request.input_column is None:
        refuse_partial_input(names, rows, chosen)
        if "role" in names:  # one turn a row
            refuse_conversation(where, str([dict(zip(names, cells)) for _, cells in rows[:3]]))
    reading = read_columns(origin, format_name, names, with_lists(rows, chosen) if printed else rows, chosen)
    return replace(reading, has_prompts=has_prompts(names, request))


def _refuse_mixed_rows(names: Sequence[str], rows: Sequence[Row]) -> None:
    """Among a generator's rows, one without a completion or with an input instead."""
    plain = list(map(plain_name, names))
    prompt, completion, other = (plain.index(name) if name in plain else None for name in (*PROMPTED, "input"))
    if prompt is None or (len(names) > 1 and completion is None):
        return
    first = next((place for place, cells in rows if cells[prompt] is not ABSENT), None)
    for place, cells in rows:
        if first and other is not None and cells[prompt] is ABSENT and cells[other] is not ABSENT:
            raise TprogError(
                f"{place} has an input, but {first.unit} {first.number} has a prompt. "
                "Use prompt and completion in every row, or input and output."
            )
        if other is None and (completion is None or cells[completion] is ABSENT or cells[completion] is None):
            raise TprogError(f"{place} has a prompt without a completion. Add one; it may be empty.")
