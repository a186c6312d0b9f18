"""All the code that only reads what earlier releases stored. `tests/stored` has a sample of each format."""

import contextlib
import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tprog.data.examples import Examples
from tprog.data.metrics import score_program
from tprog.errors import TprogError
from tprog.program import Program
from tprog.store.checksum import CHECKSUM_HEADING, digest_of, source_checksum
from tprog.store.stamps import STAMP_PATTERN, is_stamped

_NAMES = """
    program.json program.py metrics.json *-examples.json report.html front/*.json unrefined.json config.json
    checked.json proofs.json state.json searched.json *.safetensors
"""
# By suffix: what marked a file as tprog's before there were manifests, and how many of its first bytes hold that.
_MARKS = {
    ".json": (STAMP_PATTERN, 100),
    ".safetensors": (rb'\{"__metadata__":\{"(tprog"|config":"[0-9a-f]{8}"\})', 100),
    ".html": (rb' tprog</title>\n<link rel="icon"', 10_000),
    ".py": (rb"\n# The prelude: what the words above mean", -1),
}


def manifest_from_marks(folder: Path) -> dict[str, Any]:
    """For a folder that has no manifest: the fields of one, with the files that are marked as tprog's."""
    metrics: dict[str, Any] = {}
    with contextlib.suppress(OSError, ValueError, TypeError, RecursionError):
        metrics |= json.loads((folder / "metrics.json").read_bytes())
    paths = [path for pattern in _NAMES.split() for path in folder.glob(pattern) if _is_marked(path)]
    files: dict[str, str | None] = {path.relative_to(folder).as_posix(): None for path in paths}
    if (python := folder / "program.py") in paths:
        files[python.name] = "edited" if _is_edited_source(python.read_bytes()) else digest_of(python)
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


def _is_edited_source(source: bytes) -> bool:
    """Whether a `program.py` differs from its own checksum. One that has none counts as unedited."""
    above, call, rest = source.rpartition(f"\n{CHECKSUM_HEADING}".encode())
    stated = re.match(rb"\s*=\s*(\d{1,10})", rest) if call else None
    return stated is not None and int(stated[1]) != source_checksum(above)


def current_metrics(metrics: dict[str, Any]) -> dict[str, Any]:
    """Version 1 gave the training scores for a split that does not exist, and called a refined program trained."""
    repeats, before = metrics.pop("not_held_out", None), metrics.get("before_refinement")
    for scores in (metrics, before):
        for split in ("validation", "test"):
            if isinstance(repeats, list) and split in repeats and isinstance(scores, dict):
                scores[split] = None
    match metrics:
        case {"version": 1, "method": "gradient", "settings": {"refine": True}} if before:
            metrics["method"] = "refined"
    return metrics


def claim_in(metrics: Mapping[str, Any], program: Program, read_test: Callable[[], Examples]) -> dict[str, Any]:
    """The first release stored no claim. Its scores tell the lengths, and scoring again tells of an edit."""
    if metrics.get("checked"):
        return dict(metrics["checked"])
    splits = [metrics.get(name) or {} for name in ("train", "validation", "test")]
    lengths = sorted(int(length) for split in splits for length in split.get("by_length") or ())
    counts = [split.get("examples", 0) for split in splits]
    claim = {"lengths": lengths[:1] + lengths[-1:], "inputs": sum(counts), "held_out": counts[-1], "seen_in_test": 0}
    with contextlib.suppress(TprogError):
        if "verified" in metrics and len(test := read_test()) == counts[-1] > 0:
            claim["program"] = None  # unless it takes those examples, and scores as it did
            if math.isclose(score_program(program, test).token_accuracy, splits[-1]["token_accuracy"]):
                del claim["program"]
    return claim


def current_identity(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of a run, with those that the first release did not have."""
    return {"population": None, "as_published": False, "scan": True, **stored}


def as_population(tensors: Mapping[str, Any], names: Sequence[str], number_scale: Any) -> dict[str, Any]:
    """The first release's checkpoint of training, as arrays for a population of its leading model alone.

    `names` are the parameters in the population's order, and `number_scale` is the factor of its slopes.
    """
    arrays = {name: np.asarray(tensor) for name, tensor in tensors.items()}
    for name in [name for name in arrays if name.endswith("number_scale")]:
        slopes = name.replace("number_scale", "slopes")
        arrays[slopes] = arrays[slopes] * (arrays[name] / np.asarray(number_scale))[:, None]
        arrays[name] = np.asarray(number_scale)
    leader = "leader/" if any(name.startswith("leader/") for name in arrays) else ""

    def joined(pattern: str) -> Any:
        """Adam has no moments before its first step."""
        weights = {name: arrays[f"{leader}model/transformer.{name}"] for name in names}
        return np.concatenate([arrays.get(leader + pattern.format(n), 0 * w).ravel() for n, w in weights.items()])

    patterns = "model/transformer.{}", "adam/transformer.{}/exp_avg", "adam/transformer.{}/exp_avg_sq"
    return arrays | {"population": np.stack(list(map(joined, patterns)))[None], "members": np.array([0])}
