"""Whether a table's first row names its columns, or is an example."""

import re
from collections.abc import Sequence

from tprog.data.readers.columns import INPUT_NAMES, OUTPUT_NAMES, holds_classes, plain_name
from tprog.data.readers.records import Place, Request, listing
from tprog.data.readers.token_rows import names_token_rows

Cells = Sequence[str]

_NAME = re.compile(r"[^\W\d][\w-]*( [\w-]+){0,2}")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def known_names(request: Request) -> set[str]:
    """The usual names of columns, and those that the request gives."""
    chosen = [request.output_column, *str(request.input_column or "").split(",")]
    return {*INPUT_NAMES, *OUTPUT_NAMES, *(plain_name(name) for name in chosen if name and not str(name).isdecimal())}


def _column(index: int, top: Cells, below: Sequence[Cells]) -> list[str]:
    return [row[index] for row in below if index < len(row) and row != top and any(row)]


def recurring_labels(top: Cells, below: Sequence[Cells]) -> set[int]:
    """The columns of classes in which the first row's cell is one of the classes."""
    columns = {index: _column(index, top, below) for index, cell in enumerate(top) if cell}
    return {index for index, cells in columns.items() if top[index] in cells and holds_classes([top[index], *cells])}


def is_header(top: Cells, below: Sequence[Cells], request: Request) -> bool:
    """Whether the first row is all short names, none is a label, and one does not look like the values below it."""
    if recurring_labels(top, below) or any(len(cell) > 1 and cell in request.labels for cell in top):
        return False
    columns = {index: _column(index, top, below) for index, name in enumerate(top) if name}
    if names_token_rows(top) or any(_names_numbers(top[index], cells) for index, cells in columns.items()):
        return True
    names = [top[index] for index in columns]
    if not all(map(_NAME.fullmatch, names)):
        return False
    if any(plain_name(name) in INPUT_NAMES for name in names):
        return True
    if any(_is_like_tokens(top[index], cells) for index, cells in columns.items()):
        return False
    if len(names) == 1 and " " in names[0]:  # a lone column of inputs, whose first is short
        return False
    return any(cells and _stands_out(top[index], cells) for index, cells in columns.items())


def _names_numbers(name: str, cells: Cells) -> bool:
    return len(cells) > 4 and sum(map(str.isalpha, name)) > 1 and all(map(_NUMBER.fullmatch, cells))


def _is_like_tokens(name: str, cells: Cells) -> bool:
    """Whether the cell has several tokens, and is one of those below or is made of their recurring tokens."""
    words = [word for cell in cells for word in cell.split()]
    return " " in name and (name in cells or (len(set(words)) <= len(words) / 2 and set(name.split()) <= set(words)))


def _stands_out(name: str, cells: Cells) -> bool:
    words = [word for cell in cells for word in cell.split()]
    recur = len(set(words)) <= len(words) / 2
    return set(words).isdisjoint(name.split()) if recur else not set(name) <= set("".join(cells))


def describe(where: Place, top: Cells, below: Sequence[Cells], taken: bool, request: Request) -> list[str]:
    """A note on how the first row was taken, unless all its names are known ones."""
    names = [cell for cell in top if cell]
    if not taken:
        return [f"Took {where} as an example; --header takes it as the names of the columns."]
    plain = known_names(request).issuperset(map(plain_name, names)) and not recurring_labels(top, below)
    return [] if plain else [f"Took {where} as a header ({listing(names)}); --no-header reads it as an example."]
