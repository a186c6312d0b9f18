from dataclasses import asdict
from typing import Annotated

import typer

from tprog.cli.flags import AsJson, Target
from tprog.cli.output import print_json, print_table, tokens_text
from tprog.data.metrics import percent
from tprog.errors import counted
from tprog.store.runs import UNREFINED_FORM


def command(
    target: Target,
    quick: Annotated[bool, typer.Option("--quick", help="Compare on about a thousand inputs.")] = False,
    thorough: Annotated[bool, typer.Option("--thorough", help="Compare on up to a million.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check that every form of a program gives the same outputs. This runs DIR/program.py."""
    from tprog.cli.display import progress_display
    from tprog.verification.verify import verify

    with progress_display() as monitor:
        result = verify(target, quick=quick, thorough=thorough, monitor=monitor)
    if as_json:
        print_json({"agree": result.agree, **asdict(result)})
    elif result.counterexample is not None:
        print(f"The forms differ on: {tokens_text(result.counterexample.input) or '(the empty input)'}")
        outputs = result.counterexample.outputs.items()
        print_table(
            ("form", "output"), ((name, out if isinstance(out, str) else " ".join(out)) for name, out in outputs)
        )
    else:
        listed = f"every input of up to {counted(result.exhaustive_length, 'token')}" * (result.exhaustive_length > 0)
        sampled = f"a sample of up to {result.longest} tokens" * (result.longest > result.exhaustive_length)
        print(f"All forms agree on {' and on '.join(filter(None, (listed, sampled)))}.")
        print_table(("form", "inputs"), ((name, f"{count:,}") for name, count in result.forms.items()))
        if len(set(result.forms.values())) > 1:
            print("A form with fewer inputs was run on those of its own lengths and tokens.")
        if UNREFINED_FORM in result.forms:
            print("Refinement changed the program, so the trained model was compared with the unrefined one only.")
    if result.realistic_agreement is not None and not as_json:
        share = percent(result.realistic_agreement)
        print(f"The weights are realistic, and no exact form. They give the program's output on {share} of a sample.")
    if not result.agree:
        raise typer.Exit(1)
