"""Choosing the input's and the output's columns, in anything that has columns or keys."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import islice, pairwise
from typing import Any, NamedTuple

from tprog.budget import spend
from tprog.data.readers.records import (
    RUN_INSTEAD,
    Cell,
    OutputKind,
    Place,
    Reading,
    Record,
    Request,
    cell_of,
    listing,
    whole_number,
)
from tprog.data.readers.text_file import SAMPLED_LINES
from tprog.errors import TprogError, counted, suggest

_PROSE_NAMES = ("text", "sentence", "words", "question", "review", "tweet", "message", "content")
INPUT_NAMES = ("input", "inputs", "tokens", *_PROSE_NAMES, "input_ids")
OUTPUT_NAMES: dict[str, OutputKind] = {
    **dict.fromkeys(("output", "outputs"), "any"),
    "label": "label",
    **dict.fromkeys(("ner_tags", "tags", "upos", "pos_tags"), "tags"),
    **dict.fromkeys(("labels", "target"), "any"),
    **dict.fromkeys(("coarse_label", "class", "category", "sentiment"), "label"),
}
PROMPTED = ("prompt", "completion")
_FIRST_OF_TWO = ("src", "source", "prompt", "x", "in")
_SECOND_OF_TWO = ("tgt", "trg", "answer", "completion", "response", "result", "y", "out")
_WORD = re.compile(r"[^\W\d_]{2}|[\u0900-\u0eff]")  # two letters, or a script whose vowels are marks

Row = tuple[Place, Sequence[Any]]
ABSENT = object()  # the cell of a key that an example lacks


class Columns(NamedTuple):
    """The indices of the columns to read. Several inputs are joined."""

    inputs: tuple[int, ...]
    output: int | None

    @property
    def used(self) -> tuple[int, ...]:
        return self.inputs if self.output is None else (*self.inputs, self.output)

    def checked(self, where: object) -> "Columns":
        if self.output in self.inputs:
            raise TprogError(f"{where}: the input and the output are the same column. Choose two different ones.")
        return self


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


def requested_columns(names: Sequence[str], request: Request, where: object) -> Columns:
    """The columns that options name. There are no inputs, or no output, where none does."""
    wanted = request.input_column
    parts = (
        [] if wanted is None else [wanted] if plain_name(wanted) in map(plain_name, names) else str(wanted).split(",")
    )
    inputs = tuple(find_column(part, names, where) for part in parts)
    output = None if request.output_column is None else find_column(request.output_column, names, where)
    return Columns(inputs, output).checked(where)


def choose_columns(names: Sequence[str], rows: Sequence[Row], request: Request, where: object) -> Columns:
    """The columns that the request names, else those with the usual names, else those whose content fits."""
    inputs, output = requested_columns(names, request, where)
    if has_prompts(names, request):
        inputs, output = (find_column(PROMPTED[0], names, where),), find_column(PROMPTED[1], names, where)
    if not inputs:
        inputs = _by_name(INPUT_NAMES, names, (output,), where)
    if output is None:
        output = next(iter(_by_name(tuple(OUTPUT_NAMES), names, inputs, where)), None)
    chosen = _by_content(Columns(inputs, output), names, rows[:: 1 + len(rows) // SAMPLED_LINES])
    if chosen.inputs and chosen.output is None and request.need_output and request.labels:
        raise TprogError(f"{where}: found no labels. If there are any, name them with --output-column. {RUN_INSTEAD}")
    if not chosen.inputs or (request.need_output and chosen.output is None):
        known = (
            f"The columns are {listing(names)}" if any(names) else f"It has {counted(len(names), 'column')}, unnamed"
        )
        raise TprogError(
            f"{where}: cannot tell which column is the input and which the output. {known}. "
            "Name them `input` and `output` (or `label`), or choose with --input-column and --output-column."
        )
    return chosen if request.need_output else Columns(chosen.inputs, None)


def has_prompts(names: Sequence[str], request: Request) -> bool:
    """Whether the rows are a generator's. Any option or usual name that chooses a column comes first."""
    plain = set(map(plain_name, names))
    is_open = request.input_column is None and request.output_column is None
    return is_open and plain.issuperset(PROMPTED) and plain.isdisjoint([*INPUT_NAMES, *OUTPUT_NAMES])


def _by_name(usual: Sequence[str], names: Sequence[str], taken: Sequence[int | None], where: object) -> tuple[int, ...]:
    free = {plain_name(name) for index, name in enumerate(names) if index not in taken}
    return tuple(find_column(name, names, where) for name in [name for name in usual if name in free][:1])


