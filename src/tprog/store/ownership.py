"""Which files of a folder are tprog's. Each one that tprog writes carries a mark, so a name alone decides nothing."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from tprog.errors import TprogError
from tprog.store import runs
from tprog.store.stamps import STAMP_PATTERN

RUN_FILES = (
    runs.PROGRAM, runs.SOURCE, runs.METRICS, runs.TEST_EXAMPLES, runs.REPORT, runs.FRONT, runs.TRAINED_MODEL,
    runs.UNREFINED, runs.CONFIG, runs.WEIGHTS, runs.CLAIM, runs.PROOFS, runs.NETWORK_EXAMPLES,
)  # fmt: skip

# By suffix: the mark, and how many of a file's first bytes hold it.
_MARKS = {
    ".json": (STAMP_PATTERN, 100),
    ".safetensors": (rb'\{"__metadata__":\{"(tprog"|config":"[0-9a-f]{8}"\})', 100),
    ".html": (rb' tprog</title>\n<link rel="icon"', 10_000),
    ".py": (rb"\n# The prelude: what the words above mean", -1),
}
_LEFT_BY_A_KILL = re.compile(r"\..+\.[0-9a-f]{8}\.tmp")


def own_files(folder: Path, names: Iterable[str]) -> list[str]:
    """The files at or under these names, all of them tprog's. Any other that is not hidden is refused."""
    own = []
    for path in (path for name in names for path in _files_at(folder / name)):
        name = path.relative_to(folder).as_posix()
        if is_own(path):
            own.append(name)
        elif not path.name.startswith("."):
            raise TprogError(
                f"{folder} holds {name!r}, which tprog did not write and would replace. "
                "Move that away, or use another folder."
            )
    return own


def is_own(path: Path) -> bool:
    """An empty file under one of tprog's names counts, since a full disk leaves those and nothing is lost with one."""
    if path.is_symlink() or not path.is_file():
        return False
    if _LEFT_BY_A_KILL.fullmatch(path.name) or (path.name in RUN_FILES and not path.stat().st_size):
        return True
    if path.suffix not in _MARKS or not _has_own_name(path):
        return False
    mark, reach = _MARKS[path.suffix]
    with path.open("rb") as file:
        return re.search(mark, file.read(reach).replace(b"\r", b"")) is not None


def _has_own_name(path: Path) -> bool:
    """False for a copy that the user has set aside in `front`."""
    return path.parent.name != runs.FRONT or path.stem.isdecimal()


def _files_at(path: Path) -> Iterator[Path]:
    if path.is_dir() and not path.is_symlink() and not path.suffix:
        for inner in sorted(path.iterdir()):
            yield from _files_at(inner)
    elif path.is_symlink() or path.exists():
        yield path
