from typing import Annotated

import typer

from tprog.cli.flags import AsJson, Target
from tprog.cli.output import print_json, print_notes
from tprog.cli.streams import decoded

CONTEXT = {"ignore_unknown_options": True}  # so that -1 is a token


def command(
    target: Target,
    tokens: Annotated[list[str], typer.Argument(metavar="TOKEN...", help="Tokens, or text in quotes.")],
    position: Annotated[
        int | None, typer.Option(metavar="N", help="Show what produced the output at this position or step, from 1.")
    ] = None,
    show_all: Annotated[bool, typer.Option("--all", help="Also show the operations that matter little.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show every variable at every position for one input."""
    from tprog.targets import find_target, program_for, reader_of
    from tprog.view.explanation import explanation_of

    found = find_target(target)
    reader = reader_of(found)
    example = reader.read(reader.split_arguments(decoded(tokens)))
    explanation = explanation_of(program_for(found, example), example, position, folds=not show_all)
    print_notes(reader.notes_on(example))
    if as_json:
        print_json(explanation.to_json())
    else:
        print(explanation)
