"""Examples held as dicts or pairs, and the JSON and JSON Lines files that hold them."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tprog.data.examples import Example
from tprog.data.readers.columns import ABSENT, Columns, Row, plain_name, read_columns
from tprog.data.readers.model_prompts import refuse_conversation, refuse_structures
from tprog.data.readers.records import Place, Reading, Request, excerpt, listing
from tprog.data.readers.rows import read_rows
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError
from tprog.program.spelling import TOKENIZERS

Item = tuple[Place, Any]

# Numbers stay as they were spelled, so `1.10` and `1.1` are two tokens.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_JSON_START = re.compile(r'\s*(\{\s*("|$)|\[\s*(\{\s*("|$)|\[*\s*"|\[*\s*-?\d+\s*[,\]]|$))')
_LIST_BEFORE_MORE = re.compile(r"\s*\[[^][{}]*\]\s*[^\s,\]\"]")  # as in `[1, 2] -> [2, 1]`
_ITEM_START = re.compile(r"[^\s,]")


def is_json(file: TextFile, request: Request) -> bool:
    """Brackets alone, without a string or a number, are the tokens of a bracket language."""
    first = next(line for line in file.lines if line.strip())
    are_tokens = not request.need_output and request.vocabulary.issuperset(TOKENIZERS[request.input_tokenizer](first))
    if (are_tokens or _LIST_BEFORE_MORE.match(first[:1000])) and file.suffix not in (".json", ".jsonl"):
        return False
    if _JSON_START.match(first[:1000]) and any(re.search(r'["\d]', line) for line in file.lines[:100]):
        return True
    return file.suffix in (".json", ".jsonl") and any(line.lstrip().startswith(("[", "{")) for line in file.lines[:5])


def read_json(file: TextFile, request: Request) -> Reading:
    filled = [(index, line) for index, line in enumerate(file.lines) if line.strip()]
    first = filled[0][1].strip()
    whole_line = first[0] + first[-1] in ("{}", "[]") or first.startswith('{"') or file.suffix == ".jsonl"
    if len(filled) > 1 and whole_line and first[-1] not in "[{" and filled[1][1].lstrip()[0] not in '",':
        file.check_line_lengths()
        items = [(file.place(index), _parse(line, file, index)) for index, line in filled]
        return read_items(file.name, "JSON Lines", items, request)
    items, split = _document_items(file), TOKENIZERS[request.input_tokenizer]
    if not request.need_output and all(isinstance(item, str) and len(split(item)) == 1 for _, item in items):
        items = [(file.place(0), tuple(item for _, item in items))]  # a list of tokens is one input
    return read_items(file.name, "JSON", items, request)


def _parse(text: str, file: TextFile, index: int) -> Any:
    try:
        return _JSON.decode(text)
    except json.JSONDecodeError as error:
        raise TprogError(
            f"{file.place(index + error.lineno - 1)} is not valid JSON ({error.msg}, at column {error.colno}). "
            'Correct it: an example looks like {"input": ["a", "b"], "output": ["b", "a"]}.'
        ) from error
    except RecursionError as error:
        raise TprogError(f"{file.place(index)} is nested too deeply. Use one flat list of tokens.") from error


def _document_items(file: TextFile) -> list[Item]:
    """The examples of a list, of an object that wraps one such list, or of an object of columns."""
    text = "\n".join(file.lines)
    document = _parse(text, file, 0)
    if isinstance(document, list):
        return list(zip(_item_places(text, len(document), file), document))
    if isinstance(document, dict):
        lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
        wrapped = [key for key, value in lists.items() if isinstance(value[0], dict)]
        if len(wrapped) > 1:
            raise TprogError(f"{file.name} holds several lists: {listing(wrapped)}. Save each in a file of its own.")
        if wrapped:
            return numbered(lists[wrapped[0]], file.name, "item")
        if any(isinstance(value[0], list) for value in lists.values()):
            return numbered(transposed(lists, file.name), file.name, "item")
    return [(file.place(0), document)]


def _item_places(text: str, count: int, file: TextFile) -> Iterable[Place]:
    """The line on which each item of a JSON list starts, or its number if all are on one line."""
    if "\n" not in text.strip():
        yield from (Place(file.name, "item", number + 1) for number in range(count))
        return
    end, counted_to, line = text.index("[") + 1, 0, 0
    for _ in range(count):
        start = next(_ITEM_START.finditer(text, end)).start()
        line, counted_to = line + text.count("\n", counted_to, start), start
        yield file.place(line)
        end = _JSON.raw_decode(text, start)[1]


def numbered(items: Iterable[Any], origin: str, unit: str, start: int = 1) -> list[Item]:
    return [(Place(origin, unit, number), item) for number, item in enumerate(items, start)]


def transposed(columns: Mapping[Any, Any], origin: str) -> list[dict[Any, Any]]:
    try:
        return [dict(zip(columns, cells)) for cells in zip(*columns.values(), strict=True)]
    except (ValueError, TypeError) as error:
        raise TprogError(f"The columns of {origin} are not lists of one length. Give each one value a row.") from error


def read_items(origin: str, format_name: str, items: Sequence[Item], request: Request) -> Reading:
    if not items:
        return Reading(origin, format_name, [])
    if isinstance(items[0][1], Mapping):
        return read_rows(origin, format_name, *_keyed_rows(items), request, items[0][0])
    refuse_conversation(items[0][0], str(items[0][1]))
    rows: list[Row]
    if request.need_output:
        names, rows, chosen = ["", ""], [(place, _pair(item, place)) for place, item in items], Columns((0,), 1)
        refuse_structures(rows, [1])
    else:
        names, rows, chosen = [""], [(place, [_input_alone(item)]) for place, item in items], Columns((0,), None)
    return read_columns(origin, format_name, names, rows, chosen)


def _keyed_rows(items: Sequence[Item]) -> tuple[list[str], list[Row]]:
    for place, item in items:
        if not isinstance(item, Mapping):
            raise TprogError(f"{place} is {excerpt(repr(item))}. Make it an object with keys, like the first.")
    plain = {key: plain_name(key) for key in dict.fromkeys(key for _, item in items for key in item)}
    names = list(dict.fromkeys(plain.values()))
    rows: list[Row] = []
    for place, item in items:
        cells = {plain[key]: value for key, value in item.items()}
        if len(cells) < len(item):
            raise TprogError(f"{place} has keys that differ only in case or spacing. Rename one.")
        rows.append((place, [cells.get(name, ABSENT) for name in names]))
    return names, rows


def _pair(item: Any, place: Place) -> Sequence[Any]:
    if isinstance(item, Example):
        return item.tokens, item.output
    if isinstance(item, list | tuple) and len(item) == 2:
        return item
    raise TprogError(f"{place} is {excerpt(repr(item))}. Make it an (input, output) pair, or give it those keys.")


def _input_alone(item: Any) -> Any:
    return item[0] if isinstance(item, list) and len(item) == 2 and isinstance(item[0], list) else item
