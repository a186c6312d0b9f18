from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from tprog.cli.flags import AsJson, Device, Machine, SourceArgument, Training, flags_for, source_options
from tprog.cli.output import INTERRUPTED
from tprog.cli.scores import print_result
from tprog.data.sources import SourceOptions
from tprog.gradient.settings import Shape
from tprog.learning.settings import Settings


def _shape(
    layers: Annotated[int | None, Training(help="L, the layers.")] = None,
    heads: Annotated[int | None, Training(help="H, the heads in a layer.")] = None,
    mlps: Annotated[int | None, Training(help="M, the MLPs in a layer.")] = None,
    numerical_heads: Annotated[int | None, Training(help="How many of H are numerical (half).")] = None,
    numerical_mlps: Annotated[int | None, Training(help="How many of M are numerical (half).")] = None,
    cardinality: Annotated[int | None, Training(help="k, the values of a categorical variable.")] = None,
) -> Shape | None:
    given = {name: size for name, size in locals().items() if size is not None}
    return Shape(**given) if given else None


@flags_for("shape", _shape)
def _settings(
    method: Annotated[
        str, Option(help="search, gradient, refined, or auto: search, then train if not exact.")
    ] = "auto",
    seed: Annotated[int, Option(help="Seeds the learner.")] = 0,
    scan: Annotated[bool, Option(help="Let the search use state, if no program of fixed depth is found.")] = True,
    recipe: Annotated[
        str, Option(help="Train a model: short for a few lines; default, thorough or paper for the paper's.")
    ] = "default",
    steps: Annotated[int | None, Training(help="Last this many steps.")] = None,
    epochs: Annotated[int | None, Training(help="Last this many epochs.")] = None,
    population: Annotated[int | None, Training(help="Start this many models, and drop the worse.")] = None,
    restarts: Annotated[int | None, Training(help="Train this many times and keep the best.")] = None,
    learning_rate: Annotated[float | None, Training(help="Adam's rate at the start.")] = None,
    batch_size: Annotated[int | None, Training(help="The examples in a step.")] = None,
    start_temperature: Annotated[float | None, Training(help="The softmax's, at the first step.")] = None,
    end_temperature: Annotated[float | None, Training(help="The softmax's, at the last step.")] = None,
    refine: Annotated[bool, Training(help="Shrink and repair the trained program.")] = True,
    vectors: Annotated[str | None, Training(help="Word vectors: a text file, or a model's name or folder.")] = None,
    *,
    shape: Shape | None,
) -> Settings:
    return Settings(**locals())


@flags_for("settings", _settings)
@flags_for("options", source_options)
def command(
    source: SourceArgument,
    out: Annotated[Path | None, Option(help="The run's folder; by default a new one under runs/.")] = None,
    time_limit: Annotated[
        float | None, Option(help="Stop learning after this many seconds, and keep the best.")
    ] = None,
    start_from: Annotated[
        str | None, Option("--from", metavar="PROGRAM", help="Start the search from this guess, and repair it.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the unfinished run in --out.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    device: Device = "auto",
    threads: Annotated[int | None, Machine(help="Cores to use; by default all.")] = None,
    as_json: AsJson = False,
    *,
    settings: Settings,
    options: SourceOptions,
) -> None:
    """Learn a program from examples.

    Try `tprog learn reverse`, or `tprog learn examples.csv --out runs/mine`.
    """
    from tprog.cli.display import progress_display
    from tprog.learning.learn import run_pipeline
    from tprog.store.workspace import open_workspace

    with open_workspace(out, source, resume=resume, overwrite=overwrite) as workspace, progress_display() as monitor:
        result = run_pipeline(source, options, settings, workspace, monitor, time_limit, device, threads, start_from)
    print_result(result, as_json)
    if monitor.interrupted.is_set():
        raise Exit(INTERRUPTED)
