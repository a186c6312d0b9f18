"""All the code that only reads what earlier releases stored. `tests/stored` has a sample of each format."""

import contextlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tprog.store.checksum import is_edited_source
from tprog.store.stamps import STAMP_PATTERN, is_stamped

# By suffix: what marked a file as tprog's before there were manifests, and how many of its first bytes hold that.
_MARKS = {
    ".json": (STAMP_PATTERN, 100),
    ".safetensors": (rb'\{"__metadata__":\{"(tprog"|config":"[0-9a-f]{8}"\})', 100),
    ".html": (rb' tprog</title>\n<link rel="icon"', 10_000),
    ".py": (rb"\n# The prelude: what the words above mean", -1),
}


def manifest_from_marks(folder: Path, names: list[str]) -> dict[str, Any]:
    """For a folder that has no manifest: the fields of one, with those of the named files that are tprog's."""
    metrics: dict[str, Any] = {}
    with contextlib.suppress(OSError, ValueError, TypeError, RecursionError):
        metrics |= json.loads((folder / "metrics.json").read_bytes())
    files: dict[str, str | None] = {name: None for name in names if _is_marked(folder / name)}
    if "program.py" in files and is_edited_source((folder / "program.py").read_bytes()):
        files["program.py"] = "edited"
    source = str(metrics["source"]) if "source" in metrics else None
    return {"files": files, "source": source, "finished": metrics.get("finished") is not False}


def _is_marked(path: Path) -> bool:
    """A full disk left empty files. A Python file away from its run, or one that was renamed in `front`, is a copy."""
    if path.is_symlink() or not path.is_file() or (path.parent.name == "front" and not path.stem.isdecimal()):
        return False
    if path.suffix == ".py" and not any(is_stamped(path.with_name(name)) for name in ("program.json", "metrics.json")):
        return False
    if path.suffix not in _MARKS or not path.stat().st_size:
        return path.suffix in _MARKS
    mark, reach = _MARKS[path.suffix]
    with path.open("rb") as file:
        return re.search(mark, file.read(reach).replace(b"\r", b"")) is not None


def first_release_claim(metrics: Mapping[str, Any]) -> dict[str, Any]:
    """For metrics that hold no claim: what their scores tell of it. The hash and the tokens are not known."""
    splits = [metrics.get(name) or {} for name in ("train", "validation", "test")]
    lengths = sorted(int(length) for split in splits for length in split.get("by_length") or ())
    counts = [split.get("examples", 0) for split in splits]
    return {"lengths": lengths[:1] + lengths[-1:], "inputs": sum(counts), "held_out": counts[-1], "seen_in_test": 0}
