"""The program that a command's target names: a run's folder or one of its files, `FILE.py:NAME`, or an object."""

import os
from collections.abc import Sequence
from pathlib import Path

from tprog.data.user_code import is_reference, load_attribute
from tprog.errors import TprogError
from tprog.program import TOKENS, Program
from tprog.rasp import Expression, from_tracr, to_program
from tprog.rasp.programs import Vocabulary, program_for_input
from tprog.store import runs

Stored = runs.PathLike | Program | runs.Holder
Target = Stored | Expression


def load_target(target: Target, *, vocabulary: Vocabulary | None = None, max_length: int | None = None) -> Program:
    """The program in a run's folder, a `program.py` or `program.json`, or `FILE.py:NAME`.

    The vocabulary and the length serve to lower a bare RASP expression. A `Program` keeps its own.
    """
    found = find_target(target)
    return found if isinstance(found, Program) else to_program(found, vocabulary=vocabulary, max_length=max_length)


def reader_of(found: Program | Expression) -> Program:
    """The program that splits and checks inputs. A bare expression takes any tokens, parted by spaces."""
    return found if isinstance(found, Program) else Program((), TOKENS, None)


def program_for(found: Program | Expression, example: Sequence[str | int]) -> Program:
    """The program to run on one input. A bare expression takes its vocabulary and its length from that input."""
    return found if isinstance(found, Program) else program_for_input(found, example)


def stored_program(target: Stored) -> Program:
    """The program in a run's folder or an object. Views take these, as they have no vocabulary to lower RASP with."""
    if isinstance(target, str | os.PathLike):
        return runs.load(target)
    if isinstance(program := target.program if isinstance(target, runs.Holder) else target, Program):
        return program
    raise TprogError(
        f"Cannot draw this {type(target).__name__}. Pass a run's folder or a Program; "
        "tprog.rasp.to_program makes one of a RASP expression."
    )


def find_target(target: Target) -> Program | Expression:
    """The program or the RASP expression that the target names. `FILE.py:NAME` runs that file."""
    target = from_tracr(target)
    if isinstance(target, Program | Expression):
        return target
    if isinstance(target, runs.Holder):
        return target.program
    if not isinstance(target, str | os.PathLike):
        raise TprogError(
            f"A {type(target).__name__} is not a program. Pass a run's folder, a Program or a RASP expression."
        )
    path = os.fspath(target)
    if not is_reference(path):
        return runs.load(path)
    found = from_tracr(load_attribute(path, lambda item: isinstance(from_tracr(item), Program | Expression)))
    if not isinstance(found, Program | Expression):
        raise TprogError(
            f"{path} is a {type(found).__name__}, not a RASP expression or a Program. "
            "Name one built with tprog.rasp, such as `output = aggregate(...)`."
        )
    return found


def find_run(target: Target) -> runs.Run | None:
    """The run, if the target is a result, a folder, or a folder's `program.py`."""
    if isinstance(target, runs.Finished):
        return target.as_run()
    folder = runs.run_folder(target)
    return runs.Run.open(folder) if folder and Path(str(target)).name != runs.PROGRAM else None
