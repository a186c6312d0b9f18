from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from tprog.cli.flags import AsJson, Device, SourceArgument, flags_for, source_options
from tprog.cli.output import INTERRUPTED, print_json, print_next
from tprog.cli.scores import accuracy_line
from tprog.data.sources import SourceOptions
from tprog.errors import printable
from tprog.transformer.settings import Settings


@flags_for("options", source_options)
def command(
    source: SourceArgument,
    out: Annotated[Path, Option(help="The folder for its weights and metrics.")],
    layers: Annotated[int, Option(help="Transformer blocks.")] = Settings.layers,
    heads: Annotated[int, Option(help="Attention heads in a layer.")] = Settings.heads,
    width: Annotated[int, Option(help="The residual stream's width; the MLPs' is four times that.")] = Settings.width,
    steps: Annotated[int, Option(help="Training steps, of 64 examples each.")] = Settings.steps,
    seed: Annotated[int, Option(help="Seeds the training.")] = 0,
    time_limit: Annotated[float | None, Option(help="Stop after this many seconds, and keep the best.")] = None,
    device: Device = "auto",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the baseline in --out.")] = False,
    as_json: AsJson = False,
    *,
    options: SourceOptions,
) -> None:
    """Train a standard transformer, to compare with."""
    from tprog.cli.display import progress_display

    with progress_display() as monitor:
        monitor.start(time_limit)
        with monitor.preparing():
            from tprog.learning.baseline import train_baseline
        result = train_baseline(
            source, out, layers=layers, heads=heads, width=width, steps=steps, seed=seed, device=device,
            overwrite=overwrite, monitor=monitor, **vars(options),
        )  # fmt: skip
    metrics = result.metrics
    if as_json:
        print_json(metrics)
    else:
        print(accuracy_line(metrics, result.model.layout.gives_label))
        stopped = "" if metrics["finished"] else ", stopped early"
        print(f"{metrics['parameters']:,} parameters, trained in {metrics['seconds']:.1f} s{stopped}.")
        print(printable(f"Wrote metrics.json and model.safetensors in {result.folder}"))
        print_next(*(("decompile", result.folder) if result.examples else ("learn", source)))
    if monitor.interrupted.is_set():
        raise Exit(INTERRUPTED)
