from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tprog.cli.flags import AsJson
from tprog.cli.output import print_json
from tprog.data.metrics import percent
from tprog.errors import TprogError, counted, printable


def command(
    target: Annotated[
        str, Argument(metavar="DIR|FILE.py:NAME", help="A run's folder, or a RASP expression or program.")
    ],
    out: Annotated[Path | None, Option(help="The folder to write; by default the run's own.")] = None,
    vocabulary: Annotated[str | None, Option(help="The tokens, such as 'a b c'; by default the program's.")] = None,
    max_length: Annotated[
        int | None,
        Option(help="The most input tokens, without the marks that learn and evaluate count (the program's, or 32)."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace weights that are already there.")] = False,
    realistic: Annotated[
        bool, Option("--realistic", help="Train dense weights that follow the circuit; they are not exact.")
    ] = False,
    seed: Annotated[int, Option(help="Seeds that training, and the pairs that edges are measured on.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Compile a program to transformer weights."""
    from tprog.cli.display import progress_display
    from tprog.exporters.weights import compile_program
    from tprog.store.runs import WEIGHT_FILES, run_folder
    from tprog.targets import find_target

    if out is None and run_folder(target) is None:
        find_target(target)  # a mistake in it comes first
        raise TprogError("There is no run's folder to put these weights in. Name a folder with --out.")
    with progress_display() as monitor:
        result = compile_program(
            target, out, vocabulary=vocabulary, max_length=max_length, overwrite=overwrite, realistic=realistic,
            seed=seed, monitor=monitor,
        )  # fmt: skip
    if as_json:
        print_json(result.summary())
        return
    sizes = result.config.architecture
    for note in result.notes:
        print(printable(note))
    print(
        f"Layers {sizes.n_layers}, heads per layer {sizes.n_heads}, residual width {sizes.d_model:,}, "
        f"MLP width {sizes.d_mlp:,}, parameters {sizes.parameters:,}."
    )
    if trained := result.config.realistic:
        print(
            f"They are trained, not exact. Of whole sequences, {percent(trained.sequences)} are right, "
            f"{percent(trained.interchanges)} after an interchange, and {percent(trained.with_noise)} with 1% noise."
        )
    pairs, edges = counted(len(result.model.pairs), "pair"), counted(len(result.config.edges), "edge")
    print(f"Patching on {pairs} of inputs finds {edges}.")
    print(printable(f"Wrote {', '.join(WEIGHT_FILES)} in {result.folder}."))
    print(printable(f"Check them with: tprog verify {result.folder}"))
