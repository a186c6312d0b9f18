"""The process in which a user's Python file runs. `user_code.py` starts it, and the two exchange pickles.

The first request names the file and what is wanted of it. Each later one is a list of calls of that function.
"""

import contextlib
import copy
import copyreg
import functools
import importlib.util
import inspect
import os
import pickle
import site
import symtable
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from numbers import Number
from pathlib import Path
from random import Random
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle

from tprog.data.tracr_objects import is_tracr
from tprog.errors import TprogError, suggest
from tprog.processes import follow_parent

_MODULE = "tprog_user_code"
_SYSTEM = "/proc", "/sys", "/etc", "/usr/share", "/usr/lib"
_PICKLING_DEPTH = 8000  # a step of a RASP expression takes about a dozen levels
_WHOLE = str, Number, Set, Mapping


class Definition(NamedTuple):
    """What is defined under a name, and beside it."""

    symbols: Any  # its `SYMBOLS`. A set stays one, as its order means nothing
    annotations: list[str]  # of each parameter that a function needs
    has_inputs: bool
    pickled: bytes | None = None  # unless it is a function that stays in the file's process
    files: Sequence[Path] = ()  # the file, and those of the user's that it imported or read


class Failure(NamedTuple):
    """Why a file or its function gave nothing."""

    message: str


class Served:
    """A function, with the `SYMBOLS` and the `inputs` among these names or in its own module."""

    def __init__(self, function: Any, names: Mapping[str, Any] = {}) -> None:
        names = {**getattr(function, "__globals__", {}), **names}
        self._function, symbols = function, names.get("SYMBOLS")
        self._inputs: Any = names.get("inputs")
        symbols = list(symbols) if isinstance(symbols, Iterable) and not isinstance(symbols, str | Set) else symbols
        has_inputs = inspect.isfunction(self._inputs) and len(_annotations(self._inputs)) == 1
        self.definition = Definition(symbols, _annotations(function), has_inputs and self._inputs is not function)

    def results(self, calls: Iterable[Any]) -> Iterator[Any]:
        """The result for each list of arguments, and what `inputs` draws for each seed; or else a `Failure`."""
        for call in calls:
            try:
                result = self._inputs(Random(call)) if isinstance(call, int) else self._function(*map(copy.copy, call))
                result = result.tolist() if hasattr(result, "tolist") else result
                yield list(result) if isinstance(result, Iterable) and not isinstance(result, _WHOLE) else result
            except (Exception, SystemExit) as error:
                yield Failure(f"{type(error).__name__}: {str(error).rstrip('.')}")


def _annotations(function: Any) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    needed = (each for each in parameters if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD)
    return [inspect.formatannotation(each.annotation).strip("'") for each in needed]


def serve(parent: int) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what the file prints goes to standard error, to keep results clean
    follow_parent(parent)

    def reply(content: object) -> None:
        sys.stdout.flush()
        replies.write(cloudpickle.dumps(content))
        replies.flush()

    try:
        served, definition = _define(*pickle.load(requests))
    except TprogError as error:
        return reply(Failure(str(error)))
    reply(definition)
    with contextlib.suppress(EOFError):
        while True:
            for result in served.results(pickle.load(requests)):
                reply(result)


def _define(path: Path, name: str, suits: bytes, keeps_functions: bool) -> tuple[Served, Definition]:
    shared_path, place = list(sys.path), path.resolve()
    read: list[Path] = []

    def note_reading(event: str, details: Any) -> None:
        if event == "open" and isinstance(details[0], str | Path) and "r" in (details[1] or ""):
            read.append(Path(details[0]).absolute())

    sys.addaudithook(note_reading)
    names = _run(path)
    if name not in names:
        is_suited = pickle.loads(suits)
        own = [known for known in _assigned_in(place) if not known.startswith("_") and is_suited(names.get(known))]
        listed = f" It defines {', '.join(own)}." if own else ""
        raise TprogError(f"{path} defines no {name!r}.{suggest(name, own)}{listed} Write FILE.py:NAME.")
    found, modules = names[name], _files_of_modules()
    own_files = sorted({place, *_uninstalled([*modules.values(), *read])})
    served = Served(found, names if keeps_functions else {})
    definition = served.definition._replace(files=own_files)
    if keeps_functions and callable(found) and not (type(found).__module__.startswith("tprog.") or is_tracr(found)):
        return served, definition
    own_path = {place.parent, *(Path(entry).resolve() for entry in sys.path if entry not in shared_path)}
    for module, file in modules.items():  # only this process can import those, so their code goes along
        if file in own_files and own_path.intersection(file.parents):
            cloudpickle.register_pickle_by_value(module)
    # By itself a cached function is pickled by its name, which only this process knows, and a property with its lock.
    copyreg.pickle(type(functools.cache(int)), lambda cached: (functools.cache, (cached.__wrapped__,)))
    copyreg.pickle(functools.cached_property, lambda held: (type(held), (held.func,), {"attrname": held.attrname}))
    sys.setrecursionlimit(_PICKLING_DEPTH)
    try:
        return served, definition._replace(pickled=cloudpickle.dumps(found))
    except Exception as error:
        raise TprogError(
            f"{path}:{name} cannot leave the process that ran its file: {str(error).rstrip('.')}. "
            "Remove that part of it, or pass the object itself to tprog from Python."
        ) from error


def _run(path: Path) -> dict[str, Any]:
    """The names that the file defines, when run as `python FILE` runs it but for its `__name__`."""
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__, folder = str(path.resolve()), path.resolve().parent
    for name, loaded in list(sys.modules.items()):  # those that a file beside it would have taken the place of
        if (folder / f"{name}.py").is_file() and getattr(loaded.__spec__, "has_location", False):
            del sys.modules[name]
    sys.path.insert(0, str(folder))
    sys.argv = [str(path)]
    sys.dont_write_bytecode = True  # a cached module can outlive an edit that is made within the same second
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f"{path}, line {lines[-1]}" if lines else path
        cause = str(error) if isinstance(error, TprogError) else f"{type(error).__name__}: {error}. Fix the file."
        raise TprogError(f"{where}: {cause}") from error
    return vars(module)


def _files_of_modules() -> dict[ModuleType, Path]:
    files = {module: vars(module).get("__file__") for module in list(sys.modules.values()) if inspect.ismodule(module)}
    return {module: Path(str(file)).resolve() for module, file in files.items() if str(file).endswith(".py")}


def _uninstalled(files: Iterable[Path]) -> Iterator[Path]:
    """Those that belong neither to Python, nor to an installed package or tprog, nor to the system."""
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), *_SYSTEM]
    installed = {*(Path(folder).resolve() for folder in folders), Path(__file__).resolve().parents[1]}
    return (
        file
        for file in map(Path.resolve, files)
        if file.is_file() and file.suffix != ".pyc" and installed.isdisjoint(file.parents)
    )


def _assigned_in(path: Path) -> list[str]:
    """The names that the file's top level assigns or defines, as opposed to importing them."""
    table = symtable.symtable(importlib.util.decode_source(path.read_bytes()), str(path), "exec")
    return [symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned()]
