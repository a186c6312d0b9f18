"""The inputs to ask a network, and the list of its tokens, as a user gives them."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from tprog.data.readers.records import excerpt
from tprog.data.readers.text_file import open_text
from tprog.decompiler.networks.network import Query
from tprog.errors import TprogError
from tprog.store.runs import PathLike

Inputs = PathLike | Iterable[Any]

_ROW = 'A row looks like {"input": [2, 0, 1], "scored": [1, 2]}.'


@dataclass(frozen=True)
class Row:
    place: str
    query: Query
    is_numbers: bool  # its tokens were written as numbers, and not as strings


def read_rows(inputs: Inputs) -> list[Row]:
    """From JSON Lines, or from such objects or plain lists in memory."""
    items: list[tuple[str, Any]]
    if isinstance(inputs, str | os.PathLike):
        items = [(str(place), _parsed(str(place), line)) for place, line in _lines(Path(inputs), "--inputs").filled()]
    else:
        items = [(f"Input {number}", item) for number, item in enumerate(inputs, 1)]
    if not items:
        raise TprogError(f"--inputs holds no input. {_ROW}")
    rows = [_row(place, item) for place, item in items]
    seen: dict[tuple[str, ...], Row] = {}
    for row in rows:
        first = seen.setdefault(row.query.tokens, row)
        if first.query != row.query:
            raise TprogError(
                f"{row.place} repeats the input of {first.place}, but scores other positions. "
                "A program sees the input alone, so give each one once."
            )
    return list(seen.values())


def read_token_names(tokens: PathLike | Sequence[str]) -> dict[int, str]:
    """By id. In a file they stand one a line."""
    if isinstance(tokens, str | os.PathLike):
        origin, names = (
            str(tokens),
            "\n".join(map(str.strip, _lines(Path(tokens), "--tokens").lines)).rstrip().split("\n"),
        )
    else:
        origin, names = "The token list", list(map(str, tokens))
    if "" in names:
        raise TprogError(f"{origin} has no token for the id {names.index('')}. List them in id order, one a line.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise TprogError(f"{origin} lists {repeated[0]!r} twice. Give each id a name of its own.")
    return dict(enumerate(names))


def _lines(path: Path, flag: str) -> Any:
    if not path.is_file():
        raise TprogError(f"There is no file {path}. Check the path after {flag}.")
    return open_text(path, None)


def _parsed(place: str, line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        raise TprogError(f"{place} is not valid JSON. Put each input on a line of its own. {_ROW}") from error


def _row(place: str, item: Any) -> Row:
    fields = item if isinstance(item, Mapping) else {"input": item}
    if misspelt := [key for key in fields if key != "scored" and str(key).lower().startswith("score")]:
        raise TprogError(f'{place} has the key "{misspelt[0]}". The positions that count go under "scored".')
    tokens, scored = _listed(fields.get("input")), _listed(fields.get("scored"))
    if not tokens or not isinstance(tokens, list) or not all(isinstance(t, str) or _is_whole(t) for t in tokens):
        raise TprogError(f'{place} is {excerpt(repr(item))}, with no list of ids or names as its "input". {_ROW}')
    if scored is not None:
        fits = isinstance(scored, list) and all(_is_whole(at) and 0 <= at < len(tokens) for at in scored)
        if not scored or not fits or len(set(scored)) < len(scored):
            raise TprogError(
                f'{place} has "scored": {excerpt(repr(scored))}. List distinct positions from 0 to {len(tokens) - 1}.'
            )
    positions = None if scored is None or len(scored) == len(tokens) else tuple(sorted(map(int, scored)))
    return Row(place, Query(tuple(map(str, tokens)), positions), all(map(_is_whole, tokens)))


def _listed(items: Any) -> Any:
    return items.tolist() if hasattr(items, "tolist") else list(items) if isinstance(items, tuple | range) else items


def _is_whole(item: object) -> bool:
    return isinstance(item, Integral) and not isinstance(item, bool)
