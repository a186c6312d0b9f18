"""`pick`: make a run of another program on a run's front of accuracy against size."""

import shutil
from pathlib import Path
from typing import Any

from tprog.errors import TprogError
from tprog.learning.outcome import Outcome
from tprog.learning.result import Result, check_and_write, read_result
from tprog.learning.summary import measure
from tprog.progress import Monitor
from tprog.simplify.simplify import simplify
from tprog.store.claims import claim_of, program_hash
from tprog.store.migrations import claim_in
from tprog.store.program_json import load_program
from tprog.store.runs import TOKENIZER, PathLike, Run
from tprog.store.workspace import open_workspace
from tprog.view.report import write_report
from tprog.view.scores import SPLIT_WORDS

_SHARED_METRICS = ("source", "seed", "method", "seconds", "max_length", "baselines", "notes", "curve")
_PICKED_METRICS = ("exact", "why_not_exact", "train", "validation", "rivals", "asked", "importance", "mistakes", "rule")


def pick(
    folder: PathLike | Result, number: int, out: PathLike, *, overwrite: bool = False, monitor: Monitor | None = None
) -> Result:
    """Make a new run of another program on a run's Pareto front of accuracy against size.

    Args:
        folder: The run, or its result, whose `metrics["front"]` lists the programs.
        number: The place in that list, from 0 for the smallest.
        out: The folder for the new run.
        overwrite: Replace the run in `out`.
        monitor: Receives notes.

    Returns:
        That program, scored on the first run's test examples.

    Raises:
        TprogError: If `folder` is not a run, the front has no such program, or `out` already holds a run.

    Example:
        >>> best = tprog.learn("reverse", "runs/reverse", examples=300)
        >>> smallest = tprog.pick("runs/reverse", 0, "runs/smallest")
        >>> len(smallest.program.operations) < len(best.program.operations)
        True
    """
    run = Run.open(folder)
    if run.folder.resolve() == Path(out).resolve():
        raise TprogError(f"{out} already holds a run, the one to pick from. Use another --out.")
    stored, test = run.metrics(), run.test_examples()
    points = stored.get("front", [])
    if not 0 <= number < len(points):
        raise TprogError(f"That run's front has no program {number}. `tprog pick {run.folder}` lists those it has.")
    run.require(stored, "method", "seconds", "max_length")
    front = [load_program(run.front_file(index)) for index in range(len(points))]
    program = front[number] if front[number].reads_language else simplify(front[number])  # its names are documented
    metrics = {name: stored[name] for name in _SHARED_METRICS if name in stored}
    split = "test" if stored.get("test") else "train"  # where none was held out, those are the stored examples
    metrics |= {"operations": len(program.operations), "finished": True, "test": None, split: measure(program, test)}
    claim = claim_in(stored, front[number], run.test_examples)
    is_unedited = claim.get("program", digest := program_hash(program)) in (digest, program_hash(front[number]))
    if points[number]["picked"] and is_unedited and _accuracies(metrics[split]) == _accuracies(stored.get(split)):
        metrics |= {name: stored[name] for name in _PICKED_METRICS if name in stored}
        metrics["checked"] = claim | {"program": digest}
    else:
        metrics |= {
            "exact": False,
            "why_not_exact": f"It was scored on the {SPLIT_WORDS[split]} examples alone.",
            "rivals": [],
        }
        metrics["checked"] = claim | claim_of(program, test)
    metrics["front"] = [point | {"picked": index == number} for index, point in enumerate(points)]
    with open_workspace(out, overwrite=overwrite) as workspace:
        with workspace.publishing(monitor) as draft:
            if run.holds(TOKENIZER):
                shutil.copy(run.folder / TOKENIZER, draft.folder)
            check_and_write(draft, Outcome(stored["method"], program), metrics, test, front)
        write_report(out)
    return read_result(Path(out))


def _accuracies(scores: dict[str, Any] | None) -> list[object]:
    return [scores and scores.get(name) for name in ("examples", "token_accuracy", "sequence_accuracy")]
