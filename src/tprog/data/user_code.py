"""`FILE.py:NAME`, the one way in which tprog runs a user's file: in a process of its own, which it can end."""

import contextlib
import inspect
import os
import pickle
import re
import subprocess
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from tprog.budget import watched
from tprog.errors import TprogError
from tprog.processes import import_path

_REFERENCE = re.compile(r"(.+\.py):([^:/\\]*)")
_SERVE = "import sys; from tprog.data.file_server import serve; serve(int(sys.argv[1]))"
_FILES_READ: dict[str, list[Path]] = {}


def is_reference(text: object) -> bool:
    return isinstance(text, str) and _REFERENCE.fullmatch(text) is not None


def load_attribute(reference: str, suits: Callable[[object], bool] = inspect.isfunction) -> Any:
    """A copy of what the file defines under that name, with the code that it needs of the user's own modules.

    If that is nothing, the error lists those of the file's own definitions that `suits` accepts.
    """
    return FileProcess(reference, suits, keeps_functions=False).copy()


def files_read(reference: str) -> list[Path]:
    """The file and those of the user's that it imported or read, when it was last run."""
    return _FILES_READ[reference]


class FileProcess:
    """A file that has been run. With `keeps_functions` a function is not copied, but stays to give `results`."""

    def __init__(
        self, reference: str, suits: Callable[[object], bool] = inspect.isfunction, *, keeps_functions: bool = True
    ) -> None:
        import cloudpickle

        if (match := _REFERENCE.fullmatch(reference)) is None:
            raise TprogError(f"{reference!r} does not name something in a Python file. Write FILE.py:NAME.")
        if not (path := Path(match[1])).is_file():
            raise TprogError(f"There is no file {path}. Check the path.")
        self.reference, self._process = (
            reference,
            subprocess.Popen(
                [sys.executable, "-P", "-c", _SERVE, str(os.getpid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(import_path())},
            ),
        )
        weakref.finalize(self, _end, self._process)
        request = path, match[2], cloudpickle.dumps(suits), keeps_functions
        [self.definition] = watched(self._exchange(request, 1), abandon=self.kill)
        if message := getattr(self.definition, "message", None):
            raise TprogError(message)
        _FILES_READ[reference] = list(self.definition.files)

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def copy(self) -> Any:
        self.kill()
        return pickle.loads(self.definition.pickled or b"")

    def results(self, calls: Sequence[Any]) -> Iterator[Any]:
        """As `Served.results`."""
        return self._exchange(calls, len(calls))

    def _exchange(self, request: object, replies: int) -> Iterator[Any]:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            for _ in range(replies):
                yield pickle.load(self._process.stdout)
        except GeneratorExit:  # the replies that are left would answer the next request
            self.kill()
            raise
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            status = self._process.wait()
            raise TprogError(
                f"The process that ran {self.reference} ended, with status {status}. Fix the file."
            ) from None


def _end(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(BrokenPipeError), process:
        process.kill()
