from typing import Annotated

from typer import Argument, Exit, Option

from tprog.cli.flags import AsJson
from tprog.cli.output import INTERRUPTED, print_json, print_table, tokens_text
from tprog.errors import printable

_STATUS = {"proved": 0, "different": 1, "unknown": 3}


def command(
    first: Annotated[
        str, Argument(metavar="A", help="A run's folder, a program.json, RASP as FILE.py:NAME, or a task.")
    ],
    second: Annotated[str, Argument(metavar="B", help="Another; or a property, which is RASP that reads `output`.")],
    max_length: Annotated[
        int | None, Option(help="The most tokens. By default the programs' limit, or all lengths, or else 32.")
    ] = None,
    vocabulary: Annotated[str | None, Option(help="The tokens, such as 'a b c'. By default the programs'.")] = None,
    assume: Annotated[
        str | None, Option(metavar="FILE.py:NAME", help="RASP that is true everywhere on the inputs that count.")
    ] = None,
    time_limit: Annotated[
        float | None, Option(help="Stop after this many seconds. By default, after about a minute's work.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Prove two programs equal, or give a shortest input on which they differ. Exit status 0, 1, or 3 for unknown."""
    from tprog.cli.display import progress_display
    from tprog.store.runs import REPORT
    from tprog.verification.proof.prove import prove, run_of
    from tprog.view.proofs import proof_lines

    with progress_display() as monitor, monitor.catching_ctrl_c():
        proof = prove(
            first,
            second,
            max_length=max_length,
            vocabulary=vocabulary,
            assume=assume,
            time_limit=time_limit,
            monitor=monitor,
        )
    if as_json:
        print_json(proof.to_json())
    else:
        for line in proof_lines(proof.to_json(), [second, *filter(None, [assume])]):
            print(printable(line))
    if proof.outputs is not None and not as_json:
        print_table(("program", "output"), zip((first, second), map(tokens_text, proof.outputs)))
        variable = "" if proof.variable is None else f", and the first variable that differs is {proof.variable}"
        print(printable(f"The first position is {proof.position}{variable}."))
    if (run := run_of(first)) is not None and run.holds(REPORT):
        monitor.say(f"To show this in the report, run: tprog report {run.folder}")
    raise Exit(INTERRUPTED if monitor.interrupted.is_set() else _STATUS[proof.result])
