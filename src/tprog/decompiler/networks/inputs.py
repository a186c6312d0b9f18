"""The inputs to ask a network, as a user gives them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeGuard

from tprog.data.readers import read_fields
from tprog.data.readers.records import excerpt
from tprog.decompiler.networks.network import Query
from tprog.errors import TprogError, counted, suggest
from tprog.program.values import value_of

Inputs = Any  # a data file, or rows in memory
Fields = tuple[object, Mapping[str, Any]]
"""A row's place, and its cells by their column."""

_ROW = 'A row looks like {"input": [2, 0, 1], "scored": [1, 2]}.'
_MASK = "attention_mask"
_KEYS = ("input", "input_ids", "scored", _MASK)
_CHANGES_ANSWERS = re.compile(r"^score|mask|pad|position_id|type_id|segment_id|(^|_)len(gth)?s?$", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    place: str
    tokens: tuple[str | int, ...]  # as they were written, without any that a mask hides
    scored: tuple[int, ...] | None
    was_padded: bool


def read_inputs(inputs: Inputs | None) -> list[Fields]:
    """Without the blank lines of a text file."""
    rows = [] if inputs is None else [row for row in read_fields(inputs) if any(map(str, row[1].values()))]
    if inputs is not None and not rows:
        raise TprogError(f"--inputs holds no input. {_ROW}")
    return list(rows)


def read_rows(fields: Sequence[Fields]) -> tuple[list[Row], list[str]]:
    """Also returns notes."""
    rows = [_row(str(place), item) for place, item in fields]
    padded = sum(row.was_padded for row in rows)
    notes = [f"The positions that {_MASK} hides were taken out of {counted(padded, 'input')}."] * bool(padded)
    return rows, notes


def queries_of(
    rows: Sequence[Row], name_of: Callable[[Any], Any], names: Sequence[str], longest: int, advice: str
) -> list[Query]:
    """The distinct ones. `advice` is for a token that has none of the `names`."""
    known, seen = set(names), dict[tuple[str, ...], tuple[Query, str]]()
    for row in rows:
        tokens = tuple(map(name_of, row.tokens))
        if (token := next((token for token in tokens if token not in known), None)) is not None:
            hint = "" if isinstance(value_of(token), int) else suggest(token, names)
            raise TprogError(f"{row.place} has {token!r}, which is no token of the model.{hint} {advice}")
        if len(tokens) > longest:
            raise TprogError(
                f"{row.place} has {len(tokens):,} tokens, and the limit for this model is {longest:,}. "
                "Shorten it or leave it out."
            )
        query = Query(tokens, None if len(row.scored or ()) == len(tokens) else row.scored)
        first, place = seen.setdefault(tokens, (query, row.place))
        if first != query:
            raise TprogError(
                f"{row.place} repeats the input of {place}, but scores other positions. "
                "A program sees the input alone, so give each one once."
            )
    return [query for query, _ in seen.values()]


def _row(place: str, item: Mapping[str, Any]) -> Row:
    fields = {str(key): _plain(value) for key, value in item.items()}
    tokens, scored, mask = fields.get("input", fields.get("input_ids")), fields.get("scored"), fields.get(_MASK)
    if not _lists(tokens, str, int):
        raise TprogError(f'{place} is {excerpt(repr(fields))}, with no list of ids or names as its "input". {_ROW}')
    positions = range(len(tokens))
    for key, value in fields.items():
        is_idle = value in (None, len(tokens), [0] * len(tokens), list(positions))
        if key not in _KEYS and _CHANGES_ANSWERS.search(key) and (not is_idle or "score" in key.lower()):
            raise TprogError(
                f'{place} has the key "{key}", but the model is given ids alone. Leave it out: padding goes under '
                f'"{_MASK}", as 0 for a hidden token, and the positions that count go under "scored".'
            )
    if scored is not None and not (_lists(scored, int) and len(set(scored) & set(positions)) == len(scored)):
        raise TprogError(
            f'{place} has "scored": {excerpt(repr(scored))}. List distinct positions from 0 to {len(tokens) - 1}.'
        )
    if mask is not None and not (_lists(mask, int, bool, float) and len(mask) == len(tokens) and {*mask} <= {0, 1}):
        raise TprogError(f'{place} has "{_MASK}": {excerpt(repr(mask))}. Give a 1 or a 0 for each of its tokens.')
    kept = [at for at in positions if mask is None or mask[at]]
    counting = set(scored or positions)
    if not (moved := tuple(new for new, old in enumerate(kept) if old in counting)):
        raise TprogError(f'In {place}, "{_MASK}" hides every position that is scored. Score one that it shows.')
    return Row(place, tuple(tokens[at] for at in kept), moved if scored else None, len(kept) < len(tokens))


def _plain(value: Any) -> Any:
    """With Python's lists and numbers in place of arrays, tensors and their items."""
    if isinstance(value, list | tuple | range):
        return [item.tolist() if hasattr(item, "tolist") else item for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _lists(value: Any, *kinds: type) -> TypeGuard[list[Any]]:
    return isinstance(value, list) and bool(value) and all(type(item) in kinds for item in value)
