"""A sweep's file or dict: the keys that it may set, their validation, and the grid that its lists multiply to."""

import contextlib
import itertools
import json
import math
import os
import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field, NonNegativeInt, TypeAdapter, ValidationError

from tprog.data.readers.text_file import open_text
from tprog.data.token_lists import listed_tokens
from tprog.data.user_code import is_reference
from tprog.errors import TprogError, suggest
from tprog.experiments.published import STUDIES

VERSION = 1
MAX_RUNS = 200_000
METHODS = ("gradient", "refined", "search", "transformer")

Values = dict[str, Any]
"""The settings of one run, by key."""

Functions = dict[str, Callable[..., Any]]
"""The sources that are Python functions, under the text that stands for each in the settings: its name and `()`."""

_OWN_KEYS = ("version", "title", "published", "each", "skip")
_SYNONYMS = {"L": "layers", "H": "heads", "M": "mlps", "k": "cardinality", "V": "vocab_size", "N": "max_length"}
_SYNONYMS |= {"task": "source", "tasks": "source", "baseline": "transformer", "standard": "transformer"}


def check_choice(kind: str, name: str, choices: Collection[str]) -> str:
    if name not in choices:
        hint = suggest(_SYNONYMS.get(name, name), choices)
        raise TprogError(f"There is no {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")
    return name


def symbols_in(text: str) -> tuple[str, ...]:
    return listed_tokens(text, "symbols", by_character=True)


def _as_text(symbols: object) -> object:
    """A list of symbols as the text that stands for it, so that both name the same run."""
    if not isinstance(symbols, list):
        return symbols
    tokens = listed_tokens(symbols, "symbols")
    with contextlib.suppress(TprogError):
        if symbols_in(text := " ".join(tokens)) == tokens:
            return text
    return json.dumps(tokens, ensure_ascii=False)


def _alphabets(value: object) -> list[object]:
    """A list of single symbols is one value, as `SYMBOLS` is. A list of lists, or of texts that list some, is many."""
    items = value if isinstance(value, list) else []
    are_many = any(isinstance(item, list) or re.search(r"\S[\s,;|]+\S", str(item)) for item in items)
    return [_as_text(item) for item in (items if are_many else [value])]


class Key(NamedTuple):
    """The type of a key's values, the words for it, and the methods that read the key."""

    type: TypeAdapter[Any]
    wanted: str
    methods: tuple[str, ...] = METHODS

    def read_by(self, *methods: str) -> "Key":
        return self._replace(methods=methods)


_NAME = Annotated[str, Field(min_length=1)]
_TEXT, _WHOLE = Key(TypeAdapter(_NAME), "text in quotes"), Key(TypeAdapter(int), "a whole number")
_SWITCH, _COLUMN = Key(TypeAdapter(bool), "true or false"), Key(TypeAdapter(_NAME | int), "text in quotes, or a number")
_POSITIVE = Key(TypeAdapter(Annotated[float, Field(gt=0, allow_inf_nan=False)]), "a number above 0")
_TRAINED = ("gradient", "refined")
_TRAINED_TEXT, _TRAINED_WHOLE = _TEXT.read_by(*_TRAINED), _WHOLE.read_by(*_TRAINED)
_ALL_BUT_SEARCH = _WHOLE.read_by(*_TRAINED, "transformer")

DRAWING = {
    "source": Key(_TEXT.type, "a task's or a file's name in quotes or, in Python, a function"),
    **dict.fromkeys(("validation", "test", "symbols"), _TEXT),
    **dict.fromkeys(("vocab_size", "max_length", "min_length", "examples", "train_size"), _WHOLE),
    **dict.fromkeys(("causal", "as_published", "generate"), _SWITCH),
}
READING = {
    **dict.fromkeys(("format", "encoding", "tokenizer", "output_tokenizer"), _TEXT),
    **dict.fromkeys(("input_column", "output_column", "sentence_column"), _COLUMN),
    **dict.fromkeys(("language", "keep_labels", "header", "comments"), _SWITCH),
}
SHAPE = {
    **dict.fromkeys(("layers", "heads"), _ALL_BUT_SEARCH),
    **dict.fromkeys(("mlps", "numerical_heads", "numerical_mlps", "cardinality"), _TRAINED_WHOLE),
}
HYPERPARAMETERS = {
    **SHAPE,
    "width": _WHOLE.read_by("transformer"),
    "steps": _ALL_BUT_SEARCH,
    **dict.fromkeys(("epochs", "restarts", "population", "batch_size"), _TRAINED_WHOLE),
    **dict.fromkeys(("learning_rate", "start_temperature", "end_temperature"), _POSITIVE.read_by(*_TRAINED)),
    "scan": _SWITCH.read_by("search"),
    "vectors": _TRAINED_TEXT,
    "time_limit": _POSITIVE,
}
SEEDS = dict.fromkeys(("data_seed", "seed"), Key(TypeAdapter(NonNegativeInt), "a whole number from 0"))
# This order is that of the results' columns, and of the grid's loops from the outermost in.
KEYS = {"name": _TEXT, **DRAWING, **READING, "method": _TEXT, "recipe": _TRAINED_TEXT, **HYPERPARAMETERS, **SEEDS}

_Table = dict[str, list[Any]]
"""Keys, each with all its values."""


@dataclass(frozen=True)
class SweepFile:
    origin: str  # what messages call the file
    folder: Path  # where relative paths start
    title: str
    published: list[str]  # the studies whose figures are shown beside the results
    grid: tuple[Values, ...]  # as written: without defaults, and with keys that a run's method ignores
    functions: Functions


