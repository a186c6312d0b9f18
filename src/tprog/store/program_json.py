"""`program.json`, and the JSON form of any frozen dataclass: its class under `"type"`, and its fields by name."""

import dataclasses
import json
from fractions import Fraction
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from tprog.hugging_face import text_splitter
from tprog.program.program import Program
from tprog.program.spelling import MODEL_TOKENIZER
from tprog.program.values import Mark
from tprog.store.atomic import write_atomically
from tprog.store.migrations import ordering_as_text
from tprog.store.stamps import damaged, parse_stamped, read_stamped, stamp, unstamped

VERSION = 3
TOKENIZER = "tokenizer.json"

# The stored classes that are not dataclasses: how each is built, and the types of its stored fields.
_SPECIAL: dict[type, Any] = {
    Mark: (lambda name: Mark[name], {"name": str}),
    Fraction: (lambda ratio: Fraction(*ratio), {"ratio": tuple[int, int]}),
}


def to_json(program: Program) -> str:
    """One operation a line, so that two versions of a program can be compared with `diff`."""
    document = stamp("program", VERSION, to_plain(program))
    operations = ",\n".join(f"    {json.dumps(operation)}" for operation in document.pop("operations"))
    fields = "".join(f"  {json.dumps(key)}: {json.dumps(value)},\n" for key, value in document.items())
    return f'{{\n{fields}  "operations": [\n{operations}\n  ]\n}}\n'


def from_json(text: str, origin: object = "The program") -> Program:
    return _program_of(parse_stamped(text, "program", VERSION, origin), origin)


def save_program(program: Program, path: Path) -> None:
    write_atomically(path, to_json(program))


def load_program(path: Path) -> Program:
    return with_tokenizer(_program_of(read_stamped(path, "program", VERSION), path), path)


def with_tokenizer(program: Program, path: Path) -> Program:
    """A program that splits text as a language model does, with the tokenizer of the run that its file lies in."""
    folder = path.parent.parent if path.parent.name == "front" else path.parent
    has_tokenizer = program.tokenizer == MODEL_TOKENIZER and (folder / TOKENIZER).exists()
    return dataclasses.replace(program, split_text=text_splitter(folder)) if has_tokenizer else program


def _program_of(document: dict[str, Any], origin: object) -> Program:
    program: Program = from_plain(unstamped(document), Program, origin)
    return program if document["version"] >= 3 else ordering_as_text(program)


def to_plain(node: Any) -> Any:
    """Frozen dataclasses of tuples and values, as JSON data."""
    if isinstance(node, tuple):
        return [to_plain(item) for item in node]
    if isinstance(node, Mark):
        return {"type": "Mark", "name": node.name}
    if isinstance(node, Fraction):
        return {"type": "Fraction", "ratio": [node.numerator, node.denominator]}
    if dataclasses.is_dataclass(node):
        fields = {
            field.name: to_plain(value)
            for field in _stored_fields(node)
            if (value := getattr(node, field.name)) != field.default or not field.metadata.get("omit_default")
        }
        return {"type": type(node).__name__, **fields}
    return node


def from_plain(data: Any, expected: Any, origin: object) -> Any:
    """The inverse of `to_plain`. It builds only the classes that the annotations under `expected` name."""
    from pydantic_core import ValidationError

    validator = _validator(expected)
    try:
        return validator.validate_python(data)
    except ValidationError as error:
        fault = max(error.errors(), key=lambda fault: len(fault["loc"]))  # of a union's options, the closest
        if fault["type"] == "value_error":  # raised by the class itself
            raise damaged(origin, fault["ctx"]["error"]) from error
        found = fault["loc"][-1] if fault["type"] == "extra_forbidden" else fault["input"]
        raise damaged(origin, f"{json.dumps(found)[:60]} is out of place") from error
    except (TypeError, KeyError, ZeroDivisionError, RecursionError) as error:
        raise damaged(origin, error) from error


@cache
def _validator(expected: Any) -> Any:
    """Built on pydantic's core, because importing and using `TypeAdapter` would add half to `tprog run`'s time."""
    from pydantic_core import SchemaValidator
    from pydantic_core import core_schema as core

    classes: dict[str, Any] = {}  # defined once and referred to by name, since expressions and selectors nest

    def schema(kind: Any) -> Any:
        origin, arguments = get_origin(kind), get_args(kind)
        if kind in (str, int, float, bool):
            return {"type": kind.__name__, "strict": True}
        if kind is NoneType:
            return core.none_schema()
        if origin is Literal:
            return core.literal_schema(list(arguments))
        if origin is tuple:
            items = [schema(item) for item in arguments if item is not ...]
            return core.tuple_schema(items, variadic_item_index=0 if ... in arguments else None)
        options = arguments if origin in (Union, UnionType) else (kind,)
        tagged = {option.__name__: reference(option) for option in options if _has_tag(option)}
        others = [schema(option) for option in arguments if not _has_tag(option)]
        return core.union_schema([*others, core.tagged_union_schema(tagged, "type")] if tagged else others)

    def reference(kind: type) -> Any:
        if (name := kind.__name__) not in classes:
            classes[name] = None
            build, types = _SPECIAL.get(kind) or (kind, _field_types(kind))
            fields = {key: core.typed_dict_field(schema(hint)) for key, hint in {**types, "type": str}.items()}
            stored = core.typed_dict_schema(fields, total=kind in _SPECIAL, extra_behavior="forbid")
            classes[name] = core.no_info_after_validator_function(
                lambda data: build(**{key: data[key] for key in data if key != "type"}), stored, ref=name
            )
        return core.definition_reference_schema(name)

    return SchemaValidator(core.definitions_schema(schema(expected), list(classes.values())))


def _has_tag(kind: Any) -> bool:
    return kind in _SPECIAL or dataclasses.is_dataclass(kind)


def _field_types(kind: type) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in _stored_fields(kind)}


def _stored_fields(kind: Any) -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(kind) if field.metadata.get("stored", True)]
