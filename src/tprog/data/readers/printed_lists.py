"""Columns of text whose cells are lists, as Python, JSON or NumPy prints them."""

import ast
import contextlib
import json
import re
from collections.abc import Sequence

from tprog.data.readers.columns import Columns, Row
from tprog.data.readers.records import Place, excerpt
from tprog.data.readers.text_file import SAMPLED_LINES
from tprog.errors import TprogError

_VALUE = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+(?:\.\d*)?|None|null|[Tt]rue|[Ff]alse"""
_ITEM = re.compile(rf"{_VALUE}|(?:np\.\w+|tensor)\((?:{_VALUE})\)")
_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM.pattern})(?:(?:\s*,\s*|\s+)(?:{_ITEM.pattern}))*\s*)?\]")


def with_lists(rows: Sequence[Row], chosen: Columns) -> Sequence[Row]:
    """The rows, with those of the chosen columns that hold lists parsed."""
    listed = [index for index in chosen.used if _holds_lists([cells[index] for _, cells in rows])]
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
    if text.endswith(")"):
        text = text[text.index("(") + 1 : -1]
    if text[0] not in "'\"":
        return None if text in ("None", "null") else text.lower()
    if "\\" not in text:
        return text[1:-1]
    with contextlib.suppress(ValueError):  # JSON writes an emoji as two escapes, which Python would keep apart
        return str(json.loads(text))
    return str(ast.literal_eval(text))
