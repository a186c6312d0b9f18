"""Reading a sweep file, and multiplying its lists out into one set of values for each run."""

import itertools
import math
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tprog.data.readers.text_file import open_text
from tprog.errors import TprogError, suggest
from tprog.experiments.keys import KEYS, Values, check_value, checked_key
from tprog.experiments.published import STUDIES

VERSION = 1
MAX_RUNS = 200_000

Lists = dict[str, list[Any]]

_OWN_KEYS = ("version", "title", "published", "each", "skip")


@dataclass(frozen=True)
class SweepFile:
    origin: str
    folder: Path  # where relative paths start
    title: str
    published: tuple[str, ...]  # the studies whose figures are shown beside the results
    grid: tuple[Values, ...]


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
        published = _studies(document.pop("published", list(STUDIES)))
        axes, skipped = _axes(document.pop("each", {})), _entries(document.pop("skip", []), "skip")
        grid = _grid(_lists(document, _OWN_KEYS), axes, skipped)
    except TprogError as error:
        raise TprogError(f"{origin}: {error}") from error
    return SweepFile(origin, folder, title, published, grid)


def _studies(value: Any) -> tuple[str, ...]:
    names = tuple(map(str, value if isinstance(value, list) else [value]))
    for name in names:
        if name not in STUDIES:
            raise TprogError(f"published names {name!r}.{suggest(name, STUDIES)} Choose from: {', '.join(STUDIES)}.")
    return names


def _axes(each: Any) -> list[list[Lists]]:
    if not isinstance(each, dict):
        raise TprogError("each must be one table. Write [each], and under it lists such as size = [{...}, {...}].")
    axes = [_entries(entries, f"{name}, under [each],") for name, entries in each.items()]
    if not all(axes):
        raise TprogError("A list under [each] is empty, so nothing would run. Fill it or remove it.")
    return axes


def _entries(entries: Any, name: str) -> list[Lists]:
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise TprogError(
            f"{name} must be a list of tables, such as [{{vocab_size = 8, max_length = 16}}]. "
            "Put plain settings, and skip, above the line [each]."
        )
    return [_lists(entry) for entry in entries]


def _lists(table: dict[str, Any], other_keys: tuple[str, ...] = ()) -> Lists:
    lists: Lists = {}
    for written, value in table.items():
        key = checked_key(written, other_keys)
        if key in lists:
            raise TprogError(f"{key} is set twice. Keep one, with a list of its values.")
        lists[key] = value if isinstance(value, list) else [value]
        if not lists[key]:
            raise TprogError(f"{key} is an empty list, so nothing would run. Give it a value or remove it.")
        for item in lists[key]:
            check_value(key, item)
    return lists


def _grid(shared: Lists, axes: list[list[Lists]], skipped: list[Lists]) -> tuple[Values, ...]:
    _check_count(math.prod(map(len, axes)))
    grid: list[Values] = []
    planned = 0
    for entries in itertools.product(*axes):
        merged = {key: values for entry in (shared, *entries) for key, values in entry.items()}
        for needed, example in (("source", '["sort", "reverse"]'), ("method", '["gradient", "search"]')):
            if needed not in merged:
                raise TprogError(f"A run has no {needed}. Add one, such as {needed} = {example}.")
        keys = [key for key in KEYS if key in merged]
        planned += math.prod(map(len, merged.values()))
        _check_count(planned)
        grid += [dict(zip(keys, values)) for values in itertools.product(*(merged[key] for key in keys))]
    for entry in skipped:
        if not any(_matches(entry, values) for values in grid):
            raise TprogError(f"The skip entry {entry} matches no run. Use keys and values that the file sets.")
    if kept := tuple(values for values in grid if not any(_matches(entry, values) for entry in skipped)):
        return kept
    raise TprogError("skip leaves out every run. Narrow it.")


def _matches(entry: Lists, values: Values) -> bool:
    return all(values.get(key) in listed for key, listed in entry.items())


def _check_count(count: int) -> None:
    if count > MAX_RUNS:
        raise TprogError(f"Its lists multiply to more than {MAX_RUNS:,} runs, the limit. Shorten them.")
