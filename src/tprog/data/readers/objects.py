"""Examples held as dicts or pairs: JSON, JSON Lines, lists, pandas frames and Hugging Face data sets."""

import importlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tprog.data.examples import Example
from tprog.data.readers.columns import Columns, Row, choose_columns, plain_name, read_columns
from tprog.data.readers.records import Place, Reading, Request, excerpt, listing
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError

Item = tuple[Place, Any]

# Numbers stay as they were spelled, so `1.10` and `1.1` are two tokens.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_JSON_START = re.compile(r'\s*(\{\s*("|$)|\[\s*(\{\s*("|$)|\[*\s*"|\[*\s*-?\d+\s*[,\]]|$))')
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_ABSENT = object()


def is_json(file: TextFile, request: Request) -> bool:
    """Brackets alone, without a string or a number, are the tokens of a bracket language."""
    first = next(line for line in file.lines if line.strip())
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
        return _read_items(file.name, "JSON Lines", items, request)
    return _read_items(file.name, "JSON", _document_items(file), request)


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
            return _numbered(lists[wrapped[0]], file.name, "item")
        if any(isinstance(value[0], list) for value in lists.values()):
            return _numbered(_transposed(lists, file.name), file.name, "item")
    return [(file.place(0), document)]


def _item_places(text: str, count: int, file: TextFile) -> Iterable[Place]:
    """The line on which each item of a JSON list starts, or its number if all are on one line."""
    if "\n" not in text.strip():
        yield from (Place(file.name, "item", number + 1) for number in range(count))
        return
    end, counted_to, line = text.index("[") + 1, 0, 0
    for _ in range(count):
        gap = _BETWEEN_ITEMS.match(text, end)
        start = gap.end() if gap else end
        line, counted_to = line + text.count("\n", counted_to, start), start
        yield file.place(line)
        end = _JSON.raw_decode(text, start)[1]


def _numbered(items: Iterable[Any], origin: str, unit: str, start: int = 1) -> list[Item]:
    return [(Place(origin, unit, number), item) for number, item in enumerate(items, start)]


def _transposed(columns: Mapping[Any, Any], origin: str) -> list[dict[Any, Any]]:
    try:
        return [dict(zip(columns, cells)) for cells in zip(*columns.values(), strict=True)]
    except (ValueError, TypeError) as error:
        raise TprogError(f"The columns of {origin} are not lists of one length. Give each one value a row.") from error


def _read_items(origin: str, format_name: str, items: Sequence[Item], request: Request) -> Reading:
    if not items:
        return Reading(origin, format_name, [])
    if isinstance(items[0][1], Mapping):
        names, rows = _keyed_rows(items)
        chosen = choose_columns(names, rows, request, items[0][0])
    elif request.need_output:
        names, rows, chosen = ["", ""], [(place, _pair(item, place)) for place, item in items], Columns((0,), 1)
    else:
        names, rows, chosen = [""], [(place, [_input_alone(item)]) for place, item in items], Columns((0,), None)
    for index in (*chosen.inputs, *([] if chosen.output is None else [chosen.output])):
        for place, cells in rows:
            if cells[index] is _ABSENT:
                raise TprogError(f"{place} has no {names[index]!r}, which other examples have. Add it.")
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
        rows.append((place, [cells.get(name, _ABSENT) for name in names]))
    return names, rows


def _pair(item: Any, place: Place) -> Sequence[Any]:
    if isinstance(item, Example):
        return item.tokens, item.output
    if isinstance(item, list | tuple) and len(item) == 2:
        return item
    raise TprogError(f"{place} is {excerpt(repr(item))}. Make it an (input, output) pair, or give it those keys.")


def _input_alone(item: Any) -> Any:
    return item[0] if isinstance(item, list) and len(item) == 2 and isinstance(item[0], list) else item


def read_object(source: Any, origin: str, request: Request) -> Reading:
    """Reads a list, a frame, a data set or a dict of columns. Rows are numbered from 0, as Python indexes them."""
    if hasattr(source, "features") and hasattr(source, "with_format"):
        kind, rows = "Hugging Face data set", _named_classes(source)
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        if not source.columns.is_unique:
            raise TprogError(f"Two columns of {origin} have the same name. Rename one.")
        kind, rows = "pandas frame", source.astype(object).where(source.notna(), None).to_dict("records")
    elif isinstance(source, Mapping):
        kind, rows = "columns", _transposed(source, origin)
    elif isinstance(source, Iterable):
        kind, rows = "list", list(source)
    else:
        raise TprogError(f"Cannot read examples from {excerpt(repr(source))}. Pass a path, a list or a frame.")
    return _read_items(origin, kind, _numbered(rows, origin, "row", 0), request)


def _named_classes(data: Any) -> list[dict[str, Any]]:
    """The rows of a Hugging Face data set, with class numbers as their names. A negative one is no label."""
    rows = list(data.with_format(None))
    for column, feature in (data.features or {}).items():
        if names := getattr(getattr(feature, "feature", feature), "names", None):
            name_of = dict(enumerate(names)).get
            for row in rows:
                row[column] = list(map(name_of, row[column])) if isinstance(row[column], list) else name_of(row[column])
    return rows


def load_hugging_face(name: str) -> Any:
    """The data set `NAME` or `NAME:CONFIG`, from the hub or a folder."""
    try:
        datasets = importlib.import_module("datasets")
    except ImportError as error:
        raise TprogError(f"Reading hf:{name} needs the `datasets` package. Install tprog's `hf` extra.") from error
    path, _, config = (name, "", "") if Path(name).exists() else name.partition(":")
    try:
        if any((Path(path) / saved).is_file() for saved in ("state.json", "dataset_dict.json")):
            return datasets.load_from_disk(path)
        return datasets.load_dataset(path, config or None)
    except Exception as error:  # the library raises a different class for each way of failing
        raise TprogError(f"Cannot load hf:{name}: {excerpt(str(error), 300)} Check the name.") from error
