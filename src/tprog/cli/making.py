"""The commands that make a run, and the list of tasks to make one of."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import tprog
from tprog.cli.display import exit_if_interrupted, progress_display
from tprog.cli.flags import (
    MACHINE,
    TRAINING,
    AsJson,
    Device,
    Flags,
    Folder,
    Overwrite,
    reading_flags,
    source_flags,
)
from tprog.cli.output import print_json, print_lines, print_next, print_table, tokens_text
from tprog.cli.scores import accuracy_line, print_result, print_written
from tprog.data.metrics import percent
from tprog.data.sources import SourceOptions
from tprog.errors import TprogError
from tprog.gradient.settings import Shape
from tprog.learning.settings import Settings
from tprog.store.runs import Run
from tprog.store.workspace import default_folder, open_workspace
from tprog.transformer.settings import Settings as TransformerSettings

_Source = Annotated[
    str, Argument(metavar="SOURCE", help="A task's name, a data file or folder, hf:NAME, or FILE.py:FUNCTION.")
]
_RunFolder = Annotated[Path | None, Option(help="The run's folder; by default a new one under runs/.")]

_shape_flags = Flags("shape", Shape, optional=True).under(
    TRAINING,
    layers="L, the layers.",
    heads="H, the heads in a layer.",
    mlps="M, the MLPs in a layer.",
    numerical_heads="How many of H are numerical (half).",
    numerical_mlps="How many of M are numerical (half).",
    cardinality="k, the values of a categorical variable.",
)
_learner_flags = (
    Flags("settings", Settings)
    .under(
        None,
        method="search, gradient, refined, or auto: search, then train if not exact.",
        seed="Seeds the learner.",
        scan="Let the search use state, if no program of fixed depth is found.",
        recipe="Train a model: short for a few lines; default, thorough or paper for the paper's.",
    )
    .under(
        TRAINING,
        steps="Last this many steps.",
        epochs="Last this many epochs.",
        population="Start this many models, and drop the worse.",
        restarts="Train this many times and keep the best.",
        learning_rate="Adam's rate at the start.",
        batch_size="The examples in a step.",
        start_temperature="The softmax's, at the first step.",
        end_temperature="The softmax's, at the last step.",
        refine="Shrink and repair the trained program.",
        vectors="Word vectors: a text file, or a model's name or folder.",
    )
)
_transformer_flags = Flags("settings", TransformerSettings).under(
    None,
    layers="Transformer blocks.",
    heads="Attention heads in a layer.",
    width="The residual stream's width; the MLPs' is four times that.",
    steps="Training steps, of 64 examples each.",
    seed="Seeds the training.",
)

_SHARES = {"accuracy": "validation tokens", "entity_f1": "entity F1", "strict_f1": "strict"}

_DISAGREEMENTS_SHOWN, _TOKENS_SHOWN = 3, 60


@_shape_flags
@_learner_flags
@reading_flags
@source_flags
def learn(
    source: _Source,
    out: _RunFolder = None,
    time_limit: Annotated[
        float | None, Option(help="Stop learning after this many seconds, and keep the best.")
    ] = None,
    start_from: Annotated[
        str | None, Option("--from", metavar="PROGRAM", help="Start the search from this guess, and repair it.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the unfinished run in --out.")] = False,
    overwrite: Overwrite = False,
    device: Device = "auto",
    threads: Annotated[int | None, Option(help="Cores to use; by default all.", rich_help_panel=MACHINE)] = None,
    as_json: AsJson = False,
    *,
    settings: Settings,
    options: SourceOptions,
) -> None:
    """Learn a program from examples.

    Try `tprog learn reverse`, or `tprog learn examples.csv --out runs/mine`.
    """
    from tprog.learning.learn import run_pipeline

    with open_workspace(out, source, resume=resume, overwrite=overwrite) as workspace, progress_display() as monitor:
        result = run_pipeline(source, options, settings, workspace, monitor, time_limit, device, threads, start_from)
    print_result(result, as_json)
    exit_if_interrupted(monitor)


def tasks(as_json: AsJson = False) -> None:
    """List the built-in tasks."""
    listed = tprog.tasks()
    if as_json:
        print_json(listed)
        return
    rows = [(task["name"], tokens_text(task["input"]), tokens_text(task["output"]), task["summary"]) for task in listed]
    print_table(("task", "input", "output", ""), rows)
    print_next("learn", rows[0][0])


def pick(
    folder: Folder,
    number: Annotated[int | None, Argument(help="The program to take. Without it, the front is listed.")] = None,
    out: Annotated[Path | None, Option(help="The folder for the new run.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """List a run's front of accuracy against size, or take another program from it."""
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


@_transformer_flags
@reading_flags
@source_flags
def baseline(
    source: _Source,
    out: Annotated[Path, Option(help="The folder for its weights and metrics.")],
    settings: TransformerSettings,
    time_limit: Annotated[float | None, Option(help="Stop after this many seconds, and keep the best.")] = None,
    device: Device = "auto",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the baseline in --out.")] = False,
    as_json: AsJson = False,
    *,
    options: SourceOptions,
) -> None:
    """Train a standard transformer, to compare with."""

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


def convert(
    folder: Annotated[Path, Argument(help="A folder with the args.json and model.pt that their src/run.py saved.")],
    out: Annotated[Path, Option(help="The folder for the new run.")],
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Make an ordinary run of one that the paper's authors' code trained."""
    with progress_display() as monitor:
        result = tprog.convert(folder, out, overwrite=overwrite, monitor=monitor)
    print_result(result, as_json)


def decompile(
    model: Annotated[
        str, Argument(help="A Hugging Face name or folder, one from compile or baseline, or FILE.py:NAME.")
    ],
    inputs: Annotated[
        Path | None, Option(help='A data file with rows of {"prompt": "..."}, or of ids as {"input": [...]}.')
    ] = None,
    out: _RunFolder = None,
    program: Annotated[str | None, Option(help="A hypothesis to test, as RASP or a program.py; no search.")] = None,
    tokens: Annotated[Path | None, Option(help="The tokens' names in id order, one a line, or JSON.")] = None,
    sets: Annotated[bool, Option("--sets", help="An answer is every token with a logit above 0.")] = False,
    time_limit: Annotated[float | None, Option(help="Seconds. Without it, work is counted and a seed repeats.")] = None,
    mechanism: Annotated[bool, Option(help="Test whether the network uses the program's variables.")] = True,
    seed: Annotated[int, Option(help="Seeds the split, the search and the interventions.")] = 0,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Find a program that behaves like a trained transformer, and test whether the network uses it."""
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
