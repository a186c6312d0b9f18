"""`export`: a program as RASP source, in a file that a person can edit and load back."""

from pathlib import Path
from typing import Any

from tprog.errors import TprogError
from tprog.rasp.source import rasp_source
from tprog.store.atomic import write_atomically
from tprog.store.runs import PROGRAM, SOURCE, PathLike
from tprog.targets import Target, load_target
from tprog.verification.before_saving import check_forms
from tprog.verification.forms import model_form


def export_rasp(target: Target, out: PathLike | None = None, *, overwrite: bool = False) -> str:
    """Write a program as `tprog.rasp` source, which defines `program`.

    Args:
        target: A run's folder, a `program.json`, `FILE.py:NAME`, a `Program`, a result or a RASP expression.
        out: A `.py` file to write the source to. Without it, nothing is written.
        overwrite: Whether to replace `out` if it exists.

    Returns:
        The source.

    Raises:
        TprogError: If the target holds no program, or `out` exists or is not a `.py` file.

    Example:
        >>> print(tprog.export(rasp.library.hist()))
        "...
        hist = selector_width(select(tokens, tokens, EQ))
        ...
    """
    program = load_target(target)
    source, names = rasp_source(program), dict[str, Any]()
    exec(source, names)
    check_forms(program, [model_form(names["program"], "exported RASP", program)])
    if out is not None:
        path = Path(out)
        if path.suffix != ".py":
            raise TprogError(f"--out is {path}, but RASP source is a Python file. End its name with .py.")
        if path.name == SOURCE and path.with_name(PROGRAM).exists():
            raise TprogError(f"{path} is that run's own Python file. Choose another name.")
        if path.exists() and not overwrite:
            raise TprogError(f"{path} exists. Choose another name, or pass --overwrite to replace it.")
        write_atomically(path, source)
    return source
