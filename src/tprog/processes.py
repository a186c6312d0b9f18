"""Starting other Python processes. None has the working folder on its path, where a stray `copy.py` would be run."""

import os
import signal
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def import_path() -> list[str]:
    """This process's `sys.path` without the working folder, unless tprog itself lies there."""
    home = Path(__file__).resolve().parents[1]
    return [entry for entry in sys.path if (place := Path(entry).resolve()) == home or place != Path.cwd().resolve()]


def worker_pool(workers: int, environment: Mapping[str, str] | None = None) -> Any:
    """A loky executor. Its workers leave Ctrl-C to this process, and end when it does."""
    from unittest.mock import patch

    import loky

    with patch.dict(os.environ, PYTHONSAFEPATH="1"), patch.object(sys, "path", import_path()):
        pool = loky.ProcessPoolExecutor(workers, initializer=follow_parent, initargs=(os.getpid(),), env=environment)
        pool.submit(int)  # the first job starts the workers, which copy the environment and the path
    return pool


def follow_parent(parent: int) -> None:
    """Ignores Ctrl-C, and exits once that process is gone."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere a process keeps its dead parent's number
        threading.Thread(target=watch, daemon=True).start()
