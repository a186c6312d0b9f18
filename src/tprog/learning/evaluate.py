"""`evaluate`: how often is a program right, and where is it wrong? It also records the figures of an edit."""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tprog.arguments import settings_from
from tprog.data.examples import Example
from tprog.data.metrics import is_right, predict_examples, split_metrics
from tprog.data.readers import ReadOptions, Source
from tprog.data.sources import SourceOptions, describe_source
from tprog.emit import emit_python
from tprog.emit.editing import EVALUATED, disclaimed, is_touched, restated, with_current_prelude
from tprog.errors import TprogError, counted
from tprog.program import Program
from tprog.program.interpreter import Slots, without_blanks
from tprog.store import runs
from tprog.store.claims import claim_of, hash_with_limits
from tprog.store.edits import Edit, rewrite
from tprog.store.program_json import load_program
from tprog.targets import Target, find_run, find_target
from tprog.verification.evaluate import choose_cases, shortest_failures
from tprog.view.report import write_report

FAILURES_SHOWN = 5


def evaluate(
    target: Target,
    source: Source | Callable[..., Any] | None = None,
    *,
    vocab_size: int | None = None,
    max_length: int | None = None,
    examples: int | None = None,
    data_seed: int = 0,
    reading: ReadOptions | None = None,
    symbols: Sequence[str | int] | str | None = None,
    as_published: bool = False,
) -> dict[str, Any]:
    """Score a program on a run's test examples, on all of some data, or on fresh inputs of a task or function.

    Args:
        target: A run's folder, a `program.py` or `program.json`, RASP as `FILE.py:NAME`, a `Program` or a RASP
            expression. For an edited `program.py`, the scores are recorded in the file and its run, and the file's
            prelude gets what the edit needs.
        source: Anything that `learn` takes. By default, the run's own test examples.
        vocab_size, max_length: The size of a task, counted as in `learn`; by default the program's own. For data,
            `max_length` leaves out longer examples.
        examples, data_seed: How many inputs to draw (10,000 by default), and with which seed.
        reading: How to read data.
        symbols: The tokens that a function's inputs are made of. By default its file's `SYMBOLS`, or the program's.
        as_published: Draw a task's inputs as the authors' scripts do.

    Returns:
        `token_accuracy` and `sequence_accuracy`, in all and `by_length`; `entities` or `confusion` where they apply;
        trivial `baselines`; the five shortest `failures`; and `notes` on the examples. For a run whose `program.py` was
        edited, `edit` has its `changes`, the scores `before` it, how many outputs it `changed`, `mended` and `broke`,
        and the shortest `examples` of those.

    Raises:
        TprogError: If the target or the source cannot be read, or the program does not take the source's inputs.

    Example:
        >>> tprog.evaluate(rasp.library.hist(), "hist", examples=100)["sequence_accuracy"]
        1.0
    """
    found, run, path = find_target(target), find_run(target), Path()
    if isinstance(target, str | Path):
        path = run.folder / runs.SOURCE if run else Path(target)
    has_source = path.suffix == ".py" and path.is_file()
    options = settings_from(locals() | {"as_published": as_published or None}, SourceOptions)
    try:
        program, cases, notes, baselines = choose_cases(found, run, source, options)
        predictions = predict_examples(program, cases)
    except TprogError as error:
        error.args = (f"{error}{_fit_prelude(path, found) if has_source else ''}",)
        raise
    scores, edit = split_metrics(predictions, cases, program.layout), run.edit() if run and has_source else None
    figures = None
    if edit or (program.checked and program.checked.edited):
        right, total = round(scores["sequence_accuracy"] * len(cases)), counted(len(cases), "example")
        origin = "the run's tests" if source is None else Path(describe_source(source)).name[:60]
        figures = {
            "description": f"{EVALUATED}{right:,} of {total} from {origin}.", "rule": None, "test": scores,
            "checked": claim_of(program, cases), "edited_program": hash_with_limits(program),
        }  # fmt: skip
    try:
        if has_source and (written := _record(run, path, program, figures)):
            notes.append(f"Brought up to date with the edit: {', '.join(written)}.")
    except TprogError as error:
        notes.append(f"The edit's figures were not all recorded. {error}{_fit_prelude(path, found)}")
    return scores | {
        "baselines": baselines,
        "failures": shortest_failures(program, predictions, cases, FAILURES_SHOWN),
        "notes": notes,
        **({"edit": _effects(edit, predictions, cases)} if edit else {}),
    }


def _fit_prelude(path: Path, program: object) -> str:
    """An edit that cannot be scored or recorded must still run in Python. Returns a note if the file was changed."""
    with contextlib.suppress(TprogError):
        if isinstance(program, Program) and rewrite(path, partial(with_current_prelude, program=program)):
            return f" The prelude of {path} now fits the edit."
    return ""


def _record(run: runs.Run | None, path: Path, program: Program, figures: dict[str, Any] | None) -> list[str]:
    """Makes the files state these `figures` of an edit or, without any, those of the stored program again.

    Returns the names of the files that changed.
    """
    is_saved = run is not None and run.save_evaluation(figures)

    def current(text: str) -> str:
        if not is_touched(text) and not (run and run.edit()):  # then any edit was to `program.json`
            return emit_python(run.program()).text if run and figures else text
        if run is None:
            return with_current_prelude(disclaimed(text), program, is_evaluated=True)
        learned, checked = load_program(run.folder / runs.PROGRAM).description, run.stored_program().checked
        claims = (learned, figures["description"], checked and checked.rule) if figures else ("", learned, None)
        return with_current_prelude(restated(text, *claims), run.program(), is_evaluated=True)

    written = [path.name] * rewrite(path, current)
    if run and is_saved:
        written.append(run.figures_name)
        if run.holds(runs.REPORT):
            written.append(write_report(run.folder).name)
    return written


def _effects(edit: Edit, predictions: Sequence[Slots], examples: Sequence[Example]) -> dict[str, Any]:
    """Only the `changes`, if the program did not take these examples before its edit."""
    try:
        earlier = predict_examples(edit.stored, examples)
    except TprogError:
        return {"changes": edit.changes}
    changed = [row for row in zip(examples, earlier, predictions) if without_blanks(row[1]) != without_blanks(row[2])]
    verdicts = [(is_right(before, example), is_right(after, example)) for example, before, after in changed]
    shortest = sorted(dict.fromkeys(row[0] for row in changed), key=lambda each: len(each.tokens))[:FAILURES_SHOWN]
    inputs, limit = [each.tokens for each in shortest], max((len(each.output) for each in shortest), default=0) + 3
    outputs = (
        map(without_blanks, program.output_slots(inputs, limit=limit)) for program in (edit.stored, edit.program)
    )
    return {
        "changes": edit.changes,
        "before": split_metrics(earlier, examples, edit.stored.layout),
        "changed": len(changed),
        "mended": verdicts.count((False, True)),
        "broke": verdicts.count((True, False)),
        "examples": [{"input": list(x), "before": old, "after": new} for x, old, new in zip(inputs, *outputs)],
    }
