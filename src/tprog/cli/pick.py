from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tprog.cli.flags import AsJson, Folder
from tprog.cli.output import print_json, print_next, print_table
from tprog.cli.scores import print_result
from tprog.data.metrics import percent
from tprog.errors import TprogError
from tprog.store.runs import Run

_SHARES = {"accuracy": "validation tokens", "entity_f1": "entity F1", "strict_f1": "strict"}


def command(
    folder: Folder,
    number: Annotated[int | None, Argument(help="The program to take. Without it, the front is listed.")] = None,
    out: Annotated[Path | None, Option(help="The folder for the new run.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    as_json: AsJson = False,
) -> None:
    """List a run's front of accuracy against size, or take another program from it."""
    if (number is None) != (out is None):
        raise TprogError("To take a program, give both its number and --out. To list the front, give neither.")
    if number is not None and out is not None:
        from tprog.cli.display import progress_display
        from tprog.learning.pick import pick

        with progress_display() as monitor:
            result = pick(folder, number, out, overwrite=overwrite, monitor=monitor)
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