def _by_content(chosen: Columns, names: Sequence[str], rows: Sequence[Row]) -> Columns:
    """Fills in what is not yet chosen. A column of a few short values is the label; of two, the first is the input."""
    inputs, output = chosen
    free = {
        index: [str(cells[index]) for _, cells in rows]
        for index in range(len(names))
        if index not in inputs and index != output
    }
    if len(names) > 2 or inputs or output is not None:
        free = {index: cells for index, cells in free.items() if any(cells) and not _is_row_index(cells)}
    classes = [index for index, cells in free.items() if holds_classes(cells)]
    if output is None and len(classes) == 1 and (inputs or len(free) > 1):
        output = classes[0]
    elif output is None and len(free) == (1 if inputs else 2):
        turned = plain_name(names[min(free)]) in _SECOND_OF_TWO and plain_name(names[max(free)]) in _FIRST_OF_TWO
        output = min(free) if turned else max(free)
    rest = tuple(index for index in free if index != output)
    labels = [] if output is None else [str(cells[output]) for _, cells in rows]
    labelled = holds_classes(labels) and not all(";" in cell for cell in labels)  # `V;PST` may well be an input
    if not inputs and (len(rest) == 1 or (labelled and _are_texts([free[index] for index in rest]))):
        inputs = rest
    return Columns(inputs, output)


def _are_texts(columns: Sequence[Sequence[str]]) -> bool:
    """Whether the columns are parts of one text, as a title and a body are, and not forms, sounds or meanings."""
    for pieces in (" ".join(cells).split() for cells in columns):
        if sum(bool(_WORD.search(piece)) for piece in pieces) <= 0.6 * len(pieces):
            return False
    long = any(
        sum(cell.count(" ") > 3 or len(cell.encode()) > 40 for cell in cells) > len(cells) / 2 for cells in columns
    )
    spaced = any(sum(" " in cell for cell in cells) > len(cells) / 2 for cells in columns)
    alike = sum(SequenceMatcher(None, a[:50], b[:50]).ratio() > 0.7 for a, b in islice(zip(*columns[:2]), 100))
    return long or (spaced and alike <= min(100, len(columns[0])) / 2)


def _is_row_index(cells: Sequence[str]) -> bool:
    numbers = [number for number in map(whole_number, cells) if number is not None]
    return len(numbers) == len(cells) > 2 and all(a < b for a, b in pairwise(numbers))


def holds_classes(cells: Sequence[str]) -> bool:
    distinct = set(cells)
    return 1 < len(distinct) <= min(len(cells) / 2, 200) and all(cell.count(" ") < 3 for cell in distinct)


def read_columns(origin: str, format_name: str, names: Sequence[str], rows: Sequence[Row], chosen: Columns) -> Reading:
    records = [_record(place, cells, names, chosen) for place, cells in rows]
    output_name = "" if chosen.output is None else plain_name(names[chosen.output])
    input_name = plain_name(names[chosen.inputs[0]])
    reading = Reading(origin, format_name, records, OUTPUT_NAMES.get(output_name, "any"), input_name in _PROSE_NAMES)
    is_usual = not any(names) or input_name == "input" or (input_name, output_name) == PROMPTED
    if len(names) > min(2, len(chosen.used)) or not is_usual or chosen.inputs[0] > 0:
        reading.notes.append(describe_columns(origin, names, chosen))
    return reading


def column_name(names: Sequence[str], index: int) -> str:
    return repr(names[index]) if names[index] else f"column {index + 1}"


def describe_columns(origin: str, names: Sequence[str], chosen: Columns) -> str:
    shown = [column_name(names, index) for index in range(len(names))]
    unused = [name for index, name in enumerate(shown) if index not in chosen.used]
    output = "" if chosen.output is None else f", and the output {shown[chosen.output]}"
    rest = f"; not used: {listing(unused)}" if unused else ""
    inputs = " followed by ".join(shown[index] for index in chosen.inputs)
    return f"In {origin} the input is {inputs}{output}{rest}. --input-column and --output-column choose others."


def cell_at(row: Row, index: int, names: Sequence[str]) -> Cell | None:
    spend(1e-6)
    place, cells = row
    if cells[index] is ABSENT:
        raise TprogError(f"{place} has no {names[index]!r}, which other examples have. Add it.")
    return cell_of(cells[index], place)


def _record(place: Place, cells: Sequence[Any], names: Sequence[str], chosen: Columns) -> Record:
    given = [cell_at((place, cells), index, names) for index in chosen.inputs]
    parts = ["" if part is None else part for part in given]
    if given.count(None) == len(given):
        raise TprogError(
            f"{place} has no input. Fill it in or remove it. (pandas reads `NA` and `null` as missing, "
            "unless it is given keep_default_na=False.)"
        )
    output = None if chosen.output is None else cell_at((place, cells), chosen.output, names)
    if len(parts) == 1:
        return Record(place, parts[0], output)
    lists = [part for part in parts if isinstance(part, tuple)]
    if len(lists) == len(parts):
        return Record(place, sum(lists, ()), output)
    text = " ".join(part if isinstance(part, str) else " ".join(filter(None, part)) for part in parts if part)
    return Record(place, text, output, tuple(parts))