def read_sweep_file(path: Path) -> SweepFile:
    if not path.is_file():
        raise TprogError(f"There is no file {path}. Name a sweep file; `tprog reproduce table-1 --show` prints one.")
    return parse_sweep("\n".join(open_text(path, None).lines), str(path), path.parent)


def parse_sweep(text: str, origin: str, folder: Path) -> SweepFile:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise TprogError(f"{origin} is not valid TOML: {error}. Correct it; text needs quotes.") from error
    return sweep_of(document, origin, folder)


def sweep_of(settings: Mapping[str, Any], origin: str, folder: Path) -> SweepFile:
    functions: Functions = {}
    document = _plain(settings, functions)
    try:
        if (version := document.pop("version", VERSION)) != VERSION:
            raise TprogError(f"It has version {version!r}, and this tprog reads version {VERSION}. Upgrade tprog.")
        title = str(document.pop("title", Path(origin).stem))
        studies = [check_choice("study", str(name), STUDIES) for name in listed(document.pop("published", [*STUDIES]))]
        return SweepFile(origin, folder, title, studies, _grid(document), functions)
    except TprogError as error:
        raise TprogError(f"{origin}: {error}") from error


def _plain(value: Any, functions: Functions) -> Any:
    """Python's settings as TOML would hold them. Functions are added to `functions`, and numbered if names clash."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if callable(value):
        name = getattr(getattr(value, "func", value), "__name__", "function")  # a partial has `func`
        texts = (f"{name}{f'-{number}' * (number > 1)}()" for number in itertools.count(1))
        return next(text for text in texts if functions.setdefault(text, value) is value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item, functions) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple | range):
        return [_plain(item, functions) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def is_function(source: str) -> bool:
    return is_reference(source) or source.endswith("()")


def flags_as_keys(message: str) -> str:
    """The message with each flag, such as --max-length, replaced by the key that stands for it in a sweep file."""

    def as_key(flag: re.Match[str]) -> str:
        key = flag[1].replace("-", "_")
        if key.startswith("no_") and key[3:] in READING:
            return f"{key[3:]} = false"
        return key if key in KEYS else flag[0]

    return re.sub(r"--([a-z-]+)", as_key, message)


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set) else [value]


def _table(written: dict[str, Any], others: Collection[str] = ()) -> _Table:
    """Its keys may be written with hyphens, as their flags are. `others` may be suggested for an unknown one."""
    table: _Table = {}
    for name, value in written.items():
        key = check_choice("key", name.replace("-", "_"), [*KEYS, *others])
        if key in table:
            raise TprogError(f"{key} is set twice. Keep one, with a list of its values.")
        if isinstance(value, list) and not value:
            raise TprogError(f"{key} is an empty list, so nothing would run. Give it a value or remove it.")
        table[key] = [_checked(key, item) for item in (_alphabets if key == "symbols" else listed)(value)]
    return table


def _checked(key: str, value: Any) -> Any:
    try:
        value = KEYS[key].type.validate_python(value, strict=True)
    except ValidationError:
        raise TprogError(
            f"{key} is {' '.join(repr(value).split()):.60}. Use {KEYS[key].wanted}, or a list of those."
        ) from None
    return check_choice(key, value, METHODS) if key == "method" else value


def _tables(name: str, value: object) -> list[_Table]:
    if isinstance(value, list) and all(isinstance(entry, dict) for entry in value):
        return list(map(_table, value))
    raise TprogError(
        f"{name} must be a list of tables, such as [{{vocab_size = 8, max_length = 16}}]. "
        "Put plain settings, and skip, above the line [each]."
    )


def _grid(document: dict[str, Any]) -> tuple[Values, ...]:
    """Every combination of one entry from each list under [each] and one value of each key, less those skipped."""
    if not isinstance(each := document.pop("each", {}), dict):
        raise TprogError("each must be one table. Write [each], and under it lists such as size = [{...}, {...}].")
    skipped = _tables("skip", document.pop("skip", []))
    axes = [[_table(document, _OWN_KEYS)], *(_tables(f"{axis}, under [each],", each[axis]) for axis in each)]
    if not all(axes):
        raise TprogError("A list under [each] is empty, so nothing would run. Fill it or remove it.")
    _check_count(math.prod(map(len, axes)))
    grid: list[Values] = []
    for entries in itertools.product(*axes):
        merged = {key: values for entry in entries for key, values in entry.items()}
        for needed, example in (("source", '["sort", "reverse"]'), ("method", '["gradient", "search"]')):
            if needed not in merged:
                raise TprogError(f"A run has no {needed}. Add one, such as {needed} = {example}.")
        lists = {key: merged[key] for key in KEYS if key in merged}
        _check_count(len(grid) + math.prod(map(len, lists.values())))
        grid += [dict(zip(lists, values)) for values in itertools.product(*lists.values())]
    for entry in skipped:
        if not any(_matches(entry, values) for values in grid):
            raise TprogError(f"The skip entry {entry} matches no run. Use keys and values that the file sets.")
    if kept := tuple(values for values in grid if not any(_matches(entry, values) for entry in skipped)):
        return kept
    raise TprogError("skip leaves out every run. Narrow it.")


def _matches(entry: _Table, values: Values) -> bool:
    return all(values.get(key) in allowed for key, allowed in entry.items())


def _check_count(count: int) -> None:
    if count > MAX_RUNS:
        raise TprogError(f"Its lists multiply to more than {MAX_RUNS:,} runs, the limit. Shorten them.")
