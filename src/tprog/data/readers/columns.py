"""Choosing the input's and the output's columns, in anything that has columns or keys."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from tprog.data.readers.records import Cell, OutputKind, Place, Reading, Record, Request, cell_of, listing
from tprog.data.readers.text_file import SAMPLED_LINES
from tprog.errors import TprogError, suggest

_PROSE_NAMES = ("text", "sentence", "words", "question", "review", "tweet", "message", "content")
INPUT_NAMES = ("input", "inputs", "tokens", *_PROSE_NAMES)
OUTPUT_NAMES: dict[str, OutputKind] = {
    **dict.fromkeys(("output", "outputs"), "any"),
    "label": "label",
    **dict.fromkeys(("ner_tags", "tags", "upos", "pos_tags"), "tags"),
    **dict.fromkeys(("labels", "target"), "any"),
    **dict.fromkeys(("coarse_label", "class", "category", "sentiment"), "label"),
}

Row = tuple[Place, Sequence[Any]]


@dataclass(frozen=True)
class Columns:
    """The indices of the columns to read. Several inputs are joined."""

    inputs: tuple[int, ...]
    output: int | None


def plain_name(name: object) -> str:
    return re.sub(r"[\s_-]+", "_", str(name).strip().casefold())


def find_column(wanted: str | int, names: Sequence[str], where: object) -> int:
    """The index of a column given by name, or by number from 1. A column without a name has "" in `names`."""
    plain = list(map(plain_name, names))
    if plain.count(plain_name(wanted)) > 1:
        raise TprogError(f"{where}: two columns are named {wanted!r}. Rename one, or choose it by number.")
    if plain_name(wanted) in plain:
        return plain.index(plain_name(wanted))
    if str(wanted).strip().isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    choices = f"{listing(filter(None, names))}, or " if any(names) else ""
    raise TprogError(
        f"{where}: there is no column {str(wanted)!r}.{suggest(str(wanted), names)} "
        f"Choose {choices}a number from 1 to {len(names)}."
    )


def choose_columns(names: Sequence[str], rows: Sequence[Row], request: Request, where: object) -> Columns:
    """The columns that the request names, else those with the usual names, else those whose content fits."""
    inputs: tuple[int, ...] = ()
    if request.input_column is not None:
        whole = plain_name(request.input_column) in map(plain_name, names)
        parts = [request.input_column] if whole else str(request.input_column).split(",")
        inputs = tuple(find_column(part, names, where) for part in parts)
    output = None if request.output_column is None else find_column(request.output_column, names, where)
    if output in inputs:
        raise same_column(where)
    if not inputs:
        inputs = _by_name(INPUT_NAMES, names, (output,), where)
    if output is None:
        output = next(iter(_by_name(tuple(OUTPUT_NAMES), names, inputs, where)), None)
    chosen = _by_content(Columns(inputs, output), names, rows[:: 1 + len(rows) // SAMPLED_LINES])
    if not chosen.inputs or (request.need_output and chosen.output is None):
        known = f"The columns are {listing(names)}" if any(names) else f"There are {len(names)} columns, without names"
        raise TprogError(
            f"{where}: cannot tell which column is the input and which the output. {known}. "
            "Name them `input` and `output` (or `label`), or choose with --input-column and --output-column."
        )
    return chosen if request.need_output else Columns(chosen.inputs, None)


def same_column(where: object) -> TprogError:
    return TprogError(f"{where}: the input and the output are the same column. Choose two different ones.")


def _by_name(usual: Sequence[str], names: Sequence[str], taken: Sequence[int | None], where: object) -> tuple[int, ...]:
    free = {plain_name(name) for index, name in enumerate(names) if index not in taken}
    return tuple(find_column(name, names, where) for name in [name for name in usual if name in free][:1])


def _by_content(chosen: Columns, names: Sequence[str], rows: Sequence[Row]) -> Columns:
    """Fills in what is not yet chosen. A column of a few short values is the label; of two, the first is the input."""
    inputs, output = chosen.inputs, chosen.output
    free = {
        index: [str(cells[index]) for _, cells in rows]
        for index in range(len(names))
        if index not in inputs and index != output
    }
    if len(names) > 2 or inputs or output is not None:
        free = {index: cells for index, cells in free.items() if any(cells) and not _is_row_index(cells)}
    classes = [index for index, cells in free.items() if _holds_classes(cells)]
    if output is None and len(classes) == 1 and (inputs or len(free) > 1):
        output = classes[0]
    elif output is None and len(free) == (1 if inputs else 2):
        output = max(free)
    rest = tuple(index for index in free if index != output)
    if not inputs and (len(rest) == 1 or (output in classes and all(" " in "".join(free[index]) for index in rest))):
        inputs = rest
    return Columns(inputs, output)


def _is_row_index(cells: Sequence[str]) -> bool:
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 19]
    return len(numbers) == len(cells) > 2 and all(a < b for a, b in pairwise(numbers))


def _holds_classes(cells: Sequence[str]) -> bool:
    distinct = set(cells)
    return 1 < len(distinct) <= min(len(cells) / 2, 200) and all(cell.count(" ") < 3 for cell in distinct)


def read_columns(origin: str, format_name: str, names: Sequence[str], rows: Sequence[Row], chosen: Columns) -> Reading:
    records = [
        Record(
            place,
            _joined([cell_of(cells[index], place) for index in chosen.inputs], place),
            None if chosen.output is None else cell_of(cells[chosen.output], place),
        )
        for place, cells in rows
    ]
    output_name = "" if chosen.output is None else plain_name(names[chosen.output])
    input_name = plain_name(names[chosen.inputs[0]])
    reading = Reading(origin, format_name, records, OUTPUT_NAMES.get(output_name, "any"), input_name in _PROSE_NAMES)
    if len(names) > 2 or (any(names) and input_name != "input") or chosen.inputs[0] > 0:
        reading.notes.append(_describe(origin, names, chosen))
    return reading


def _describe(origin: str, names: Sequence[str], chosen: Columns) -> str:
    shown = [repr(name) if name else f"column {index + 1}" for index, name in enumerate(names)]
    unused = [name for index, name in enumerate(shown) if index not in (*chosen.inputs, chosen.output)]
    output = "" if chosen.output is None else f", and the output {shown[chosen.output]}"
    rest = f"; not used: {listing(unused)}" if unused else ""
    return f"In {origin} the input is {' followed by '.join(shown[index] for index in chosen.inputs)}{output}{rest}."


def _joined(cells: Sequence[Cell | None], place: Place) -> Cell:
    texts = [cell for cell in cells if isinstance(cell, str)]
    lists = [cell for cell in cells if isinstance(cell, tuple)]
    if len(texts) == len(cells):
        return " ".join(texts)
    if len(lists) == len(cells):
        return sum(lists, ())
    raise TprogError(
        f"{place} has no input. Fill it in or remove it. (pandas reads `NA` and `null` as missing, "
        "unless it is given keep_default_na=False.)"
    )
