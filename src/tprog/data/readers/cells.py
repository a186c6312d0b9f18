"""A table's values as cells: those of JSON, Python or NumPy, and lists as those print them."""

import ast
import contextlib
import json
import re
from typing import Any

from tprog.data.readers.columns import Table
from tprog.data.readers.records import SAMPLED_LINES, Cell, Place, Row, excerpt, mostly
from tprog.errors import TprogError
from tprog.program.values import token_of

ABSENT = object()  # the cell of a key that an example lacks

_VALUE = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+(?:\.\d*)?|None|null|[Tt]rue|[Ff]alse"""
_ITEM = re.compile(rf"{_VALUE}|(?:np\.\w+|tensor)\((?:{_VALUE})\)")
_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM.pattern})(?:(?:\s*,\s*|\s+)(?:{_ITEM.pattern}))*\s*)?\]")


def plain_value(value: Any) -> Any:
    """With Python's lists and numbers in place of an array, a tensor or their items."""
    return value.tolist() if hasattr(value, "tolist") else value


def cell_at(table: Table, row: Row, index: int) -> Cell | None:
    """None where the value is missing."""
    place, cells = row
    if type(value := cells[index]) is str:
        return value
    if value is ABSENT:
        raise TprogError(f"{place} has no {table.names[index]!r}, which other examples have. Add it.")
    if isinstance(value := plain_value(value), list | tuple):
        return tuple([str(item) if type(item) in (str, int) else _spelled(item, place) for item in value])
    return _spelled(value, place)


def _spelled(value: Any, place: Place) -> str | None:
    try:
        token = None if value is None else token_of(value)
    except TprogError as error:
        raise TprogError(f"{place}: {error}") from error
    return None if token == "nan" and not isinstance(value, str) else token


def parse_lists(table: Table, index: int) -> None:
    """Makes lists of a column of text, if it prints them.

    Most cells decide, so that a damaged list is an error. `[]` could be either, and `[ 1 ]` is three tokens.
    """
    telling = [cells[index] for _, cells in table.rows[:SAMPLED_LINES] if cells[index].strip("[ ]")]
    if mostly((_LIST.fullmatch(cell) and not cell.endswith(" ]") for cell in telling), 0.9):
        for place, cells in table.rows:
            cells[index] = _items(cells[index], place) if cells[index] else None


def _items(cell: str, place: Place) -> list[str | None]:
    with contextlib.suppress(ValueError, SyntaxError):
        if _LIST.fullmatch(cell):
            return list(map(_item, _ITEM.findall(cell)))
    raise TprogError(f"{place} has {excerpt(cell)!r} in a column of lists. Write it like the others, as in ['a', 'b'].")


def _item(text: str) -> str | None:
    """The token that an item of a list stands for. Numbers stay as they were spelled."""
    text = text.partition("(")[2][:-1] if text.endswith(")") else text
    if text[0] not in "'\"":
        return None if text in ("None", "null") else text.lower()
    if "\\" not in text:
        return text[1:-1]
    with contextlib.suppress(ValueError):  # JSON writes an emoji as two escapes, which Python would keep apart
        return str(json.loads(text))
    return str(ast.literal_eval(text))
