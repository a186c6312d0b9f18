"""The commands that run a grid of experiments."""

from pathlib import Path

from tprog.experiments.options import Options


def sweep(file: Path, *, out: Path | None = None, as_json: bool = False, options: Options) -> None:
    """Run a grid of experiments. Calling it again repeats nothing that finished.

    Args:
        file: A TOML file. `tprog reproduce table-1 --show` prints an example.
        out: The folder for the runs and results; by default runs/FILE.
        as_json: Print the result as JSON.
    """
    from tprog.cli.sweep_output import run_and_print
    from tprog.experiments.sweep_file import read_sweep_file

    run_and_print(read_sweep_file(file), out or Path("runs", file.stem), options, as_json)


def reproduce(
    experiment: str,
    *,
    out: Path | None = None,
    recipe: str = "default",
    data: Path | None = None,
    show: bool = False,
    as_json: bool = False,
    options: Options,
) -> None:
    """Run a published experiment, and set the results beside its figures.

    Args:
        experiment: table-1, ablation-1, ablation-2, ablation-3 or language.
        out: The folder for the runs and results; by default runs/EXPERIMENT.
        recipe: default, thorough, short, or paper for the published protocol.
        data: For language: the folder of data sets.
        show: Print the experiment's sweep file, to copy and edit.
        as_json: Print the result as JSON.
    """
    from tprog.cli.sweep_output import run_and_print
    from tprog.experiments.protocols import experiment_file, experiment_text

    if show:
        print(experiment_text(experiment, recipe), end="")
        return
    folder = out or Path("runs", experiment if recipe == "default" else f"{experiment}-{recipe}")
    run_and_print(experiment_file(experiment, recipe, data), folder, options, as_json)
