from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from tprog.cli.output import AsJson, print_json
from tprog.cli.scores import named_baselines, print_details, print_failures, print_scores
from tprog.cli.source_options import SourceArgument, flags_for, with_source_flags
from tprog.data.readers import ReadOptions
from tprog.data.sources import SourceOptions
from tprog.errors import printable
from tprog.gradient.settings import Shape
from tprog.learning.settings import Settings
from tprog.store.runs import agreeing_forms

if TYPE_CHECKING:
    from tprog.learning.result import Result

_LINES_SHOWN = 50
_DISAGREEING_SHOWN = 10
_INTERRUPTED = 130


def _settings(
    method: Annotated[str, Option(help="search, gradient, or auto: search, then train if that is not exact.")] = "auto",
    seed: Annotated[int, Option(help="Seeds the learner.")] = 0,
    recipe: Annotated[str, Option(help="Training: default or paper.")] = "default",
    layers: Annotated[int | None, Option(help="Training: L.")] = None,
    heads: Annotated[int | None, Option(help="Training: H, the heads in a layer.")] = None,
    mlps: Annotated[int | None, Option(help="Training: M, the MLPs in a layer.")] = None,
    numerical_heads: Annotated[int | None, Option(help="Training: how many of H are numerical (half).")] = None,
    numerical_mlps: Annotated[int | None, Option(help="Training: how many of M are numerical (half).")] = None,
    cardinality: Annotated[int | None, Option(help="Training: k, the values of a categorical variable.")] = None,
    steps: Annotated[int | None, Option(help="Training: last this many steps.")] = None,
    epochs: Annotated[int | None, Option(help="Training: last this many epochs.")] = None,
    restarts: Annotated[int, Option(help="Training: train this many models and keep the best.")] = 1,
    refine: Annotated[bool, Option(help="Training: shrink and repair the trained program.")] = True,
    vectors: Annotated[str | None, Option(help="Word vectors: a text file, or a model's name or folder.")] = None,
) -> Settings:
    sizes = {"layers": layers, "heads": heads, "mlps": mlps, "cardinality": cardinality}
    sizes |= {"numerical_heads": numerical_heads, "numerical_mlps": numerical_mlps}
    given = {name: size for name, size in sizes.items() if size is not None}
    return Settings(method, seed, recipe, Shape(**given) if given else None, steps, epochs, restarts, refine, vectors)


@with_source_flags
@flags_for("settings", _settings)
def command(
    source: SourceArgument,
    out: Annotated[Path | None, Option(help="The run's folder; by default a new one under runs/.")] = None,
    time_limit: Annotated[
        float | None, Option(help="Stop learning after this many seconds, and keep the best.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the unfinished run in --out.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    device: Annotated[str, Option(help="Where to train: auto, cpu, cuda, ...")] = "auto",
    threads: Annotated[int | None, Option(help="Cores to use; by default all.")] = None,
    as_json: AsJson = False,
    *,
    settings: Settings,
    options: SourceOptions,
    reading: ReadOptions,
) -> None:
    """Learn a program from examples."""
    from tprog.cli.display import progress_display
    from tprog.learning.learn import run_pipeline
    from tprog.store.workspace import Workspace, default_folder

    folder = out or default_folder(source, resume=resume, overwrite=overwrite)
    workspace = Workspace(folder, resume=resume, overwrite=overwrite)
    options = replace(options, reading=reading)
    with progress_display() as monitor:
        result = run_pipeline(source, options, settings, workspace, monitor, time_limit, device, threads)
    print_result(result, as_json)
    if monitor.interrupted.is_set():
        raise Exit(_INTERRUPTED)


def print_result(result: "Result", as_json: bool) -> None:
    metrics = result.metrics
    if as_json:
        print_json(metrics)
        return
    if metrics["lines"] <= _LINES_SHOWN:
        print("\n".join(map(printable, result.python.split("\n")[: metrics["lines"]])).strip(), end="\n\n")
    scores: dict[str, Any] = {name: metrics[name] for name in ("train", "validation", "test") if name in metrics}
    if before := metrics.get("before_refinement"):
        scores[f"test, unrefined ({before['operations']} operations)"] = before["test"]
    print_scores("", scores | named_baselines(metrics))
    print_details(metrics["test"])
    if disagreeing := metrics.get("disagreeing"):
        title = f"These training examples disagree with the rule; metrics.json lists {len(disagreeing):,}:"
        print_failures(title, disagreeing[:_DISAGREEING_SHOWN])
    limit = result.program.max_length
    print(f"\n{result.program.description}")
    print(
        f"{metrics['operations']} operation{'s' * (metrics['operations'] != 1)} in {metrics['lines']:,} lines, "
        f"by {metrics['method']} in {metrics['seconds']:.1f} s. "
        f"It takes {'any number of' if limit is None else f'up to {limit}'} tokens."
    )
    verified = metrics["verified"]
    print(f"Its forms agree on {verified['inputs']:,} inputs: {agreeing_forms(verified['forms'])}.")
    print(printable(f"Wrote program.py and report.html in {result.folder}"))
    if not metrics["finished"]:
        print("It was stopped early. Repeat the command with --resume to continue.")
