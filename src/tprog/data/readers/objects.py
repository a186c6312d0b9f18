"""Examples held as dicts or pairs, and the JSON and JSON Lines files that hold them."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tprog.data.examples import Example
from tprog.data.readers.columns import ABSENT, Columns, Table
from tprog.data.readers.records import Place, Reading, Record, Request, Row, Rows, listing
from tprog.data.readers.refusals import refuse_conversation, refuse_structures
from tprog.data.readers.rows import read_columns, read_rows
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError
from tprog.program.spelling import TOKENIZERS

_JSON_START = re.compile(r'\s*(\{\s*("|$)|\[\s*(\{\s*("|$)|\[*\s*"|\[*\s*-?\d+\s*[,\]]|$))')
_LIST_BEFORE_MORE = re.compile(r"\s*\[[^][{}]*\]\s*[^\s,\]\"]")  # as in `[1, 2] -> [2, 1]`
_ITEM_START = re.compile(r"[^\s,]")


class _Decimal(float):
    """A number that keeps its spelling, so that `1.10` and `1.1` are two tokens."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text


_JSON = json.JSONDecoder(parse_float=_Decimal, parse_constant=str)


def is_json(file: TextFile, request: Request) -> bool:
    """Brackets alone, without a string or a number, are the tokens of a bracket language."""
    first, is_named_so = file.sample[0][:1000], file.suffix in (".json", ".jsonl")
    are_tokens = not request.need_output and request.vocabulary.issuperset(TOKENIZERS[request.input_tokenizer](first))
    if (are_tokens or _LIST_BEFORE_MORE.match(first)) and not is_named_so:
        return False
    if _JSON_START.match(first) and any(re.search(r'["\d]', line) for line in file.lines[:100]):
        return True
    return is_named_so and any(re.match(r"\s*[\[{]", line) for line in file.lines[:5])


def read_json(file: TextFile, request: Request) -> Reading:
    first, *rest = map(str.strip, file.sample[:2])
    is_whole = first[0] + first[-1] in ("{}", "[]") or first.startswith('{"') or file.suffix == ".jsonl"
    if rest and is_whole and first[-1] not in "[{" and rest[0][0] not in '",':
        file.check_line_lengths()
        return read_items(file.name, "JSON Lines", [(row[0], _parse(*row)) for row in file.filled], request)
    items, split = _document_items(file), TOKENIZERS[request.input_tokenizer]
    if not request.need_output and all(isinstance(i, str | int | float) and len(split(str(i))) == 1 for _, i in items):
        items = [(file.place(0), tuple(item for _, item in items))]  # a list of tokens is one input
    return read_items(file.name, "JSON", items, request)


def _parse(place: Place, text: str) -> Any:
    try:
        return _JSON.decode(text)
    except json.JSONDecodeError as error:
        raise TprogError(
            f"{place._replace(number=place.number + error.lineno - 1)} is not valid JSON ({error.msg}, at column "
            f'{error.colno}). Correct it: an example looks like {{"input": ["a", "b"], "output": ["b", "a"]}}.'
        ) from error
    except (RecursionError, ValueError) as error:
        raise TprogError(f"{place} is nested too deeply, or has too long a number. Use flat lists.") from error


def _document_items(file: TextFile) -> Rows:
    """The examples of a list, of an object that wraps one such list, or of an object of columns."""
    text = "\n".join(file.lines)
    document = _parse(file.place(0), text)
    if isinstance(document, list):
        return list(_with_lines(document, text, file)) if len(file.sample) > 1 else numbered(document, file.name)
    if isinstance(document, dict):
        lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
        wrapped = [key for key, value in lists.items() if isinstance(value[0], dict)]
        if len(wrapped) > 1:
            raise TprogError(f"{file.name} holds several lists: {listing(wrapped)}. Save each in a file of its own.")
        if wrapped or any(isinstance(value[0], list) for value in lists.values()):
            return numbered(lists[wrapped[0]] if wrapped else transposed(lists, file.name), file.name)
    return [(file.place(0), document)]


def _with_lines(items: list[Any], text: str, file: TextFile) -> Iterator[Row]:
    """Each item of a JSON list, with the line on which it starts."""
    end, start, line = text.index("[") + 1, 0, 0
    for item in items:
        before, start = start, next(_ITEM_START.finditer(text, end)).start()
        line, end = line + text.count("\n", before, start), _JSON.raw_decode(text, start)[1]
        yield file.place(line), item


def numbered(items: Iterable[Any], origin: str, unit: str = "item", start: int = 1) -> Rows:
    return [(Place(origin, unit, number), item) for number, item in enumerate(items, start)]


def transposed(columns: Mapping[Any, Any], origin: str) -> list[Any]:
    try:
        return [dict(zip(columns, cells)) for cells in zip(*columns.values(), strict=True)]
    except (ValueError, TypeError) as error:
        raise TprogError(f"The columns of {origin} are not lists of one length. Give each one value a row.") from error


def read_items(origin: str, format_name: str, items: Rows, request: Request) -> Reading:
    if request.verbatim or not items:
        return Reading(origin, format_name, [Record(*item) for item in items])
    where, first = items[0]
    if isinstance(first, Mapping):
        return read_rows(Table(format_name, *_keyed_rows(items), request, where))
    refuse_conversation(where, str(first))
    if not request.need_output:
        rows = [(place, [_input_alone(item)]) for place, item in items]
        return read_columns(Table(format_name, [""], rows, request, where), Columns((0,), None))
    table = Table(format_name, ["", ""], [(place, _pair(item, place)) for place, item in items], request, where)
    refuse_structures(table, [1])
    return read_columns(table, Columns((0,), 1))


def _keyed_rows(items: Rows) -> tuple[list[str], Rows]:
    for place, item in items:
        if not isinstance(item, Mapping):
            raise TprogError(f"{place} is {item!r:.60}. Make it an object with keys, like the first.")
    keys = list(dict.fromkeys(key for _, item in items for key in item))
    return list(map(str, keys)), [(place, [item.get(key, ABSENT) for key in keys]) for place, item in items]


def _pair(item: Any, place: Place) -> Any:
    if isinstance(item, Example):
        return item.tokens, item.output
    if isinstance(item, list | tuple) and len(item) == 2:
        return item
    raise TprogError(f"{place} is {item!r:.60}. Make it an (input, output) pair, or give it those keys.")


def _input_alone(item: Any) -> Any:
    return item[0] if isinstance(item, list) and len(item) == 2 and isinstance(item[0], list) else item
