"""A sweep file: the keys that it may set, their validation, and the grid of runs that its lists multiply to."""

import contextlib
import itertools
import json
import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field

from tprog.data.readers.text_file import open_text
from tprog.data.token_lists import listed_tokens
from tprog.errors import TprogError, suggest
from tprog.experiments.published import STUDIES

VERSION = 1
MAX_RUNS = 200_000
METHODS = ("gradient", "refined", "search", "transformer")

Values = dict[str, Any]
"""The settings of one run, by key."""

_OWN_KEYS = ("version", "title", "published", "each", "skip")
_KINDS = {"int": "a whole number", "float": "a number", "string": "text in quotes", "bool": "true or false"}
_SYNONYMS = {"L": "layers", "H": "heads", "M": "mlps", "k": "cardinality", "V": "vocab_size", "N": "max_length"}
_SYNONYMS |= {"task": "source", "tasks": "source", "baseline": "transformer", "standard": "transformer"}


def check_method(method: str) -> str:
    if method not in METHODS:
        hint = suggest(_SYNONYMS.get(method, method), METHODS)
        raise TprogError(f"There is no method {method!r} in a sweep.{hint} Use one of: {', '.join(METHODS)}.")
    return method


def _check_study(name: object) -> str:
    if (name := str(name)) not in STUDIES:
        raise TprogError(f"published names {name!r}.{suggest(name, STUDIES)} Choose from: {', '.join(STUDIES)}.")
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
    """The type of a key's values, and the methods that read it."""

    type: Any
    methods: tuple[str, ...] = METHODS


_TRAINED = ("gradient", "refined")
_Text = Annotated[str, Field(min_length=1)]

DRAWING = {
    **dict.fromkeys(("source", "validation", "test", "symbols"), Key(_Text)),
    **dict.fromkeys(("vocab_size", "max_length", "min_length", "examples"), Key(int)),
    **dict.fromkeys(("causal", "as_published", "generate"), Key(bool)),
}
READING = {
    **dict.fromkeys(("format", "encoding", "tokenizer"), Key(_Text)),
    **dict.fromkeys(("input_column", "output_column"), Key(_Text | int)),
    **dict.fromkeys(("language", "keep_labels", "header", "comments"), Key(bool)),
    "sentence_column": Key(_Text | int),
    "output_tokenizer": Key(_Text),
}
SHAPE = {
    **dict.fromkeys(("layers", "heads"), Key(int, (*_TRAINED, "transformer"))),
    **dict.fromkeys(("mlps", "numerical_heads", "numerical_mlps", "cardinality"), Key(int, _TRAINED)),
}
TUNING = {
    "batch_size": Key(int, _TRAINED),
    **dict.fromkeys(("learning_rate", "start_temperature", "end_temperature"), Key(float, _TRAINED)),
}
HYPERPARAMETERS = {
    **SHAPE,
    "width": Key(int, ("transformer",)),
    "steps": Key(int, (*_TRAINED, "transformer")),
    **dict.fromkeys(("epochs", "restarts", "population"), Key(int, _TRAINED)),
    **TUNING,
    "scan": Key(bool, ("search",)),
    "vectors": Key(_Text, _TRAINED),
    "time_limit": Key(Annotated[float, Field(gt=0, allow_inf_nan=False)]),
}
SEEDS = dict.fromkeys(("data_seed", "seed"), Key(pydantic.NonNegativeInt))
# This order is that of the results' columns, and of the grid's loops from the outermost in.
KEYS = {
    "name": Key(_Text),
    **DRAWING,
    **READING,
    "method": Key(Annotated[_Text, AfterValidator(check_method)]),
    "recipe": Key(_Text, _TRAINED),
    **HYPERPARAMETERS,
    **SEEDS,
}

_ONE_OR_MORE = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
_AS_LIST = {"symbols": BeforeValidator(_alphabets)}


