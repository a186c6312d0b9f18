"""`program.json`. A node is an object with its class in `"type"` and its fields by name, so those are the format."""

import dataclasses
import json
from fractions import Fraction
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from tprog.errors import TprogError
from tprog.program.program import Program
from tprog.program.values import Mark
from tprog.store.atomic import write_atomically
from tprog.store.stamps import parse_stamped, read_stamped, stamp

VERSION = 1


def to_json(program: Program) -> str:
    """One operation a line, so that two versions of a program can be compared with `diff`."""
    document = stamp("program", VERSION, to_plain(program))
    operations = ",\n".join(f"    {json.dumps(operation)}" for operation in document.pop("operations"))
    fields = "".join(f"  {json.dumps(key)}: {json.dumps(value)},\n" for key, value in document.items())
    return f'{{\n{fields}  "operations": [\n{operations}\n  ]\n}}\n'


def from_json(text: str, origin: object = "The program") -> Program:
    return _program_from(parse_stamped(text, "program", VERSION, origin), origin)


def save_program(program: Program, path: Path) -> None:
    write_atomically(path, to_json(program))


def load_program(path: Path) -> Program:
    return _program_from(read_stamped(path, "program", VERSION), path)


def _program_from(document: dict[str, Any], origin: object) -> Program:
    return from_plain({k: v for k, v in document.items() if k not in ("format", "version")}, Program, origin)


def to_plain(node: Any) -> Any:
    """Frozen dataclasses of tuples and values, as JSON data."""
    if isinstance(node, tuple):
        return [to_plain(item) for item in node]
    if isinstance(node, Mark):
        return {"type": "Mark", "name": node.name}
    if isinstance(node, Fraction):
        return {"type": "Fraction", "ratio": [node.numerator, node.denominator]}
    if dataclasses.is_dataclass(node):
        fields = {field.name: to_plain(getattr(node, field.name)) for field in dataclasses.fields(node)}
        return {"type": type(node).__name__, **fields}
    return node


def from_plain(data: Any, expected: Any, origin: object) -> Any:
    """The inverse of `to_plain`. It builds only the classes that the annotations under `expected` name."""
    try:
        return _decode(data, expected)
    except (ValueError, TypeError, KeyError, ZeroDivisionError, RecursionError) as error:
        raise TprogError(f"{origin} is damaged ({error}). Restore it or make it again.") from error


@cache
def _options(expected: Any) -> tuple[Any, ...]:
    return get_args(expected) if get_origin(expected) in (Union, UnionType) else (expected,)


_field_types = cache(get_type_hints)


def _decode(data: Any, expected: Any) -> Any:
    options = _options(expected)
    if type(data) in (str, int, float, bool, NoneType) and type(data) in options:
        return data
    for option in options:
        if get_origin(option) is Literal and data in get_args(option):
            return data
        if get_origin(option) is tuple and isinstance(data, list):
            items = get_args(option)
            items = items[:1] * len(data) if items[-1] is ... else items
            return tuple(_decode(item, kind) for item, kind in zip(data, items, strict=True))
        if isinstance(data, dict) and data.get("type") == getattr(option, "__name__", ""):
            if option is Mark:
                return Mark[data["name"]]
            if option is Fraction:
                return Fraction(*_decode(data["ratio"], tuple[int, int]))
            if isinstance(option, type) and dataclasses.is_dataclass(option):
                types = _field_types(option)
                return option(**{key: _decode(item, types[key]) for key, item in data.items() if key != "type"})
    raise ValueError(f"{json.dumps(data)[:60]} is out of place")
