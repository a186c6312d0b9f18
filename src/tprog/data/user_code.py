"""`FILE.py:NAME`, the one way in which tprog runs a user's own code."""

import contextlib
import importlib.util
import inspect
import re
import symtable
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from tprog.errors import TprogError, suggest

_REFERENCE = re.compile(r"(.+\.py):([^:/\\]*)")


def is_reference(text: object) -> bool:
    return isinstance(text, str) and _REFERENCE.fullmatch(text) is not None


def load_attribute(reference: str, suits: Callable[[object], bool] = inspect.isfunction) -> Any:
    """Runs the file of `FILE.py:NAME`, and returns what it defines under that name.

    If that is nothing, the error lists those of the file's own definitions that `suits` accepts.
    """
    return load_names(reference, suits)[0]


def load_names(reference: str, suits: Callable[[object], bool] = inspect.isfunction) -> tuple[Any, dict[str, Any]]:
    """As `load_attribute`, with all else that the file defines."""
    match = _REFERENCE.fullmatch(reference)
    if match is None:
        raise TprogError(f"{reference!r} does not name something in a Python file. Write FILE.py:NAME.")
    path, name = Path(match[1]), match[2]
    names = run_file(path)
    if name not in names:
        own = [known for known in _assigned_in(path) if not known.startswith("_") and suits(names.get(known))]
        listed = f" It defines {', '.join(own)}." if own else ""
        raise TprogError(f"{path} defines no {name!r}.{suggest(name, own)}{listed} Write FILE.py:NAME.")
    return names[name], names


def _assigned_in(path: Path) -> list[str]:
    """The names that the file's top level assigns or defines, as opposed to importing them."""
    table = symtable.symtable(importlib.util.decode_source(path.read_bytes()), str(path), "exec")
    return [symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned()]


def run_file(path: Path) -> dict[str, Any]:
    """The names that a Python file defines. What it prints goes to standard error, to keep results clean."""
    if not path.is_file():
        raise TprogError(f"There is no file {path}. Check the path.")
    module = sys.modules["tprog_user_code"] = ModuleType("tprog_user_code")
    module.__file__ = str(path)
    folder = str(path.resolve().parent)
    sys.path.insert(0, folder)  # so that it can import the files beside it
    try:
        with contextlib.redirect_stdout(sys.stderr):
            # Not imported, because a cached .pyc can outlive an edit made within the same second.
            exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f"{path}, line {lines[-1]}" if lines else path
        cause = str(error) if isinstance(error, TprogError) else f"{type(error).__name__}: {error}. Fix the file."
        raise TprogError(f"{where}: {cause}") from error
    finally:
        sys.path.remove(folder)
    return vars(module)
