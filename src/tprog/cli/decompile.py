from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from tprog.cli.flags import AsJson
from tprog.cli.output import INTERRUPTED, print_json, print_table, tokens_text
from tprog.cli.scores import print_written
from tprog.errors import printable

_DISAGREEMENTS_SHOWN, _TOKENS_SHOWN = 3, 60


def command(
    model: Annotated[
        str, Argument(help="A Hugging Face name or folder, one from compile or baseline, or FILE.py:NAME.")
    ],
    inputs: Annotated[
        Path | None, Option(help='A data file with rows of {"prompt": "..."}, or of ids as {"input": [...]}.')
    ] = None,
    out: Annotated[Path | None, Option(help="The run's folder; by default a new one under runs/.")] = None,
    program: Annotated[str | None, Option(help="A hypothesis to test, as RASP or a program.py; no search.")] = None,
    tokens: Annotated[Path | None, Option(help="The tokens' names in id order, one a line, or JSON.")] = None,
    sets: Annotated[bool, Option("--sets", help="An answer is every token with a logit above 0.")] = False,
    time_limit: Annotated[float | None, Option(help="Seconds. Without it, work is counted and a seed repeats.")] = None,
    mechanism: Annotated[bool, Option(help="Test whether the network uses the program's variables.")] = True,
    seed: Annotated[int, Option(help="Seeds the split, the search and the interventions.")] = 0,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find a program that behaves like a trained transformer, and test whether the network uses it."""
    from tprog.cli.display import progress_display
    from tprog.decompiler.decompile import decompile
    from tprog.store.workspace import default_folder
    from tprog.view.network import behaviour_sentences, mechanism_text, reason_lines, variable_table

    out = out or default_folder(model, resume=False, overwrite=overwrite, suffix="-program")
    with progress_display() as monitor:
        result = decompile(
            model, inputs, out, program=program, tokens=tokens, sets=sets, time_limit=time_limit, mechanism=mechanism,
            seed=seed, overwrite=overwrite, monitor=monitor,
        )  # fmt: skip
    found = result.metrics["model"]
    if as_json:
        print_json(result.metrics)
    else:
        print(*map(printable, result.python.partition("\n\n\n")[0].split("\n")), "", sep="\n")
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
    if monitor.interrupted.is_set():
        raise Exit(INTERRUPTED)


def _print_disagreements(cases: list[dict[str, Any]], other: str, difference: str) -> None:
    for case in cases[:_DISAGREEMENTS_SHOWN]:
        print(f"\n{'A given' if case['given'] else 'A made-up'} input on which {difference}:")
        rows = {"input": case["input"], "model": case["model"], other: case["program"]}
        header, *rest = ([f"  {name}", tokens_text(_shortened(tokens))] for name, tokens in rows.items())
        print_table(header, rest)


def _shortened(tokens: list[str]) -> list[str]:
    return [*tokens[:_TOKENS_SHOWN], *["…"] * (len(tokens) > _TOKENS_SHOWN)]
