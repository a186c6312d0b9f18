"""What a sweep file may set for a run: each key's type, and the methods that read it."""

import math
import re
from dataclasses import dataclass
from typing import Any

from tprog.errors import TprogError, suggest

METHODS = ("gradient", "refined", "search", "transformer")

Values = dict[str, Any]

_TRAINED = ("gradient", "refined")
_KINDS = {int: "a whole number", float: "a number", str: "text in quotes", bool: "true or false"}


@dataclass(frozen=True)
class Key:
    types: tuple[type, ...]
    methods: tuple[str, ...] = METHODS


DRAWING = {
    **dict.fromkeys(("source", "validation", "test", "symbols"), Key((str,))),
    **dict.fromkeys(("vocab_size", "max_length", "examples"), Key((int,))),
    "causal": Key((bool,)),
}
READING = {
    **dict.fromkeys(("format", "encoding", "tokenizer"), Key((str,))),
    **dict.fromkeys(("input_column", "output_column"), Key((str, int))),
    **dict.fromkeys(("language", "keep_labels"), Key((bool,))),
}
SHAPE = {
    **dict.fromkeys(("layers", "heads"), Key((int,), (*_TRAINED, "transformer"))),
    **dict.fromkeys(("mlps", "numerical_heads", "numerical_mlps", "cardinality"), Key((int,), _TRAINED)),
}
CONFIGURATION = {
    **SHAPE,
    "width": Key((int,), ("transformer",)),
    "steps": Key((int,), (*_TRAINED, "transformer")),
    **dict.fromkeys(("epochs", "restarts"), Key((int,), _TRAINED)),
    "vectors": Key((str,), _TRAINED),
    "time_limit": Key((float, int)),
}
REPEATS = dict.fromkeys(("data_seed", "seed"), Key((int,)))
KEYS = {
    "name": Key((str,)),
    **DRAWING,
    **READING,
    "method": Key((str,)),
    "recipe": Key((str,), _TRAINED),
    **CONFIGURATION,
    **REPEATS,
}

_OTHER_NAMES = {"L": "layers", "H": "heads", "M": "mlps", "k": "cardinality", "V": "vocab_size", "N": "max_length"}
_OTHER_NAMES |= {"task": "source", "tasks": "source", "baseline": "transformer", "standard": "transformer"}


def checked_key(written: str, others: tuple[str, ...] = ()) -> str:
    """The key, which may be written with hyphens as its flag is."""
    key = written.replace("-", "_")
    if key not in KEYS:
        hint = suggest(_OTHER_NAMES.get(key, key), (*KEYS, *others))
        raise TprogError(f"There is no key {written!r}.{hint} The keys are: {', '.join((*KEYS, *others))}.")
    return key


def check_value(key: str, value: Any) -> None:
    types = KEYS[key].types
    if type(value) not in types or value == "":
        raise TprogError(f"{key} is {value!r}. Use {_KINDS[types[0]]}, or a list of those.")
    if key == "method":
        check_method(value)
    if key in REPEATS and value < 0:
        raise TprogError(f"{key} is {value}. Use 0 or more.")
    if key == "time_limit" and not 0 < value < math.inf:
        raise TprogError(f"time_limit is {value}. Give a number of seconds above 0.")


def check_method(method: str) -> None:
    if method not in METHODS:
        hint = suggest(_OTHER_NAMES.get(method, method), METHODS)
        raise TprogError(f"There is no method {method!r} in a sweep.{hint} Use one of: {', '.join(METHODS)}.")


def in_file_terms(message: str) -> str:
    """A message about flags, such as --max-length, as one about the keys that stand for them."""

    def as_key(flag: re.Match[str]) -> str:
        key = flag[1].replace("-", "_")
        return "language = false" if key == "no_language" else key if key in KEYS else flag[0]

    return re.sub(r"--([a-z-]+)", as_key, message)
