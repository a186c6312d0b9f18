from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tprog.cli.flags import AsJson
from tprog.cli.output import print_json
from tprog.errors import printable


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
    as_json: AsJson = False,
) -> None:
    """Compile a program to transformer weights."""
    from tprog.exporters.weights import compile_program
    from tprog.store.runs import CONFIG, WEIGHTS

    result = compile_program(target, out, vocabulary=vocabulary, max_length=max_length, overwrite=overwrite)
    if as_json:
        print_json(result.summary())
        return
    sizes = result.config.architecture
    for note in result.notes:
        print(note)
    print(
        f"Layers {sizes.n_layers}, heads per layer {sizes.n_heads}, residual width {sizes.d_model:,}, "
        f"MLP width {sizes.d_mlp:,}, parameters {sizes.parameters:,}."
    )
    print(printable(f"Wrote {result.folder / WEIGHTS} and {CONFIG}. Check them with: tprog verify {result.folder}"))
