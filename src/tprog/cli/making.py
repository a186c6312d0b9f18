"""The commands that make a run, and the list of tasks to make one of."""

from pathlib import Path
from typing import Any

import tprog
from tprog.cli.display import exit_if_interrupted, progress_display
from tprog.cli.output import print_json, print_lines, print_next, print_table, tokens_text
from tprog.cli.scores import accuracy_line, print_result, print_written
from tprog.data.metrics import percent
from tprog.data.sources import SourceOptions
from tprog.errors import TprogError
from tprog.learning.settings import Settings
from tprog.store.runs import Run
from tprog.store.workspace import default_folder, open_workspace
from tprog.transformer.settings import Settings as TransformerSettings

_SHARES = {"accuracy": "validation tokens", "entity_f1": "entity F1", "strict_f1": "strict"}
_DISAGREEMENTS_SHOWN, _TOKENS_SHOWN = 3, 60


def learn(
    source: str,
    *,
    out: Path | None = None,
    time_limit: float | None = None,
    start_from: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    as_json: bool = False,
    options: SourceOptions,
    settings: Settings,
    device: str = "auto",
    threads: int | None = None,
) -> None:
    """Learn a program from examples.

    Try `tprog learn reverse`, or `tprog learn examples.csv --out runs/mine`.

    Args:
        source: A task's name, a data file or folder, hf:NAME, or FILE.py:FUNCTION.
        out: The run's folder; by default a new one under runs/.
        time_limit: Stop learning after this many seconds, and keep the best.
        start_from: A program to start the search from, and to repair.
        resume: Continue the unfinished run in --out.
        overwrite: Replace the run in --out.
        as_json: Print the result as JSON.

    Where to run:
        device: Where to train: auto, cpu, cuda, ...
        threads: Cores to use; by default all.
    """
    from tprog.learning.learn import run_pipeline

    with open_workspace(out, source, resume=resume, overwrite=overwrite) as workspace, progress_display() as monitor:
        result = run_pipeline(source, options, settings, workspace, monitor, time_limit, device, threads, start_from)
    print_result(result, as_json)
    exit_if_interrupted(monitor)


def tasks(*, as_json: bool = False) -> None:
    """List the built-in tasks.

    Args:
        as_json: Print the result as JSON.
    """
    listed = tprog.tasks()
    if as_json:
        print_json(listed)
        return
    rows = [(task["name"], tokens_text(task["input"]), tokens_text(task["output"]), task["summary"]) for task in listed]
    print_table(("task", "input", "output", ""), rows)
    print_next("learn", rows[0][0])


def pick(
    folder: Path, number: int | None = None, *, out: Path | None = None, overwrite: bool = False, as_json: bool = False
) -> None:
    """List a run's front of accuracy against size, or take another program from it.

    Args:
        folder: A run's folder.
        number: The program to take. Without it, the front is listed.
        out: The folder for the new run.
        overwrite: Replace the run in --out.
        as_json: Print the result as JSON.
    """
    if (number is None) != (out is None):
        raise TprogError("To take a program, give both its number and --out. To list the front, give neither.")
    if number is not None and out is not None:
        with progress_display() as monitor:
            result = tprog.pick(folder, number, out, overwrite=overwrite, monitor=monitor)
        print_result(result, as_json)
        return
    front = Run.open(folder).metrics().get("front", [])
    if as_json:
        print_json(front)
        return
    shares = {key: title for key, title in _SHARES.items() if any(point.get(key) is not None for point in front)}
    rows = (
        (
            index,
            point["operations"],
            point["size"],
            *("" if point.get(key) is None else percent(point[key]) for key in shares),
            "picked" * point["picked"],
        )
        for index, point in enumerate(front)
    )
    print_table(("number", "operations", "size", *shares.values(), ""), rows)
    if front:
        smaller = max(0, next((index for index, point in enumerate(front) if point["picked"]), 0) - 1)
        print_next("pick", folder, smaller, "--out", f"{folder}-pick-{smaller}")


