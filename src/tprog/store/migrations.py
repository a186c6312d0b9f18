"""All the code that only reads what earlier releases stored. `tests/stored` has a sample of each format."""

import contextlib
import json
import math
import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tprog.data.examples import Examples
from tprog.data.metrics import score_program
from tprog.errors import TprogError
from tprog.program import (
    TOKENS,
    Call,
    Expression,
    Extreme,
    Head,
    Map,
    Operation,
    Program,
    Relation,
    Scan,
    Variable,
    call,
)
from tprog.program.expressions import ORDERS, TESTS, children, with_children
from tprog.program.kinds import NUMERAL, Kinds, expression_kinds, may_be_numeral, state_kinds
from tprog.program.operations import ordered_variables
from tprog.program.selectors import Predicate
from tprog.program.validation import kinds_given
from tprog.store.stamps import STAMP_PATTERN, digest_of, is_stamped

_SUFFIX = " as text"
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
        files[python.name] = _source_digest(python)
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


def _source_digest(path: Path) -> str | None:
    """Of a `program.py` that its own checksum shows to be unedited. None if only parsing it can tell."""
    above, found, rest = path.read_bytes().rpartition(b"\nCHECKSUM")
    if not found or (stated := re.match(rb"\s*=\s*(\(?)\s*(\d{1,10})", rest)) is None:
        return None
    if int(stated[2]) != zlib.crc32(b"".join(above.split())):
        return "edited"
    return None if stated[1] else digest_of(path)


def earlier_logic(text: str) -> str | None:
    """The logic and the word lists of a `program.py` from before it stated its settings, each on its own lines."""
    logic, heading, rest = text.partition("\n# The prelude: what the words above mean. A variable is a list")
    lists = re.sub(r"(?ms)^(\w+ = by_member\(.*?^\}?\))|[^\n]", lambda found: found[1] or "", rest)
    logic = re.sub(  # its tables tested for ranges of integers even where no domain lists those
        r"(-?\d{1,4}) <= (\w+) <= (-?\d{1,4})\b", lambda m: f"{m[2]} in {[*range(int(m[1]), int(m[3]) + 1)]}", logic
    )
    return f"{logic}\n{lists}" if heading else None


def earlier_frame(stored: Program) -> Program:
    """The settings that such a file lacks, as a program without operations."""
    layout = stored.layout if stored.layout.generates else replace(stored.layout, answer="each", when_empty=())
    return replace(stored, operations=(), output=TOKENS, layout=layout)


def current_metrics(metrics: dict[str, Any]) -> dict[str, Any]:
    """Version 1 gave the training scores for a split that does not exist, and called a refined program trained.

    Up to version 2, the heads of a network counted its layers from 1.
    """
    with contextlib.suppress(TypeError, KeyError):
        for head in metrics["model"]["attention"]["heads"] if metrics["version"] < 3 else ():
            head["layer"] -= 1
    repeats, before = metrics.pop("not_held_out", None), metrics.get("before_refinement")
    for scores in (metrics, before):
        for split in ("validation", "test"):
            if isinstance(repeats, list) and split in repeats and isinstance(scores, dict):
                scores[split] = None
    match metrics:
        case {"version": 1, "method": "gradient", "settings": {"refine": True}} if before:
            metrics["method"] = "refined"
    return metrics | {"version": max(3, metrics["version"])}


def current_weights(config: dict[str, Any]) -> dict[str, Any]:
    """Before version 4, only realistic weights gave their variables' layers, and they counted those from 1."""
    with contextlib.suppress(TypeError, KeyError, ValueError):
        layers = config["realistic"]["layers"]
        config["variables"] = [{"type": "Subspace", "name": name, "layer": layer - 1} for name, layer in layers]
        del config["realistic"]["layers"]
    return config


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
    """The settings of a run, with those that earlier releases did not have."""
    unset = dict.fromkeys(("population", "learning_rate", "batch_size", "start_temperature", "end_temperature"))
    return {**unset, "as_published": False, "scan": True, **stored}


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


def ordering_as_text(program: Program) -> Program:
    """Before version 3, numerals such as `9.5` and `07` were ordered as text.

    This puts `as_text` around all that the program orders and that may be a numeral, so that its outputs stay.
    """
    kinds = program.kinds
    if program.vocabulary is None and program.token_kinds == NUMERAL:  # it took either whole numbers or symbols
        kinds = kinds_given(program.operations, _with_text(program, kinds).token_kinds)
    return _with_text(program, kinds)


def as_first_stored(program: Program) -> Program:
    """The inverse, for the hashes that were recorded of it."""
    names = {op.name: op.name.removesuffix(_SUFFIX) for op in program.operations if op.name.endswith(_SUFFIX)}
    kept = (op for op in program.operations if not (isinstance(op, Map) and _is_added(op.expression)))
    renamed = (replace(op.with_inputs(names), name=names.get(op.name, op.name)) for op in kept)
    operations = tuple(_rewritten(operation, _without_text) for operation in renamed)
    with contextlib.suppress(TprogError):  # it has an `as_text` of its own
        return program if operations == program.operations else replace(program, operations=operations)
    return program


def _with_text(program: Program, kinds: dict[str, Kinds]) -> Program:
    def steps(operation: Operation) -> Iterator[Operation]:
        known = kinds | (state_kinds(operation, kinds) if isinstance(operation, Scan) else {})

        def order(expression: Expression) -> Expression:
            is_order = isinstance(expression, Call) and expression.function in ORDERS
            parts = list(map(order, children(expression)))
            if not is_order or not any(may_be_numeral(expression_kinds(x, known, "")) for x in children(expression)):
                return with_children(expression, parts)
            result = with_children(expression, (call("as_text", part) for part in parts))
            return result if isinstance(result, Call) and result.function in TESTS else call("as_text", result)

        def relate(part: Predicate) -> Predicate:
            if not isinstance(part, Relation) or part.comparison not in ORDERS:
                return part
            return replace(part, keys=names.get(part.keys, part.keys), queries=names.get(part.queries, part.queries))

        names = {name: name + _SUFFIX for name in ordered_variables(operation) if may_be_numeral(kinds[name])}
        yield from (Map(new, call("as_text", Variable(old))) for old, new in names.items())
        if isinstance(operation, Head):
            operation = operation.with_parts(relate)
        if isinstance(operation, Extreme) and operation.values in names:
            yield replace(operation, name=operation.name + _SUFFIX, values=names[operation.values])
            yield Map(operation.name, call("as_text", Variable(operation.name + _SUFFIX)))
        else:
            yield _rewritten(operation, order)

    named: dict[str, Operation] = {}
    for step in (step for operation in program.operations for step in steps(operation)):
        named.setdefault(step.name, step)
    return replace(program, operations=tuple(named.values()))


def _rewritten(operation: Operation, rewrite: Callable[[Expression], Expression]) -> Operation:
    return operation if isinstance(operation, Head) else operation.with_parts(rewrite)


def _is_added(expression: Expression) -> bool:
    return isinstance(expression, Call) and isinstance(_without_text(expression), Variable)


def _without_text(expression: Expression) -> Expression:
    parts = list(map(_without_text, children(expression)))
    is_text = isinstance(expression, Call) and expression.function == "as_text"
    return parts[0] if is_text else with_children(expression, parts)
