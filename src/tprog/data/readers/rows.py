"""Rows of cells as records, whether they come from a table, a sheet, JSON or a frame."""

import re
from typing import Any

from tprog.budget import spend
from tprog.data.readers import refusals
from tprog.data.readers.columns import (
    ABSENT,
    OUTPUT_NAMES,
    PROMPTED,
    PROSE_NAMES,
    Columns,
    Table,
    cell_at,
    choose_columns,
    parse_lists,
    plain_value,
)
from tprog.data.readers.records import Reading, Record, Request, Row, mostly, text_of
from tprog.data.readers.token_rows import read_token_rows
from tprog.errors import TprogError


def read_rows(table: Table, printed: bool = False) -> Reading:
    """One example a row, or one token a row. With `printed`, every cell is text, and may spell out a list."""
    request = table.request
    if request.verbatim:
        rows = ((place, zip(table.names, cells)) for place, cells in table.rows)
        records = [Record(place, {name: cell for name, cell in row if cell is not ABSENT}) for place, row in rows]
        return Reading(table.where.origin, table.format, records)
    if reading := read_token_rows(table):
        return reading
    if request.need_output:
        refusals.refuse_mixed_rows(table)
        if request.output_column is None and not table.named([*OUTPUT_NAMES, *PROMPTED]):
            refusals.refuse_structures(table, range(len(table.names)))
    chosen = choose_columns(table, request.need_output)
    refusals.refuse_structures(table, chosen.used)
    if request.input_column is None:
        refusals.refuse_partial_input(table, chosen)
    return read_columns(table, chosen, printed)


def read_columns(table: Table, chosen: Columns, printed: bool = False) -> Reading:
    filled = tuple(index for index in chosen.inputs if any(table.sample[index]))
    chosen = chosen._replace(inputs=filled) if filled and table.request.fields == 1 else chosen
    for index in set(chosen.used * printed):
        parse_lists(table, index)
    names = table.plain[chosen.inputs[0]], "" if chosen.output is None else table.plain[chosen.output]
    records = [_record(table, row, chosen) for row in table.rows]
    reading = Reading(table.where.origin, table.format, records, OUTPUT_NAMES.get(names[1], "any"))
    reading.prose, reading.has_prompts = names[0] in PROSE_NAMES, table.has_prompts
    if chosen.output is not None and not printed:
        outputs = [plain_value(cells[chosen.output]) for _, cells in table.rows[:100]]
        items = (item for output in outputs for item in (output if isinstance(output, list | tuple) else [output]))
        reading.has_strings = any(isinstance(item, str) for item in items)
    is_usual = not any(table.names) or names[0] == "input" or names == PROMPTED
    if len(table.names) > min(2, len(chosen.used)) or not is_usual or chosen.inputs[0] > 0:
        reading.notes.append(table.describe(chosen))
    return _unlisted(reading, table.request)


def _record(table: Table, row: Row, chosen: Columns) -> Record:
    spend(2e-6)
    given = [cell_at(table, row, index) for index in chosen.inputs]
    if given.count(None) == len(given):
        raise TprogError(
            f"{row[0]} has no input. Fill it in or remove it. (pandas reads `NA` and `null` as missing, "
            "unless it is given keep_default_na=False.)"
        )
    output = None if chosen.output is None else cell_at(table, row, chosen.output)
    if len(given) == 1:
        return Record(row[0], given[0], output)
    parts = tuple("" if part is None else part for part in given)
    lists = [part for part in parts if isinstance(part, tuple)]
    joined = sum(lists, ()) if len(lists) == len(parts) else " ".join(map(text_of, filter(None, parts)))
    return Record(row[0], joined, output, () if chosen.is_one_text else parts)


def _unlisted(reading: Reading, request: Request) -> Reading:
    """Where every list holds one string, that is text. Lists of one number stay, unless a flag splits them."""

    def are_texts(cells: list[Any], tokenizer: str | None, flag: str) -> bool:
        if not all(isinstance(cell, tuple) for cell in cells):
            return False
        if all(len(cell) == 1 and cell[0] for cell in cells):
            return bool(tokenizer) or not all(re.fullmatch(r"[-\d.]+", cell[0]) for cell in cells)
        if tokenizer == "characters" and mostly(len(token or "") > 1 for cell in cells for token in cell):
            raise TprogError(
                f"{flag} splits text, but {reading.origin} lists its tokens. Leave it out, or give strings."
            )
        return False

    records = reading.records
    if reading.output != "tags" and are_texts([record.input for record in records], request.tokenizer, "--tokenizer"):
        records[:] = [record._replace(input=record.input[0]) for record in records]
    may_be_text = request.output_tokenizer or all(isinstance(record.input, str) for record in records)
    if may_be_text and are_texts([record.output for record in records], request.output_tokenizer, "--output-tokenizer"):
        records[:] = [record._replace(output=text_of(record.output).strip()) for record in records]
        reading.output = "item" if reading.output == "any" else reading.output
    return reading