def baseline(
    source: str,
    *,
    out: Path,
    settings: TransformerSettings,
    time_limit: float | None = None,
    overwrite: bool = False,
    as_json: bool = False,
    options: SourceOptions,
    device: str = "auto",
) -> None:
    """Train a standard transformer, to compare with.

    Args:
        source: A task's name, a data file or folder, hf:NAME, or FILE.py:FUNCTION.
        out: The folder for its weights and metrics.
        time_limit: Stop after this many seconds, and keep the best.
        overwrite: Replace the baseline in --out.
        as_json: Print the result as JSON.

    Where to run:
        device: Where to train: auto, cpu, cuda, ...
    """
    with progress_display() as monitor:
        monitor.start(time_limit)
        with monitor.preparing():
            from tprog.learning.baseline import train_baseline
        result = train_baseline(
            source, out, device=device, overwrite=overwrite, monitor=monitor, **vars(settings), **vars(options)
        )
    metrics = result.metrics
    if as_json:
        print_json(metrics)
    else:
        print(accuracy_line(metrics, result.model.layout.gives_label))
        stopped = "" if metrics["finished"] else ", stopped early"
        print(f"{metrics['parameters']:,} parameters, trained in {metrics['seconds']:.1f} s{stopped}.")
        print_lines(f"Wrote metrics.json and model.safetensors in {result.folder}")
        print_next(*(("decompile", result.folder) if result.examples else ("learn", source)))
    exit_if_interrupted(monitor)


def convert(folder: Path, *, out: Path, overwrite: bool = False, as_json: bool = False) -> None:
    """Make an ordinary run of one that the paper's authors' code trained.

    Args:
        folder: A folder with the args.json and model.pt that their src/run.py saved.
        out: The folder for the new run.
        overwrite: Replace the run in --out.
        as_json: Print the result as JSON.
    """
    with progress_display() as monitor:
        result = tprog.convert(folder, out, overwrite=overwrite, monitor=monitor)
    print_result(result, as_json)


def decompile(
    model: str,
    *,
    inputs: Path | None = None,
    out: Path | None = None,
    program: str | None = None,
    tokens: Path | None = None,
    sets: bool = False,
    time_limit: float | None = None,
    mechanism: bool = True,
    seed: int = 0,
    overwrite: bool = False,
    as_json: bool = False,
) -> None:
    """Find a program that behaves like a trained transformer, and test whether the network uses it.

    Args:
        model: A Hugging Face name or folder, one from compile or baseline, or FILE.py:NAME.
        inputs: A data file with rows of {"prompt": "..."}, or of ids as {"input": [...]}.
        out: The run's folder; by default a new one under runs/.
        program: A hypothesis to test, as RASP or a program.py; no search.
        tokens: The tokens' names in id order, one a line, or JSON.
        sets: An answer is every token with a logit above 0.
        time_limit: Seconds. Without it, work is counted and a seed repeats.
        mechanism: Test whether the network uses the program's variables.
        seed: Seeds the split, the search and the interventions.
        overwrite: Replace the run in --out.
        as_json: Print the result as JSON.
    """
    from tprog.view.network import behaviour_sentences, mechanism_text, reason_lines, variable_table

    out = out or default_folder(model, resume=False, overwrite=overwrite, suffix="-program")
    with progress_display() as monitor:
        result = tprog.decompile(
            model, inputs, out, program=program, tokens=tokens, sets=sets, time_limit=time_limit, mechanism=mechanism,
            seed=seed, overwrite=overwrite, monitor=monitor,
        )  # fmt: skip
    found = result.metrics["model"]
    if as_json:
        print_json(result.metrics)
    else:
        print_lines(*result.python.partition("\n\n\n")[0].split("\n"), "")
        print(" ".join(behaviour_sentences(found)))
        if rule := found["shorter_rule"]:
            _print_disagreements(rule["disagreements"], "rule", "the network leaves that rule")
        shown = found["disagreements"][: 1 if rule else None]
        if "circuit" in found:  # the given prompts are the model's failures
            shown = [
                case | {"input": ["".join(case["input"])]} for case in sorted(shown, key=lambda c: -c["given"])[:1]
            ]
        _print_disagreements(shown, "program", "the network and the program differ")
        print()
        if any(variable["sites"] or variable["controls"] for variable in found["variables"]):
            table = variable_table(found)
            print_table(table.header[:5], (row[:5] for row in table.rows))
        if mechanism:
            print(*reason_lines(found["variables"]), sep="\n")
        print(mechanism_text(found))
        print_written(result.folder)
    exit_if_interrupted(monitor)


def _print_disagreements(cases: list[dict[str, Any]], other: str, difference: str) -> None:
    for case in cases[:_DISAGREEMENTS_SHOWN]:
        print(f"\n{'A given' if case['given'] else 'A made-up'} input on which {difference}:")
        rows = {"input": case["input"], "model": case["model"], other: case["program"]}
        header, *rest = (
            [f"  {name}", tokens_text(tokens[:_TOKENS_SHOWN]) + " …" * (len(tokens) > _TOKENS_SHOWN)]
            for name, tokens in rows.items()
        )
        print_table(header, rest)
