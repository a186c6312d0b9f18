"""From a sweep file's grid to its distinct runs."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tprog.data.readers.datasets import HUGGING_FACE
from tprog.data.tasks import TASKS
from tprog.data.user_code import is_reference
from tprog.errors import TprogError, suggest
from tprog.experiments.keys import Values, check_method, in_file_terms
from tprog.experiments.specs import Input, Spec, complete
from tprog.experiments.sweep_file import SweepFile

_INPUTS = ("source", "validation", "test", "vectors")


@dataclass(frozen=True)
class Plan:
    specs: tuple[Spec, ...]  # in the file's order; the results cover all of these that have run
    chosen: tuple[Spec, ...]  # those that this call is to run


def plan_sweep(file: SweepFile, methods: Sequence[str] = (), sources: Sequence[str] = ()) -> Plan:
    """`methods` and `sources`, where given, choose among the file's runs. The others may lack their files."""
    for method in methods:
        check_method(method)
    names = dict.fromkeys(_name(written) for written in file.grid)
    for source in sources:
        if source not in names:
            raise TprogError(
                f"{file.origin} has no source {source!r}.{suggest(source, names)} Choose from: {', '.join(names)}."
            )
    find = cache(lambda key, written: _find_input(key, written, file.folder))
    specs: dict[str, Spec] = {}
    chosen: dict[str, Spec] = {}
    for written in file.grid:
        name, values = _name(written), complete(written)
        is_chosen = (not methods or values["method"] in methods) and (not sources or name in sources)
        with contextlib.nullcontext() if is_chosen else contextlib.suppress(TprogError), about_run(file, values):
            inputs = {key: found for key in _INPUTS if key in values and (found := find(key, values[key]))}
            spec = Spec(name, values, inputs)
            spec = specs.setdefault(spec.folder_name, spec)
            if is_chosen:
                chosen[spec.folder_name] = spec
    if not chosen:
        held = ", ".join(dict.fromkeys(written["method"] for written in file.grid))
        raise TprogError(f"No run of {file.origin} fits --method and --source. Its methods are: {held}.")
    return Plan(tuple(specs.values()), tuple(chosen.values()))


@contextlib.contextmanager
def about_run(file: SweepFile, values: Values) -> Iterator[None]:
    try:
        yield
    except TprogError as error:
        where = f"{file.origin}, for {values['source']} by {values['method']}"
        raise TprogError(f"{where}: {in_file_terms(str(error))}") from error


def grouped_by_data(specs: Iterable[Spec]) -> list[Spec]:
    """Runs on the same examples come together, so that those are read once."""
    groups: dict[tuple[object, ...], list[Spec]] = {}
    for spec in specs:
        groups.setdefault(spec.data, []).append(spec)
    return [spec for group in groups.values() for spec in group]


def _name(written: Values) -> str:
    return written.get("name") or written["source"]


def _find_input(key: str, written: str, folder: Path) -> Input | None:
    if key == "source" and written in TASKS:
        return None
    name, colon, function = written.rpartition(":") if is_reference(written) else (written, "", "")
    path = folder / os.path.expanduser(name)  # noqa: PTH111 - Path's raises for an unknown user
    if path.exists():
        return Input(f"{_spelled(path)}{colon}{function}", f"{_digest(path)}{colon}{function}")
    if key == "vectors" or written.startswith(HUGGING_FACE):
        return Input(written, written)
    if key == "source" and not Path(name).suffix and Path(name).name == name:
        raise TprogError(f"There is no task or file {name!r}.{suggest(name, TASKS)} `tprog tasks` lists the tasks.")
    raise TprogError(f"There is no file {path}. Check the path, which starts from {folder.absolute()}.")


def _spelled(path: Path) -> str:
    """A file is never mistaken for the task of its name."""
    return f"./{path}" if str(path) in TASKS else str(path)


def _digest(path: Path) -> str:
    """Of a file's content, or of the files directly in a folder."""
    if not path.is_dir():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    files = sorted(file for file in path.iterdir() if file.is_file() and not file.name.startswith("."))
    return hashlib.sha256(json.dumps([(file.name, _digest(file)) for file in files]).encode()).hexdigest()