class _Table(pydantic.BaseModel, strict=True, extra="forbid"):
    """A TOML table whose keys may be written with hyphens, as their flags are."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _with_underscores(cls, table: object) -> object:
        if not isinstance(table, dict):
            return table
        spelled = {}
        for written, value in table.items():
            key = written.replace("-", "_")
            if key in spelled and key in KEYS:
                raise TprogError(f"{key} is set twice. Keep one, with a list of its values.")
            spelled[key if key in KEYS else written] = value
        return spelled


_FIELDS: Any = {
    name: (Annotated[list[key.type], Field(min_length=1), _AS_LIST.get(name, _ONE_OR_MORE)], None)  # type: ignore[name-defined]
    for name, key in KEYS.items()
}
_Settings: Any = pydantic.create_model("_Settings", __base__=_Table, **_FIELDS)


class _Document(_Settings):  # type: ignore[misc]
    published: Annotated[list[Annotated[str, BeforeValidator(_check_study)]], _ONE_OR_MORE] = Field(list(STUDIES))
    each: dict[str, Annotated[list[_Settings], Field(min_length=1)]] = Field({})
    skip: list[_Settings] = Field([])


@dataclass(frozen=True)
class SweepFile:
    origin: str  # what messages call the file
    folder: Path  # where relative paths start
    title: str
    published: tuple[str, ...]  # the studies whose figures are shown beside the results
    grid: tuple[Values, ...]  # as written: without defaults, and with keys that a run's method ignores


def read_sweep_file(path: Path) -> SweepFile:
    if not path.is_file():
        raise TprogError(f"There is no file {path}. Name a sweep file; `tprog reproduce table-1 --show` prints one.")
    return parse_sweep("\n".join(open_text(path, None).lines), str(path), path.parent)


def parse_sweep(text: str, origin: str, folder: Path) -> SweepFile:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise TprogError(f"{origin} is not valid TOML: {error}. Correct it; text needs quotes.") from error
    try:
        if (version := document.pop("version", VERSION)) != VERSION:
            raise TprogError(f"It has version {version!r}, and this tprog reads version {VERSION}. Upgrade tprog.")
        title = str(document.pop("title", Path(origin).stem))
        checked = _Document.model_validate(document)
        return SweepFile(origin, folder, title, tuple(checked.published), _grid(checked.model_dump(exclude_none=True)))
    except pydantic.ValidationError as error:
        raise TprogError(f"{origin}: {_message(error.errors()[0])}") from error
    except TprogError as error:
        raise TprogError(f"{origin}: {error}") from error


def flags_as_keys(message: str) -> str:
    """The message with each flag, such as --max-length, replaced by the key that stands for it in a sweep file."""

    def as_key(flag: re.Match[str]) -> str:
        key = flag[1].replace("-", "_")
        if key.startswith("no_") and key[3:] in READING:
            return f"{key[3:]} = false"
        return key if key in KEYS else flag[0]

    return re.sub(r"--([a-z-]+)", as_key, message)


def _message(fault: Mapping[str, Any]) -> str:
    """One of pydantic's errors, reworded to name the key, the cause and the fix."""
    place, value = fault["loc"], fault["input"]
    key = next((part for part in reversed(place) if part in KEYS), None)
    tables = (
        "must be a list of tables, such as [{vocab_size = 8, max_length = 16}]. "
        "Put plain settings, and skip, above the line [each]."
    )
    match fault["type"], place:
        case "value_error", _:
            return str(fault["ctx"]["error"])
        case "extra_forbidden", (*outer, written):
            known, key = [*KEYS, *(() if outer else _OWN_KEYS)], written.replace("-", "_")
            hint = suggest(_SYNONYMS.get(key, key), known)
            return f"There is no key {written!r}.{hint} The keys are: {', '.join(known)}."
        case "dict_type", ("each",):
            return "each must be one table. Write [each], and under it lists such as size = [{...}, {...}]."
        case "too_short", ("each", _):
            return "A list under [each] is empty, so nothing would run. Fill it or remove it."
        case "list_type" | "model_type", ("each", axis, *_):
            return f"{axis}, under [each], {tables}"
        case "list_type" | "model_type", ("skip", *_):
            return f"skip {tables}"
        case "too_short", _:
            return f"{key} is an empty list, so nothing would run. Give it a value or remove it."
        case "greater_than_equal", _:
            return f"{key} is {value}. Use 0 or more."
        case "greater_than" | "finite_number", _:
            return f"{key} is {value}. Give a number of seconds above 0."
        case kind, _:
            return f"{key} is {value!r}. Use {_KINDS[kind.partition('_')[0]]}, or a list of those."


def _grid(document: dict[str, Any]) -> tuple[Values, ...]:
    """Every combination of one entry from each list under [each] and one value of each key, less those skipped."""
    axes, skipped = document["each"].values(), document["skip"]
    _check_count(math.prod(map(len, axes)))
    grid: list[Values] = []
    for entries in itertools.product(*axes):
        merged = {key: values for entry in (document, *entries) for key, values in entry.items()}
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


def _matches(entry: Mapping[str, list[Any]], values: Values) -> bool:
    return all(values.get(key) in listed for key, listed in entry.items())


def _check_count(count: int) -> None:
    if count > MAX_RUNS:
        raise TprogError(f"Its lists multiply to more than {MAX_RUNS:,} runs, the limit. Shorten them.")
